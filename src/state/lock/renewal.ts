import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/diagnostics.ts";
import { failedAs } from "../backend.ts";
import type { BackendSpec, StateLock } from "../backend.ts";
import { renewalIntervalMs } from "../settings.ts";
import type { ClockReading } from "./acquire.ts";
import type { LockInfo } from "./info.ts";
import type { Loan } from "./loan.ts";

export type RenewalNews =
  /** `sent` is from before the request, so the lease lasts at least a full period from then. */
  | { readonly kind: "renewed"; readonly sent: ClockReading }
  /** The lock no longer expires, and goes by this id. */
  | { readonly kind: "pinned"; readonly id: string; readonly cause: string }
  | { readonly kind: "failed" | "lost"; readonly cause: string };

/** What the renewing thread is started with. */
export interface RenewalOrder {
  readonly spec: BackendSpec;
  readonly workspace: string;
  readonly info: LockInfo;
  readonly leaseMs: number;
  /** Where the backend lends its credentials. */
  readonly loan?: Loan;
  /** For one of several runs that hold the lock. */
  readonly runId?: string;
}

export type RenewedLock = Pick<StateLock, "renew" | "check" | "pin">;

/** The one monotonic clock that all threads share. */
export function sharedElapsed(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}

/**
 * Renews until the lock is lost or `stop` aborts. An outage never ends it: nobody may have come in between.
 * A holder that may not renew pins its lock, so that it is not taken for dead, and from then on only checks it.
 */
export async function keepRenewing(
  open: () => Promise<RenewedLock>,
  { info, leaseMs }: Pick<RenewalOrder, "info" | "leaseMs">,
  clock: Clock,
  stop: AbortSignal,
  tell: (news: RenewalNews) => void,
): Promise<void> {
  let pinned = false;

  async function renew(lock: RenewedLock): Promise<void> {
    if (pinned) return lock.check?.(info);
    try {
      await lock.renew?.(info);
    } catch (thrown) {
      if (!failedAs(thrown, "denied") || !lock.pin || stop.aborted) throw thrown;
      tell({ kind: "pinned", id: await lock.pin(info), cause: messageOf(thrown) });
      pinned = true;
    }
  }

  for (;;) {
    await clock.sleep(renewalIntervalMs(leaseMs), stop).catch(() => undefined);
    if (stop.aborted) return;
    const sent = { elapsed: clock.elapsed(), now: clock.now() };
    try {
      await renew(await open());
      tell({ kind: "renewed", sent });
    } catch (thrown) {
      const lost = failedAs(thrown, "lost");
      tell({ kind: lost ? "lost" : "failed", cause: messageOf(thrown) });
      if (lost) return;
    }
  }
}
