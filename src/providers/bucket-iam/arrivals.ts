/**
 * Tells a writer whether more changes to its bucket are about to arrive.
 *
 * The engine validates, plans and journals each change before it hands it over, so a large batch trickles in. The
 * first two steps pass through the wrapper, which lets a writer wait for exactly those changes, and a lone one for none.
 */
import type { Clock } from "../../base/clock.ts";
import { type Grant, grantKey } from "./policy.ts";

/** Between a change's plan and its arrival lies a write to the journal, which may be far away. */
const JOURNAL_ALLOWANCE_MS = 1500;

export class Arrivals {
  readonly #clock: Clock;
  /** By bucket and grant: the time after which it is no longer expected. */
  readonly #expected = new Map<string, Map<string, number>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Expects `grant` during `step` and for a while after it. */
  async during<T>(grant: Grant, step: Promise<T>): Promise<T> {
    const expected = this.#expected.get(grant.bucket) ?? new Map<string, number>();
    this.#expected.set(grant.bucket, expected);
    const key = grantKey(grant);
    expected.set(key, Infinity);
    try {
      const result = await step;
      expected.set(key, this.#clock.elapsed() + JOURNAL_ALLOWANCE_MS);
      return result;
    } catch (thrown) {
      expected.delete(key);
      throw thrown;
    }
  }

  arrived(grant: Grant): void {
    this.#expected.get(grant.bucket)?.delete(grantKey(grant));
  }

  expectsMore(bucket: string): boolean {
    const expected = this.#expected.get(bucket);
    for (const [key, untilMs] of expected ?? []) {
      if (untilMs > this.#clock.elapsed()) return true;
      expected!.delete(key);
    }
    return false;
  }
}
