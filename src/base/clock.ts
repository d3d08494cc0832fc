/** Time and randomness are passed in, so that the real engine can run under a seeded simulation. */
export interface Clock {
  /** Milliseconds since 1970. It may jump, and differs between machines: use it only for display. */
  now(): number;
  /** Milliseconds from an arbitrary start, never decreasing. Deadlines and expiry use this. */
  elapsed(): number;
  /** Rejects with the signal's reason if it aborts first. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** Resolves after the work that is ready now has run, so that it can be gathered into one batch. */
  nextTurn(): Promise<void>;
}

/** Returns a number in [0, 1). */
export type Random = () => number;

const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  // The first use of `performance` would load nine of Node's modules.
  elapsed: () => process.uptime() * 1000,
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
  sleep: (ms, signal) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        clearTimeout(timer);
        reject(signal!.reason);
      };
      const timer = setTimeout(
        () => {
          signal?.removeEventListener("abort", abort);
          resolve();
        },
        Math.min(ms, MAX_TIMER_MS),
      );
      signal?.addEventListener("abort", abort, { once: true });
    }),
};

export function randomHex(random: Random, digits: number): string {
  let text = "";
  while (text.length < digits) text += "0123456789abcdef"[Math.floor(random() * 16)];
  return text;
}

export function randomUuid(random: Random): string {
  return [8, 4, 4, 4, 12].map((digits) => randomHex(random, digits)).join("-");
}
