import { formatDuration } from "../../base/duration.ts";
import { StoreError } from "../backend.ts";
import type { Retrier, StoreContext } from "../retry.ts";

const SHORTEST_ATTEMPT_MS = 5;

/**
 * Paces the attempts at one compare-and-swap. Each loss is somebody's win, so the rivals only need spreading out:
 * over as many attempts' time as there may be of them, which doubles with each loss.
 */
export class Contention {
  readonly #what: string;
  readonly #around: StoreContext;
  readonly #limitMs: number;
  readonly #started: number;
  #attemptStarted: number;
  #losses = 0;

  constructor(what: string, retrier: Retrier, around: StoreContext) {
    this.#what = what;
    this.#around = around;
    this.#limitMs = retrier.settings.retryForMs;
    this.#started = this.#attemptStarted = around.clock.elapsed();
  }

  /** After a lost swap. `runs` is how many share the state, as far as is known. */
  async pause(runs: number): Promise<void> {
    const { clock, random } = this.#around;
    const spentMs = clock.elapsed() - this.#started;
    // Every other run may win once or twice, however long that takes.
    if (++this.#losses > 2 * runs + 2 && spentMs >= this.#limitMs) {
      const tried = `tried ${this.#losses} times in ${formatDuration(spentMs)}`;
      throw new StoreError("transient", `Other runs kept writing ${this.#what} first (${tried}).`);
    }
    const attemptMs = Math.max(SHORTEST_ATTEMPT_MS, clock.elapsed() - this.#attemptStarted);
    // The first loss may mean only that what was remembered is out of date.
    const rivals = Math.min(2 ** this.#losses - 2, Math.max(2, runs));
    if (rivals > 0) await clock.sleep(Math.min(random() * rivals * attemptMs, this.#limitMs / 8));
    this.#attemptStarted = clock.elapsed();
  }
}
