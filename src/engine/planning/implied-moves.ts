/** A block that gains `count` keeps its objects as instance 0, and the reverse, unless a `moved` block names it. */
import { blockId, formatModule, formatResource, type InstanceKey, withoutKeys } from "../../base/address.ts";
import type { InstanceState } from "../../state/state.ts";
import type { Block, Outline } from "../program.ts";
import { ANY, stepsOf, type TreeStep } from "./address-tree.ts";
import { overlaps, type Rewrite } from "./move-rules.ts";

function impliedRewrite(
  from: readonly TreeStep[],
  { repetition, range }: Pick<Block, "repetition" | "range">,
  explicit: readonly Rewrite[],
): Rewrite | undefined {
  const newKey = repetition === "count" ? 0 : undefined;
  const withKey = (last: TreeStep["key"]): TreeStep[] => from.with(-1, { ...from.at(-1)!, key: last });
  const whole = withKey(ANY);
  const names = (end: readonly TreeStep[]): boolean => end.length === whole.length && overlaps(end, whole);
  if (explicit.some((rewrite) => names(rewrite.from) || names(rewrite.to))) return undefined;
  return { from, to: withKey(newKey), depth: 0, range };
}

/** Whether a key that may move is not the one that this repetition gives. */
function isOutdated(key: InstanceKey, { repetition }: Pick<Block, "repetition">): boolean {
  return repetition !== "for_each" && key !== (repetition === "count" ? 0 : undefined);
}

const mayMove = (key: InstanceKey): boolean => key === undefined || key === 0;

/** In the order in which they apply. */
export function withImpliedRewrites(
  stored: ReadonlyMap<string, InstanceState>,
  explicit: readonly Rewrite[],
  outline: Outline,
): Rewrite[] {
  const ofResources = new Map<string, Rewrite>();
  const ofModules = new Map<string, Rewrite>();
  const modulesMove = [...outline.modules.values()].some(({ impliesMoves }) => impliesMoves);
  for (const { address } of stored.values()) {
    const block = mayMove(address.key) ? outline.blocks.get(blockId(address)) : undefined;
    const rewrite =
      block &&
      isOutdated(address.key, block) &&
      impliedRewrite(stepsOf({ module: address.module, resource: address }), block, explicit);
    if (rewrite) ofResources.set(formatResource(address), rewrite);
    for (const [index, { key }] of modulesMove ? address.module.entries() : []) {
      const module = address.module.slice(0, index + 1);
      const call = outline.modules.get(formatModule(withoutKeys(module)));
      const ofCall =
        call?.impliesMoves &&
        mayMove(key) &&
        isOutdated(key, call) &&
        impliedRewrite(stepsOf({ module }), call, explicit);
      if (ofCall) ofModules.set(formatModule(module), ofCall);
    }
  }
  // Each is spelt with the old keys of the modules around it, so the innermost go first.
  const modules = [...ofModules.values()].sort((a, b) => b.from.length - a.from.length);
  const isLeftFirst = ({ from }: Rewrite): boolean =>
    explicit.some(
      (other) =>
        other.depth < from.length &&
        other.from.length > from.length &&
        overlaps(other.from.slice(0, from.length), from),
    );
  return [
    ...ofResources.values(),
    ...modules.filter((one) => !isLeftFirst(one)),
    ...explicit,
    ...modules.filter(isLeftFirst),
  ];
}
