/** How long to pause after a setback, and when to stop trying. */
import { type Backoff, backoffMs } from "../../base/backoff.ts";
import type { Clock, Random } from "../../base/clock.ts";
import type { WaitReason } from "../../base/events.ts";
import type { Setback } from "./api.ts";

export interface Timing {
  readonly clock: Clock;
  readonly random: Random;
}

export type Pause = Extract<WaitReason, { kind: "retry" }>;

/** Every lost race has a winner, so rivals drain quickly and short pauses serve best. A bucket takes one write a second. */
const BACKOFF: Readonly<Record<Setback["kind"], Backoff>> = {
  conflict: { firstMs: 300, maxMs: 1000 },
  throttled: { firstMs: 1200, maxMs: 2000 },
  outage: { firstMs: 250, maxMs: 5000 },
};
/** So many setbacks mean a crowd, which only longer pauses thin out. */
const CROWDED_AFTER_ATTEMPTS = 20;
const CROWDED: Backoff = { firstMs: 2000, maxMs: 8000 };
const MAX_OUTAGE_MS = 120_000;

/** The setbacks of one read or one write. */
export class Pauses {
  readonly #timing: Timing;
  #attempt = 0;
  #outageBeganAt: number | undefined;

  constructor(timing: Timing) {
    this.#timing = timing;
  }

  /** Undefined once Storage has been out of reach for too long. */
  after(setback: Setback, bucket: string): Pause | undefined {
    const { clock, random } = this.#timing;
    const attempt = ++this.#attempt;
    this.#outageBeganAt = setback.kind === "outage" ? (this.#outageBeganAt ?? clock.elapsed()) : undefined;
    if (clock.elapsed() - (this.#outageBeganAt ?? Infinity) > MAX_OUTAGE_MS) return undefined;

    const backoff =
      attempt > CROWDED_AFTER_ATTEMPTS
        ? backoffMs(CROWDED, attempt - CROWDED_AFTER_ATTEMPTS, random)
        : backoffMs(BACKOFF[setback.kind], attempt, random);
    const delayMs = Math.max(backoff, Math.min(setback.retryAfterMs ?? 0, MAX_OUTAGE_MS));
    const why = ({ conflict: "conflict", throttled: "throttle", outage: "not-ready" } as const)[setback.kind];
    const cause = why === "conflict" ? `someone else changed the policy of bucket ${bucket}` : setback.cause;
    return { kind: "retry", why, attempt: attempt + 1, delayMs, cause };
  }
}
