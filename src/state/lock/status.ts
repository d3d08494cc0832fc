/** Looking at a lock from outside, and freeing it by hand. */
import { fail } from "../../base/diagnostics.ts";
import type { Backend, Holder, StateLock } from "../backend.ts";
import type { ActiveRun } from "../claims/status.ts";
import { explaining, Retrier } from "../retry.ts";
import type { StoreContext } from "../retry.ts";
import { JOINT_OPERATION, tandemHolder } from "./info.ts";
import { isLeased, trustedForMs } from "./lease.ts";
import { pollDelayMs } from "./queue.ts";
import { formatHolder, HolderWatch } from "./watch.ts";

export interface HeldLock {
  readonly holder: Holder;
  readonly liveness: "alive" | "dead" | "unknown";
}

export interface LockStatus {
  readonly location: string;
  /** False where the configuration asks for no locking. */
  readonly locking: boolean;
  readonly held?: HeldLock;
  /** Where several hold the lock jointly. */
  readonly runs?: readonly ActiveRun[];
}

const READ_ERROR = "Failed to read the state lock";
const FREE_ERROR = "Failed to unlock state";

/** Watches a Tandem holder until it renews or expires, which takes a lease period at most. */
async function observe(lock: StateLock, retrier: Retrier, around: StoreContext): Promise<HeldLock | undefined> {
  const { clock, random, signal } = around;
  const watch = new HolderWatch(lock, clock);
  let first: string | undefined;
  for (let looks = 1; ; looks++) {
    const holder = await explaining(
      READ_ERROR,
      retrier.run("read the state lock", () => lock.inspect(), signal),
    );
    if (!holder) return undefined;
    first ??= holder.id;
    const verdict = watch.judge(holder);
    if (verdict !== "undecided") return { holder, liveness: verdict };
    // One that took the lock while we watched was alive a moment ago.
    if (holder.id !== first) return { holder, liveness: "alive" };
    await clock.sleep(pollDelayMs(retrier.settings.pollMs, looks, random), signal);
  }
}

export async function lockStatus(backend: Backend, workspace: string, around: StoreContext): Promise<LockStatus> {
  const store = backend.open(workspace);
  try {
    const { location, lock } = store;
    const held = lock && (await observe(lock, new Retrier(backend, around), around));
    const status = { location, locking: lock !== undefined, held };
    const info = held?.holder.info;
    if (info?.operation !== JOINT_OPERATION) return status;
    const { activeRuns } = await import("../claims/status.ts");
    return { ...status, runs: await explaining(READ_ERROR, activeRuns(backend, workspace, info, around)) };
  } finally {
    await store.close?.();
  }
}

/** Frees the lock if it is still the one named. `approve` may throw. Says whether there was a lock to free. */
export async function forceUnlock(
  backend: Backend,
  workspace: string,
  id: string,
  around: StoreContext,
  approve: (held: HeldLock) => Promise<void>,
): Promise<boolean> {
  const store = backend.open(workspace);
  const retrier = new Retrier(backend, around);
  try {
    const lock = store.lock ?? fail(FREE_ERROR, `The ${backend.type} backend is not set up for locking.`);
    const held = await observe(lock, retrier, around);
    if (!held) return false;
    const { holder } = held;
    // A server that does not say who holds its lock is left to check the id itself.
    if (holder.id !== "" && holder.id !== id && holder.info?.id !== id) {
      fail(FREE_ERROR, `Lock ID "${id}" does not match the existing lock.\n${formatHolder(holder)}`);
    }
    await approve(held);
    const free = (): Promise<void> => lock.forceRelease({ ...holder, id: holder.id || id });
    await explaining(FREE_ERROR, retrier.run("unlock the state", free, around.signal));
    // A live holder starts changes for a moment yet, and the user's next run should not overlap with them.
    const leaseMs = tandemHolder(holder.info)?.leaseMs;
    if (held.liveness === "alive" && leaseMs && isLeased(lock))
      await around.clock.sleep(
        trustedForMs(Number.isFinite(leaseMs) ? leaseMs : retrier.settings.leaseMs),
        around.signal,
      );
    return true;
  } finally {
    await store.close?.();
  }
}
