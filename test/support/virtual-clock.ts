// Time that jumps to the next sleeper whenever nothing else is ready. Only for code that does no real I/O.
import type { Clock, Random } from "../../src/base/clock.ts";

const EPOCH_MS = Date.UTC(2026, 0, 1);

export function virtualClock(): Clock {
  let elapsed = 0;
  let advancing = false;
  /** In order of waking, and for equal times in order of arrival. */
  let sleepers: { atMs: number; wake: () => void }[] = [];

  function advance() {
    const next = sleepers.shift();
    advancing = next !== undefined;
    if (!next) return;
    elapsed = next.atMs;
    next.wake();
    setImmediate(advance);
  }

  const sleep = (ms, signal?) =>
    new Promise<void>((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => {
        sleepers = sleepers.filter((other) => other !== sleeper);
        reject(signal.reason);
      };
      const wake = () => {
        signal?.removeEventListener("abort", abort);
        resolve();
      };
      const sleeper = { atMs: elapsed + Math.max(ms, 0), wake };
      signal?.addEventListener("abort", abort, { once: true });
      sleepers.splice(sleepers.findLastIndex(({ atMs }) => atMs <= sleeper.atMs) + 1, 0, sleeper);
      if (!advancing) setImmediate(advance);
      advancing = true;
    });

  return { now: () => EPOCH_MS + elapsed, elapsed: () => elapsed, sleep, nextTurn: () => sleep(0) };
}

/** A Weyl sequence passed through an integer hash. */
export function seededRandom(seed: number): Random {
  let state = Math.imul(seed, 0x2545f491);
  return () => {
    let bits = (state = (state + 0x9e3779b9) | 0);
    for (const factor of [0x85ebca6b, 0xc2b2ae35]) bits = Math.imul(bits ^ (bits >>> 15), factor);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}
