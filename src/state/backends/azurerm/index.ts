import { nodeHttp } from "../../../cloud/node-http.ts";
import { DEFAULT_WORKSPACE, NOTHING_STORED, StoreError } from "../../backend.ts";
import type { Backend, BackendSpec, RecordStore, SharedStore } from "../../backend.ts";
import { objectJournals } from "../../journal/object-store.ts";
import { objectGapRequest } from "../../lock/gap-request.ts";
import { hashOf, idleMs, localParts, recordName, requireXmlSuccess, versionConflict } from "../remote.ts";
import type { Reply } from "../remote.ts";
import { SettingsReader } from "../../../cloud/settings-reader.ts";
import { cloudOf } from "./access.ts";
import { Container, errorCode, isMissing, metadataOf } from "./container.ts";
import type { BlobHeaders } from "./container.ts";
import { BlobLease } from "./lease.ts";

const [MIN_LEASE_SECONDS, MAX_LEASE_SECONDS] = [15, 60];

function checkSettings(settings: SettingsReader, account: string): void {
  settings.refuse("metadata_host", "It knows the public, usgovernment and china environments.");
  settings.refuse("endpoint", "Terraform no longer uses it either: remove it.");
  if (settings.variable("ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"))
    settings.invalid("Tandem does not support a custom metadata host (ARM_METADATA_HOSTNAME).");
  if (!/^[a-z\d]+$/i.test(account)) settings.invalid('"storage_account_name" may hold only letters and digits.');
  settings.refuseDotSegments("key");
  cloudOf(settings);
}

function ifVersion(replaces: string | undefined): BlobHeaders {
  return replaces === undefined ? { "if-none-match": "*" } : { "if-match": replaces };
}

function versionWritten(reply: Reply): string {
  if (reply.status === 409 || reply.status === 412 || isMissing(reply)) {
    if (/^(|ConditionNotMet|Blob(AlreadyExists|NotFound))$/.test(errorCode(reply))) throw versionConflict();
  }
  return requireXmlSuccess(reply).headers.etag!;
}

function recordsBeside(container: Container, blob: string): RecordStore {
  return {
    async read(name) {
      const reply = await container.fetch("GET", recordName(blob, name));
      if (!reply) return NOTHING_STORED;
      return { bytes: reply.body, version: reply.headers.etag, idleMs: idleMs(reply, reply.headers["last-modified"]) };
    },
    swap: async (name, bytes, replaces) =>
      versionWritten(await container.upload(recordName(blob, name), bytes, ifVersion(replaces))),
    remove: (name) => container.delete(recordName(blob, name)),
  };
}

export function createBackend(spec: BackendSpec): Backend {
  const settings = new SettingsReader(spec);
  const [account, key] = [settings.required("storage_account_name"), settings.required("key")];
  checkSettings(settings, account);
  const container = new Container(settings, nodeHttp({ environment: spec.env }));
  const keepSnapshots = settings.flag("snapshot", "ARM_SNAPSHOT");
  const workspacePrefix = `${key}env:`;
  const blobOf = (workspace: string): string => (workspace === DEFAULT_WORKSPACE ? key : workspacePrefix + workspace);

  function open(workspace: string): SharedStore {
    const blob = blobOf(workspace);
    const location = `${settings.required("container_name")}/${blob}`;
    const lock = new BlobLease(container, blob);
    // A write replaces the metadata, which holds the lock info.
    let metadata: BlobHeaders = {};
    return {
      location,
      lock,
      records: recordsBeside(container, blob),
      gapRequest: objectGapRequest(container, blob),
      journals: objectJournals(container, blob),
      ...localParts(spec, `${account}/${location}`),
      async read() {
        const reply = await container.fetch("GET", blob);
        metadata = reply ? metadataOf(reply) : {};
        return reply ? { bytes: reply.body, version: reply.headers.etag } : NOTHING_STORED;
      },
      async write(bytes, replaces) {
        if (keepSnapshots && replaces !== undefined)
          requireXmlSuccess(await container.call("PUT", blob, { query: { comp: "snapshot" } }));
        const reply = await container.upload(blob, bytes, {
          ...metadata,
          ...lock.headers,
          ...ifVersion(replaces),
          "content-md5": hashOf("md5", bytes, "base64"),
        });
        const code = errorCode(reply);
        if (code === "LeaseIdMissing") throw new StoreError("conflict", `Another run holds the lock on ${location}.`);
        // The check before the next attempt renews a lease that merely lapsed, or finds that it is lost.
        if (code.startsWith("Lease")) throw new StoreError("transient", `The lease on ${location} is not in force.`);
        return versionWritten(reply);
      },
    };
  }

  return {
    type: spec.type,
    renewalSpec: spec,
    adjust(given) {
      const seconds = Math.min(MAX_LEASE_SECONDS, Math.max(MIN_LEASE_SECONDS, Math.round(given.leaseMs / 1000)));
      return { ...given, leaseMs: seconds * 1000 };
    },
    open,
    openShared: open,
    workspaces: {
      list: async () =>
        [...(await container.list(workspacePrefix)).keys()]
          .map((name) => name.slice(workspacePrefix.length))
          // An account with a hierarchical namespace lists a journal's folder too.
          .filter((name) => !name.includes("/") && !name.endsWith(".tandem")),
      remove: (workspace) => container.delete(blobOf(workspace), { "x-ms-delete-snapshots": "include" }),
    },
  };
}
