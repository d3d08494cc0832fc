/** Where every step of a phase stands now. Each event costs the same however many steps there are. */
import type { RunEvent, Step, WaitReason } from "../../base/events.ts";

/** Bounds the search through barriers for a step that another holds up. */
const MAX_VISITS = 64;

export interface Entry {
  readonly step: Step;
  /** When it began to run or, for one that waits, to wait. */
  readonly since: number;
  readonly reason?: WaitReason;
}

export class Board {
  /** In the order they began. One that polls an operation has that as its reason. */
  readonly running = new Map<number, Entry>();
  readonly retrying = new Map<number, Entry>();
  /** By the key or limit that the steps wait at. */
  readonly queues = new Map<string, Map<number, Entry>>();
  /** Steps whose dependencies are not done. */
  readonly pending = new Map<number, Step>();
  /** Zero while planning, when it is not known. */
  total = 0;
  succeeded = 0;
  failed = 0;
  skipped = 0;
  inQueues = 0;

  readonly #counted = new Set<number>();
  readonly #queueOf = new Map<number, string>();
  readonly #successors = new Map<number, number[]>();

  follow(event: RunEvent, now: number): void {
    switch (event.type) {
      case "barrier":
        return this.#link(event.id, event.after);
      case "step-queued":
        this.total++;
        this.#counted.add(event.step.id);
        this.pending.set(event.step.id, event.step);
        return this.#link(event.step.id, event.after);
      case "step-started":
      case "step-resumed":
        return this.#place(event.step, undefined, now);
      case "step-waiting":
        return this.#place(event.step, event.reason, now);
      case "step-finished":
        this.#remove(event.step.id);
        if (event.result === "skipped") this.skipped++;
        else if (event.result !== "done") this.failed++;
        else if (this.total === 0 || this.#counted.delete(event.step.id)) this.succeeded++;
        break;
      case "postcondition-failed":
        this.succeeded--;
        this.failed++;
        break;
      default:
    }
  }

  get isBusy(): boolean {
    return this.running.size + this.retrying.size + this.inQueues + this.pending.size > 0;
  }

  /** Some step that cannot begin before this one is done. */
  heldUpBy(id: number): Step | undefined {
    const reached = [id];
    for (const at of reached) {
      for (const next of this.#successors.get(at)?.slice(0, MAX_VISITS) ?? []) {
        if (this.pending.has(next)) return this.pending.get(next);
        if (reached.length < MAX_VISITS) reached.push(next);
      }
    }
    return undefined;
  }

  #link(id: number, after: readonly number[]): void {
    for (const earlier of after) {
      if (this.#successors.has(earlier)) this.#successors.get(earlier)!.push(id);
      else this.#successors.set(earlier, [id]);
    }
  }

  #place(step: Step, reason: WaitReason | undefined, now: number): void {
    const { id } = step;
    if (!reason || reason.kind === "operation") {
      const since = this.running.get(id)?.since;
      if (since === undefined) this.#remove(id);
      this.running.set(id, { step, since: since ?? now, reason });
      return;
    }
    this.#remove(id);
    if (reason.kind === "dependency") this.pending.set(id, step);
    else if (reason.kind === "retry") this.retrying.set(id, { step, since: now, reason });
    else {
      const name = reason.kind === "slot" ? `limit ${reason.limit}` : `key ${reason.key}`;
      this.queues.set(name, (this.queues.get(name) ?? new Map()).set(id, { step, since: now, reason }));
      this.#queueOf.set(id, name);
      this.inQueues++;
    }
  }

  #remove(id: number): void {
    this.pending.delete(id);
    this.running.delete(id);
    this.retrying.delete(id);
    const name = this.#queueOf.get(id);
    if (name === undefined) return;
    const queue = this.queues.get(name)!;
    queue.delete(id);
    if (queue.size === 0) this.queues.delete(name);
    this.#queueOf.delete(id);
    this.inQueues--;
  }
}
