/** What a root that has been planned or applied gives to those after it. */
import { outputAddress, withInherited } from "../../engine/inherited.ts";
import { departures } from "../../engine/objects/consistency.ts";
import { hasChanges, type Plan } from "../../engine/plan.ts";
import type { StateContents } from "../../state/state.ts";
import { stringsIn } from "../../values/strings.ts";
import { unknownAsNull } from "../../values/transform.ts";
import { DYNAMIC } from "../../values/type.ts";
import { INHERITED, isMapping, mark, nullValue, unmarkDeep, type Value } from "../../values/value.ts";

export type Outputs = StateContents["outputs"];

export interface Offer {
  /** As its state will have them. Before the apply they may hold unknowns. Secrets are marked `INHERITED`. */
  readonly outputs: Outputs;
  /** The texts of its sensitive outputs, old and new. */
  readonly secrets: readonly string[];
  /** It, or a root before it, has changes that are not made yet. */
  readonly pending: boolean;
  /** The texts in its outputs that are also attributes of objects with such changes, and so likely name them. */
  readonly changing: ReadonlySet<string>;
}

function withSecretsMarked(outputs: Outputs, plan?: Plan): Outputs {
  const marked = Array.from(outputs, ([name, { value, sensitive }]) => {
    const passedOn = plan ? withInherited(plan, outputAddress(name), value) : value;
    return [name, { value: mark(passedOn, sensitive ? INHERITED : 0), sensitive }] as const;
  });
  return new Map(marked);
}

/** `plan` is the one that has just stored them. */
export function storedOffer(outputs: Outputs, plan?: Plan): Offer {
  const secrets = [...outputs.values()].flatMap(({ value, sensitive }) => (sensitive ? stringsIn(value) : []));
  return { outputs: withSecretsMarked(outputs, plan), secrets, pending: false, changing: new Set() };
}

export function ownTexts(object: Value): string[] {
  const attributes = isMapping(object) ? [...object.entries.values()] : [];
  return attributes.flatMap((value) => (value.kind === "string" && value.value !== "" ? [value.value] : []));
}

/** `earlier` are the offers of the roots that this one follows. */
export function plannedOffer(plan: Plan, earlier: readonly Offer[]): Offer {
  const onlyRefreshes = plan.mode === "refresh-only";
  const outputs = new Map(plan.prior.outputs);
  for (const { name, after } of plan.outputs) {
    const value = unmarkDeep(onlyRefreshes ? unknownAsNull(after) : after);
    if (value.kind === "null") outputs.delete(name);
    else outputs.set(name, { value, sensitive: after.marks !== 0 });
  }
  const secrets = plan.outputs.flatMap(({ before, after }) =>
    after.marks === 0 ? [] : [before, after].flatMap(stringsIn),
  );

  const writes = plan.changes.filter(({ address, action }) => address.mode === "managed" && action !== "no-op");
  const written = new Set(writes.flatMap(({ after }) => ownTexts(after)));
  const named = [...outputs.values()].flatMap(({ value }) => stringsIn(value)).filter((text) => written.has(text));
  return {
    outputs: withSecretsMarked(outputs, plan),
    secrets,
    pending: !onlyRefreshes && (hasChanges(plan) || earlier.some(({ pending }) => pending)),
    changing: new Set([...named, ...earlier.flatMap(({ changing }) => [...changing])]),
  };
}

/** The outputs that are not what the plan said. A plugin on the old SDK is not held to its plans. */
export function departedOutputs(plan: Plan, stored: Outputs): string[] {
  if (plan.mode !== "normal") return [];
  return plan.outputs
    .filter(
      ({ name, after }) => departures(unmarkDeep(after), stored.get(name)?.value ?? nullValue(DYNAMIC)).length > 0,
    )
    .map(({ name }) => name);
}

/** Those that were unknown and turned out null. A state lacks them, so `outputs` as a whole is not what was planned. */
export function vanishedOutputs(plan: Plan, stored: Outputs): string[] {
  if (plan.mode !== "normal") return [];
  return plan.outputs.flatMap(({ name, after }) => (after.kind === "unknown" && !stored.has(name) ? name : []));
}
