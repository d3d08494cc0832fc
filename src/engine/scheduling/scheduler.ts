/**
 * The one place where ready work waits.
 *
 * Work passes its gates in a fixed order: conflict keys, the same keys among other runs, the limits of its type and
 * provider, and last a worker slot. So work that waits never holds a slot, and no two waits can form a ring. Unless
 * the user has set `parallelism`, a read takes a place in its provider's `ReadWindow` instead of a slot.
 *
 * After an interrupt nothing is admitted: each waiter gives up as its turn comes, which passes the turn on.
 */
import type { Clock } from "../../base/clock.ts";
import { ensure } from "../../base/collections.ts";
import type { WaitReason } from "../../base/events.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Coordinator } from "./coordinator.ts";
import { type ConflictKey, KeyTable } from "./key-table.ts";
import { type Flight, type ReadOutcome, ReadWindow } from "./read-window.ts";

const DEFAULT_PARALLELISM = 10;
/** Calls that were in flight together report the same throttling, which should count once. */
const NARROWING_INTERVAL_MS = 1000;

/** A class of work with a limit of its own, such as one provider's or one resource type's. */
export interface Lane {
  readonly name: string;
  readonly parallelism?: number;
  /** The least time between the starts of two changes. */
  readonly paceMs?: number;
}

export interface SlotRequest {
  readonly claimant: string;
  readonly provider: Lane;
  /** In an order that all requests agree on. */
  readonly lanes: readonly Lane[];
  readonly keys: readonly ConflictKey[];
  /** Only changes are paced; reads are not. */
  readonly paced: boolean;
  /** The provider merges this with other work, so it needs no room of its own. */
  readonly batched: boolean;
  /** Set for work that only reads. Reads of one kind should take about as long as each other. */
  readonly readKind?: string;
  readonly onWait?: (reason: WaitReason) => void;
}

export interface Permit {
  releaseSlot(as: "operation" | "batch"): void;
  release(outcome?: ReadOutcome): void;
}

export interface SchedulerOptions {
  /** Given by the user. Unlike the default, it also caps the operations that are only being polled. */
  readonly parallelism?: number;
  readonly coordinator?: Coordinator;
  readonly clock: Clock;
}

interface LaneState {
  readonly name: string;
  readonly limit: Semaphore;
  /** Give back a place in `limit`, and one in `active`. */
  readonly leave: () => void;
  readonly rest: () => void;
  /** The least that any request has asked for. Roots that share a scheduler may differ. */
  parallelism: number;
  /** After throttling: how many may be at work now, and how many were then. */
  narrowed?: { width: number; readonly from: number };
  active: number;
  nextStartAt: number;
  narrowedAt: number;
}

/** What one piece of work has been given so far. */
class Holdings implements Permit {
  slot: Semaphore | undefined;
  read: { readonly window: ReadWindow; readonly flight: Flight } | undefined;
  /** Each gives one thing back. */
  readonly others: (() => void)[] = [];
  readonly #capsOperations: boolean;

  constructor(capsOperations: boolean) {
    this.#capsOperations = capsOperations;
  }

  releaseSlot(as: "operation" | "batch"): void {
    if (as === "operation" && this.#capsOperations) return;
    this.slot?.leave();
    this.slot = undefined;
  }

  release(outcome: ReadOutcome = "failed"): void {
    this.releaseSlot("batch");
    this.read?.window.leave(this.read.flight, outcome);
    this.read = undefined;
    while (this.others.length > 0) this.others.pop()!();
  }
}

export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #slots: LaneState;
  readonly #keys = new KeyTable();
  readonly #lanes = new Map<string, LaneState>();
  readonly #windows = new Map<string, ReadWindow>();

  constructor(options: SchedulerOptions) {
    this.#options = options;
    const parallelism = options.parallelism ?? DEFAULT_PARALLELISM;
    this.#slots = this.#lane({ name: `-parallelism=${parallelism}`, parallelism });
  }

  async admit(request: SlotRequest, signal: AbortSignal): Promise<Permit> {
    signal.throwIfAborted();
    const permit = new Holdings(this.#options.parallelism !== undefined);
    const provider = this.#lane(request.provider);
    try {
      if (request.keys.length > 0) await this.#takeKeys(request, permit.others, signal);
      if (!request.batched) {
        for (const lane of request.lanes.concat(request.provider)) {
          const state = this.#lane(lane);
          const wait = this.#enter(state, request);
          if (wait) await wait;
          permit.others.push(state.leave);
        }
      }
      if (!request.batched && request.readKind !== undefined && this.#options.parallelism === undefined) {
        const window = this.#windowOf(request.provider);
        permit.read = { window, flight: await window.enter(request.readKind) };
      } else if (!request.batched) {
        const wait = this.#enter(this.#slots, request);
        if (wait) await wait;
        permit.slot = this.#slots.limit;
        while (request.paced && !this.#startIfDue(request)) {
          permit.releaseSlot("batch");
          await this.#awaitPace(request, signal);
          await this.#slots.limit.enter();
          permit.slot = this.#slots.limit;
        }
      }
      signal.throwIfAborted();
    } catch (thrown) {
      permit.release();
      throw thrown;
    }
    provider.active++;
    permit.others.push(provider.rest);
    return permit;
  }

  /** The cloud refused work that shared these keys, so they are taken one at a time from now on. */
  stopSharing(keys: readonly ConflictKey[]): void {
    for (const { name } of keys) this.#keys.stopSharing(name);
  }

  /** Halves the provider's width. Call while still holding the permit of the work that was throttled. */
  throttled(provider: Lane): void {
    const lane = this.#lane(provider);
    const now = this.#options.clock.elapsed();
    if (now - lane.narrowedAt < NARROWING_INTERVAL_MS) return;
    lane.narrowedAt = now;
    const width = Math.min(lane.active, lane.narrowed?.width ?? Infinity);
    lane.narrowed = { width: Math.max(1, width / 2), from: Math.max(lane.narrowed?.from ?? 2, lane.active) };
  }

  /** One more at a time for each full round of successes. */
  succeeded(provider: Lane): void {
    const lane = this.#lane(provider);
    if (!lane.narrowed) return;
    lane.narrowed.width += 1 / lane.narrowed.width;
    if (lane.narrowed.width > lane.narrowed.from) lane.narrowed = undefined;
    lane.limit.admit();
  }

  #lane({ name, parallelism = Infinity }: Lane): LaneState {
    const state = this.#lanes.get(name) ?? this.#newLane(name);
    state.parallelism = Math.min(state.parallelism, parallelism);
    return state;
  }

  #windowOf({ name }: Lane): ReadWindow {
    return ensure(this.#windows, name, () => new ReadWindow(this.#options.clock));
  }

  #newLane(name: string): LaneState {
    const limit = new Semaphore(() => Math.min(lane.parallelism, lane.narrowed?.width ?? Infinity));
    const lane: LaneState = {
      name,
      limit,
      leave: () => limit.leave(),
      rest: () => lane.active--,
      parallelism: Infinity,
      active: 0,
      nextStartAt: 0,
      narrowedAt: -Infinity,
    };
    this.#lanes.set(name, lane);
    return lane;
  }

  #enter({ name, limit }: LaneState, request: SlotRequest): Promise<void> | undefined {
    const wait = limit.enter();
    if (wait) request.onWait?.({ kind: "slot", limit: name });
    return wait;
  }

  async #takeKeys(request: SlotRequest, held: (() => void)[], signal: AbortSignal): Promise<void> {
    const onWait = (key: string, behind: string): void => request.onWait?.({ kind: "conflict-key", key, behind });
    if (!request.batched) {
      const claim = this.#keys.claim(request.keys, request.claimant);
      if (claim.wait) {
        onWait(claim.wait.key, claim.wait.behind);
        await claim.wait.granted;
      }
      held.push(() => claim.release());
    }
    const { coordinator } = this.#options;
    if (!coordinator) return;
    const keys = request.keys.map(({ name, exclusive }) => ({
      name,
      exclusive: exclusive || !this.#keys.isShareable(name),
    }));
    held.push(await coordinator.acquire(keys, signal, onWait));
  }

  #pacedLanes(request: SlotRequest): Lane[] {
    return [...request.lanes, request.provider].filter((lane) => lane.paceMs);
  }

  #startIfDue(request: SlotRequest): boolean {
    if (!request.provider.paceMs && request.lanes.length === 0) return true;
    const lanes = this.#pacedLanes(request);
    if (lanes.length === 0) return true;
    const now = this.#options.clock.elapsed();
    if (lanes.some((lane) => this.#lane(lane).nextStartAt > now)) return false;
    for (const lane of lanes) this.#lane(lane).nextStartAt = now + lane.paceMs!;
    return true;
  }

  /** One waiter a lane watches the clock; the rest queue behind it, so that they do not all wake for each turn. */
  async #awaitPace(request: SlotRequest, signal: AbortSignal): Promise<void> {
    const { clock } = this.#options;
    for (const lane of this.#pacedLanes(request)) {
      const state = this.#lane(lane);
      const { name, limit: watcher } = this.#lane({ name: `the pace of ${lane.name}`, parallelism: 1 });
      request.onWait?.({ kind: "slot", limit: name });
      await watcher.enter();
      try {
        await clock.sleep(Math.max(0, Math.ceil(state.nextStartAt - clock.elapsed())), signal);
      } finally {
        watcher.leave();
      }
    }
  }
}
