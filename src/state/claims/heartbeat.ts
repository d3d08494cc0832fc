/**
 * Each run's sign of life is a record of its own, so that renewals neither contend for the claims nor need a key.
 *
 * A run only ever replaces the heartbeat that it finds. Whoever takes it for dead empties that record, also by
 * compare-and-swap, so either the renewal or the eviction fails, and an evicted run cannot come back.
 */
import type { Clock } from "../../base/clock.ts";
import { failedAs, StoreError } from "../backend.ts";
import type { Holder, JointLock, RecordStore, SharedStore, StateLock } from "../backend.ts";
import { tandemHolder } from "../lock/info.ts";
import type { LockInfo } from "../lock/info.ts";
import { HolderWatch } from "../lock/watch.ts";
import type { HolderVerdict } from "../lock/watch.ts";
import type { Retrier, StoreContext } from "../retry.ts";
import type { Run } from "./format.ts";

export function heartbeatOf(runId: string): string {
  return `run-${runId}`;
}

export function beatBytes(count: number): Buffer {
  return Buffer.from(`${count}\n`);
}

export function evicted(location: string): StoreError {
  return new StoreError("lost", `This run's claims on ${location} expired and were taken, or were force-unlocked.`);
}

/** What a `Lease` keeps alive for one run among several: the joint lock, and the run's own heartbeat. */
export class RunLock implements Pick<StateLock, "expiry" | "renew" | "check"> {
  readonly expiry = "heartbeat";
  readonly #store: SharedStore;
  readonly #lock: JointLock;
  readonly #name: string;
  readonly #clock: Clock;
  #lastLook?: { readonly beat: string | undefined; readonly atMs: number };

  constructor(store: SharedStore, lock: JointLock, runId: string, clock: Clock) {
    this.#store = store;
    this.#lock = lock;
    this.#name = heartbeatOf(runId);
    this.#clock = clock;
  }

  async #heartbeat(): Promise<{ count: number; version: string | undefined }> {
    const { bytes, version } = await this.#store.records.read(this.#name);
    if (bytes.length === 0) throw evicted(this.#store.location);
    return { count: Number(Buffer.from(bytes).toString()), version };
  }

  async check(info: LockInfo): Promise<void> {
    await Promise.all([this.#lock.check?.(info), this.#heartbeat()]);
  }

  async renew(info: LockInfo): Promise<void> {
    const { count, version } = await this.#heartbeat();
    await this.#renewLock(info);
    try {
      await this.#store.records.swap(this.#name, beatBytes(count + 1), version);
    } catch (thrown) {
      if (!failedAs(thrown, "conflict")) throw thrown;
      await this.#heartbeat();
      throw new StoreError("transient", "An earlier renewal arrived late.");
    }
  }

  /** Stores throttle writes to one object, so a renewal that anybody has made in the last quarter of a lease will do. */
  async #renewLock(info: LockInfo): Promise<void> {
    const lock = this.#lock;
    if (lock.expiry === "process") return lock.check?.(info);
    if (lock.expiry === "heartbeat") {
      const [before, atMs] = [this.#lastLook, this.#clock.now()];
      const holder = await lock.inspect();
      this.#lastLook = { beat: holder?.beat, atMs };
      const sinceMs = before ? this.#clock.now() - before.atMs : Infinity;
      const isRecent = sinceMs >= 0 && sinceMs <= (tandemHolder(info)?.leaseMs ?? 0) / 4;
      if (isRecent && holder?.info?.id === info.id && holder.beat !== before?.beat) return;
    }
    await lock.join(info);
  }
}

export interface JudgedRun {
  readonly run: Run;
  readonly verdict: HolderVerdict;
  /** Of the heartbeat. Undefined once it has been emptied. */
  readonly beat: string | undefined;
}

/** Judges other runs from successive looks at their heartbeats, as a waiter judges a lock's holder. */
export class RunWatch {
  readonly #records: RecordStore;
  readonly #retrier: Retrier;
  readonly #clock: Clock;
  readonly #watches = new Map<string, HolderWatch>();

  constructor({ records }: SharedStore, retrier: Retrier, { clock }: StoreContext) {
    this.#records = records;
    this.#retrier = retrier;
    this.#clock = clock;
  }

  async judge(run: Run, signal?: AbortSignal): Promise<JudgedRun> {
    const { info } = run;
    const read = (): ReturnType<RecordStore["read"]> => this.#records.read(heartbeatOf(info.id));
    const { bytes, version, idleMs } = await this.#retrier.run("read a run's heartbeat", read, signal);
    if (bytes.length === 0) return { run, verdict: "dead", beat: undefined };
    const watch = this.#watches.get(info.id) ?? new HolderWatch({ expiry: "heartbeat" }, this.#clock);
    this.#watches.set(info.id, watch);
    const holder: Holder = { id: info.id, info, beat: version, idleMs };
    return { run, verdict: watch.judge(holder), beat: version };
  }

  /** False if the run has renewed since it was judged. */
  async evict({ run, beat }: JudgedRun): Promise<boolean> {
    if (beat === undefined) return true;
    const empty = (): Promise<unknown> => this.#records.swap(heartbeatOf(run.info.id), new Uint8Array(), beat);
    try {
      await this.#retrier.run("take over a run's claims", empty);
      return true;
    } catch (thrown) {
      if (!failedAs(thrown, "conflict")) throw thrown;
      return (await this.judge(run)).beat === undefined;
    }
  }
}
