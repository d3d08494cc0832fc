/** Decides which moments of a step are worth a line, and how long the step had been running at each. */
import type { Clock } from "../../base/clock.ts";
import type { RunEvent, Step, WaitReason } from "../../base/events.ts";
import { Ticker } from "./ticker.ts";

const REMINDER_MS = 10_000;
const CHECK_MS = 500;

export type Moment = { readonly step: Step; readonly objectId?: string } & (
  | { readonly kind: "started" }
  | { readonly kind: "still" | "done" | "failed"; readonly elapsedMs: number }
  | { readonly kind: "waiting"; readonly reason: WaitReason }
);

interface Running {
  readonly step: Step;
  readonly objectId: string | undefined;
  readonly since: number;
  reminders: number;
}

export class Narrator {
  readonly #clock: Clock;
  readonly #tell: (moment: Moment) => void;
  readonly #ticker: Ticker;
  readonly #running = new Map<number, Running>();
  /** What each step was last said to wait for, so that a moving queue or a polled operation is told once. */
  readonly #toldWaits = new Map<number, string>();

  constructor(clock: Clock, tell: (moment: Moment) => void) {
    this.#clock = clock;
    this.#tell = tell;
    this.#ticker = new Ticker(clock, CHECK_MS, () => this.#remind());
  }

  follow(event: RunEvent): void {
    if (event.type === "step-waiting") return this.#waiting(event.step, event.reason);
    if (event.type === "step-started" && !this.#running.has(event.step.id)) {
      const { step, objectId } = event;
      this.#running.set(step.id, { step, objectId, since: this.#clock.elapsed(), reminders: 0 });
      this.#ticker.start();
      this.#tell({ kind: "started", step, objectId });
    } else if (event.type === "step-finished") {
      const { step, objectId, result } = event;
      const running = this.#running.get(step.id);
      this.#running.delete(step.id);
      this.#toldWaits.delete(step.id);
      if (!running || result === "skipped") return;
      const elapsedMs = this.#clock.elapsed() - running.since;
      this.#tell({ kind: result === "done" ? "done" : "failed", step, objectId, elapsedMs });
    }
  }

  close(): void {
    this.#ticker.close();
  }

  #waiting(step: Step, reason: WaitReason): void {
    if (reason.kind === "dependency" || reason.kind === "slot") return;
    if (reason.kind !== "retry") {
      const subject = reason.kind === "operation" ? reason.name : reason.key;
      if (this.#toldWaits.get(step.id) === subject) return;
      this.#toldWaits.set(step.id, subject);
    }
    this.#tell({ kind: "waiting", step, reason });
  }

  #remind(): boolean {
    const now = this.#clock.elapsed();
    for (const running of this.#running.values()) {
      const { step, objectId, since } = running;
      const due = Math.floor((now - since) / REMINDER_MS);
      if (due <= running.reminders) continue;
      running.reminders = due;
      this.#tell({ kind: "still", step, objectId, elapsedMs: due * REMINDER_MS });
    }
    return this.#running.size > 0;
  }
}
