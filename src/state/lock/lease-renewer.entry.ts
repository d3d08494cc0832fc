/** Renews a state lock from a thread of its own, so that a long computation on the main one cannot let it lapse. */
import { parentPort, workerData } from "node:worker_threads";
import { systemClock } from "../../base/clock.ts";
import { borrow } from "./loan.ts";
import { keepRenewing, sharedElapsed } from "./renewal.ts";
import type { RenewalOrder, RenewedLock } from "./renewal.ts";

const order = workerData as RenewalOrder;
const spec = { ...order.spec, borrowed: order.loan && borrow(order.loan) };
let lock: RenewedLock | undefined;

// Most runs end before their first renewal, and so never pay for loading the backend here.
async function load(): Promise<RenewedLock> {
  const { createBackend } = await import("../backends/catalog.ts");
  const backend = await createBackend(spec);
  if (order.runId === undefined) return backend.open(order.workspace).lock!;
  const { RunLock } = await import("../claims/heartbeat.ts");
  const store = backend.openShared!(order.workspace);
  return new RunLock(store, store.lock!, order.runId, systemClock);
}

const open = async (): Promise<RenewedLock> => (lock ??= await load());

const clock = { ...systemClock, elapsed: sharedElapsed };
await keepRenewing(open, order, clock, new AbortController().signal, (news) => parentPort!.postMessage(news));
