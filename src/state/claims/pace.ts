import type { StoreContext } from "../retry.ts";
import { REST_PER_COST } from "../saver.ts";

/** For each run on the state. An apply that ends sooner writes the state only once. */
const FIRST_REST_MS = 2000;
const LONGEST_FIRST_REST_MS = 20_000;

/** When a run's next timed write is due. Together the runs on a state write it about as often as one would alone. */
export class Pace {
  readonly #around: StoreContext;
  readonly #intervalMs: number;
  #restingSince: number;
  /** Undefined before the first write. */
  #costMs?: number;
  /** From 0.5 to 1, so that runs which began together do not write together. */
  #spread?: number;

  constructor(around: StoreContext, intervalMs: number) {
    this.#around = around;
    this.#intervalMs = intervalMs;
    this.#restingSince = around.clock.elapsed();
  }

  isDue(runs: number): boolean {
    const { clock, random } = this.#around;
    const forCostMs =
      this.#costMs === undefined
        ? Math.min(runs * FIRST_REST_MS, LONGEST_FIRST_REST_MS)
        : runs * REST_PER_COST * this.#costMs;
    const spread = runs > 1 ? (this.#spread ??= (1 + random()) / 2) : 1;
    return clock.elapsed() - this.#restingSince >= spread * Math.max(runs * this.#intervalMs, forCostMs);
  }

  /** `costMs` is how long a write by another run would have collided with this one. */
  rest(costMs: number): void {
    this.#restingSince = this.#around.clock.elapsed();
    this.#costMs = costMs;
    this.#spread = undefined;
  }
}
