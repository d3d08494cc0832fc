/** Renews a state lock from a thread of its own, so that a long computation on the main one cannot let it lapse. */
import { parentPort, workerData } from "node:worker_threads";
import { systemClock } from "../../base/clock.ts";
import type { StateLock } from "../backend.ts";
import { keepRenewing, sharedElapsed } from "./renewal.ts";
import type { RenewalOrder } from "./renewal.ts";

const { spec, workspace, info, leaseMs } = workerData as RenewalOrder;
let lock: StateLock | undefined;

// Most runs end before their first renewal, and so never pay for loading the backend here.
async function renew(): Promise<void> {
  const { createBackend } = await import("../backends/catalog.ts");
  lock ??= (await createBackend(spec)).open(workspace).lock;
  await lock!.renew!(info);
}

const clock = { ...systemClock, elapsed: sharedElapsed };
await keepRenewing(renew, leaseMs, clock, new AbortController().signal, (news) => parentPort!.postMessage(news));
