import type { Http } from "../../../cloud/http.ts";
import type { Objects } from "../../journal/object-store.ts";
import { escapePath, exchange, queryString, remembered, requireXmlSuccess, xmlTexts } from "../remote.ts";
import type { Reply } from "../remote.ts";
import type { SettingsReader } from "../settings-reader.ts";
import { resolveAccess } from "./access.ts";
import type { Access } from "./access.ts";

export type Headers = Readonly<Record<string, string>>;

export interface BlobRequest {
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly headers?: Headers;
  readonly body?: Uint8Array;
}

const API_VERSION = "2021-12-02";

export function errorCode(reply: Reply): string {
  return reply.headers["x-ms-error-code"] ?? "";
}

export function isMissing(reply: Reply): boolean {
  return reply.status === 404 && errorCode(reply) !== "ContainerNotFound";
}

export function metadataOf(reply: Reply): Headers {
  return Object.fromEntries(
    Object.entries(reply.headers).filter((header): header is [string, string] => header[0].startsWith("x-ms-meta-")),
  );
}

export class Container implements Objects {
  readonly #http: Http;
  readonly #name: string;
  readonly #access: () => Promise<Access>;
  readonly #timeoutMs: number | undefined;

  constructor(settings: SettingsReader, http: Http) {
    this.#http = http;
    this.#name = settings.required("container_name");
    this.#access = remembered(() => resolveAccess(settings, http));
    this.#timeoutMs = (settings.count("timeout_seconds", "ARM_TIMEOUT_SECONDS") ?? 0) * 1000 || undefined;
  }

  /** An empty `blob` means the container itself. */
  async call(method: string, blob: string, { query = {}, headers, body }: BlobRequest = {}): Promise<Reply> {
    const access = await this.#access();
    const request = await access.authorize({
      method,
      url: `${access.endpoint}/${escapePath(blob ? `${this.#name}/${blob}` : this.#name)}${queryString(query)}`,
      headers: { "x-ms-date": new Date().toUTCString(), "x-ms-version": API_VERSION, ...headers },
      body: method === "PUT" ? (body ?? "") : undefined,
      timeoutMs: this.#timeoutMs,
    });
    return exchange(this.#http, request);
  }

  upload(blob: string, body: Uint8Array, headers: Headers = {}): Promise<Reply> {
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

  async delete(blob: string, headers?: Headers): Promise<void> {
    const reply = await this.call("DELETE", blob, { headers });
    if (!isMissing(reply)) requireXmlSuccess(reply);
  }

  async list(prefix: string): Promise<string[]> {
    const names: string[] = [];
    let marker: string | undefined;
    do {
      const reply = requireXmlSuccess(
        await this.call("GET", "", { query: { restype: "container", comp: "list", prefix, marker } }),
      );
      for (const name of xmlTexts(reply, "Name")) names.push(name);
      marker = xmlTexts(reply, "NextMarker")[0] || undefined;
    } while (marker);
    return names;
  }
}
