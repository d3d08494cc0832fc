import { Queue } from "./queue.ts";

/** Lets a number of holders in at a time, in the order they came. Throttling narrows it, and success widens it again. */
export class Limit {
  readonly name: string;
  readonly #capacity: number;
  readonly #waiters = new Queue<() => void>();
  #holders = 0;
  #narrowed: { width: number; readonly from: number } | undefined;

  constructor(name: string, capacity: number) {
    this.name = name;
    this.#capacity = capacity;
  }

  /** Undefined when there was room; otherwise resolves once the caller is in. */
  enter(): Promise<void> | undefined {
    if (this.#waiters.size > 0 || !this.#hasRoom()) return new Promise((resolve) => this.#waiters.push(resolve));
    this.#holders++;
    return undefined;
  }

  leave(): void {
    this.#holders--;
    this.#admit();
  }

  /** Halves the width. `inFlight` is how many were at work when the cloud complained. */
  narrow(inFlight: number): void {
    const width = Math.min(inFlight, this.#narrowed?.width ?? Infinity);
    this.#narrowed = { width: Math.max(1, width / 2), from: Math.max(this.#narrowed?.from ?? 2, inFlight) };
  }

  /** One more at a time for each full round of successes. */
  widen(): void {
    if (!this.#narrowed) return;
    this.#narrowed.width += 1 / this.#narrowed.width;
    if (this.#narrowed.width > this.#narrowed.from) this.#narrowed = undefined;
    this.#admit();
  }

  #hasRoom(): boolean {
    return this.#holders + 1 <= Math.min(this.#capacity, this.#narrowed?.width ?? Infinity);
  }

  #admit(): void {
    while (this.#waiters.size > 0 && this.#hasRoom()) {
      this.#holders++;
      this.#waiters.shift()!();
    }
  }
}
