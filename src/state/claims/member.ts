/**
 * One of the runs that jointly hold the ordinary lock. The first to come takes the lock and writes it into the claims,
 * each later one joins it, and the last to leave frees it. So whoever knows nothing of claims sees one long run.
 *
 * If the lock in the claims is no longer held, every run listed there has lost it, and the next to take it starts afresh.
 */
import { randomHex } from "../../base/clock.ts";
import { messageOf } from "../../base/diagnostics.ts";
import { failedAs } from "../backend.ts";
import type { Holder, StoredState } from "../backend.ts";
import { serializeState } from "../format.ts";
import { acquireLock } from "../lock/acquire.ts";
import type { LockGrant } from "../lock/acquire.ts";
import { goTime, newLockInfo, tandemHolder } from "../lock/info.ts";
import type { LockInfo } from "../lock/info.ts";
import { Lease } from "../lock/lease.ts";
import { Retrier } from "../retry.ts";
import { Snapshots } from "../snapshots.ts";
import { EMPTY_STATE } from "../state.ts";
import { NO_CLAIMS, RUN_ID_DIGITS, runIn, withoutRuns } from "./format.ts";
import type { Claims, Run } from "./format.ts";
import { beatBytes, evicted, heartbeatOf, RunLock } from "./heartbeat.ts";
import { mergeIfAllDead } from "./merge-journals.ts";
import { refuseScope } from "./shared-state.ts";
import type { SharedState } from "./shared-state.ts";

/** How a run is first listed, given the claims without it. */
export type Arrival = (claims: Claims) => Omit<Run, "info">;

export class Member {
  readonly shared: SharedState;
  readonly info: LockInfo;
  readonly grant: LockGrant;
  /** With the lease period of the joint lock, whatever this run's own setting. */
  readonly retrier: Retrier;
  readonly lease: Lease;
  readonly #runLock: RunLock;
  /** It has taken the lock, and has yet to write it into the claims. */
  #isFounding: boolean;

  constructor(shared: SharedState, grant: LockGrant, isFirst: boolean) {
    const { store, lock, options } = shared;
    const { clock, random, operation, anonymous } = options;
    const leaseMs = tandemHolder(grant.info)?.leaseMs ?? shared.retrier.settings.leaseMs;
    const info = newLockInfo(randomHex(random, RUN_ID_DIGITS), operation, store.location, leaseMs, anonymous);
    this.shared = shared;
    this.info = { ...info, created: goTime(clock.now()) };
    this.grant = grant;
    this.retrier = new Retrier({}, { ...options, lockSettings: { ...shared.retrier.settings, leaseMs } });
    this.#isFounding = isFirst;
    const runLock = (this.#runLock = new RunLock(store, lock, info.id, clock));
    const held = {
      expiry: runLock.expiry,
      isFragile: lock.expiry === "process",
      renew: (joint: LockInfo) => runLock.renew(joint),
      check: (joint: LockInfo) => runLock.check(joint),
      release: () => this.#leave(),
    } as const;
    this.lease = new Lease(held, grant, this.retrier, options);
  }

  get id(): string {
    return this.info.id;
  }

  /** Fails as `lost` unless this run is in them. */
  requireListed(claims: Claims): Run {
    const run = claims.lock?.id === this.grant.info.id ? runIn(claims, this.id) : undefined;
    if (!run) throw evicted(this.shared.store.location);
    return run;
  }

  /** Changes the claims, for as long as this run is in them. */
  update(change: (claims: Claims, own: Run) => Claims | undefined): Promise<boolean> {
    return this.shared.table.update((claims) => change(claims, this.requireListed(claims)));
  }

  /** False if the lock was freed or taken before this run was listed. */
  async enter(arrival: Arrival): Promise<boolean> {
    const { backend, workspace, table } = this.shared;
    const isFirst = this.#isFounding;
    const { info: joint, tookOver } = this.grant;
    await this.#startHeartbeat(isFirst);
    await this.lease.startRenewing(workspace, backend, this.id);
    const seenBeforeLocking = table.last;
    let replaced: readonly Run[] = [];
    const entered = await table.update(async (found) => {
      let claims = found;
      if (found.lock?.id !== joint.id) {
        if (!isFirst) return undefined;
        // They may be a successor's, if this run was paused.
        if (found !== seenBeforeLocking)
          await this.retrier.run("check the state lock", () => this.#runLock.check(joint));
        replaced = found.runs;
        claims = {
          lock: joint,
          runs: [],
          unfenced: tookOver || found.unfenced || found.runs.some((run) => run.granted),
        };
      }
      if (runIn(claims, this.id)) return claims;
      return { ...claims, runs: [...claims.runs, { info: this.info, ...arrival(claims) }] };
    });
    this.#isFounding = false;
    await this.forget(replaced.map(({ info }) => info.id));
    return entered;
  }

  async #startHeartbeat(isFirst: boolean): Promise<void> {
    const { records, location } = this.shared.store;
    const name = heartbeatOf(this.id);
    const bytes = beatBytes(0);
    let stored: StoredState | undefined;
    let refusal: unknown;
    try {
      stored = {
        bytes,
        version: await this.retrier.run("write the heartbeat", () => records.swap(name, bytes, undefined)),
      };
    } catch (thrown) {
      // A conflict is with an earlier attempt, whose reply was lost. A server may also refuse any condition outright.
      if (failedAs(thrown, "fatal") && isFirst) refusal = thrown;
      else if (!failedAs(thrown, "conflict")) throw thrown;
    }
    async function heedsConditions(): Promise<boolean> {
      // After a failure, the record may have been written again.
      const known = stored;
      stored = undefined;
      return (await records.heedsConditions?.(name, known ?? (await records.read(name)))) ?? true;
    }
    if (!isFirst || (await this.retrier.run("try the server", heedsConditions))) {
      if (refusal) throw refusal;
      return;
    }
    refuseScope(`The server of ${location} does not heed If-Match and If-None-Match, so it cannot compare and swap.`);
  }

  /** Removes the heartbeats of runs that have ended. One that is left behind does no harm. */
  async forget(ids: readonly string[]): Promise<void> {
    const { store, options } = this.shared;
    const note = (thrown: unknown): void =>
      options.emit({ type: "log", message: `Could not remove a heartbeat: ${messageOf(thrown)}` });
    await Promise.all(ids.map((id) => store.records.remove(heartbeatOf(id)).catch(note)));
  }

  /** May be repeated. */
  async #leave(): Promise<void> {
    const { table, lock, options } = this.shared;
    const { info: joint, tookOver } = this.grant;
    const isOurs = (claims: Claims): boolean => claims.lock?.id === joint.id;
    // Whoever found the lock free would not know to fence off its last holder, so it is then left to expire.
    const isLast = (claims: Claims): boolean =>
      isOurs(claims) && !claims.unfenced && claims.runs.every(({ info }) => info.id === this.id);

    if (!(await table.update((claims) => (isLast(claims) ? NO_CLAIMS : undefined)))) {
      await table.read();
      await mergeIfAllDead(this).catch((thrown: unknown) => {
        options.emit({ type: "log", message: `Could not merge the journals of dead runs: ${messageOf(thrown)}` });
      });
      await table.update((claims) => {
        if (!isOurs(claims)) return undefined;
        return isLast(claims) ? NO_CLAIMS : withoutRuns(claims, [this.id]);
      });
    }
    const frees = !isOurs(table.last) && !(this.#isFounding && tookOver);
    await Promise.all([frees ? lock.release(joint) : lock.leave?.(), this.forget([this.id])]);
  }

  /** For a run that has no session to do it. */
  async leave(): Promise<void> {
    for (const diagnostic of await this.lease.release()) this.shared.options.emit({ type: "diagnostic", diagnostic });
  }
}

/** Undefined if that lock is no longer held. */
async function joinLock({ lock, retrier, options }: SharedState, info: LockInfo): Promise<LockGrant | undefined> {
  const { clock, signal } = options;
  const at = { elapsed: clock.elapsed(), now: clock.now() };
  try {
    await retrier.run("join the state lock", () => lock.join(info), signal);
    return { info, id: info.id, at, tookOver: false };
  } catch (thrown) {
    if (failedAs(thrown, "lost")) return undefined;
    throw thrown;
  }
}

/** Lets others into a lock that this run has just taken. Only one that ends with its process needs anything done. */
async function shareLock({ lock, store, retrier }: SharedState, { info }: LockGrant): Promise<void> {
  if (lock.expiry !== "process") return;
  if (lock.needsState) {
    const empty = serializeState({ ...EMPTY_STATE, lineage: info.id });
    await new Snapshots(store, retrier, undefined).write(empty);
  }
  await retrier.run("share the state lock", () => lock.join(info));
}

/** Undefined if other runs turn out to hold it jointly. */
async function takeLock(
  shared: SharedState,
  over: string | undefined,
  deadline: number,
): Promise<LockGrant | undefined> {
  const { lock, store, retrier, table, options } = shared;
  async function canJoin({ info }: Holder): Promise<boolean> {
    return info?.id !== over && (await table.read(options.signal)).lock?.id === info?.id;
  }
  const lockTimeoutMs = Math.max(0, deadline - options.clock.elapsed());
  const grant = await acquireLock(lock, store, retrier, { ...options, lockTimeoutMs, canJoin });
  return grant.isAnothers ? undefined : grant;
}

/** Waits until `deadline` for any other holder of the ordinary lock. It starts from the claims as they were last read. */
export async function join(shared: SharedState, arrival: Arrival, deadline: number): Promise<Member> {
  for (;;) {
    shared.options.signal.throwIfAborted();
    const listed = shared.table.last.lock;
    const joined = listed && (await joinLock(shared, listed));
    const grant = joined ?? (await takeLock(shared, listed?.id, deadline));
    if (!grant) continue;
    const member = new Member(shared, grant, !joined);
    try {
      if (!joined) await shareLock(shared, grant);
      if (await member.enter(arrival)) return member;
    } catch (thrown) {
      await member.leave();
      if (failedAs(thrown, "lost") && joined) continue;
      throw thrown;
    }
    await member.leave();
  }
}
