import { isIP } from "node:net";
import { failedAs, StoreError } from "../../backend.ts";
import type { Objects, OldVersion } from "../../journal/object-store.ts";
import { escapePath, hashOf, idleMs, queryString, requireXmlSuccess, xmlElements, xmlTexts } from "../remote.ts";
import type { Reply } from "../remote.ts";
import type { SettingsReader } from "../../../cloud/settings-reader.ts";
import type { Aws } from "../../../cloud/aws/aws.ts";
import { ObjectVersions } from "./versions.ts";

type Headers = Record<string, string>;
type Query = Readonly<Record<string, string | undefined>>;

export interface S3Object {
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

function etagOf(reply: Reply): string {
  const { etag } = requireXmlSuccess(reply).headers;
  if (!etag) throw new StoreError("fatal", "The S3 server's reply has no ETag.");
  return etag;
}

export class S3Bucket implements Objects {
  readonly #name: string;
  readonly #url: string;
  readonly #aws: Aws;
  readonly #readHeaders: Headers;
  readonly #uploadHeaders: Headers;
  readonly #checksums: boolean;
  readonly #versions = new ObjectVersions((query) => this.#call("GET", "", {}, undefined, query));
  /** Ceph, and so Hetzner and DigitalOcean Spaces, match an ETag only without its quotes. */
  #bareEtags = false;

  /** `tagsSetting` names the setting whose tags go on what this writes. */
  constructor(aws: Aws, settings: SettingsReader, tagsSetting: string) {
    this.#name = settings.required("bucket");
    this.#url = bucketUrl(settings, aws.endpoints.s3, this.#name);
    this.#aws = aws;
    this.#readHeaders = customerKeyHeaders(settings);
    const tags = new URLSearchParams(settings.pairs(tagsSetting)).toString();
    this.#uploadHeaders = { ...uploadHeaders(settings, this.#readHeaders), ...(tags && { "x-amz-tagging": tags }) };
    this.#checksums = !settings.flag("skip_s3_checksum");
  }

  async #call(method: string, name: string, headers: Headers, body?: Uint8Array, query: Query = {}): Promise<Reply> {
    const url = `${this.#url}/${escapePath(name)}${queryString(query)}`;
    const reply = await this.#aws.send("s3", { method, url, headers, body });
    this.#requireBucket(reply);
    if (!query.versionId) this.#versions.note(name, reply);
    return reply;
  }

  #requireBucket(reply: Reply): void {
    if (reply.status < 300) return;
    const [bucket, asked] = [`S3 bucket "${this.#name}"`, this.#aws.region];
    if (xmlTexts(reply, "Code")[0] === "NoSuchBucket") {
      const advice = "Check its name and endpoint, or create it first. A new bucket can take a minute to appear.";
      throw new StoreError("fatal", `${bucket} does not exist at ${this.#aws.endpoints.s3} (NoSuchBucket). ${advice}`);
    }
    const actual = reply.headers["x-amz-bucket-region"] ?? xmlTexts(reply, "Region")[0];
    if ([301, 307, 400].includes(reply.status) && actual && actual !== asked)
      throw new StoreError("fatal", `${bucket} is in "${actual}", not in "${asked}". Correct the backend's "region".`);
  }

  /** `ifHidden` says what to make of a refusal that may only mean that the object is not there. */
  async read(name: string, ifHidden: "missing" | "denied" = "denied"): Promise<S3Object | undefined> {
    const reply = await this.#call("GET", name, this.#readHeaders);
    if (reply.status === 404 || (reply.status === 403 && (await this.#isHiddenMiss(name, reply, ifHidden))))
      return undefined;
    return { etag: etagOf(reply), bytes: reply.body, idleMs: idleMs(reply, reply.headers["last-modified"]) };
  }

  /** S3 answers 403 for a missing object when the right to list is limited to some prefixes. */
  async #isHiddenMiss(name: string, refusal: Reply, ifHidden: "missing" | "denied"): Promise<boolean> {
    if (xmlTexts(refusal, "Code")[0] !== "AccessDenied") return false;
    if (/s3:GetObject|kms:/.test(xmlTexts(refusal, "Message")[0] ?? "")) return false;
    try {
      return !(await this.list(name)).has(name);
    } catch (thrown) {
      if (!failedAs(thrown, "denied")) throw thrown;
      return ifHidden === "missing";
    }
  }

  /** Without the contents, which for a state are large. Only the reply to a full read says why it was refused. */
  async #etag(name: string): Promise<string | undefined> {
    const reply = await this.#call("HEAD", name, this.#readHeaders);
    return reply.status === 200 ? etagOf(reply) : (await this.read(name, "missing"))?.etag;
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
   * Sends a request on condition that the object has this ETag, or with none that it does not exist. A refusal is
   * believed only if the object has changed. Otherwise the server cannot do what was asked.
   */
  async #conditionally(
    name: string,
    etag: string | undefined,
    send: (condition: Headers) => Promise<Reply>,
  ): Promise<Reply | "changed" | "unsupported"> {
    const spellings = this.#bareEtags ? [etag?.replaceAll('"', "")] : [etag, etag?.replaceAll('"', "")];
    for (const spelling of new Set(spellings)) {
      const reply = await send(spelling === undefined ? { "if-none-match": "*" } : { "if-match": spelling });
      if (reply.status === NOT_IMPLEMENTED) return "unsupported";
      if (reply.status === 404) return "changed";
      if (reply.status === 409) throw new StoreError("transient", `Another request was changing ${name}.`);
      if (reply.status !== 412) {
        this.#bareEtags ||= spelling !== etag;
        return reply;
      }
      // What was there a moment ago may have gone again, so there is nothing to learn from looking.
      if (etag === undefined || (await this.#etag(name)) !== etag) return "changed";
    }
    return "unsupported";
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
    const reply = await this.#conditionally(name, replaces, (condition) => this.#upload(name, bytes, condition));
    if (reply === "changed") return undefined;
    if (reply !== "unsupported") return etagOf(reply);
    if (!orCompareFirst) throw new StoreError("fatal", `The S3 server cannot write ${name} on a condition.`);
    return (await this.read(name))?.etag === replaces ? etagOf(await this.#upload(name, bytes, {})) : undefined;
  }

  /** Whether the server writes an object that holds `bytes` again only on a condition that holds. */
  async heedsConditions(name: string, bytes: Uint8Array, etag: string | undefined): Promise<boolean> {
    const conditions: Headers[] = [{ "if-none-match": "*" }, { "if-match": `"${"0".repeat(32)}"` }];
    for (const condition of conditions) {
      const reply = await this.#upload(name, bytes, condition);
      if (reply.status === 412) continue;
      if (reply.status !== NOT_IMPLEMENTED) requireXmlSuccess(reply);
      return false;
    }
    const reply = await this.#conditionally(name, etag, (condition) => this.#upload(name, bytes, condition));
    if (reply === "changed") throw new StoreError("transient", `${name} changed while the server was being tried.`);
    return reply !== "unsupported" && Boolean(etagOf(reply));
  }

  async delete(name: string, query?: Query): Promise<void> {
    const reply = await this.#call("DELETE", name, {}, undefined, query);
    if (reply.status !== 404) requireXmlSuccess(reply);
  }

  async deleteIfUnchanged(name: string, etag: string): Promise<void> {
    const reply = await this.#conditionally(name, etag, (condition) => this.#call("DELETE", name, condition));
    if (reply === "unsupported") return this.delete(name);
    if (reply === "changed") throw new StoreError("transient", `${name} changed before it could be deleted.`);
    requireXmlSuccess(reply);
  }

  async list(prefix: string): Promise<Map<string, number>> {
    const sizes = new Map<string, number>();
    let token: string | undefined;
    do {
      const query = { "continuation-token": token, "list-type": "2", prefix };
      const reply = requireXmlSuccess(await this.#call("GET", "", {}, undefined, query));
      for (const entry of xmlElements(reply, "Contents"))
        sizes.set(xmlTexts(entry, "Key")[0] ?? "", Number(xmlTexts(entry, "Size")[0]));
      token = xmlTexts(reply, "IsTruncated")[0] === "true" ? xmlTexts(reply, "NextContinuationToken")[0] : undefined;
    } while (token);
    return sizes;
  }

  async writtenMs(name: string): Promise<number | undefined> {
    const query = { "list-type": "2", "max-keys": "1", prefix: name };
    const [time] = xmlTexts(requireXmlSuccess(await this.#call("GET", "", {}, undefined, query)), "LastModified");
    return Date.parse(time ?? "") || undefined;
  }

  oldVersions(prefix: string): Promise<OldVersion[]> {
    return this.#versions.old(prefix);
  }

  async deleteVersion({ name, id }: OldVersion): Promise<void> {
    await this.delete(name, { versionId: id });
    this.#versions.forget(name, id);
  }
}
