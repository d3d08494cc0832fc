import type { Http } from "../../../cloud/http.ts";
import type { Objects, OldVersion } from "../../journal/object-store.ts";
import { escapePath, exchange, queryString, remembered, requireXmlSuccess, xmlElements, xmlTexts } from "../remote.ts";
import type { Reply } from "../remote.ts";
import type { SettingsReader } from "../../../cloud/settings-reader.ts";
import { SigningClock } from "../../../cloud/signing-clock.ts";
import { resolveAccess } from "./access.ts";
import type { AccountAccess } from "./access.ts";

export type BlobHeaders = Readonly<Record<string, string>>;

export interface BlobRequest {
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly headers?: BlobHeaders;
  readonly body?: Uint8Array;
}

const API_VERSION = "2021-12-02";

export function errorCode(reply: Reply): string {
  return reply.headers["x-ms-error-code"] ?? "";
}

export function isMissing(reply: Reply): boolean {
  return reply.status === 404 && errorCode(reply) !== "ContainerNotFound";
}

export function metadataOf(reply: Reply): BlobHeaders {
  return Object.fromEntries(
    Object.entries(reply.headers).filter((header): header is [string, string] => header[0].startsWith("x-ms-meta-")),
  );
}

export class Container implements Objects {
  readonly #http: Http;
  readonly #name: string;
  readonly #access: () => Promise<AccountAccess>;
  readonly #timeoutMs: number | undefined;
  readonly #clock = new SigningClock();
  #versioned = false;

  constructor(settings: SettingsReader, http: Http) {
    this.#http = http;
    this.#name = settings.required("container_name");
    this.#access = remembered(() => resolveAccess(settings, http));
    this.#timeoutMs = (settings.count("timeout_seconds", "ARM_TIMEOUT_SECONDS") ?? 0) * 1000 || undefined;
  }

  /** An empty `blob` means the container itself. */
  async call(method: string, blob: string, { query = {}, headers, body }: BlobRequest = {}): Promise<Reply> {
    const access = await this.#access();
    const send = async (time: Date): Promise<Reply> => {
      const request = await access.authorize({
        method,
        url: `${access.endpoint}/${escapePath(blob ? `${this.#name}/${blob}` : this.#name)}${queryString(query)}`,
        headers: { "x-ms-date": time.toUTCString(), "x-ms-version": API_VERSION, ...headers },
        body: method === "PUT" ? (body ?? "") : undefined,
        timeoutMs: this.#timeoutMs,
      });
      return exchange(this.#http, request);
    };
    let reply = await this.#clock.send(send);
    if (reply.status === 401 && (await access.renew?.(reply.request))) reply = await this.#clock.send(send);
    this.#versioned ||= "x-ms-version-id" in reply.headers;
    return reply;
  }

  upload(blob: string, body: Uint8Array, headers: BlobHeaders = {}): Promise<Reply> {
    return this.call("PUT", blob, {
      body,
      headers: { "x-ms-blob-type": "BlockBlob", "content-type": "application/json", ...headers },
    });
  }

  /** Undefined for a blob that is not there. */
  async fetch(method: "GET" | "HEAD", blob: string): Promise<Reply | undefined> {
    const reply = await this.call(method, blob);
    return isMissing(reply) ? undefined : requireXmlSuccess(reply);
  }

  async get(blob: string): Promise<Buffer | undefined> {
    return (await this.fetch("GET", blob))?.body;
  }

  async put(blob: string, bytes: Uint8Array): Promise<void> {
    requireXmlSuccess(await this.upload(blob, bytes));
  }

  async delete(blob: string, headers?: BlobHeaders): Promise<void> {
    const reply = await this.call("DELETE", blob, { headers });
    if (!isMissing(reply)) requireXmlSuccess(reply);
  }

  async #blobs(prefix: string, include?: string): Promise<((field: string) => string | undefined)[]> {
    const blobs = [];
    let marker: string | undefined;
    do {
      const reply = requireXmlSuccess(
        await this.call("GET", "", { query: { restype: "container", comp: "list", prefix, include, marker } }),
      );
      for (const blob of xmlElements(reply, "Blob")) blobs.push((field: string) => xmlTexts(blob, field)[0]);
      marker = xmlTexts(reply, "NextMarker")[0] || undefined;
    } while (marker);
    return blobs;
  }

  async list(prefix: string): Promise<Map<string, number>> {
    return new Map((await this.#blobs(prefix)).map((blob) => [blob("Name") ?? "", Number(blob("Content-Length"))]));
  }

  async writtenMs(name: string): Promise<number | undefined> {
    const [blob] = await this.#blobs(name);
    return Date.parse(blob?.("Last-Modified") ?? "") || undefined;
  }

  async oldVersions(prefix: string): Promise<OldVersion[]> {
    if (!this.#versioned) return [];
    return (await this.#blobs(prefix, "versions")).flatMap((blob) => {
      const [name, id] = [blob("Name"), blob("VersionId")];
      return name && id && blob("IsCurrentVersion") !== "true" ? { name, id } : [];
    });
  }

  async deleteVersion({ name, id }: OldVersion): Promise<void> {
    const reply = await this.call("DELETE", name, { query: { versionid: id } });
    if (!isMissing(reply)) requireXmlSuccess(reply);
  }
}
