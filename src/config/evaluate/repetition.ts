/** `count`, `for_each` and `enabled`. */
import type { InstanceKey } from "../../base/address.ts";
import { DiagnosticError, error, fail } from "../../base/diagnostics.ts";
import type { Expression } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import type { Scope } from "../../hcl/scope.ts";
import { tryConvert } from "../../values/convert.ts";
import { isWhole, toDouble } from "../../values/number.ts";
import { typeName } from "../../values/type-name.ts";
import { BOOL, NUMBER } from "../../values/type.ts";
import { EPHEMERAL, isMapping, isWhollyKnown, mark, SENSITIVE } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { Repeatable } from "../load/model.ts";

export const MAX_INSTANCES = 1_000_000;

const NOT_KNOWN_YET =
  "depends on resource attributes that cannot be determined until apply, so the instances cannot be planned. " +
  "Derive it from values that are known beforehand, or first apply what it depends on with -target. " +
  "With -defer, one apply does both in turn.";

export interface ExpandedInstances {
  readonly keys: readonly InstanceKey[];
  /** `each.value` by key, under `for_each`. */
  readonly each?: ReadonlyMap<InstanceKey, Value>;
}

/** One instance with no key. While validating it stands in for those of any block. */
export const SINGLE: ExpandedInstances = { keys: [undefined] };

export function tooManyInstances({ range }: Pick<Expression, "range">): never {
  fail(
    "Too many instances",
    `A block may have at most ${MAX_INSTANCES} instances, over all instances of its module.`,
    range,
  );
}

/** Undefined while it is unknown. */
function countOf(expression: Expression, scope: Scope): ExpandedInstances | undefined {
  const invalid = (cause: string): never =>
    fail("Invalid count argument", `The given "count" value ${cause}.`, expression.range);
  const written = evaluate(expression, scope);
  if (written.marks & EPHEMERAL) invalid("is ephemeral, but the number of instances is stored between plan and apply");
  if (written.kind === "null") invalid("is null. A whole number is required");
  const value =
    tryConvert(written, NUMBER) ??
    fail("Incorrect value type", 'The "count" value must be a number.', expression.range);
  if (value.kind !== "number") return undefined;
  const length = toDouble(value.value);
  if (!isWhole(value.value) || length < 0) invalid("is unsuitable: it must be a whole number, and not negative");
  if (length > MAX_INSTANCES) tooManyInstances(expression);
  return { keys: Array.from({ length }, (_, index) => index) };
}

export function invalidForEach(
  expression: Expression,
  cause: string,
  summary: string = "Invalid for_each argument",
): never {
  fail(summary, `The given "for_each" value ${cause}.`, expression.range);
}

export function unknownRepetition(argument: "count" | "for_each" | "enabled", expression: Expression): never {
  const problem = error(`Invalid ${argument} argument`, `The "${argument}" value ${NOT_KNOWN_YET}`, expression.range);
  throw new DiagnosticError([{ ...problem, deferral: "instance_count_unknown" }]);
}

function forEachOf(expression: Expression, scope: Scope): ExpandedInstances | undefined {
  const value = evaluate(expression, scope);
  if (value.marks & SENSITIVE)
    invalidForEach(expression, "is sensitive, and its keys would be shown in the addresses of instances");
  if (value.marks & EPHEMERAL) invalidForEach(expression, "is ephemeral, but the keys of instances are stored");
  if (value.kind === "null") invalidForEach(expression, "is null. A map, or a set of strings, is required");
  const { type } = value;
  if (!["map", "object", "set", "dynamic"].includes(type.kind)) {
    invalidForEach(
      expression,
      `is unsuitable: it must be a map, or set of strings, and you have provided a value of type ${typeName(type)}`,
    );
  }
  if (isMapping(value)) {
    const marked = ([key, entry]: [string, Value]) => [key, mark(entry, value.marks)] as const;
    return {
      keys: [...value.entries.keys()],
      each: value.marks ? new Map(Array.from(value.entries, marked)) : value.entries,
    };
  }
  if (value.kind !== "set" || !isWhollyKnown(value)) return undefined;
  const each = new Map<InstanceKey, Value>();
  for (const item of value.items) {
    if (item.kind !== "string") {
      const cause =
        item.kind === "null" ? "a set must not contain null" : `a set must hold strings, not ${typeName(item.type)}`;
      invalidForEach(expression, `is unsuitable: ${cause}`, "Invalid for_each set argument");
    }
    each.set(item.value, mark(item, value.marks));
  }
  return { keys: [...each.keys()], each };
}

function enabledOf(expression: Expression, scope: Scope): ExpandedInstances | undefined {
  const invalid = (cause: string): never =>
    fail("Invalid enabled argument", `The given "enabled" value ${cause}.`, expression.range);
  const written = evaluate(expression, scope);
  if (written.marks & SENSITIVE) invalid("is sensitive, and whether there is an instance would give it away");
  if (written.marks & EPHEMERAL) invalid("is ephemeral, but whether there is an instance is stored");
  if (written.kind === "null") invalid("is null. A bool is required");
  const value = tryConvert(written, BOOL) ?? invalid(`is unsuitable: it must be a bool, not ${typeName(written.type)}`);
  if (value.kind !== "bool") return undefined;
  return value.value ? SINGLE : { keys: [] };
}

export function instancesOf(
  { count, forEach, enabled }: Repeatable,
  scope: Scope,
  validating: boolean,
): ExpandedInstances {
  if (enabled) {
    const instances = enabledOf(enabled, scope);
    return validating ? SINGLE : (instances ?? unknownRepetition("enabled", enabled));
  }
  const expression = count ?? forEach;
  if (!expression) return SINGLE;
  const instances = count ? countOf(count, scope) : forEachOf(expression, scope);
  if (validating) return SINGLE;
  return instances ?? unknownRepetition(count ? "count" : "for_each", expression);
}
