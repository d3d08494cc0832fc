/** One HTTP exchange as a function, so that a simulation can stand in for the network. `node-http.ts` is the real one. */

export interface HttpRequest {
  /** GET unless given. */
  readonly method?: string;
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  /** When it aborts, the call rejects with its reason, and the request may have been sent. */
  readonly signal?: AbortSignal;
  /** The longest silence to put up with, while connecting or afterwards. */
  readonly timeoutMs?: number;
  readonly maxReplyBytes?: number;
  /** Headers that can hold a credential are dropped once a redirect leaves the origin. */
  readonly followRedirects?: boolean;
  /** Never use a proxy, as for a cloud's metadata server. */
  readonly direct?: boolean;
  /** Takes the body of a 2xx reply piece by piece, in place of `body`. What it throws, the call throws. */
  readonly sink?: (chunk: Uint8Array) => void | Promise<void>;
}

export interface HttpResponse {
  readonly status: number;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer;
  /** Where the reply came from, if a redirect was followed. */
  readonly redirectedTo?: string;
}

/** Resolves for every status. Rejects with a `TransportError` if no whole reply arrives. */
export type Http = (request: HttpRequest) => Promise<HttpResponse>;

export interface TransportFailure {
  /** False only when it is certain that the server saw nothing. */
  readonly maybeSent: boolean;
  /** Trying again cannot help: a bad URL, an untrusted certificate, an oversized reply. */
  readonly permanent?: boolean;
}

export class TransportError extends Error {
  readonly maybeSent: boolean;
  readonly permanent: boolean;

  constructor(request: Pick<HttpRequest, "method" | "url">, cause: string, failure: TransportFailure) {
    super(`${request.method ?? "GET"} ${displayUrl(request.url)}: ${cause}`);
    this.maybeSent = failure.maybeSent;
    this.permanent = failure.permanent ?? false;
  }
}

/** A URL without the parts that can hold a password or a signature. */
export function displayUrl(url: string): string {
  if (!URL.canParse(url)) return "(invalid URL)";
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

export function isSuccess(response: HttpResponse): boolean {
  return response.status >= 200 && response.status < 300;
}
