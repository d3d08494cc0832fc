import { isIP } from "node:net";
import { StoreError } from "../../backend.ts";
import type { Objects } from "../../journal/object-store.ts";
import { escapePath, hashOf, idleMs, queryString, requireXmlSuccess, xmlTexts } from "../remote.ts";
import type { Reply } from "../remote.ts";
import type { SettingsReader } from "../settings-reader.ts";
import type { Aws } from "./aws.ts";

type Headers = Record<string, string>;

export interface StoredObject {
  readonly bytes: Buffer;
  readonly etag: string;
  readonly idleMs?: number;
}

const KEY_BYTES = 32;
const NOT_IMPLEMENTED = 501;

function customerKeyHeaders(settings: SettingsReader): Headers {
  const text = settings.text("sse_customer_key", "AWS_SSE_CUSTOMER_KEY");
  if (!text) return {};
  if (settings.text("kms_key_id")) settings.invalid('Only one of "kms_key_id" and "sse_customer_key" may be set.');
  const key = Buffer.from(text, "base64");
  if (key.length !== KEY_BYTES) settings.invalid(`"sse_customer_key" must be ${KEY_BYTES} bytes in base64.`);
  if (!settings.flag("encrypt")) return {};
  const prefix = "x-amz-server-side-encryption-customer";
  return {
    [`${prefix}-algorithm`]: "AES256",
    [`${prefix}-key`]: text,
    [`${prefix}-key-md5`]: hashOf("md5", key, "base64"),
  };
}

function uploadHeaders(settings: SettingsReader, customerKey: Headers): Headers {
  const headers: Headers = { "content-type": "application/json", ...customerKey };
  const [acl, kmsKey] = [settings.text("acl"), settings.text("kms_key_id")];
  if (acl) headers["x-amz-acl"] = acl;
  if (settings.flag("encrypt") && Object.keys(customerKey).length === 0) {
    headers["x-amz-server-side-encryption"] = kmsKey ? "aws:kms" : "AES256";
    if (kmsKey) headers["x-amz-server-side-encryption-aws-kms-key-id"] = kmsKey;
  }
  return headers;
}

function bucketUrl(settings: SettingsReader, endpoint: string, bucket: string): string {
  const { protocol, host, hostname, pathname } = new URL(endpoint);
  const fitsHost = /^[a-z\d][a-z\d-]+[a-z\d]$/.test(bucket) && !isIP(hostname.replace(/^\[|\]$/g, ""));
  const pathStyle = settings.flag("use_path_style") || settings.flag("force_path_style") || !fitsHost;
  return pathStyle
    ? `${endpoint}/${escapePath(bucket)}`
    : `${protocol}//${bucket}.${host}${pathname.replace(/\/$/, "")}`;
}

function isMissing(reply: Reply): boolean {
  return reply.status === 404 && xmlTexts(reply, "Code")[0] !== "NoSuchBucket";
}

function etagOf(reply: Reply): string {
  const { etag } = requireXmlSuccess(reply).headers;
  if (!etag) throw new StoreError("fatal", "The S3 server's reply has no ETag.");
  return etag;
}

export class Bucket implements Objects {
  readonly url: string;
  readonly #aws: Aws;
  readonly #readHeaders: Headers;
  readonly #uploadHeaders: Headers;
  readonly #checksums: boolean;

  /** `tagsSetting` names the setting whose tags go on what this writes. */
  constructor(aws: Aws, settings: SettingsReader, tagsSetting: string) {
    this.url = bucketUrl(settings, aws.endpoint("s3"), settings.required("bucket"));
    this.#aws = aws;
    this.#readHeaders = customerKeyHeaders(settings);
    const tags = new URLSearchParams(settings.pairs(tagsSetting)).toString();
    this.#uploadHeaders = { ...uploadHeaders(settings, this.#readHeaders), ...(tags && { "x-amz-tagging": tags }) };
    this.#checksums = !settings.flag("skip_s3_checksum");
  }

  #call(method: string, name: string, headers: Headers, body?: Uint8Array): Promise<Reply> {
    return this.#aws.send("s3", { method, url: `${this.url}/${escapePath(name)}`, headers, body });
  }

  async read(name: string): Promise<StoredObject | undefined> {
    const reply = await this.#call("GET", name, this.#readHeaders);
    if (isMissing(reply)) return undefined;
    return { etag: etagOf(reply), bytes: reply.body, idleMs: idleMs(reply, reply.headers["last-modified"]) };
  }

  async get(name: string): Promise<Buffer | undefined> {
    return (await this.read(name))?.bytes;
  }

  #upload(name: string, bytes: Uint8Array, condition: Headers): Promise<Reply> {
    const checksum: Headers = this.#checksums ? { "x-amz-checksum-sha256": hashOf("sha256", bytes, "base64") } : {};
    return this.#call("PUT", name, { ...this.#uploadHeaders, ...checksum, ...condition }, bytes);
  }

  async put(name: string, bytes: Uint8Array): Promise<void> {
    requireXmlSuccess(await this.#upload(name, bytes, {}));
  }

  /**
   * Gives the new ETag, or undefined unless the object has the ETag `replaces`, or with none does not exist.
   * On a server that has no conditional writes, `orCompareFirst` settles for looking before writing.
   */
  async replace(
    name: string,
    bytes: Uint8Array,
    replaces: string | undefined,
    orCompareFirst = false,
  ): Promise<string | undefined> {
    const reply = await this.#upload(
      name,
      bytes,
      replaces === undefined ? { "if-none-match": "*" } : { "if-match": replaces },
    );
    if (reply.status === 412 || isMissing(reply)) return undefined;
    if (reply.status === 409) throw new StoreError("transient", `Another request was changing ${name}.`);
    if (reply.status !== NOT_IMPLEMENTED || !orCompareFirst) return etagOf(reply);
    return (await this.read(name))?.etag === replaces ? etagOf(await this.#upload(name, bytes, {})) : undefined;
  }

  async delete(name: string, etag?: string): Promise<void> {
    const reply = await this.#call("DELETE", name, etag === undefined ? {} : { "if-match": etag });
    if (etag !== undefined && reply.status === NOT_IMPLEMENTED) return this.delete(name);
    if (reply.status === 409 || reply.status === 412)
      throw new StoreError("transient", `${name} changed before it could be deleted.`);
    if (!isMissing(reply)) requireXmlSuccess(reply);
  }

  async list(prefix: string): Promise<string[]> {
    const names: string[] = [];
    let token: string | undefined;
    do {
      const query = queryString({ "continuation-token": token, "list-type": "2", prefix });
      const reply = requireXmlSuccess(await this.#aws.send("s3", { url: `${this.url}/${query}` }));
      names.push(...xmlTexts(reply, "Key"));
      token = xmlTexts(reply, "IsTruncated")[0] === "true" ? xmlTexts(reply, "NextContinuationToken")[0] : undefined;
    } while (token);
    return names;
  }
}
