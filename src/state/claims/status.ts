import type { Backend } from "../backend.ts";
import type { LockInfo } from "../lock/info.ts";
import { pollDelayMs } from "../lock/queue.ts";
import { Retrier } from "../retry.ts";
import type { StoreContext } from "../retry.ts";
import type { Run } from "./format.ts";
import { RunWatch } from "./heartbeat.ts";
import { ClaimsTable } from "./table.ts";

export interface ActiveRun extends Run {
  readonly liveness: "alive" | "dead" | "unknown";
}

/** The runs that hold `joint`, in order of arrival. Each is watched until it renews or expires. */
export async function activeRuns(
  backend: Backend,
  workspace: string,
  joint: LockInfo,
  around: StoreContext,
): Promise<ActiveRun[]> {
  const store = backend.openShared?.(workspace);
  if (!store) return [];
  const { clock, random, signal } = around;
  const retrier = new Retrier(backend, around);
  const [table, watch] = [new ClaimsTable(store, retrier, around), new RunWatch(store, retrier, around)];

  async function livenessOf(run: Run): Promise<ActiveRun["liveness"]> {
    for (let looks = 1; ; looks++) {
      const { verdict } = await watch.judge(run, signal);
      if (verdict !== "undecided") return verdict;
      await clock.sleep(pollDelayMs(retrier.settings.pollMs, looks, random), signal);
    }
  }

  try {
    const first = await table.read(signal);
    const verdicts = new Map(
      await Promise.all(first.runs.map(async (run) => [run.info.id, await livenessOf(run)] as const)),
    );
    // A run that has left meanwhile has no heartbeat either, and one that has come was alive a moment ago.
    const { lock, runs } = await table.read(signal);
    return lock?.id === joint.id ? runs.map((run) => ({ ...run, liveness: verdicts.get(run.info.id) ?? "alive" })) : [];
  } finally {
    await store.close?.();
  }
}
