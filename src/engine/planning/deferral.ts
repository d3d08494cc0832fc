/**
 * Works out what a plan puts off. A block that cannot be planned yet stays unsettled, so the walk has skipped it and
 * its dependents, and has made no orphans of their objects. This names them, and holds back the deletes of what they use.
 */
import { blockId, compareAddresses, formatProvider, formatResource, type InstanceAddress } from "../../base/address.ts";
import { groupBy } from "../../base/collections.ts";
import { type DeferralReason, type Diagnostic, diagnosticsOf, failUntilKnown } from "../../base/diagnostics.ts";
import type { InstanceState } from "../../state/state.ts";
import { impliedType, markSensitiveAttributes, nullWriteOnly } from "../../values/block.ts";
import { nullValue, unknownValue, unmarkDeep, type Value } from "../../values/value.ts";
import { awaitingRead } from "../objects/proposal.ts";
import { decodeStored, withMarksOf } from "../objects/stored.ts";
import type { DeferredChange } from "../plan.ts";
import { type Block, takesKeys } from "../program.ts";
import { Phase } from "../run/phase.ts";
import { resourceSchema } from "../run/resource-instance.ts";
import type { Draft } from "./draft.ts";

/** `causes` are the errors that the phase held back. `declared` is absent for a destroy, which plans no block. */
export async function noteDeferred(
  draft: Draft,
  phase: Phase,
  causes: readonly Diagnostic[],
  declared?: readonly InstanceAddress[],
): Promise<void> {
  const reasons = new Map(causes.map(({ address, deferral }) => [address, deferral]));
  const isUnsettled = (block: Block): boolean => !phase.host.isSettled(block.id) && !phase.failedChecks.has(block);
  const { graph } = phase.runtime;
  const changes: DeferredChange[] = [];
  const addresses = new Set<string>();

  for (const address of declared ?? []) {
    const reason = reasons.get(address.text);
    if (!reason) continue;
    addresses.add(address.text);
    const block = graph.outline.blocks.get(blockId(address))!;
    const stored = draft.instances.get(address.text);
    changes.push({
      label: address.text,
      reason,
      ...(await outlook(phase, block, address, stored ? [stored] : [])),
    });
  }
  for (const instance of draft.instances.values()) {
    const { address, provider } = instance;
    if (address.mode !== "managed" || addresses.has(address.text)) continue;
    const isOrphan = declared && !graph.outline.blocks.has(blockId(address));
    const isDoomed = declared ? isOrphan && draft.targeting.includesOrphan(instance) : draft.targeting.names(address);
    const waits = isOrphan && graph.providerPrerequisites(provider).some(isUnsettled);
    const ofProvider = waits ? "deferred_prereq" : reasons.get(formatProvider(provider));
    const reason = reasons.get(address.text) ?? (isDoomed ? ofProvider : undefined);
    if (!reason) continue;
    addresses.add(address.text);
    changes.push(deferredDelete(phase, instance, reason));
  }

  const partial = new Set(changes.map(({ change }) => blockId(change.address)));
  const whole = declared ? [...draft.targeting.blocks].filter((one) => isUnsettled(one) && !partial.has(one.id)) : [];
  const byBlock = groupBy(draft.instances.values(), ({ address }) => blockId(address));
  const standIns = new Phase(phase.runtime, {
    phase: "validate",
    state: new Map(),
    timestamp: phase.host.planTimestamp,
  });
  for (const block of whole) {
    const stored = byBlock.get(block.id) ?? [];
    for (const { address } of stored) addresses.add(address.text);
    if (block.mode === "action") continue;
    const [address] = await standIns.expand(block);
    const own = reasons.get(block.id) ?? reasons.get(formatProvider(block.provider));
    const reason = graph.prerequisites(block).some(isUnsettled) ? "deferred_prereq" : (own ?? "instance_count_unknown");
    changes.push({ label: labelOf(phase, block), reason, ...(await outlook(standIns, block, address!, stored)) });
  }

  const spared = [...addresses].flatMap((text) => draft.instances.get(text) ?? []);
  for (const { address } of spared) refuseChangeOfType(draft, address);
  changes.push(...holdBack(draft, addresses, spared));
  const blocks = whole.map(({ id }) => id);
  refuseDeferredActions(draft, phase, new Set(blocks));
  changes.sort((a, b) => compareAddresses(a.change.address, b.change.address));
  draft.deferred = { changes, blocks, partialBlocks: [...partial], outputs: [] };
}

/** `module.a[*].thing.b[*]` */
function labelOf({ runtime }: Phase, block: Block): string {
  let path = "";
  let label = "";
  for (const { name } of block.module) {
    path += `${path && "."}module.${name}`;
    label += `module.${name}${takesKeys(runtime.graph.outline.modules.get(path)!.repetition) ? "[*]" : ""}.`;
  }
  return label + formatResource({ ...block, module: [] }) + (takesKeys(block.repetition) ? "[*]" : "");
}

/** What is known of a declared instance: its configuration, as far as `phase` can evaluate that. */
async function outlook(
  phase: Phase,
  block: Block,
  address: InstanceAddress,
  stored: readonly InstanceState[],
): Promise<Pick<DeferredChange, "change" | "existing">> {
  const schema = resourceSchema(phase, address, block.provider).block;
  let after: Value = unknownValue(impliedType(schema));
  try {
    if (block.mode !== "ephemeral") {
      const config = nullWriteOnly(schema, await phase.evaluation.desired(address));
      after = markSensitiveAttributes(schema, withMarksOf(awaitingRead(schema, unmarkDeep(config)), config));
    }
  } catch (thrown) {
    // The round that plans it reports any mistake. A bug is thrown on.
    diagnosticsOf(thrown);
  }
  const existing = block.mode === "managed" ? stored.filter(({ current }) => current).length : 0;
  const write = existing > 0 ? "update" : "create";
  const action = block.mode === "managed" ? write : "read";
  return { existing, change: { address, provider: block.provider, action, before: nullValue(after.type), after } };
}

function deferredDelete(phase: Phase, instance: InstanceState, reason: DeferralReason): DeferredChange {
  const { address, provider, current } = instance;
  const schema = resourceSchema(phase, address, provider);
  const after = nullValue(impliedType(schema.block));
  const before = markSensitiveAttributes(schema.block, (current && decodeStored(current, schema)) ?? after);
  return { label: address.text, reason, existing: 1, change: { address, provider, action: "delete", before, after } };
}

/**
 * Takes out of the plan any change to a deferred instance, and any delete of what such an instance used when it was
 * last applied. Only a replacement that deletes first goes ahead, since the next round needs its result.
 */
function holdBack(draft: Draft, addresses: ReadonlySet<string>, spared: readonly InstanceState[]): DeferredChange[] {
  const objects = spared.flatMap(({ current, deposed }) => [current ?? [], ...(deposed?.values() ?? [])].flat());
  const used = new Set(objects.flatMap(({ dependencies }) => dependencies));
  const held: DeferredChange[] = [];
  for (const change of draft.changes.splice(0)) {
    const { address, previousAddress = address, action } = change;
    if (addresses.has(address.text)) continue;
    const isUsed = used.has(blockId(address)) || used.has(blockId(previousAddress));
    if (!isUsed || (action !== "delete" && action !== "create-delete")) {
      draft.changes.push(change);
      continue;
    }
    if (action === "create-delete") draft.changes.push({ ...change, deleteDeferred: true });
    const { provider, before, deposed } = change;
    held.push({
      label: address.text,
      reason: "deferred_dependent",
      existing: 1,
      change: { address, provider, deposed, action: "delete", before, after: nullValue(before.type) },
    });
  }
  return held;
}

/** The state would hold the old type's attributes under the new type's name. */
function refuseChangeOfType(draft: Draft, address: InstanceAddress): void {
  const from = draft.originOf(address)?.address;
  if (!from || from.type === address.type) return;
  const detail = `${from.text} moves to ${address.text}, which cannot be planned yet. Make the move in a run of its own.`;
  failUntilKnown("Unsupported feature: deferring a move to another type", detail);
}

/** By the next round the change has been made, and would trigger nothing. */
function refuseDeferredActions({ changes }: Draft, { runtime }: Phase, deferred: ReadonlySet<string>): void {
  for (const { address, action, deleteDeferred } of changes) {
    const block = action === "no-op" ? undefined : runtime.graph.outline.blocks.get(blockId(address));
    if (deleteDeferred && [...(block?.actionTriggers?.events ?? [])].some((event) => event.endsWith("destroy"))) {
      const detail = `The old object of ${address.text} must wait for a later round, where it would trigger nothing.`;
      failUntilKnown("Unsupported feature: deferring an action", detail, block?.range);
    }
    const waiting = block?.actionTriggers?.blocks.find((id) => deferred.has(id));
    if (!waiting) continue;
    const detail = `${address.text} changes in this round and can trigger ${waiting}, which cannot be planned yet.`;
    failUntilKnown("Unsupported feature: deferring an action", detail, block?.range);
  }
}
