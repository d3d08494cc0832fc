/** The HTTP that installing needs: service discovery, bounded JSON replies, and downloads that retry. */
import fs from "node:fs";
import { fail } from "../base/diagnostics.ts";
import { jsonIn } from "../base/json-access.ts";
import { isJsonObject } from "../base/json.ts";
import {
  displayUrl,
  type Http,
  type HttpRequest,
  type HttpResponse,
  isSuccess,
  TransportError,
} from "../cloud/http.ts";
import { retrying } from "../cloud/retry.ts";
import type { CliConfig } from "./cli-config.ts";
import { notice, type InstallContext } from "./context.ts";
import { basicAuthorization, registryToken } from "./credentials.ts";

const MIB = 1024 * 1024;
export const MAX_REPLY_BYTES = 32 * MIB;
const MAX_DOWNLOAD_BYTES = 2048 * MIB;
const DEFAULT_ATTEMPTS = 4;
const RETRY_WITHIN_MS = 15 * 60_000;
const PROGRESS_EVERY_MS = 3000;
const GENERIC_HOST = "localterraform.com";

export type JsonReply = Readonly<Record<string, unknown>>;

export interface RemoteFile extends Pick<HttpRequest, "method" | "headers" | "body"> {
  readonly url: string;
  /** The registry or mirror whose token goes with the request. */
  readonly tokenHost?: string;
}

export function badReply(url: string, cause: string): never {
  fail("Invalid reply", `${displayUrl(url)} ${cause}.`);
}

/** Resolves an address that a reply gave. */
export function followLink(link: unknown, base: string, what: string): string {
  if (typeof link !== "string" || !link || !URL.canParse(link, base)) badReply(base, `gave no valid ${what}`);
  const url = new URL(link, base);
  if (url.protocol !== "https:" && url.protocol !== "http:") badReply(base, `gave a ${what} that is not HTTP`);
  return url.href;
}

export function parseReply(response: HttpResponse, url: string): JsonReply {
  const reply = jsonIn(response.body.toString());
  if (reply === undefined) badReply(url, "did not answer with JSON");
  return isJsonObject(reply) ? reply : badReply(url, "did not answer with a JSON object");
}

export class Network {
  readonly #context: InstallContext;
  readonly config: CliConfig;
  readonly #tokens = new Map<string, Promise<string | undefined>>();
  readonly #services = new Map<string, Promise<{ url: string; services: JsonReply }>>();
  #http: Promise<Http> | undefined;

  constructor(context: InstallContext, config: CliConfig) {
    this.#context = context;
    this.config = config;
  }

  /** The registry that a source's host means. */
  registryAt(host: string): string {
    if (host !== GENERIC_HOST || this.config.services.has(host)) return host;
    const detail = `${GENERIC_HOST} stands for the host of a cloud block or a remote backend, and there is none here.`;
    return this.#context.cloudHost?.() ?? fail("Not a registry", detail);
  }

  #discovered(host: string): Promise<{ url: string; services: JsonReply }> {
    const discovered = this.#services.get(host) ?? this.#discover(host);
    this.#services.set(host, discovered);
    return discovered;
  }

  async offers(host: string, id: string): Promise<boolean> {
    return (await this.#discovered(host)).services[id] !== undefined;
  }

  /** The base URL, with a final slash, of a service such as `providers.v1`. */
  async service(host: string, id: string): Promise<string> {
    const { url, services } = await this.#discovered(host);
    if (services[id] === undefined) fail("Not a registry", `${host} does not offer the service ${id}.`);
    return followLink(services[id], url, id).replace(/\/?$/, "/");
  }

  async #discover(host: string): Promise<{ url: string; services: JsonReply }> {
    const url = `https://${host}/.well-known/terraform.json`;
    const configured = this.config.services.get(host);
    if (configured) return { url, services: Object.fromEntries(configured) };
    const response = await this.find({ url, tokenHost: host });
    return { url: response?.redirectedTo ?? url, services: response ? parseReply(response, url) : {} };
  }

  /** Gives the reply whatever its status. */
  ask(resource: RemoteFile): Promise<HttpResponse> {
    return this.#send(resource, (http) => (request) => http({ ...request, maxReplyBytes: MAX_REPLY_BYTES }));
  }

  /** Undefined when the server has no such thing. */
  async find(resource: RemoteFile): Promise<HttpResponse | undefined> {
    const response = await this.ask(resource);
    return response.status === 404 ? undefined : this.#checked(resource, response);
  }

  async get(resource: RemoteFile): Promise<HttpResponse> {
    return (
      (await this.find(resource)) ?? fail("Request failed", `${displayUrl(resource.url)} answered with status 404.`)
    );
  }

  async findJson(resource: RemoteFile): Promise<JsonReply | undefined> {
    const response = await this.find(resource);
    return response && parseReply(response, resource.url);
  }

  /** `label` names the download in lines of progress. */
  async download(resource: RemoteFile, file: string, label: string): Promise<void> {
    const { clock } = this.#context;
    let reportedAt = clock.elapsed();
    // Each attempt starts the file afresh, so a transfer that breaks halfway can be repeated.
    const response = await this.#send(resource, (http) => async (request) => {
      const descriptor = fs.openSync(file, "w");
      let bytes = 0;
      const sink = (chunk: Uint8Array): void => {
        fs.writeFileSync(descriptor, chunk);
        bytes += chunk.length;
        if (clock.elapsed() - reportedAt < PROGRESS_EVERY_MS) return;
        reportedAt = clock.elapsed();
        notice(this.#context, `- Still downloading ${label}... [${(bytes / MIB).toFixed(1)} MiB]`);
      };
      try {
        return await http({ ...request, sink, maxReplyBytes: MAX_DOWNLOAD_BYTES });
      } finally {
        fs.closeSync(descriptor);
      }
    });
    this.#checked(resource, response);
  }

  async #authorization(url: URL, tokenHost: string | undefined): Promise<string | undefined> {
    if (tokenHost && !this.#tokens.has(tokenHost)) {
      this.#tokens.set(tokenHost, registryToken(this.#context, this.config, tokenHost));
    }
    const token = tokenHost && (await this.#tokens.get(tokenHost));
    return token ? `Bearer ${token}` : basicAuthorization(url, this.#context.env);
  }

  async #send(resource: RemoteFile, attempt: (http: Http) => Http): Promise<HttpResponse> {
    const { env, clock, random, signal, emit } = this.#context;
    this.#http ??= import("../cloud/node-http.ts").then(({ nodeHttp }) => nodeHttp({ environment: env }));
    const url = new URL(resource.url);
    const authorization = await this.#authorization(url, resource.tokenHost);
    url.username = url.password = "";
    const retries = /^\d+$/.exec(env.TF_REGISTRY_DISCOVERY_RETRY ?? "");
    const http = retrying(attempt(await this.#http), {
      clock,
      random,
      maxAttempts: retries ? Number(retries[0]) + 1 : DEFAULT_ATTEMPTS,
      withinMs: RETRY_WITHIN_MS,
      onRetry: ({ cause }) => emit({ type: "log", message: `Trying ${displayUrl(url.href)} again: ${cause}` }),
    });
    const timeoutMs = Number(env.TF_REGISTRY_CLIENT_TIMEOUT) * 1000 || undefined;
    const headers = { ...(authorization && { authorization }), ...resource.headers };
    const { method, body } = resource;
    try {
      return await http({ method, url: url.href, headers, body, signal, timeoutMs, followRedirects: true });
    } catch (thrown) {
      if (thrown instanceof TransportError) fail("Request failed", `${thrown.message}.`);
      throw thrown;
    }
  }

  #checked({ url, tokenHost }: RemoteFile, response: HttpResponse): HttpResponse {
    if (isSuccess(response)) return response;
    const variable = `TF_TOKEN_${tokenHost?.replaceAll("-", "__").replaceAll(".", "_")}`;
    const denied = tokenHost && (response.status === 401 || response.status === 403);
    const hint = denied ? ` It needs a valid token: set ${variable}, or add a credentials block for ${tokenHost}.` : "";
    fail("Request failed", `${displayUrl(url)} answered with status ${response.status}.${hint}`);
  }
}
