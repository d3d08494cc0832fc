/**
 * Keeps the state lock alive for the length of a run, and says whether it is still ours.
 *
 * A holder can be paused past its expiry without noticing, so the clock is never what protects the state: every
 * write names the version it replaces, and a successor changes that version first.
 *
 * This cannot recall a cloud request already on its way. The journal's open intents cover that.
 */
import { DiagnosticError, error, messageOf } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { formatDuration } from "../../base/duration.ts";
import { packagePath } from "../../base/package.ts";
import { failedAs, StoreError } from "../backend.ts";
import type { BackendSpec, StateLock } from "../backend.ts";
import type { Retrier, Surroundings } from "../retry.ts";
import { forceUnlockCommand } from "./acquire.ts";
import type { Grant, Moment } from "./acquire.ts";
import { goTime } from "./info.ts";
import { keepRenewing, sharedElapsed } from "./renewal.ts";
import type { RenewalNews, RenewalOrder } from "./renewal.ts";

export class Lease {
  readonly #lock: StateLock;
  readonly #grant: Grant;
  readonly #retrier: Retrier;
  readonly #around: Surroundings;
  readonly #stop = new AbortController();
  readonly #lost = new AbortController();
  #renewed: Moment;
  #lapseReported = false;

  constructor(lock: StateLock, grant: Grant, retrier: Retrier, around: Surroundings) {
    this.#lock = lock;
    this.#grant = grant;
    this.#retrier = retrier;
    this.#around = around;
    this.#renewed = grant.at;
  }

  /** Aborts with a `StoreError`. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** With a `spec`, from a thread of its own. */
  async startRenewing(workspace: string, spec: BackendSpec | undefined): Promise<void> {
    if (!this.#lock.renew) return;
    if (!spec) return this.#renewHere();
    const { Worker } = await import("node:worker_threads");
    const order: RenewalOrder = { spec, workspace, info: this.#grant.info, leaseMs: this.#retrier.settings.leaseMs };
    const worker = new Worker(packagePath("dist", "lease-renewer.js"), { workerData: order, execArgv: [] });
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
    const renew = (): Promise<void> => this.#lock.renew!(this.#grant.info);
    const { leaseMs } = this.#retrier.settings;
    void keepRenewing(renew, leaseMs, this.#around.clock, this.#stop.signal, (news) => this.#hear(news));
  }

  #hear(news: RenewalNews): void {
    if (this.#stop.signal.aborted) return;
    if (news.kind === "renewed") this.#renewed = news.sent;
    else if (news.kind === "lost") this.#lost.abort(new StoreError("lost", news.cause));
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
    try {
      await this.#lock.check?.(this.#grant.info);
    } catch (thrown) {
      if (failedAs(thrown, "lost")) this.#lost.abort(thrown);
      throw thrown;
    }
  }

  /**
   * Resolves only if `append` finished while the lock was ours, so that any successor will read what it wrote.
   * The check runs beside the append to save a round trip. That is enough if afterwards, by both clocks, half
   * the lease is left: nobody can have taken over yet. Otherwise the store is asked again.
   */
  async guard(append: () => Promise<void>): Promise<void> {
    this.lost.throwIfAborted();
    const [checked, appended] = await Promise.allSettled([this.check(), append()]);
    if (checked.status === "rejected") throw checked.reason;
    if (appended.status === "rejected") throw appended.reason;
    await this.confirm();
  }

  /** Fails unless the lock has been ours until now. Asks the store only if, by either clock, half the lease has gone. */
  async confirm(): Promise<void> {
    this.lost.throwIfAborted();
    if (this.#lock.expiry === "process") return;
    const { clock } = this.#around;
    const ageMs = Math.max(clock.elapsed() - this.#renewed.elapsed, clock.now() - this.#renewed.now);
    if (ageMs > this.#retrier.settings.leaseMs / 2) await this.check();
  }

  /** Leaves the lock to expire. */
  abandon(): void {
    this.#stop.abort();
  }

  async release(): Promise<Diagnostic[]> {
    this.#stop.abort();
    try {
      await this.#retrier.insist("unlock the state", () => this.#lock.release(this.#grant.info));
      return [];
    } catch (thrown) {
      if (!(thrown instanceof StoreError || thrown instanceof DiagnosticError)) throw thrown;
      const { id } = this.#grant;
      const advice = `Lock ${id} may still be held. ${this.#expiry()} To free it now, run:\n  ${forceUnlockCommand(id)}`;
      return [error("Error releasing the state lock", `${thrown.message}\n\n${advice}`)];
    }
  }

  #expiry(): string {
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
