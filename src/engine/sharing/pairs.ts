/**
 * Which instances have changed since a plan, and yet are known not to use what it deletes.
 *
 * The plan's configuration pairs `b["y"]` with `a["y"]`, but the run that changed it may have had one that points it at
 * `a["x"]`, even through a hash. So it is cleared only if the plan's own configuration gives every argument that is new.
 */
import { blockId } from "../../base/address.ts";
import { ensure, sameItems } from "../../base/collections.ts";
import { sameInstance } from "../../state/format-instance.ts";
import type { InstanceState, StateContents } from "../../state/state.ts";
import { identical } from "../../values/equality.ts";
import { attributeOf } from "../../values/value.ts";
import type { SharedPlan } from "../plan.ts";
import type { Block } from "../program.ts";
import type { Phase } from "../run/phase.ts";
import type { Runtime } from "../run/runtime.ts";
import { changedAttributes, schemaOf } from "./compare.ts";
import type { Doomed } from "./dependents.ts";
import { phaseOver } from "./reevaluate.ts";

/** A data source may have been given other arguments too, and the state does not say what it depends on. */
function withPlannedData({ instances }: StateContents, { prior }: SharedPlan): StateContents["instances"] {
  return new Map([
    ...[...instances].filter(([, { address }]) => address.mode === "managed"),
    ...[...prior.instances].filter(([, { address }]) => address.mode === "data"),
  ]);
}

async function isAsConfigured(phase: Phase, then: InstanceState | undefined, now: InstanceState): Promise<boolean> {
  const { address, provider } = now;
  const config = await phase.evaluation.desired(address);
  const object = phase.values.instance(address);
  return changedAttributes(then ?? { address, provider }, now).every((name) => {
    const attribute = schemaOf(phase.runtime, now)?.attributes.get(name);
    if (attribute?.computed && (!attribute.optional || name === "id")) return true;
    const [configured, stored] = [attributeOf(config, name), object && attributeOf(object, name)];
    return configured !== undefined && stored !== undefined && identical(configured, stored);
  });
}

/** Gives their addresses. */
export async function stillPaired(
  runtime: Runtime,
  plan: SharedPlan,
  state: StateContents,
  doomed: Doomed,
): Promise<Set<string>> {
  const cleared = new Set<string>();
  const paired = new Set(plan.pairedBlocks);
  if (paired.size === 0) return cleared;
  const phase = phaseOver(runtime, plan, withPlannedData(state, plan));
  const declared = new Map<Block, Promise<Set<string>>>();
  const addressesOf = async (block: Block) => new Set((await phase.expand(block)).map(({ text }) => text));

  for (const [text, now] of state.instances) {
    const then = plan.stored.instances.get(text);
    const block = runtime.graph.outline.blocks.get(blockId(now.address));
    if (!block || !paired.has(block.id) || !now.current || now.deposed?.size || sameInstance(then, now)) continue;
    if (!doomed.hasTwins(now, state) || !sameItems(now.current.dependencies, runtime.graph.ancestors(block))) continue;
    await phase.problems.attempt(async () => {
      const isDeclared = (await ensure(declared, block, () => addressesOf(block))).has(text);
      if (isDeclared && (await isAsConfigured(phase, then, now))) cleared.add(text);
    });
  }
  return cleared;
}
