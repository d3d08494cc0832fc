import path from "node:path";
import { messageOf } from "../../../base/diagnostics.ts";
import { DEFAULT_WORKSPACE, failedAs, NOTHING_STORED } from "../../backend.ts";
import type { Backend, BackendSpec, RecordStore, SharedStore } from "../../backend.ts";
import { objectJournals } from "../../journal/object-store.ts";
import { objectGapRequest } from "../../lock/gap-request.ts";
import { localParts, recordName, versionConflict } from "../remote.ts";
import { SettingsReader } from "../../../cloud/settings-reader.ts";
import { connectToAws, refuseUnsupported } from "../../../cloud/aws/aws.ts";
import { S3Bucket } from "./bucket.ts";
import { Table } from "./dynamo.ts";
import { lockObject, RecordLock } from "./record-lock.ts";

const DEFAULT_PREFIX = "env:";

function checkSettings(settings: SettingsReader, key: string, prefix: string): void {
  refuseUnsupported(settings);
  if (/^\/|\/$|\/\//.test(key)) settings.invalid('"key" must not start or end with "/", or hold two in a row.');
  if (/^\/|\/$/.test(prefix)) settings.invalid('"workspace_key_prefix" must not start or end with "/".');
  settings.refuseDotSegments("key");
}

function recordsBeside(bucket: S3Bucket, stateName: string): RecordStore {
  return {
    async read(name) {
      const found = await bucket.read(recordName(stateName, name));
      return found ? { bytes: found.bytes, version: found.etag, idleMs: found.idleMs } : NOTHING_STORED;
    },
    async swap(name, bytes, replaces) {
      const etag = await bucket.replace(recordName(stateName, name), bytes, replaces);
      if (etag === undefined) throw versionConflict();
      return etag;
    },
    remove: (name) => bucket.delete(recordName(stateName, name)),
    heedsConditions: (name, { bytes, version }) => bucket.heedsConditions(recordName(stateName, name), bytes, version),
  };
}

export async function createBackend(spec: BackendSpec): Promise<Backend> {
  const settings = new SettingsReader(spec);
  const [bucketName, key] = [settings.required("bucket"), settings.required("key")];
  const prefix = settings.exactText("workspace_key_prefix") ?? DEFAULT_PREFIX;
  checkSettings(settings, key, prefix);
  const aws = await connectToAws(settings);
  const bucket = new S3Bucket(aws, settings, "state_tags");
  const tableName = settings.text("dynamodb_table");
  const table = tableName === undefined ? undefined : new Table(aws, tableName);
  const nameOf = (workspace: string): string =>
    workspace === DEFAULT_WORKSPACE ? key : path.posix.join(prefix, workspace, key);

  function open(workspace: string, isShared: boolean): SharedStore {
    const name = nameOf(workspace);
    const location = `${bucketName}/${name}`;
    const digest = table?.digest(location);
    const records = [
      ...(settings.flag("use_lockfile")
        ? [lockObject(new S3Bucket(aws, settings, "lock_tags"), `${name}.tflock`)]
        : []),
      ...(table ? [table.lockItem(location)] : []),
    ];
    return {
      location,
      lock: records.length > 0 ? new RecordLock(records, location) : undefined,
      records: recordsBeside(bucket, name),
      gapRequest: objectGapRequest(bucket, name),
      journals: objectJournals(bucket, name),
      ...localParts(spec, location),
      async read() {
        const found = await bucket.read(name);
        return found ? { bytes: found.bytes, version: found.etag } : NOTHING_STORED;
      },
      write(bytes, replaces) {
        const write = async (): Promise<string> => {
          const etag = await bucket.replace(name, bytes, replaces, !isShared);
          if (etag === undefined) throw versionConflict();
          return etag;
        };
        // Runs that share the state blank the digest before each write, and fill in none, since another may write later.
        const blanking = isShared ? table?.digest(location) : digest;
        return blanking ? blanking.around(bytes, write) : write();
      },
      close: async () => digest?.fillIn(),
    };
  }

  return {
    type: spec.type,
    renewalSpec: spec,
    credentials: aws.credentials,
    open: (workspace) => open(workspace, false),
    openShared: (workspace) => open(workspace, true),
    workspaces: {
      async list() {
        const folder = prefix && `${prefix}/`;
        const names = await bucket.list(folder).catch((thrown: unknown) => {
          // As in Terraform: whoever has set no prefix and may not list it has only the default workspace.
          if (prefix === DEFAULT_PREFIX && failedAs(thrown, "denied") && /AccessDenied/.test(messageOf(thrown)))
            return new Map<string, number>();
          throw thrown;
        });
        return [...names.keys()].flatMap((name) => {
          const workspace = name.slice(folder.length).split("/")[0]!;
          return name === `${folder}${workspace}/${key}` ? workspace : [];
        });
      },
      async remove(workspace) {
        await table?.removeDigest(`${bucketName}/${nameOf(workspace)}`);
        await bucket.delete(nameOf(workspace));
      },
    },
  };
}
