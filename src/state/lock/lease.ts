/**
 * Keeps the state lock alive for the length of a run, and says whether it is still ours.
 *
 * A holder can be paused past its expiry without noticing, so the clock is never what protects the state: every
 * write names the version it replaces, and a successor changes that version first.
 *
 * While renewals succeed the store is not asked before each change, so a force-unlock is noticed only at the next
 * renewal. `heldAtMs` and `wasForced` tell the journal which of its records the successor may have missed.
 *
 * This cannot recall a cloud request already on its way. The journal's open intents cover that.
 */
import { DiagnosticError, error, messageOf } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { formatDuration } from "../../base/duration.ts";
import { packagePath } from "../../base/package.ts";
import { failedAs, StoreError } from "../backend.ts";
import type { Backend, StateLock } from "../backend.ts";
import type { Retrier, StoreContext } from "../retry.ts";
import { renewalIntervalMs } from "../settings.ts";
import { forceUnlockCommand } from "./acquire.ts";
import type { LockGrant, ClockReading } from "./acquire.ts";
import { goTime } from "./info.ts";
import { keepRenewing, sharedElapsed } from "./renewal.ts";
import type { RenewalNews, RenewalOrder, RenewedLock } from "./renewal.ts";

/** Two renewals' time: for this long after the store last showed the lock to be ours, it is not asked again. */
export function trustedForMs(leaseMs: number): number {
  return 2 * renewalIntervalMs(leaseMs);
}

/** Whether a rival must let a whole lease pass before it can have the lock. */
export function isLeased({ expiry }: Pick<StateLock, "expiry">): boolean {
  return expiry === "store" || expiry === "heartbeat";
}

interface HeldLock extends RenewedLock, Pick<StateLock, "expiry" | "release"> {
  /** It is renewed, and also rests on a connection or an open file, so it can end at any time. */
  readonly isFragile?: boolean;
}

export class Lease {
  readonly #lock: HeldLock;
  readonly #grant: LockGrant;
  readonly #retrier: Retrier;
  readonly #around: StoreContext;
  readonly #stop = new AbortController();
  readonly #lost = new AbortController();
  #renewed: ClockReading;
  /** The last time that the lock is known to have been ours. */
  #held: ClockReading;
  #wasForced = false;
  #guarded = false;
  #pinnedId?: string;
  #lapseReported = false;

  constructor(lock: HeldLock, grant: LockGrant, retrier: Retrier, around: StoreContext) {
    this.#lock = lock;
    this.#grant = grant;
    this.#retrier = retrier;
    this.#around = around;
    this.#renewed = grant.at;
    this.#held = grant.at;
  }

  /** Aborts with a `StoreError`. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Any successor has read what was appended before this time, by `clock.elapsed`. Only a lease can be forced. */
  get heldAtMs(): number {
    return isLeased(this.#lock) ? this.#held.elapsed : Infinity;
  }

  /** The lock was gone before it could have expired. */
  get wasForced(): boolean {
    return this.#wasForced;
  }

  /** With a `renewalSpec`, from a thread of its own. */
  async startRenewing(workspace: string, { renewalSpec: spec, credentials }: Backend, runId?: string): Promise<void> {
    if (!this.#lock.renew) return;
    if (!spec) return this.#renewHere();
    const { Worker } = await import("node:worker_threads");
    const loan = credentials && (await (await import("./loan.ts")).lend(credentials));
    const { leaseMs } = this.#retrier.settings;
    const order: RenewalOrder = { spec, workspace, info: this.#grant.info, leaseMs, loan, runId };
    const options = { workerData: order, transferList: loan && [loan.port], execArgv: [] };
    const worker = new Worker(packagePath("dist", "lease-renewer.js"), options);
    worker.on("message", (news: RenewalNews) => {
      if (news.kind !== "renewed") return this.#hear(news);
      const elapsed = this.#around.clock.elapsed() - (sharedElapsed() - news.sent.elapsed);
      this.#hear({ kind: "renewed", sent: { elapsed, now: news.sent.now } });
    });
    worker.on("error", (thrown) => {
      this.#hear({ kind: "failed", cause: messageOf(thrown) });
      this.#renewHere();
    });
    worker.unref();
    this.#stop.signal.addEventListener("abort", () => void worker.terminate());
  }

  #renewHere(): void {
    const terms = { info: this.#grant.info, leaseMs: this.#retrier.settings.leaseMs };
    void keepRenewing(
      async () => this.#lock,
      terms,
      this.#around.clock,
      this.#stop.signal,
      (news) => this.#hear(news),
    );
  }

  /** By whichever clock says more, since one of them stops while the machine sleeps. */
  #ageMs({ elapsed, now }: ClockReading): number {
    const { clock } = this.#around;
    return Math.max(clock.elapsed() - elapsed, clock.now() - now);
  }

  #noteHeld(at: ClockReading): void {
    if (at.elapsed >= this.#held.elapsed) this.#held = at;
  }

  #lose(cause: unknown): void {
    this.#wasForced ||= isLeased(this.#lock) && this.#ageMs(this.#renewed) < this.#retrier.settings.leaseMs;
    this.#lost.abort(cause);
  }

  #hear(news: RenewalNews): void {
    if (this.#stop.signal.aborted) return;
    if (news.kind === "renewed") {
      this.#renewed = news.sent;
      this.#noteHeld(news.sent);
    } else if (news.kind === "pinned") {
      this.#pinnedId = news.id;
      const message = `These credentials may not renew the state lock, so it will not expire if this run is killed: ${news.cause}`;
      this.#around.emit({ type: "notice", message });
    } else if (news.kind === "lost") this.#lose(new StoreError("lost", news.cause));
    else {
      // One failure is routine. A whole period of them lets another run take over, which the user should hear once.
      const lapsed = this.#around.clock.elapsed() - this.#renewed.elapsed > this.#retrier.settings.leaseMs;
      const type = lapsed && !this.#lapseReported ? "notice" : "log";
      this.#lapseReported ||= lapsed;
      this.#around.emit({ type, message: `Could not renew the state lock: ${news.cause}` });
    }
  }

  /** Asks the store. One attempt. */
  async check(): Promise<void> {
    this.lost.throwIfAborted();
    const { clock } = this.#around;
    const sent = { elapsed: clock.elapsed(), now: clock.now() };
    try {
      await this.#lock.check?.(this.#grant.info);
      this.#noteHeld(sent);
    } catch (thrown) {
      if (failedAs(thrown, "lost")) this.#lose(thrown);
      throw thrown;
    }
  }

  /** Whether nobody can have taken the lock over, and the store has lately shown that nobody has forced it either. */
  #isTrusted(): boolean {
    const { leaseMs } = this.#retrier.settings;
    return this.#ageMs(this.#renewed) <= leaseMs / 2 && this.#ageMs(this.#held) <= trustedForMs(leaseMs);
  }

  /** For the end of a run that has trusted its lease. Aborts `lost` if need be, and never fails. */
  async noticeForceUnlock(): Promise<void> {
    if (isLeased(this.#lock)) await this.check().catch(() => undefined);
  }

  /** Like `check`, but asks nothing while a lease is being renewed. */
  async checkUnlessTrusted(): Promise<void> {
    this.lost.throwIfAborted();
    if (!isLeased(this.#lock) || this.#lock.isFragile || !this.#isTrusted()) await this.check();
  }

  /**
   * Resolves only if `append` finished before anyone could take the lock over, so that such a successor will read
   * what it wrote. The first one always asks the store, since a run that waits for approval invites a force-unlock.
   */
  async guard(append: () => Promise<void>): Promise<void> {
    this.lost.throwIfAborted();
    const check = this.#guarded ? this.checkUnlessTrusted() : this.check();
    const [checked, appended] = await Promise.allSettled([check, append()]);
    if (checked.status === "rejected") throw checked.reason;
    if (appended.status === "rejected") throw appended.reason;
    this.#guarded = true;
    await this.confirm();
  }

  /** Fails if the lock may have been taken over by now. Asks the store only if half the lease has gone. */
  async confirm(): Promise<void> {
    this.lost.throwIfAborted();
    if (this.#lock.expiry === "process") return;
    if (this.#ageMs(this.#renewed) > this.#retrier.settings.leaseMs / 2) await this.check();
  }

  /** Leaves the lock to expire. */
  abandon(): void {
    this.#stop.abort();
  }

  /** `saved` is for the message, if this fails. */
  async release(saved = false): Promise<Diagnostic[]> {
    this.#stop.abort();
    try {
      await this.#retrier.insist("unlock the state", () => this.#lock.release(this.#grant.info));
      return [];
    } catch (thrown) {
      if (!(thrown instanceof StoreError || thrown instanceof DiagnosticError)) throw thrown;
      const id = this.#pinnedId ?? this.#grant.id;
      const outcome = saved ? "The changes that this run made are saved in the state. " : "";
      const advice = `${outcome}Lock ${id} may still be held. ${this.#expiry()} To free it now, run:\n  ${forceUnlockCommand(id)}`;
      return [error("Error releasing the state lock", `${thrown.message}\n\n${advice}`)];
    }
  }

  #expiry(): string {
    if (this.#pinnedId) return "It does not expire, but the next Tandem run on this machine will free it.";
    const { leaseMs } = this.#retrier.settings;
    const when = `${formatDuration(leaseMs)} after its last renewal, at about ${goTime(this.#renewed.now + leaseMs)}`;
    switch (this.#lock.expiry) {
      case "process":
        return "It expires as soon as this process is seen to have ended.";
      case "store":
        return `It expires ${when}.`;
      case "heartbeat":
        return `For Tandem it expires ${when}; other tools will go on waiting for it.`;
      case "never":
        return "It does not expire, but the next Tandem run in this directory will free it.";
    }
  }
}
