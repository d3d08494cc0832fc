import type { Clock } from "../../base/clock.ts";

const MAX_HELD = 64 * 1024;

/** Gathers the text of one turn into one write: a system call for each line would cost more than a small step does. */
export class Batch {
  readonly #sink: (text: string) => void;
  readonly #clock: Clock;
  #held = "";
  #scheduled = false;

  constructor(sink: (text: string) => void, clock: Clock) {
    this.#sink = sink;
    this.#clock = clock;
  }

  write(text: string): void {
    this.#held += text;
    if (this.#held.length >= MAX_HELD) return this.flush();
    if (this.#scheduled) return;
    this.#scheduled = true;
    void this.#clock.nextTurn().then(() => {
      this.#scheduled = false;
      this.flush();
    });
  }

  flush(): void {
    const text = this.#held;
    this.#held = "";
    if (text) this.#sink(text);
  }
}
