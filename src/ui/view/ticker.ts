import type { Clock } from "../../base/clock.ts";

/** Calls `tick` at intervals for as long as it answers true. One timer serves any number of steps. */
export class Ticker {
  readonly #clock: Clock;
  readonly #intervalMs: number;
  readonly #tick: () => boolean;
  readonly #closed = new AbortController();
  #running = false;

  constructor(clock: Clock, intervalMs: number, tick: () => boolean) {
    this.#clock = clock;
    this.#intervalMs = intervalMs;
    this.#tick = tick;
  }

  start(): void {
    if (this.#running) return;
    this.#running = true;
    this.#schedule();
  }

  close(): void {
    this.#closed.abort();
  }

  #schedule(): void {
    this.#clock.sleep(this.#intervalMs, this.#closed.signal).then(
      () => {
        this.#running = !this.#closed.signal.aborted && this.#tick();
        if (this.#running) this.#schedule();
      },
      () => undefined,
    );
  }
}
