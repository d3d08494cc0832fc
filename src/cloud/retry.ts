/** Sends a request again after a passing failure, where doing so cannot repeat an effect. */
import { type Backoff, backoffMs } from "../base/backoff.ts";
import type { Clock, Random } from "../base/clock.ts";
import { type Http, type HttpResponse, TransportError } from "./http.ts";

export interface RetryPolicy {
  readonly clock: Clock;
  readonly random: Random;
  readonly backoff?: Backoff;
  /** Counting the first. */
  readonly maxAttempts?: number;
  /** No pause ends later than this long after the first attempt began. */
  readonly withinMs?: number;
  /**
   * Whether a request may be sent again when it may already have had its effect. Unless given, only GET and HEAD may,
   * and not once a `sink` has been fed; the rest are repeated only if never sent, or throttled.
   */
  readonly idempotent?: boolean;
  readonly onRetry?: (retry: Retry) => void;
}

export interface Retry {
  /** The attempt that failed, from 1. */
  readonly attempt: number;
  readonly delayMs: number;
  readonly cause: string;
  readonly throttled: boolean;
}

const DEFAULT_BACKOFF: Backoff = { firstMs: 250, maxMs: 8000 };
const DEFAULT_MAX_ATTEMPTS = 6;
const DEFAULT_WITHIN_MS = 60_000;

export function isTransientStatus(status: number): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

/** The pause that the server asks for, or 0. */
export function retryAfterMs(response: HttpResponse, clock: Clock): number {
  const header = response.headers["retry-after"]?.trim() ?? "";
  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - clock.now();
  return ms > 0 ? ms : 0;
}

/** When attempts run out, the caller gets the last reply or error as it was. */
export function retrying(http: Http, policy: RetryPolicy): Http {
  const { clock, random, backoff = DEFAULT_BACKOFF } = policy;
  const { maxAttempts = DEFAULT_MAX_ATTEMPTS, withinMs = DEFAULT_WITHIN_MS } = policy;
  return async (request) => {
    const deadline = clock.elapsed() + withinMs;
    let repeatable = policy.idempotent ?? ["GET", "HEAD"].includes(request.method ?? "GET");
    const sink = (chunk: Uint8Array): void | Promise<void> => {
      repeatable = false;
      return request.sink!(chunk);
    };
    const pause = async (attempt: number, cause: string, response?: HttpResponse): Promise<boolean> => {
      const delayMs = Math.max(backoffMs(backoff, attempt, random), response ? retryAfterMs(response, clock) : 0);
      if (attempt >= maxAttempts || clock.elapsed() + delayMs > deadline) return false;
      policy.onRetry?.({ attempt, delayMs, cause, throttled: response?.status === 429 });
      await clock.sleep(delayMs, request.signal);
      return true;
    };

    for (let attempt = 1; ; attempt++) {
      let response: HttpResponse;
      try {
        response = await http(request.sink ? { ...request, sink } : request);
      } catch (thrown) {
        const passing = thrown instanceof TransportError && !thrown.permanent && (repeatable || !thrown.maybeSent);
        if (passing && (await pause(attempt, thrown.message))) continue;
        throw thrown;
      }
      const passing = response.status === 429 || (repeatable && isTransientStatus(response.status));
      if (!passing || !(await pause(attempt, `status ${response.status}`, response))) return response;
    }
  };
}
