/** The policies of all buckets, as one provider configuration sees them: shared reads, and a writer for each busy bucket. */
import { backoffMs } from "../../base/backoff.ts";
import { fail } from "../../base/diagnostics.ts";
import { formatDuration } from "../../base/duration.ts";
import type { Call } from "../provider.ts";
import { isSetback } from "./api.ts";
import { Pauses } from "./pauses.ts";
import type { Edit, Policy } from "./policy.ts";
import { type QueuedEdit, PolicyWriter, type WriteVerdict, type WriterParts } from "./writer.ts";

export type EditResult =
  | { readonly kind: "done"; readonly policy: Policy | null }
  | { readonly kind: "refused" | "in-doubt"; readonly cause: string };

/** An account that stays missing is most likely a typing mistake, unless this very run made it. */
const ACCOUNT_PATIENCE_MS = 90_000;
const ACCOUNT_BACKOFF = { firstMs: 500, maxMs: 4000 };
const READ_DEADLINE_MS = 300_000;

export class Policies {
  readonly #parts: WriterParts;
  readonly #reads = new Map<string, Promise<Policy | null>>();
  readonly #writers = new Map<string, PolicyWriter>();
  readonly #newAccounts = new Set<string>();

  constructor(parts: WriterParts) {
    this.#parts = parts;
  }

  get arrivals(): WriterParts["arrivals"] {
    return this.#parts.arrivals;
  }

  /** Null if the bucket is gone. One request serves every resource on the bucket, until something changes it. */
  async read(bucket: string, call: Call): Promise<Policy | null> {
    const reading = this.#reads.get(bucket) ?? this.#fetch(bucket, call);
    this.#reads.set(bucket, reading);
    try {
      return await reading;
    } catch (thrown) {
      this.#reads.delete(bucket);
      if (call.signal.aborted) fail("Interrupted", `The IAM policy of bucket "${bucket}" was not read.`);
      throw thrown;
    }
  }

  forgetReads(): void {
    this.#reads.clear();
  }

  accountCreated(email: string): void {
    this.#newAccounts.add(email.toLowerCase());
  }

  async edit(edit: Edit, call: Call, withinMs: number): Promise<EditResult> {
    const { clock, random } = this.#parts;
    const began = clock.elapsed();
    const change: QueuedEdit = { ...edit, call, deadlineMs: began + withinMs, inDoubt: false };
    for (let attempt = 1; ; attempt++) {
      const verdict = await this.#submit(change);
      if (verdict.kind === "policy") return { kind: "done", policy: verdict.policy };
      if (verdict.kind === "no-bucket" && edit.remove) return { kind: "done", policy: null };
      if (verdict.kind !== "no-account") {
        // A rejection follows a fresh read, which showed that the edit was still to be made.
        return { kind: change.inDoubt && verdict.kind !== "rejected" ? "in-doubt" : "refused", cause: verdict.cause };
      }

      const delayMs = backoffMs(ACCOUNT_BACKOFF, attempt, random);
      const waitedMs = clock.elapsed() - began;
      const patienceMs = this.#newAccounts.has(verdict.email) ? withinMs : Math.min(withinMs, ACCOUNT_PATIENCE_MS);
      if (waitedMs + delayMs > patienceMs) {
        return { kind: "refused", cause: `${verdict.cause}\nIt did not appear within ${formatDuration(waitedMs)}.` };
      }
      call.waiting({
        kind: "retry",
        why: "not-ready",
        attempt: attempt + 1,
        delayMs,
        cause: "the service account is not visible yet",
      });
      // An interrupt ends the pause, and the writer then turns the change away.
      await clock.sleep(delayMs, call.signal).catch(() => undefined);
      call.waiting();
    }
  }

  async #submit(change: QueuedEdit): Promise<WriteVerdict> {
    const { bucket } = change.grant;
    let writer = this.#writers.get(bucket);
    if (!writer || writer.ended) this.#writers.set(bucket, (writer = new PolicyWriter(bucket, this.#parts)));
    const verdict = await writer.submit(change);
    this.#reads.delete(bucket);
    return verdict;
  }

  async #fetch(bucket: string, call: Call): Promise<Policy | null> {
    const { api, clock } = this.#parts;
    const pauses = new Pauses(this.#parts);
    const deadline = clock.elapsed() + READ_DEADLINE_MS;
    for (;;) {
      const answer = await api.read(bucket, call.signal);
      if (answer.kind === "policy") return answer.policy;
      if (answer.kind === "no-bucket") return null;
      const pause = isSetback(answer) && clock.elapsed() < deadline && pauses.after(answer, bucket);
      if (!pause) fail(`Error retrieving IAM policy for storage bucket "b/${bucket}"`, answer.cause);
      call.waiting(pause);
      await clock.sleep(pause.delayMs, call.signal);
      call.waiting();
    }
  }
}
