/** A data source is read while planning, unless its answer may depend on something that is yet to happen. */
import { BUILTIN_TERRAFORM, formatModule, withoutKeys } from "../../base/address.ts";
import { DiagnosticError, diagnosticsOf } from "../../base/diagnostics.ts";
import { stringsIn } from "../../values/strings.ts";
import { isWhollyKnown, unmarkDeep, type Value } from "../../values/value.ts";
import { absentObject } from "../objects/diff.ts";
import { awaitingRead } from "../objects/proposal.ts";
import { withMarksOf } from "../objects/stored.ts";
import type { Reason } from "../plan.ts";
import { acceptData, askData } from "../run/data.ts";
import { asWarnings } from "../run/problems.ts";
import type { ResourceInstance } from "../run/resource-instance.ts";
import { withRetries } from "../run/retry.ts";
import type { Draft } from "./draft.ts";

export async function planData(draft: Draft, resource: ResourceInstance): Promise<void> {
  const { phase, address } = resource;
  const mode = draft.options.mode ?? "normal";
  const readAtApply = (reason: Reason, after: Value): void => {
    const before = absentObject(resource).value;
    if (mode === "normal")
      draft.add({ address, provider: resource.providerAddress, action: "read", reason, before, after });
  };

  await resource.checkConditions("precondition");
  const config = await resource.desired();
  const unread = (): Value =>
    resource.markSecrets(withMarksOf(awaitingRead(resource.schema.block, unmarkDeep(config)), config));
  const known = isWhollyKnown(config);
  if (known && !awaitsChanges(draft, resource) && !namesUpstreamChange(draft, resource, config)) {
    const isInCheck = resource.block!.check !== undefined;
    let found: Value | undefined;
    try {
      found = await ask(draft, resource, config);
    } finally {
      if (isInCheck) readAtApply("read_because_check_nested", found ?? unread());
    }
    if (isWhollyKnown(found)) {
      draft.inherited.note(address.text, found);
      draft.keep(resource, acceptData(resource, found).stored.current);
    } else {
      phase.values.set(address, found);
      if (!isInCheck) readAtApply("read_because_dependency_pending", found);
      draft.keep(resource, undefined);
    }
  } else {
    await withRetries(resource, {}, (call) => resource.validate(config, call));
    const after = unread();
    phase.values.set(address, mode === "refresh-only" ? undefined : after);
    readAtApply(known ? "read_because_dependency_pending" : "read_because_config_unknown", after);
    // A destroy never reads it, and may need the last answer to configure a provider.
    if (mode !== "destroy") draft.keep(resource, undefined);
  }
  await resource.checkConditions("postcondition");
}

function readsState({ providerAddress }: ResourceInstance): boolean {
  return providerAddress.source === BUILTIN_TERRAFORM;
}

/** While another root has changes to make first, its outputs may be unknown, and a lookup may fail for want of them. */
async function ask({ options }: Draft, resource: ResourceInstance, config: Value): Promise<Value> {
  const step = resource.step("read");
  if (!options.upstream || readsState(resource)) return askData(resource, config, step, options.upstream !== undefined);
  try {
    return await askData(resource, config, step);
  } catch (thrown) {
    const { problems, signal } = resource.phase;
    if (!problems.isDeferring || signal.aborted || resource.block!.check !== undefined) throw thrown;
    const diagnostics = diagnosticsOf(thrown);
    problems.add(asWarnings(diagnostics));
    throw new DiagnosticError(diagnostics.map((diagnostic) => ({ deferral: "absent_prereq", ...diagnostic })));
  }
}

function namesUpstreamChange({ options }: Draft, resource: ResourceInstance, config: Value): boolean {
  return options.upstream !== undefined && !readsState(resource) && stringsIn(config).some(options.upstream.changes);
}

function awaitsChanges(draft: Draft, { phase, block, address }: ResourceInstance): boolean {
  const { graph } = phase.runtime;
  // A condition may look at anything that the source's arguments came from, however indirectly.
  const ids = block!.hasConditions ? graph.ancestors(block!) : block!.readAfter;
  const ownModule = formatModule(withoutKeys(address.module));
  return ids.some((id) => {
    const pending = draft.pendingIn(id);
    if (!pending) return false;
    const isNeighbour = formatModule(graph.outline.blocks.get(id)!.module) === ownModule;
    return !isNeighbour || pending.has(formatModule(address.module));
  });
}
