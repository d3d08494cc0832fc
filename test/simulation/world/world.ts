// One seed's time, chance and record of events. Everything that happens is an entry in one queue.
import type { Clock, Random } from "../../../src/base/clock.ts";
import { seededRandom } from "../../support/virtual-clock.ts";
import type { Fault, Situation } from "./faults.ts";

export const EPOCH_MS = Date.UTC(2026, 0, 1);
const TIME_LIMIT_MS = 6 * 3_600_000;

export type Invariant =
  | "tracked"
  | "created-once"
  | "let-go"
  | "saved-soon"
  | "journals-kept"
  | "grants-kept"
  | "fenced"
  | "dependency-order"
  | "conflict-keys"
  | "within-plan"
  | "serial"
  | "isolated"
  | "peer-kept-out"
  | "overlaps"
  | "converges"
  | "no-crash";

export interface Violation {
  readonly invariant: Invariant;
  readonly detail: string;
}

export class World {
  now = 0;
  /** How many have struck so far. */
  faults = 0;
  /** The first one ends the simulation. */
  violation: Violation | undefined;
  rates: Partial<Record<Fault, number>> = {};
  /** How long a pause may be. */
  pausesInLeases = [1.2, 3, 6];
  readonly random: Random;
  readonly counts = new Map<Fault | Situation, number>();
  /** For the servers, whose clocks are right. */
  readonly clock: Clock;
  /** Latest first. */
  readonly #queue: { atMs: number; happen: () => void }[] = [];
  readonly #events: [atMs: number, who: string, what: string][] = [];
  readonly #forced = new Set<Fault>();
  #triggers: { pattern: RegExp; action: () => void }[] = [];

  constructor(seed: number) {
    this.random = seededRandom(seed);
    const now = () => EPOCH_MS + this.now;
    this.clock = { now, elapsed: () => this.now, sleep: (ms) => this.sleep(ms), nextTurn: () => this.sleep(0) };
  }

  between(least: number, most: number) {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  chance(probability: number) {
    return this.random() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)]!;
  }

  after(ms: number, happen: () => void) {
    const atMs = this.now + Math.max(0, Math.ceil(ms));
    let index = this.#queue.length;
    while (index > 0 && this.#queue[index - 1]!.atMs <= atMs) index--;
    this.#queue.splice(index, 0, { atMs, happen });
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.after(ms, resolve));
  }

  /** Whether the fault strikes at this opportunity. */
  strikes(fault: Fault, who: string, weight = 1) {
    const rate = this.rates[fault];
    if (!this.#forced.delete(fault) && !(rate && this.chance(rate * weight))) return false;
    this.count(fault);
    this.faults++;
    this.note(who, `FAULT ${fault}`);
    return true;
  }

  /** Makes the fault strike at its next opportunity. */
  force(fault: Fault) {
    this.#forced.add(fault);
  }

  /** Runs `action` at the first line of the trace that matches. */
  once(pattern: RegExp, action: () => void) {
    this.#triggers.push({ pattern, action });
  }

  count(what: Fault | Situation) {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
  }

  note(who: string, what: string) {
    if (this.violation) return;
    this.#events.push([this.now, who, what]);
    const due = this.#triggers.find(({ pattern }) => pattern.test(`${who} ${what}`));
    if (!due) return;
    this.#triggers = this.#triggers.filter((trigger) => trigger !== due);
    due.action();
  }

  violate(invariant: Invariant, detail: string) {
    this.note("", `VIOLATION of ${invariant}: ${detail}`);
    this.violation ??= { invariant, detail };
  }

  get trace() {
    const line = ([atMs, who, what]) => `${(atMs / 1000).toFixed(3).padStart(9)}  ${who.padEnd(9)} ${what}`;
    return this.#events.map((event) => line(event).replaceAll("\n", `\n${" ".repeat(21)}`)).join("\n");
  }

  /** Runs events one at a time, each once everything that the last made ready has run, until `story` ends. */
  run(story: () => Promise<void>) {
    return new Promise<void>((resolve) => {
      let ended = false;
      const crash = (thrown) => this.violate("no-crash", String(thrown?.stack ?? thrown));
      // A tick that is asked for from a microtask comes after all the other microtasks.
      const whenIdle = () => void Promise.resolve().then(() => process.nextTick(advance));
      const advance = () => {
        if (ended || this.violation) return resolve();
        const next = this.#queue.pop();
        if (next && next.atMs < TIME_LIMIT_MS) {
          this.now = next.atMs;
          next.happen();
        } else {
          this.violate("converges", next ? "A run never ends." : "A run waits for something that cannot happen.");
        }
        whenIdle();
      };
      story().then(() => (ended = true), crash);
      whenIdle();
    });
  }
}
