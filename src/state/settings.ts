import { error } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";

export interface LockSettings {
  /** What an apply keeps others from: the whole state, or only the resources that it reads and writes. */
  readonly scope: "state" | "resources";
  /** How long a lock outlives its holder's last renewal. */
  readonly leaseMs: number;
  /** How long a failing request is retried. */
  readonly retryForMs: number;
  /** The most attempts at one request, the first included. */
  readonly retryAttempts: number;
  readonly retryWaitMinMs: number;
  readonly retryWaitMaxMs: number;
  /** The longest pause between a waiter's looks at the lock. Half the lease is a limit too. */
  readonly pollMs: number;
  /** The shortest time between two writes of the whole state during a run. */
  readonly snapshotMs: number;
}

export const DEFAULT_LOCK_SETTINGS: LockSettings = {
  scope: "state",
  leaseMs: 20_000,
  retryForMs: 60_000,
  retryAttempts: Infinity,
  retryWaitMinMs: 250,
  retryWaitMaxMs: 4000,
  pollMs: 4000,
  snapshotMs: 300,
};

const MIN_LEASE_MS = 1000;
const RENEWALS_PER_LEASE = 8;

export function renewalIntervalMs(leaseMs: number): number {
  return leaseMs / RENEWALS_PER_LEASE;
}

export function checkLockSettings(settings: LockSettings): Diagnostic[] {
  const rules: [holds: boolean, complaint: string][] = [
    [settings.leaseMs >= MIN_LEASE_MS, "The lease must last at least 1s, or a live run could not renew it in time."],
    [settings.retryAttempts >= 1, "There must be at least one attempt."],
    [settings.retryWaitMinMs > 0, "The shortest wait between attempts must be above zero."],
    [
      settings.retryWaitMinMs <= settings.retryWaitMaxMs,
      `The shortest wait between attempts (${settings.retryWaitMinMs}ms) is above the longest (${settings.retryWaitMaxMs}ms).`,
    ],
    [settings.pollMs > 0, "The pause between looks at a busy lock must be above zero."],
    [settings.snapshotMs > 0, "The time between state writes must be above zero."],
  ];
  return rules.filter(([holds]) => !holds).map(([, complaint]) => error("Invalid state lock settings", complaint));
}
