import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/diagnostics.ts";
import { failedAs } from "../backend.ts";
import type { BackendSpec } from "../backend.ts";
import { renewalIntervalMs } from "../settings.ts";
import type { Moment } from "./acquire.ts";
import type { LockInfo } from "./info.ts";

export type RenewalNews =
  /** `sent` is from before the request, so the lease lasts at least a full period from then. */
  { readonly kind: "renewed"; readonly sent: Moment } | { readonly kind: "failed" | "lost"; readonly cause: string };

/** What the renewing thread is started with. */
export interface RenewalOrder {
  readonly spec: BackendSpec;
  readonly workspace: string;
  readonly info: LockInfo;
  readonly leaseMs: number;
}

/** The one monotonic clock that all threads share. */
export function sharedElapsed(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}

/** Renews until the lock is lost or `stop` aborts. An outage never ends it: nobody may have come in between. */
export async function keepRenewing(
  renew: () => Promise<void>,
  leaseMs: number,
  clock: Clock,
  stop: AbortSignal,
  tell: (news: RenewalNews) => void,
): Promise<void> {
  for (;;) {
    await clock.sleep(renewalIntervalMs(leaseMs), stop).catch(() => undefined);
    if (stop.aborted) return;
    const sent = { elapsed: clock.elapsed(), now: clock.now() };
    try {
      await renew();
      tell({ kind: "renewed", sent });
    } catch (thrown) {
      const lost = failedAs(thrown, "lost");
      tell({ kind: lost ? "lost" : "failed", cause: messageOf(thrown) });
      if (lost) return;
    }
  }
}
