import { randomUuid } from "../../base/clock.ts";
import { DiagnosticError, error, messageOf } from "../../base/diagnostics.ts";
import { shellQuote } from "../../base/text.ts";
import { failedAs } from "../backend.ts";
import type { Holder, StateLock, StateStore } from "../backend.ts";
import { explained } from "../retry.ts";
import type { Retrier, StoreContext } from "../retry.ts";
import { asJoint, goTime, JOINT_OPERATION, newLockInfo, tandemHolder, withQueue } from "./info.ts";
import type { LockInfo } from "./info.ts";
import { pollDelayMs, QueuePlace } from "./queue.ts";
import { describeHolder, formatHolder, HolderWatch } from "./watch.ts";
import type { HolderVerdict } from "./watch.ts";

export interface LockRequest extends StoreContext {
  /** `OperationTypePlan`, `OperationTypeApply`, or a command's name. */
  readonly operation: string;
  readonly lockTimeoutMs?: number;
  /** Keeps this machine's user and process out of the lock, which a simulation needs in order to repeat. */
  readonly anonymous?: boolean;
  /** Given if the lock is to be held jointly. Says whether others who hold it so are ready to let this run in. */
  readonly canJoin?: (holder: Holder) => Promise<boolean>;
}

export interface ClockReading {
  readonly elapsed: number;
  readonly now: number;
}

export interface LockGrant {
  readonly info: LockInfo;
  /** What `force-unlock` takes. */
  readonly id: string;
  /** No later than the store granted it. */
  readonly at: ClockReading;
  /** The last holder never unlocked, and may only be paused. */
  readonly tookOver: boolean;
  /** That holder. */
  readonly replaced?: Holder;
  /** It was granted to others, and this run can join them. */
  readonly isAnothers?: boolean;
}

export const LOCK_ERROR = "Error acquiring the state lock";
const MAX_PASSES = 10;
const STANDING_BACK = "Leaving the state lock free for a moment, in case Terraform or OpenTofu is waiting for it.";

export function forceUnlockCommand(id: string): string {
  return `tandem force-unlock ${shellQuote(id)}`;
}

function refusal(lock: StateLock, holder: Holder, verdict: HolderVerdict): DiagnosticError {
  const journalAdvice =
    lock.expiry === "never" && tandemHolder(holder.info)
      ? " It is a Tandem run, which keeps its journal in the directory where it ran. If it has ended, run tandem plan " +
        "there: that merges its results and frees the lock."
      : "";
  const advice =
    verdict === "alive"
      ? "The holder is alive. Run again when it has finished, or wait for it with -lock-timeout."
      : "There is no telling whether the holder is still running. Wait for it with -lock-timeout." +
        journalAdvice +
        (holder.id ? ` If you are sure that it has ended, run:\n  ${forceUnlockCommand(holder.id)}` : "");
  const by =
    holder.info?.operation === JOINT_OPERATION ? "runs that share it, which tandem lock status lists" : "another run";
  const detail = `The state is locked by ${by}.\n${formatHolder(holder)}\n\n${advice}`;
  return new DiagnosticError([{ severity: "error", code: "state-locked", summary: LOCK_ERROR, detail }]);
}

/** A request whose reply was lost may have been granted, so this tries once to undo it. Gives what to throw. */
async function abandon(lock: StateLock, info: LockInfo, cause: unknown): Promise<unknown> {
  const [undone] = await Promise.allSettled([lock.release(info)]);
  if (undone.status === "fulfilled" || !failedAs(cause, "transient")) return explained(cause, LOCK_ERROR);
  const advice = `If the lock was granted unheard, the next Tandem run here will free it. So will:\n  ${forceUnlockCommand(info.id)}`;
  return new DiagnosticError([error(LOCK_ERROR, `${messageOf(cause)}\n\n${advice}`)]);
}

/**
 * Waits for the lock, and takes it from a holder that is provably dead. A Tandem holder is watched until it renews
 * or expires even with no timeout, so that running again after a crash just works.
 */
export async function acquireLock(
  lock: StateLock,
  { location, gapRequest }: StateStore,
  retrier: Retrier,
  request: LockRequest,
): Promise<LockGrant> {
  const { clock, random, emit, signal, operation, anonymous, canJoin } = request;
  const { leaseMs, pollMs } = retrier.settings;
  const alone = newLockInfo(randomUuid(random), operation, location, leaseMs, anonymous);
  const ours = canJoin ? asJoint(alone) : alone;
  const deadline = clock.elapsed() + (request.lockTimeoutMs ?? 0);
  const watch = new HolderWatch(lock, clock);
  const place = new QueuePlace(clock, random, Math.min(pollMs, leaseMs / 2), request.lockTimeoutMs ?? 0, gapRequest);
  await place.join();
  let passes = 0;
  let lateLooks = 0;
  let stoodBack = false;
  let dead: Holder | undefined;
  let announced: string | undefined;
  let joint: { readonly id: string; readonly seenAt: number; looks: number } | undefined;

  const noteFailure = (thrown: unknown): never => {
    place.noteFailure();
    throw thrown;
  };

  for (;;) {
    signal.throwIfAborted();
    const at = { elapsed: clock.elapsed(), now: clock.now() };
    const info = { ...withQueue(ours, place.queuedMs), created: goTime(at.now) };
    const look = (): Promise<Holder | undefined> => (place.standsBack ? lock.inspect() : lock.acquire(info, dead));
    let holder: Holder | undefined;
    try {
      holder = await retrier.run("lock the state", () => look().catch(noteFailure), signal);
    } catch (thrown) {
      // A lock that may have been taken over is left to expire, so that the next run fences off its last holder.
      throw dead && lock.expiry === "heartbeat" ? explained(thrown, LOCK_ERROR) : await abandon(lock, info, thrown);
    }
    if (!holder) {
      if (!stoodBack) emit({ type: "notice", message: STANDING_BACK });
      stoodBack = true;
      await clock.sleep(place.pauseMs(true), signal);
      continue;
    }
    if (holder.info?.id === info.id) {
      await place.leave();
      if (dead) emit({ type: "notice", message: `Took over the state lock from a dead run: ${describeHolder(dead)}.` });
      if (announced !== undefined) emit({ type: "lock-acquired" });
      return { info, id: holder.id, at, tookOver: dead !== undefined, replaced: dead };
    }

    if (holder.passing && ++passes <= MAX_PASSES) {
      await clock.sleep(pollDelayMs(pollMs, 1, random), signal);
      continue;
    }
    if (!holder.passing) passes = 0;

    const verdict = watch.judge(holder);
    if (canJoin && holder.info?.operation === JOINT_OPERATION) {
      if (await canJoin(holder)) {
        if (announced !== undefined) emit({ type: "lock-acquired" });
        return { info: holder.info, id: holder.id, at, tookOver: false, isAnothers: true };
      }
      // Its first holder is about to let others in, or its last one to free it.
      if (joint?.id !== holder.id) joint = { id: holder.id, seenAt: clock.elapsed(), looks: 0 };
      if (verdict !== "dead" && clock.elapsed() - joint.seenAt < leaseMs) {
        await clock.sleep(pollDelayMs(pollMs, ++joint.looks, random), signal);
        continue;
      }
    }
    if (!holder.passing) await place.noteHolder(holder, verdict === "dead");
    const newlyDead = verdict === "dead" && holder.id !== dead?.id;
    dead = verdict === "dead" ? holder : undefined;
    if (newlyDead) continue;
    // Past the timeout only the holder already being watched gets more time, or a busy lock could hold us for ever.
    const watching = verdict === "undecided" && (announced ?? holder.id) === holder.id;
    if (clock.elapsed() >= deadline && !watching) throw refusal(lock, holder, verdict);
    if (announced !== holder.id) emit({ type: "lock-waiting", holder: describeHolder(holder) });
    announced = holder.id;
    const leftMs = deadline - clock.elapsed();
    // Past the timeout the user is waiting only for a verdict.
    await clock.sleep(
      leftMs > 0 ? Math.min(place.pauseMs(false), leftMs) : pollDelayMs(pollMs, ++lateLooks, random),
      signal,
    );
  }
}
