import fs from "node:fs";
import path from "node:path";
import { systemClock } from "../../../base/clock.ts";
import { googleHttp } from "../../../cloud/google/credentials.ts";
import { identityWithEnvironment } from "../../../cloud/google/settings.ts";
import { nodeHttp } from "../../../cloud/node-http.ts";
import { NOTHING_STORED } from "../../backend.ts";
import type { Backend, BackendSpec, SharedStore, StoredRecord } from "../../backend.ts";
import { objectJournals } from "../../journal/object-store.ts";
import { objectGapRequest } from "../../lock/gap-request.ts";
import { localParts, recordName, versionConflict } from "../remote.ts";
import { SettingsReader } from "../../../cloud/settings-reader.ts";
import { GcsBucket } from "./bucket.ts";
import type { ObjectEncryption } from "./bucket.ts";
import { GcsLock } from "./lock.ts";

const STATE_SUFFIX = ".tfstate";
const KEY_BYTES = 32;
/** Cloud Storage throttles more frequent writes to one object. */
const OBJECT_WRITE_INTERVAL_MS = 1000;
const SCOPES = ["https://www.googleapis.com/auth/devstorage.full_control"];

function encryptionOf(settings: SettingsReader): ObjectEncryption {
  const kmsKey = settings.text("kms_encryption_key", "GOOGLE_KMS_ENCRYPTION_KEY");
  const given = settings.text("encryption_key", "GOOGLE_ENCRYPTION_KEY");
  if (!given) return { kmsKey };
  if (kmsKey) settings.invalid('Only one of "encryption_key" and "kms_encryption_key" may be set.');
  const text = fs.existsSync(settings.resolve(given))
    ? settings.fileText("encryption_key", "GOOGLE_ENCRYPTION_KEY")!
    : given;
  const customerKey = Buffer.from(text, "base64");
  return customerKey.length === KEY_BYTES
    ? { customerKey }
    : settings.invalid(`"encryption_key" must be ${KEY_BYTES} bytes in base64.`);
}

export function createBackend(spec: BackendSpec): Backend {
  const settings = new SettingsReader(spec);
  settings.refuse("universe_domain", "Set storage_custom_endpoint and access_token instead.");
  const environment = spec.env;
  const accessToken = settings.text("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN");
  const configured = {
    accessToken,
    credentials: settings.text("credentials", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"),
    impersonate: settings.text("impersonate_service_account", "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT"),
    delegates: settings.list("impersonate_service_account_delegates"),
    scopes: SCOPES,
  };
  const context = { http: nodeHttp({ environment }), clock: systemClock, environment, directory: spec.cwd };
  const http = googleHttp(identityWithEnvironment(configured, environment), context);
  const custom = settings.url(
    "storage_custom_endpoint",
    "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT",
    "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
  );
  const endpoint = (custom ?? "https://storage.googleapis.com/storage/v1/").replace(/\/?$/, "/");
  const bucketName = settings.required("bucket");
  const bucket = new GcsBucket(http, endpoint, bucketName, encryptionOf(settings));
  // The peers read a lock without the state's key.
  const plainBucket = new GcsBucket(http, endpoint, bucketName);
  const prefix = (settings.text("prefix") ?? "").replace(/^\/+/, "");
  const nameOf = (file: string): string => path.posix.join(prefix, file);
  const folder = nameOf("x").slice(0, -1);

  async function read(name: string): Promise<StoredRecord> {
    const found = await bucket.read(name);
    return found ? { bytes: found.bytes, version: found.generation, idleMs: found.idleMs } : NOTHING_STORED;
  }

  async function swap(name: string, bytes: Uint8Array, replaces: string | undefined): Promise<string> {
    const written = await bucket.upload(name, bytes, { ifGenerationMatch: replaces ?? "0" });
    if (!written) throw versionConflict();
    return written.generation;
  }

  function open(workspace: string): SharedStore {
    const [name, lockName] = [nameOf(workspace + STATE_SUFFIX), nameOf(`${workspace}.tflock`)];
    const location = `gs://${bucketName}/${name}`;
    return {
      location,
      lock: new GcsLock(plainBucket, lockName, `gs://${bucketName}/${lockName}`),
      gapRequest: objectGapRequest(bucket, name),
      journals: objectJournals(bucket, name),
      ...localParts(spec, location),
      read: () => read(name),
      write: (bytes, replaces) => swap(name, bytes, replaces),
      records: {
        read: (record) => read(recordName(name, record)),
        swap: (record, bytes, replaces) => swap(recordName(name, record), bytes, replaces),
        remove: (record) => bucket.delete(recordName(name, record)),
      },
    };
  }

  return {
    type: spec.type,
    renewalSpec: spec,
    adjust: (given) => ({ ...given, snapshotMs: Math.max(given.snapshotMs, OBJECT_WRITE_INTERVAL_MS) }),
    open,
    openShared: open,
    workspaces: {
      list: async () =>
        [...(await bucket.list(folder, "/")).keys()]
          .filter((name) => name.endsWith(STATE_SUFFIX))
          .map((name) => name.slice(folder.length, -STATE_SUFFIX.length)),
      remove: (workspace) => bucket.delete(nameOf(workspace + STATE_SUFFIX)),
    },
  };
}
