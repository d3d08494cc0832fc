/** `Http` over real sockets. Idle connections are kept for reuse and never hold the process open. */
import type { ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { messageOf, systemCode } from "../base/diagnostics.ts";
import { TANDEM_VERSION } from "../base/package.ts";
import { type ConnectionOptions, Connections, ProxyRefusal } from "./connections.ts";
import { type Http, type HttpRequest, type HttpResponse, TransportError } from "./http.ts";

const MIB = 1024 ** 2;
const GIB = 1024 ** 3;
const DEFAULT_TIMEOUT_MS = 60_000;
const DEFAULT_MAX_REPLY_BYTES = 64 * MIB;
const DEFAULT_MAX_STREAMED_BYTES = 4 * GIB;
const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** Any other header may be a credential under a name we do not know. */
const HARMLESS_HEADER = /^(accept(-.*)?|user-agent|range|content-type)$/i;
const CERTIFICATE_PROBLEM = /CERT|UNABLE_TO_VERIFY|ERR_SSL|ERR_TLS/;

export function nodeHttp(options: ConnectionOptions): Http {
  const connections = new Connections(options);
  return async (first) => {
    let request = first;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const response = await exchange(connections, request);
      const location = request.followRedirects && REDIRECTS.has(response.status) && response.headers.location;
      if (!location) return hops === 0 ? response : { ...response, redirectedTo: request.url };
      request = redirected(request, response.status, location);
    }
    throw new TransportError(first, `more than ${MAX_REDIRECTS} redirects`, { maybeSent: true, permanent: true });
  };
}

function redirected(request: HttpRequest, status: number, location: string): HttpRequest {
  const from = new URL(request.url);
  const to = URL.canParse(location, request.url) ? new URL(location, from) : undefined;
  if (!to || (from.protocol === "https:" && to.protocol !== "https:")) {
    const cause = to ? "redirected away from HTTPS" : "redirected to an invalid URL";
    throw new TransportError(request, cause, { maybeSent: true, permanent: true });
  }
  const kept = Object.entries(request.headers ?? {}).filter(
    ([name]) => to.origin === from.origin || HARMLESS_HEADER.test(name),
  );
  const next = { ...request, url: to.href, headers: Object.fromEntries(kept) };
  return status >= 307 || request.method === "HEAD" ? next : { ...next, method: "GET", body: undefined };
}

function open(connections: Connections, request: HttpRequest): ClientRequest {
  try {
    if (!/^https?:/i.test(request.url)) throw new Error("not an http:// or https:// URL");
    const headers: Record<string, string> = { "user-agent": `tandem/${TANDEM_VERSION}`, ...request.headers };
    if (request.body !== undefined) headers["content-length"] = String(Buffer.byteLength(request.body));
    return connections.open(new URL(request.url), request.method ?? "GET", headers, request.direct ?? false);
  } catch (thrown) {
    throw new TransportError(request, messageOf(thrown), { maybeSent: false, permanent: true });
  }
}

async function exchange(connections: Connections, request: HttpRequest): Promise<HttpResponse> {
  const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = request;
  signal?.throwIfAborted();
  const outgoing = open(connections, request);
  let maybeSent = false;
  let connectTimer: NodeJS.Timeout | undefined;
  let abort = (): void => {};
  try {
    return await new Promise<HttpResponse>((resolve, reject) => {
      const end = (reason: unknown): void => {
        reject(reason);
        outgoing.destroy();
      };
      const broken = (thrown: unknown): void =>
        end(new TransportError(request, describe(thrown), { maybeSent, permanent: isPermanent(thrown, maybeSent) }));
      const timedOut = (): void => broken(new Error(`no answer within ${timeoutMs / 1000} s`));
      const connected = (): void => {
        maybeSent = true;
        clearTimeout(connectTimer);
        outgoing.setTimeout(timeoutMs, timedOut);
      };
      abort = (): void => end(signal!.reason);
      signal?.addEventListener("abort", abort, { once: true });
      connectTimer = setTimeout(timedOut, timeoutMs);
      outgoing.on("socket", (socket) => whenConnected(socket, connected));
      outgoing.on("error", broken);
      outgoing.on("response", (incoming) => {
        incoming.on("error", broken);
        receive(request, incoming).then(resolve, end);
      });
      outgoing.end(request.body);
    });
  } finally {
    clearTimeout(connectTimer);
    signal?.removeEventListener("abort", abort);
  }
}

const established = new WeakSet<Socket>();

function whenConnected(socket: Socket, connected: () => void): void {
  if (established.has(socket)) return connected();
  socket.once("encrypted" in socket ? "secureConnect" : "connect", () => {
    established.add(socket);
    connected();
  });
}

async function receive(request: HttpRequest, incoming: IncomingMessage): Promise<HttpResponse> {
  const status = incoming.statusCode ?? 0;
  const sink = status >= 200 && status < 300 ? request.sink : undefined;
  const limit = request.maxReplyBytes ?? (sink ? DEFAULT_MAX_STREAMED_BYTES : DEFAULT_MAX_REPLY_BYTES);
  const requireWithinLimit = (bytes: number): void => {
    if (bytes <= limit) return;
    const cause = `the reply is over the limit of ${formatBytes(limit)}`;
    throw new TransportError(request, cause, { maybeSent: true, permanent: true });
  };
  if (request.method !== "HEAD") requireWithinLimit(Number(incoming.headers["content-length"] ?? 0));
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    requireWithinLimit(bytes);
    if (sink) await sink(chunk);
    else chunks.push(chunk);
  }
  const headers = Object.entries(incoming.headersDistinct).map(([name, values]) => [name, values?.join(", ")] as const);
  return { status, headers: Object.fromEntries(headers), body: Buffer.concat(chunks) };
}

function formatBytes(bytes: number): string {
  if (bytes % GIB === 0) return `${bytes / GIB} GiB`;
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${bytes} bytes`;
}

function describe(thrown: unknown): string {
  const code = systemCode(thrown);
  if (code === "ECONNRESET") return "the connection was reset";
  if (code === "ECONNREFUSED") return "the connection was refused";
  return messageOf(thrown) || (code ?? "the connection failed");
}

function isPermanent(thrown: unknown, maybeSent: boolean): boolean {
  if (thrown instanceof ProxyRefusal) return thrown.status < 500 && thrown.status !== 429;
  return !maybeSent && CERTIFICATE_PROBLEM.test(systemCode(thrown) ?? "");
}
