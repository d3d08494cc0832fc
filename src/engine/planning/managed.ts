/** Plans one instance that the configuration declares. */
import { formatResource, instanceAddress, type InstanceAddress } from "../../base/address.ts";
import { type Diagnostic, diagnosticsOf, error, fail } from "../../base/diagnostics.ts";
import type { RemoteObject } from "../../providers/provider.ts";
import type { StoredObject } from "../../state/state.ts";
import { impliedType } from "../../values/block.ts";
import { identical } from "../../values/equality.ts";
import { valueAt } from "../../values/path.ts";
import { unknownValue, type Value } from "../../values/value.ts";
import { absentObject, type Diff, diffObject, sameSensitivity } from "../objects/diff.ts";
import { type Action, type Change, isReplacement, type Reason } from "../plan.ts";
import type { ImportRequest, Trigger } from "../program.ts";
import { mergeAll } from "../run/block-graph.ts";
import type { ResourceInstance } from "../run/resource-instance.ts";
import { withRetries } from "../run/retry.ts";
import type { Draft } from "./draft.ts";
import { type EarlierRound, roundsMissed } from "./earlier-rounds.ts";
import { importKey, importObject } from "./imports.ts";
import { recover } from "./recovery.ts";
import { keepFound, noteDrift, readApart, type Refreshed, refreshStored } from "./refresh.ts";

interface Findings {
  readonly refreshed?: Refreshed;
  readonly found?: RemoteObject;
  /** Absent when only refreshing. */
  readonly diff?: Diff;
  readonly forced?: Reason;
}

/** `departed` are blocks that it still waits for, although they are now only in the state. */
export async function planManaged(
  draft: Draft,
  resource: ResourceInstance,
  departed: readonly string[],
  request?: Pick<ImportRequest, "by">,
): Promise<void> {
  const { phase, address } = resource;
  const block = resource.block!;
  const { graph } = phase.runtime;
  // An import block that was left in the configuration imports nothing, and so answers no doubt.
  const prospect = request && !draft.instances.get(address.text)?.current ? "imported" : "declared";
  const interrupted = draft.intents.size > 0 && (await recover(draft, resource, prospect));
  const stored = draft.instances.get(address.text)?.current;
  const read = draft.options.refresh !== false || interrupted;
  const importing = request && !stored ? importKey(resource, request) : undefined;

  const mayTrustState = draft.options.refresh === "minimal" && !interrupted;
  const unchanged = mayTrustState && stored ? await unchangedAsStored(draft, resource, stored) : undefined;
  const { refreshed, found, diff, forced } = unchanged ?? (await examine(draft, resource, stored, read, importing));

  const createBeforeDestroy = draft.targeting.createFirst.has(block);
  const deleting = createBeforeDestroy ? "create-delete" : "delete-create";
  const replacement = block.skipDestroy ? "forget-create" : deleting;
  const action: Action | undefined =
    diff && (diff.action === "replace" || (forced && found) ? replacement : diff.action);
  // Until a change is applied, the object may still use what it depended on before.
  const remembered = action === "no-op" ? undefined : stored?.dependencies.toSorted();
  const dependencies =
    remembered && !read ? remembered : mergeAll([remembered ?? [], departed, graph.ancestors(block)]);
  const skipDestroy = block.skipDestroy === "stored";
  const { tainted, incarnation } = stored ?? {};
  keepFound(draft, resource, found, { dependencies, createBeforeDestroy, skipDestroy, tainted, incarnation });
  if (refreshed) noteDrift(draft, resource, refreshed);
  // An import must not fail over references to instances that have yet to be made.
  const unmade = draft.options.import && unknownValue(impliedType(resource.schema.block));
  phase.values.set(address, (diff?.planned ?? found)?.value ?? unmade);

  if (diff && action) {
    draft.add({
      address,
      provider: resource.providerAddress,
      action,
      reason: forced ?? (isReplacement(action) ? "replace_because_cannot_update" : undefined),
      before: (found ?? absentObject(resource)).value,
      after: diff.planned.value,
      beforeIdentity: found?.identity,
      afterIdentity: diff.planned.identity,
      // As in Terraform, so that the delete has the timeouts that are configured now.
      private: action === "delete-create" ? diff.planned.private : undefined,
      replacePaths: diff.replacePaths,
      importing,
    });
    if (action === deleting && draft.options.mode !== "destroy" && (await resource.preventsDestroy())) {
      resource.fail(cannotBeDestroyed(resource));
    }
  }
  if (block.hasConditions && (found || !draft.options.import)) await resource.checkConditions("postcondition");
}

/** Brings the object up to date, or imports it, and plans it. */
async function examine(
  draft: Draft,
  resource: ResourceInstance,
  stored: StoredObject | undefined,
  read: boolean,
  importing?: ImportRequest["by"],
): Promise<Findings> {
  const fresh = stored && read ? await readApart(draft, resource, stored) : undefined;
  return withRetries(resource, {}, async (call) => {
    const refreshed = fresh ?? (stored && (await refreshStored(draft, resource, stored, call, { read })));
    const found = importing ? await importObject(resource, importing, call) : refreshed?.found;
    const { hasConditions, hasTriggers } = resource.block!;
    if (hasConditions) await resource.checkConditions("precondition");
    if (draft.options.mode === "refresh-only") return { refreshed, found };
    const triggers = hasTriggers ? await resource.phase.evaluation.triggers(resource.address) : [];
    const forced = reasonToReplace(draft, resource.address, triggers, found && (stored ?? {}));
    const prior = stored?.tainted ? undefined : found;
    return {
      refreshed,
      found,
      forced,
      diff: await diffObject(resource, prior, await resource.desired(), call, !!forced),
    };
  });
}

/** For a minimal refresh: the plan of an object that needs no read, because nothing would change. */
async function unchangedAsStored(
  draft: Draft,
  resource: ResourceInstance,
  stored: StoredObject,
): Promise<Findings | undefined> {
  // After an upgrade or a move to another type, a provider counts on a read to fill in what the old form lacked.
  const storedType = (draft.originOf(resource.address) ?? resource).address.type;
  if (stored.schemaVersion !== resource.schema.version || storedType !== resource.address.type) return undefined;
  try {
    const findings = await examine(draft, resource, stored, false);
    return findings.diff?.action === "no-op" ? findings : undefined;
  } catch (thrown) {
    // The stale object may be the cause. Any other shows again after the read, and a bug is thrown on.
    diagnosticsOf(thrown);
    return undefined;
  }
}

export function cannotBeDestroyed({ address }: ResourceInstance): Diagnostic {
  return error(
    "Instance cannot be destroyed",
    `Resource ${address.text} has lifecycle.prevent_destroy set, but the plan calls for it to be destroyed. ` +
      "Turn prevent_destroy off, or leave it out of the plan with -target.",
  );
}

function reasonToReplace(
  draft: Draft,
  address: InstanceAddress,
  triggers: readonly Trigger[],
  existing: Pick<StoredObject, "tainted"> | undefined,
): Reason | undefined {
  if (triggers.some((trigger) => hasFired(draft, trigger))) return "replace_by_triggers";
  const missed = existing ? roundsMissed(draft.options.earlierRounds ?? [], address) : [];
  if (missed.some((round) => triggers.some((trigger) => firedIn(round, trigger)))) return "replace_by_triggers";
  if (existing?.tainted) return "replace_because_tainted";
  return existing && draft.options.replace?.some(({ text }) => text === address.text)
    ? "replace_by_request"
    : undefined;
}

function hasFired(draft: Draft, { resource, instance, range }: Trigger): boolean {
  const missing = (name: string): never =>
    fail(`no change found for ${name}`, "A trigger must name something that has an instance.", range);
  if (!instance) return draft.updates(formatResource(resource)) ?? missing(formatResource(resource));
  const address = instanceAddress(resource, instance.key);
  const change = draft.changeOf(address) ?? missing(address.text);
  if (change.action !== "update" && !isReplacement(change.action)) return false;
  return touches(change, instance);
}

function firedIn(round: EarlierRound, { resource, instance }: Trigger): boolean {
  if (!instance) return round.updates(formatResource(resource));
  const change = round.changeOf(instanceAddress(resource, instance.key));
  return change !== undefined && touches(change, instance);
}

function touches(change: Change, instance: NonNullable<Trigger["instance"]>): boolean {
  if (instance.path.length === 0) return true;
  const [before, after] = [change.before, change.after].map((object) => watched(object, instance));
  return before && after ? !identical(before, after) || !sameSensitivity(before, after) : before !== after;
}

/** As in Terraform, `.name` does not reach into a map, nor `["name"]` into an object, and no key is converted. */
function watched(object: Value, { path, indexed }: NonNullable<Trigger["instance"]>): Value | undefined {
  let value: Value | undefined = object;
  for (const [i, step] of path.entries()) {
    if (!value || (indexed && value.kind === (indexed[i] ? "object" : "map"))) return undefined;
    if (indexed?.[i] && value.kind !== "unknown" && (value.kind === "map") !== (typeof step === "string"))
      return undefined;
    value = valueAt(value, [step]);
  }
  return value;
}
