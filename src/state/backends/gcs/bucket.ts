/** The few calls of Cloud Storage's JSON API that a state needs. */
import { objectOf, textOf } from "../../../base/json-access.ts";
import { describeGoogleError, googleError, isText, responseJson } from "../../../cloud/google/error.ts";
import { isSuccess } from "../../../cloud/http.ts";
import type { Http, HttpRequest } from "../../../cloud/http.ts";
import { StoreError } from "../../backend.ts";
import type { Objects, OldVersion } from "../../journal/object-store.ts";
import { escapeStrictly, exchange, hashOf, idleMs, queryString, refusedBy } from "../remote.ts";
import type { Reply } from "../remote.ts";

export interface ObjectVersion {
  readonly generation: string;
  readonly metageneration: string;
  readonly idleMs?: number;
}

export interface ObjectEncryption {
  readonly customerKey?: Buffer;
  readonly kmsKey?: string;
}

export type Conditions = { readonly ifGenerationMatch?: string; readonly ifMetagenerationMatch?: string };

type Fields = ReturnType<typeof objectOf>;

function requireSuccess(reply: Reply): Reply {
  if (!isSuccess(reply)) throw refusedBy(reply, describeGoogleError(googleError(reply)));
  return reply;
}

function versionIn(reply: Reply): ObjectVersion {
  const { generation, metageneration, updated } = objectOf(responseJson(requireSuccess(reply)));
  if (!isText(generation)) throw new StoreError("fatal", "Cloud Storage's reply names no generation.");
  return { generation, metageneration: textOf(metageneration), idleMs: idleMs(reply, textOf(updated)) };
}

export class GcsBucket implements Objects {
  readonly #http: Http;
  readonly #objectsUrl: string;
  readonly #uploadUrl: string;
  readonly #encryption: ObjectEncryption;

  /** `endpoint` ends in `/storage/v1/`. */
  constructor(http: Http, endpoint: string, bucket: string, encryption: ObjectEncryption = {}) {
    this.#http = http;
    this.#objectsUrl = `${endpoint}b/${escapeStrictly(bucket)}/o`;
    this.#uploadUrl = new URL(`/upload/storage/v1/b/${escapeStrictly(bucket)}/o`, endpoint).href;
    this.#encryption = encryption;
  }

  #call(
    name: string,
    query: Readonly<Record<string, string | undefined>>,
    rest: Partial<HttpRequest> = {},
  ): Promise<Reply> {
    return exchange(this.#http, { url: `${this.#objectsUrl}/${escapeStrictly(name)}${queryString(query)}`, ...rest });
  }

  #keyHeaders(): Record<string, string> {
    const key = this.#encryption.customerKey;
    if (!key) return {};
    return {
      "x-goog-encryption-algorithm": "AES256",
      "x-goog-encryption-key": key.toString("base64"),
      "x-goog-encryption-key-sha256": hashOf("sha256", key, "base64"),
    };
  }

  async stat(name: string): Promise<ObjectVersion | undefined> {
    const reply = await this.#call(name, {});
    return reply.status === 404 ? undefined : versionIn(reply);
  }

  async get(name: string): Promise<Buffer | undefined> {
    const reply = await this.#call(name, { alt: "media" }, { headers: this.#keyHeaders() });
    return reply.status === 404 ? undefined : requireSuccess(reply).body;
  }

  /** The bytes are never older than the version, so at worst a condition on it fails. */
  async read(name: string): Promise<(ObjectVersion & { readonly bytes: Buffer }) | undefined> {
    const version = await this.stat(name);
    const bytes = version && (await this.get(name));
    return bytes && { ...version, bytes };
  }

  /** Undefined if the conditions do not hold. */
  async upload(name: string, bytes: Uint8Array, conditions: Conditions): Promise<ObjectVersion | undefined> {
    const md5Hash = hashOf("md5", bytes, "base64");
    const boundary = `part-${Buffer.from(md5Hash, "base64").toString("hex")}`;
    const part = `--${boundary}\r\nContent-Type: application/json\r\n\r\n`;
    const head = `${part}${JSON.stringify({ name, md5Hash, contentType: "application/json" })}\r\n${part}`;
    const reply = await exchange(this.#http, {
      method: "POST",
      url:
        this.#uploadUrl +
        queryString({ uploadType: "multipart", name, kmsKeyName: this.#encryption.kmsKey, ...conditions }),
      headers: { "content-type": `multipart/related; boundary=${boundary}`, ...this.#keyHeaders() },
      body: Buffer.concat([Buffer.from(head), bytes, Buffer.from(`\r\n--${boundary}--\r\n`)]),
    });
    return reply.status === 412 ? undefined : versionIn(reply);
  }

  async put(name: string, bytes: Uint8Array): Promise<void> {
    await this.upload(name, bytes, {});
  }

  /** Keeps the generation. False if the object is gone or the conditions do not hold. */
  async patch(name: string, metadata: Readonly<Record<string, string>>, conditions: Conditions): Promise<boolean> {
    const headers = { "content-type": "application/json" };
    const reply = await this.#call(name, conditions, { method: "PATCH", headers, body: JSON.stringify({ metadata }) });
    return reply.status !== 404 && reply.status !== 412 && isSuccess(requireSuccess(reply));
  }

  async delete(name: string): Promise<void> {
    const reply = await this.#call(name, {}, { method: "DELETE" });
    if (reply.status !== 404) requireSuccess(reply);
  }

  /** False if another generation has taken its place. */
  async deleteGeneration(name: string, ifGenerationMatch: string): Promise<boolean> {
    const reply = await this.#call(name, { ifGenerationMatch }, { method: "DELETE" });
    if (reply.status !== 404 && reply.status !== 412) requireSuccess(reply);
    return reply.status !== 412;
  }

  async #items(query: Readonly<Record<string, string | undefined>>): Promise<Fields[]> {
    const found: Fields[] = [];
    let pageToken: string | undefined;
    do {
      const reply = await exchange(this.#http, { url: this.#objectsUrl + queryString({ ...query, pageToken }) });
      const { items, nextPageToken } = objectOf(responseJson(requireSuccess(reply)));
      if (Array.isArray(items)) found.push(...items.map(objectOf));
      pageToken = isText(nextPageToken) ? nextPageToken : undefined;
    } while (pageToken);
    return found;
  }

  async list(prefix: string, delimiter?: string): Promise<Map<string, number>> {
    const items = await this.#items({ prefix, delimiter });
    return new Map(items.map(({ name, size }) => [textOf(name), Number(size)]));
  }

  async writtenMs(name: string): Promise<number | undefined> {
    const [item] = await this.#items({ prefix: name });
    return Date.parse(textOf(item?.timeCreated)) || undefined;
  }

  async oldVersions(prefix: string): Promise<OldVersion[]> {
    const items = await this.#items({ prefix, versions: "true" });
    return items
      .filter(({ timeDeleted }) => timeDeleted)
      .map(({ name, generation }) => ({ name: textOf(name), id: textOf(generation) }));
  }

  async deleteVersion({ name, id }: OldVersion): Promise<void> {
    const reply = await this.#call(name, { generation: id }, { method: "DELETE" });
    if (reply.status !== 404) requireSuccess(reply);
  }
}
