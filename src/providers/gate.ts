/** Admits callers in order of arrival, up to a limit that may fall while they wait. */

interface Waiter {
  readonly signal: AbortSignal;
  /** Undefined once the wait is over. */
  admit: ((admitted: boolean) => void) | undefined;
}

export class Gate {
  private readonly limit: () => number;
  private inside = 0;
  private queue: Waiter[] = [];
  private next = 0;
  /** One listener for each signal: adding one for each waiter would be quadratic. */
  private readonly watched = new WeakSet<AbortSignal>();

  constructor(limit: () => number) {
    this.limit = limit;
  }

  /** More are inside than the limit now allows. */
  get overfull(): boolean {
    return this.inside > this.limit();
  }

  tryEnter(): boolean {
    if (this.inside >= this.limit()) return false;
    this.inside++;
    return true;
  }

  /** Resolves to false, without entering, if the signal aborts first. */
  enter(signal: AbortSignal): Promise<boolean> {
    if (this.tryEnter()) return Promise.resolve(true);
    if (signal.aborted) return Promise.resolve(false);
    if (!this.watched.has(signal)) {
      this.watched.add(signal);
      signal.addEventListener("abort", () => this.turnAway(signal), { once: true });
    }
    return new Promise((admit) => this.queue.push({ signal, admit }));
  }

  leave(): void {
    this.inside--;
    while (this.next < this.queue.length) {
      const waiter = this.queue[this.next]!;
      if (waiter.admit && !this.tryEnter()) return;
      waiter.admit?.(true);
      waiter.admit = undefined;
      this.next++;
    }
    this.queue = [];
    this.next = 0;
  }

  private turnAway(signal: AbortSignal): void {
    for (const waiter of this.queue) {
      if (waiter.signal !== signal) continue;
      waiter.admit?.(false);
      waiter.admit = undefined;
    }
  }
}
