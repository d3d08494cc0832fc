/** Gets a resource's provider calls through the scheduler, and tries them again while a rule calls their errors passing. */
import { createHash } from "node:crypto";
import { backoffMs } from "../../base/backoff.ts";
import { type Diagnostic, DiagnosticError, diagnosticsOf } from "../../base/diagnostics.ts";
import { formatDuration } from "../../base/duration.ts";
import type { Step, WaitReason } from "../../base/events.ts";
import type { Call } from "../../providers/provider.ts";
import { unmarkDeep, type Value } from "../../values/value.ts";
import type { RetryRule } from "../rules/rule.ts";
import { conflictKeys, retryRuleFor } from "../rules/rulebook.ts";
import type { ConflictKey } from "../scheduling/key-table.ts";
import type { ReadOutcome } from "../scheduling/read-window.ts";
import type { Permit } from "../scheduling/scheduler.ts";
import { attributeTo, quotesSecret, rethrowFor } from "./problems.ts";
import { poolKey } from "./provider-pool.ts";
import type { ResourceInstance } from "./resource-instance.ts";

/** Something that does not exist after this long is more likely misspelt than slow to appear. */
const NOT_READY_DEADLINE_MS = 2 * 60_000;

/** Thrown from the work given to `withRetries`, to have it run again after a pause. */
export class TryAgain extends DiagnosticError {
  readonly why: RetryRule["kind"] | "crash";

  constructor(why: TryAgain["why"], diagnostics: readonly Diagnostic[]) {
    super(diagnostics);
    this.why = why;
  }
}

interface CallOptions {
  /** Waits are announced under this step. */
  readonly step?: Step;
  /** For a change: the object before and after it, from which its conflict keys are made. */
  readonly changing?: readonly Value[];
  /** The work is a read of the cloud, and nothing more. */
  readonly reading?: boolean;
}

/**
 * Runs `work` once the scheduler admits it, and again after a pause, holding nothing, each time it throws
 * `TryAgain` or a provider's error that a rule calls passing. So `work` must decide afresh each time.
 */
export async function withRetries<T>(
  resource: ResourceInstance,
  options: CallOptions,
  work: (call: Call) => Promise<T>,
): Promise<T> {
  const { step, changing } = options;
  const { scheduler, emit, clock } = resource.phase.runtime;
  const { signal } = resource.phase;
  const keys = changing && resource.rules.keys.length > 0 ? keysOf(resource, changing) : [];
  let waited = false;
  const onWait =
    step &&
    ((reason: WaitReason): void => {
      waited = true;
      emit({ type: "step-waiting", step, reason });
    });
  const batched = resource.provider.batches?.(resource.address.type) ?? false;
  const { provider, lanes } = resource.rules;
  const request = {
    claimant: resource.address.text,
    provider,
    lanes,
    keys,
    paced: changing !== undefined,
    batched,
    readKind: options.reading ? readKindOf(resource) : undefined,
    onWait,
  };
  let firstFailureAt: number | undefined;

  for (let attempt = 1; ; attempt++) {
    const permit = await scheduler.admit(request, signal);
    if (step && waited) emit({ type: "step-resumed", step });
    let again: TryAgain;
    let outcome: ReadOutcome = "failed";
    try {
      const result = await work(callFor(resource, permit, options));
      scheduler.succeeded(provider);
      outcome = "answered";
      return result;
    } catch (thrown) {
      again = asRetry(resource, thrown);
      if (again.why === "throttle") {
        scheduler.throttled(provider);
        outcome = "throttled";
      }
      if (again.why === "conflict") scheduler.stopSharing(keys);
    } finally {
      permit.release(outcome);
    }

    firstFailureAt ??= clock.elapsed();
    await pause(resource, again, { attempt, waitedMs: clock.elapsed() - firstFailureAt }, onWait);
  }
}

/** Waits before the next attempt, or fails if there is to be none. */
function pause(
  resource: ResourceInstance,
  { why, diagnostics }: TryAgain,
  { attempt, waitedMs }: { readonly attempt: number; readonly waitedMs: number },
  onWait: ((reason: WaitReason) => void) | undefined,
): Promise<void> {
  const { clock, random, retry } = resource.phase.runtime;
  const { signal } = resource.phase;
  // A restarted plugin is ready at once, and its supervisor bounds the restarts.
  const delayMs = why === "crash" ? 0 : backoffMs(retry, attempt, random);
  const deadlineMs = Math.min(retry.deadlineMs, why === "not-ready" ? NOT_READY_DEADLINE_MS : Infinity);
  if (signal.aborted) resource.fail(...diagnostics);
  if (why !== "crash" && waitedMs + delayMs > deadlineMs) {
    const note = `Tandem gave up after attempt ${attempt}, ${formatDuration(waitedMs)} after the first.`;
    resource.fail(...diagnostics.map((one) => ({ ...one, detail: one.detail ? `${one.detail}\n\n${note}` : note })));
  }
  const cause = diagnostics[0] ? attributeTo(diagnostics[0], resource).summary.split("\n")[0]! : why;
  onWait?.({ kind: "retry", why, attempt: attempt + 1, delayMs, cause });
  return clock.sleep(delayMs, signal);
}

/** Two configurations of a provider may stand for a near region and a far one. */
function readKindOf({ providerAddress, address }: ResourceInstance): string {
  return `${poolKey(providerAddress)} ${address.mode} ${address.type}`;
}

function keysOf({ rules, providerConfig, given }: ResourceInstance, objects: readonly Value[]): ConflictKey[] {
  return conflictKeys(rules, objects.map(unmarkDeep), providerConfig).map((key) => {
    if (!quotesSecret(key.name, given)) return key;
    // A key is shown while it is waited for, so one made from a secret goes by its hash.
    return { ...key, name: `sensitive-${createHash("sha256").update(key.name).digest("hex").slice(0, 12)}` };
  });
}

function asRetry(resource: ResourceInstance, thrown: unknown): TryAgain {
  if (thrown instanceof TryAgain) return thrown;
  const diagnostics = diagnosticsOf(thrown);
  const fromProvider = diagnostics.every((diagnostic) => !diagnostic.subject && !diagnostic.address);
  const rule = fromProvider ? retryRuleFor(resource.rules, diagnostics, resource.given) : undefined;
  return rule ? new TryAgain(rule.kind, diagnostics) : rethrowFor(resource, thrown, resource.phase.signal);
}

function callFor(resource: ResourceInstance, permit: Permit, { step, changing }: CallOptions): Call {
  const { emit } = resource.phase.runtime;
  return {
    signal: resource.phase.signal,
    address: resource.address,
    meta: resource.providerMeta,
    changing: changing !== undefined,
    mayDefer: resource.phase.problems.isDeferring,
    warn: (diagnostic) => resource.warn(diagnostic),
    waiting(reason) {
      if (step && reason) emit({ type: "step-waiting", step, reason: withoutSecrets(reason, resource.given) });
      else if (step) emit({ type: "step-resumed", step });
    },
    releaseSlot: (as) => permit.releaseSlot(as),
  };
}

/** A provider sees no marks, so the cause that it gives for a wait may quote a secret. */
function withoutSecrets(reason: WaitReason, given: readonly Value[]): WaitReason {
  const leaks = reason.kind === "retry" && quotesSecret(reason.cause, given);
  return leaks ? { ...reason, cause: "(the cause quotes a sensitive value)" } : reason;
}
