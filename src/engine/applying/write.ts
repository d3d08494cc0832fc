/** Creates or updates one object. */
import { randomHex } from "../../base/clock.ts";
import { type Diagnostic, error, warning } from "../../base/diagnostics.ts";
import type { Call, Outcome, RemoteObject } from "../../providers/provider.ts";
import type { InstanceState, StoredObject } from "../../state/state.ts";
import { ConversionError } from "../../values/convert.ts";
import { identical } from "../../values/equality.ts";
import { unknownAsNull } from "../../values/transform.ts";
import { attributeOf, isWhollyKnown, unmarkDeep, type Value } from "../../values/value.ts";
import { createInDoubt, identifyingValues } from "../in-doubt.ts";
import { departures } from "../objects/consistency.ts";
import { absentObject, diffObject, withoutMarks } from "../objects/diff.ts";
import { refreshObject } from "../objects/load.ts";
import { type Metadata, store, withObject } from "../objects/stored.ts";
import { isReplacement } from "../plan.ts";
import { isUnanswered } from "../rules/common.ts";
import { retryRuleFor } from "../rules/rulebook.ts";
import { mergeAll } from "../run/block-graph.ts";
import { newDeposedKey, storable, withCreated } from "../run/outcome.ts";
import type { ResourceInstance } from "../run/resource-instance.ts";
import { checkFinalPlan, checkRetriedPlan } from "./approval.ts";
import { runProvisioners } from "./provisioners.ts";
import type { Failure, Sender } from "./sender.ts";
import type { Task } from "./steps.ts";

const INCARNATION_DIGITS = 8;

export interface Writing {
  readonly resource: ResourceInstance;
  readonly sender: Sender;
  readonly task: Task;
  /** With marks, and wholly known. */
  readonly config: Value;
  /** A replacement must show in the state, or its saved plan could be applied again. */
  readonly leavesTrace: boolean;
}

function metadataFor({ resource, task }: Writing): Metadata {
  return {
    dependencies: mergeAll([resource.phase.runtime.graph.ancestors(resource.block!), task.awaitedForgotten ?? []]),
    createBeforeDestroy: task.createsFirst,
    skipDestroy: resource.block?.skipDestroy === "stored",
  };
}

/** For a replacement that has, or may get, the id and the arguments of the old object. */
function incarnationOf({ resource, task: { change }, leavesTrace }: Writing, made: Value): string | undefined {
  if (!leavesTrace || !isReplacement(change.action)) return undefined;
  const isAlike = [...resource.schema.block.attributes].every(([name, { computed }]) => {
    const [before, after] = [attributeOf(change.before, name), attributeOf(made, name)];
    if ((computed && name !== "id") || !before || !after) return true;
    return !isWhollyKnown(after) || identical(before, after);
  });
  return isAlike ? randomHex(resource.phase.runtime.random, INCARNATION_DIGITS) : undefined;
}

function expectedObject(resource: Writing["resource"], planned: RemoteObject, metadata: Metadata): StoredObject {
  try {
    return store({ value: unknownAsNull(planned.value) }, resource.schema, metadata);
  } catch (thrown) {
    if (!(thrown instanceof ConversionError)) throw thrown;
    const subject = resource.rangeOf(thrown.path.slice(0, 1));
    return resource.fail(error("Value cannot be stored", `A state cannot hold it: ${thrown.message}.`, subject));
  }
}

function sendWrite(
  writing: Writing,
  prior: RemoteObject,
  planned: RemoteObject,
  call: Call,
  provisioned: boolean,
): Promise<Outcome> {
  const { resource, sender, task, config } = writing;
  // Recovery stores the object with these, if this run dies.
  const metadata = {
    tainted: provisioned,
    incarnation: incarnationOf(writing, planned.value),
    ...metadataFor(writing),
  };
  const expected = expectedObject(resource, planned, metadata);
  return sender.send(
    { action: task.step.action === "create" ? "create" : "update", deposed: task.deposes, planned: expected },
    {
      type: resource.address.type,
      prior: unmarkDeep(prior.value),
      planned: withoutMarks(planned),
      config: unmarkDeep(config),
    },
    call,
    provisioned,
  );
}

/** One try. Gives the new object's value. */
export async function create(writing: Writing, call: Call): Promise<Value> {
  const { resource, sender, task, config } = writing;
  const provisioners = resource.block!.provisioners.filter(({ when }) => when === "create");
  const diff = await diffObject(resource, undefined, config, call);
  checkFinalPlan(resource, task.change, diff);
  const outcome = await sendWrite(writing, absentObject(resource), diff.planned, call, provisioners.length > 0);
  if (outcome.kind === "refused" || outcome.kind === "unknown" || (outcome.kind === "failed" && !outcome.object)) {
    return createFailed(writing, unknownAsNull(diff.planned.value), outcome);
  }
  if (!outcome.object) {
    await sender.close();
    return resource.fail(inconsistentResult(resource, "It made no object, and gave no error."));
  }

  const object = storable(resource, outcome.object, diff.planned.value);
  const problems =
    outcome.kind === "failed"
      ? outcome.diagnostics
      : faultsIn(resource, diff.planned.value, outcome.object, outcome.legacy);
  const before = sender.instance();
  const deposedKey = task.deposes ?? (before.current ? newDeposedKey(before, resource.phase.runtime.random) : "");
  const incarnation = incarnationOf(writing, object.value);
  const holding = (tainted: boolean): InstanceState =>
    withCreated(before, store(object, resource.schema, { tainted, incarnation, ...metadataFor(writing) }), deposedKey);
  if (problems.length > 0) {
    await sender.close(holding(true));
    resource.fail(...problems);
  }
  if (provisioners.length > 0) {
    // Tainted until they finish, so that a kill leaves it to be made again.
    await sender.succeed(holding(true));
    resource.phase.values.set(resource.address, object.value);
    await runProvisioners(resource, task.step, provisioners, object.value);
    call.releaseSlot("batch");
  }
  await sender.succeed(holding(false));
  return object.value;
}

/** A create that gave no object is sent again only when that cannot make a second one. */
async function createFailed({ resource, sender }: Writing, planned: Value, outcome: Failure): Promise<never> {
  const { diagnostics } = outcome;
  const rule = retryRuleFor(resource.rules, diagnostics, resource.given);
  const cutShort = resource.phase.signal.aborted || diagnostics.some(isUnanswered);
  const ordinaryError = outcome.kind === "failed" && !rule && !cutShort;
  const refused = outcome.kind === "refused" || (outcome.kind === "failed" && rule?.refusesCreate === true);
  const { repeatableCreate, uniqueId } = resource.rules;
  const doubt = (cause: string): Diagnostic => {
    const evidence = { values: identifyingValues(planned), occupied: sender.instance().current !== undefined };
    return createInDoubt("error", resource.address, cause, evidence);
  };
  const hasUniqueName = uniqueId?.(unmarkDeep(planned)) !== undefined;
  if ((repeatableCreate === "upsert" || hasUniqueName) && !ordinaryError && !refused) sender.keepOpen();
  if (hasUniqueName && sender.hasUnseenTries) {
    const passing = outcome.kind === "unknown" ? outcome.retry : rule !== undefined;
    if (passing && !resource.phase.signal.aborted) return sender.retryOrFail(outcome);
    // If the server says that the name is taken, the earlier try may have taken it.
    await sender.close();
    return resource.fail(...diagnostics, doubt("Its create was sent, and may have taken effect."));
  }
  if (ordinaryError || refused || repeatableCreate) return sender.retryOrFail(outcome);
  if (outcome.kind === "unknown" && !outcome.retry && !outcome.doubtful && sender.canRecover) {
    const note = warning(
      `The create of ${resource.address.text} is unfinished`,
      "The next run picks it up where it stopped.",
    );
    return resource.fail(...diagnostics, { ...note, code: "create-pending" });
  }
  const cause =
    outcome.kind === "unknown"
      ? "Its create was sent, and no answer came back."
      : "Its create ended in an error that does not say whether the object was made.";
  return resource.fail(...diagnostics, doubt(cause));
}

/** One try. Gives the object's new value. */
export async function update(writing: Writing, call: Call): Promise<Value> {
  const { resource, sender, task, config } = writing;
  const { change } = task;
  const stored = sender.instance().current!;
  const approved = {
    value: resource.markSecrets(change.before),
    private: stored.private,
    identity: change.beforeIdentity,
  };
  const prior = sender.hasSent ? await refreshObject(resource, approved, call) : approved;
  if (!prior) {
    await sender.succeed(withObject(sender.instance(), undefined));
    return resource.fail(
      error("The object was deleted while its update was being retried", "Plan again to make a new one."),
    );
  }
  const diff = await diffObject(resource, prior, config, call);
  if (sender.hasSent) checkRetriedPlan(resource, change, prior.value, diff);
  else checkFinalPlan(resource, change, diff);

  const holding = (object: RemoteObject, metadata: Metadata): InstanceState =>
    withObject(sender.instance(), store(object, resource.schema, metadata));
  // When only its sensitivity changes, or an earlier try got through, there is nothing to send.
  if (identical(prior.value, diff.planned.value)) {
    call.releaseSlot("batch");
    await sender.succeed(holding({ ...prior, value: diff.planned.value }, metadataFor(writing)));
    return diff.planned.value;
  }

  const outcome = await sendWrite(writing, prior, diff.planned, call, false);
  const answer = outcome.kind === "done" || outcome.kind === "failed" ? outcome.object : null;
  const object = answer && storable(resource, answer, diff.planned.value);
  // A failed update may still use what it depended on before.
  if (outcome.kind !== "done") return sender.retryOrFail(outcome, object ? holding(object, stored) : undefined);
  if (!answer || !object) {
    await sender.close();
    return resource.fail(inconsistentResult(resource, "It gave no object, and no error. The state keeps the old one."));
  }
  await sender.succeed(holding(object, metadataFor(writing)));
  const problems = faultsIn(resource, diff.planned.value, answer, outcome.legacy);
  return problems.length > 0 ? resource.fail(...problems) : object.value;
}

function faultsIn(resource: ResourceInstance, planned: Value, result: RemoteObject, legacy?: boolean): Diagnostic[] {
  if (!isWhollyKnown(result.value))
    return [inconsistentResult(resource, "It left values unknown, which are stored as null.")];
  const problems = legacy ? [] : departures(planned, storable(resource, result, planned).value);
  return problems.length > 0 ? [inconsistentResult(resource, problems.join("\n"))] : [];
}

function inconsistentResult({ providerAddress }: ResourceInstance, problem: string): Diagnostic {
  const detail = `This is a bug in the provider ${providerAddress.source}.\n\n${problem}`;
  return error("Provider produced inconsistent result after apply", detail);
}
