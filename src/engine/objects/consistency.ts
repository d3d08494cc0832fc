/** Holds a provider to its word. Problems name a path and never a value, which might be secret. */
import { identical } from "../../values/equality.ts";
import { formatPath, type Path, valueAt } from "../../values/path.ts";
import type { AttributeSchema, BlockSchema } from "../../values/schema.ts";
import { attributeOf, isMapping, isSequence, isWhollyKnown } from "../../values/value.ts";
import type { SequenceValue, Value } from "../../values/value.ts";
import { isAbsent, isSingle, type Nested, objectsIn, unknownObject } from "./nesting.ts";

const at = (path: Path, problem: string): string[] => [`${formatPath(path) || "The object"}: ${problem}`];

/** How a planned object departs from its configuration. */
export function planProblems(
  block: BlockSchema,
  prior: Value | undefined,
  config: Value,
  planned: Value,
  path: Path = [],
): string[] {
  // An unknown element is proposed as an object of unknowns, and may be planned so.
  if (config.kind === "unknown" && isMapping(planned))
    return planProblems(block, prior, unknownObject(block), planned, path);
  if (!isMapping(config) || !isMapping(planned)) {
    return config.kind === planned.kind ? [] : at(path, "the plan and the configuration disagree on whether it exists");
  }
  const problems: string[] = [];
  config.entries.forEach((configured, name) => {
    const member = planned.entries.get(name);
    if (!member || identical(configured, member)) return;
    const attribute = block.attributes.get(name);
    if (attribute && isLeftToProvider(attribute, configured)) return;
    const before = prior && attributeOf(prior, name);
    const nested = block.blocks.get(name);
    if (attribute) problems.push(...attributeProblems(attribute, before, configured, member, [...path, name]));
    else if (nested) problems.push(...nestedProblems(nested, before, configured, member, [...path, name]));
  });
  return problems;
}

function isLeftToProvider({ writeOnly, computed, optional }: AttributeSchema, config: Value): boolean {
  return Boolean(writeOnly || (computed && (config.kind === "null" || !optional)));
}

function attributeProblems(
  attribute: AttributeSchema,
  prior: Value | undefined,
  config: Value,
  planned: Value,
  path: Path,
): string[] {
  if (config.kind === "null") return at(path, "a value is planned for an attribute that is neither set nor computed");
  // The provider may keep the prior spelling of an equivalent value.
  if (prior && prior.kind !== "null" && identical(prior, planned)) return [];
  if (attribute.nested) return nestedProblems(attribute.nested, prior, config, planned, path);
  return at(path, "the planned value matches neither the configured nor the prior one");
}

function nestedProblems(nested: Nested, prior: Value | undefined, config: Value, planned: Value, path: Path): string[] {
  if (isSingle(nested) || isAbsent(config) || isAbsent(planned)) {
    return planProblems(nested.block, prior, config, planned, path);
  }
  // Set elements with unknowns in them may yet turn out to be one.
  if (nested.nesting === "set" && !(isWhollyKnown(config) && isWhollyKnown(planned))) return [];
  if (objectsIn(nested, config).length !== objectsIn(nested, planned).length) {
    return at(path, "the plan and the configuration have different numbers of elements");
  }
  if (nested.nesting === "set") return [];
  const keys = isMapping(config) ? [...config.entries.keys()] : [...objectsIn(nested, config).keys()];
  return keys.flatMap((key) => {
    const element = valueAt(planned, [key]);
    if (!element) return at([...path, key], "it is configured but not planned");
    return planProblems(nested.block, prior && valueAt(prior, [key]), valueAt(config, [key])!, element, [...path, key]);
  });
}

/** Where `actual` differs from what was already known in `expected`. */
export function departures(expected: Value, actual: Value, path: Path = []): string[] {
  if (expected.kind === "unknown" || identical(expected, actual)) return [];
  if (actual.kind === "unknown") return at(path, "it was known, and is now unknown");
  if (expected.kind === "null") return actual.kind === "null" ? [] : at(path, "it was null, and now has a value");
  if (actual.kind === "null") return at(path, "it had a value, and is now null");
  if (isMapping(expected) && isMapping(actual)) {
    for (const key of actual.entries.keys())
      if (!expected.entries.has(key)) return at(path, "it has gained an element");
    const problems: string[][] = [];
    expected.entries.forEach((element, key) => {
      const found = actual.entries.get(key);
      if (found && (element.kind === "unknown" || identical(element, found))) return;
      problems.push(found ? departures(element, found, [...path, key]) : at(path, "it has lost an element"));
    });
    return problems.flat();
  }
  if (!isSequence(expected) || !isSequence(actual)) return at(path, "its value has changed");
  if (expected.kind === "set") return setsCorrespond(expected, actual) ? [] : at(path, "its elements have changed");
  if (expected.items.length !== actual.items.length) return at(path, "its length has changed");
  return expected.items.flatMap((element, i) => departures(element, actual.items[i]!, [...path, i]));
}

function setsCorrespond(expected: SequenceValue, actual: SequenceValue): boolean {
  const fits = (planned: Value, found: Value): boolean => departures(planned, found).length === 0;
  return (
    expected.items.every((planned) => actual.items.some((found) => fits(planned, found))) &&
    actual.items.every((found) => expected.items.some((planned) => fits(planned, found)))
  );
}
