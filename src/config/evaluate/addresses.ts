/** The two places where an address holds expressions: `import` blocks and `replace_triggered_by`. */
import { instanceAddress } from "../../base/address.ts";
import type { InstanceKey, ModulePath } from "../../base/address.ts";
import { fail, failUntilKnown } from "../../base/diagnostics.ts";
import type { ImportRequest, Trigger } from "../../engine/program.ts";
import type { Expression } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import type { Scope } from "../../hcl/scope.ts";
import { countValue } from "../../values/arithmetic.ts";
import { tryConvert } from "../../values/convert.ts";
import { typeName } from "../../values/type-name.ts";
import { DYNAMIC, STRING } from "../../values/type.ts";
import {
  deepMarks,
  EPHEMERAL,
  isMapping,
  isSequence,
  isWhollyKnown,
  mark,
  RESTRICTING,
  stringValue,
  unknownValue,
  unmarkDeep,
} from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { keyOf } from "../conform.ts";
import type { ImportNode, ModuleGraph } from "../graph/nodes.ts";
import { isHclFile } from "../load/files.ts";
import type { Import, KeyedReference } from "../load/model.ts";
import { importAddress } from "../load/refactoring.ts";
import type { Evaluator } from "./evaluator.ts";
import type { RepetitionBinding, ModuleInstance } from "./instance.ts";
import { invalidForEach, unknownRepetition } from "./repetition.ts";

export function evaluateKey(expression: Expression, scope: Scope): NonNullable<InstanceKey> {
  const value = evaluate(expression, scope);
  const invalid = (detail: string, how = fail): never => how("Invalid index", detail, expression.range);
  if (value.marks & RESTRICTING) invalid("A key in an address must not be sensitive or ephemeral.");
  if (value.kind === "unknown") invalid("A key in an address must be known while planning.", failUntilKnown);
  return keyOf(value) ?? invalid("A key in an address must be a string or a whole number.");
}

export function evaluateTrigger(
  { steps, range }: KeyedReference,
  graph: ModuleGraph,
  module: ModulePath,
  scope: Scope,
): Trigger {
  const path = steps.map((step) => (typeof step === "string" ? step : evaluateKey(step, scope)));
  const { mode, type, name, count, forEach } = graph.resources.get(`${path[0]}.${path[1]}`)!.declared;
  const resource = { module, mode, type, name };
  if (path.length === 2) return { resource, range };
  const key = count ? Number(path[2]) : forEach ? String(path[2]) : undefined;
  const start = key === undefined ? 2 : 3;
  if (key === undefined && typeof steps[2] !== "string") {
    const detail = `${type}.${name} has neither "count" nor "for_each", so it takes no key. Remove the brackets.`;
    fail("Unexpected resource instance key", detail, range);
  }
  const indexed = isHclFile(range.source.name) ? steps.slice(start).map((step) => typeof step !== "string") : undefined;
  return { resource, instance: { key, path: path.slice(start), indexed }, range };
}

/** Unlike a resource's, an import's `for_each` may be null, sensitive, a list, or a set of anything. */
function importBindings(forEach: Expression, scope: Scope, validating: boolean): RepetitionBinding[] {
  const value = evaluate(forEach, scope);
  if (value.marks & EPHEMERAL) invalidForEach(forEach, "is ephemeral, but what is imported is stored");
  if (value.kind !== "unknown" && value.kind !== "null" && !isMapping(value) && !isSequence(value)) {
    invalidForEach(forEach, `must be a collection, not ${typeName(value.type)}`);
  }
  if (validating) return [{ eachKey: unknownValue(DYNAMIC) }];
  if (!isWhollyKnown(value)) unknownRepetition("for_each", forEach);
  // A key that is not a set's element is no secret: it has to match an instance's address.
  const bind = (member: Value, key?: Value): RepetitionBinding => {
    const eachValue = mark(member, value.marks);
    return { eachKey: key ?? eachValue, eachValue };
  };
  if (isMapping(value)) return Array.from(value.entries, ([key, entry]) => bind(entry, stringValue(key)));
  return isSequence(value)
    ? value.items.map((item, i) => bind(item, value.kind === "set" ? undefined : countValue(i)))
    : [];
}

/** Undefined while validating, if it is not known. */
function identifier(
  { by, value: expression }: Import,
  scope: Scope,
  validating: boolean,
): ImportRequest["by"] | undefined {
  const invalid = (cause: string, how = fail): never =>
    how(`Invalid import ${by} argument`, `The import ${by} ${cause}.`, expression.range);
  const marked = evaluate(expression, scope);
  if (deepMarks(marked) & EPHEMERAL) invalid("must not be ephemeral");
  // As in Terraform, it may come from a sensitive value: the object's own id gives it away in any case.
  const value = unmarkDeep(marked);
  if (value.kind === "null") invalid("must not be null");
  if (!isWhollyKnown(value))
    return validating
      ? undefined
      : invalid("depends on attributes that cannot be determined until apply", failUntilKnown);
  if (by === "identity") return isMapping(value) ? { identity: value } : invalid("must be an object");
  const id = tryConvert(value, STRING);
  return id?.kind === "string" && id.value !== ""
    ? { id: id.value }
    : invalid("must be a string, and not an empty one");
}

export async function evaluateImports(evaluator: Evaluator, node: ImportNode): Promise<ImportRequest[]> {
  const instances = await evaluator.instancesOf(node.owner);
  return (await Promise.all(instances.map((instance) => importsIn(evaluator, instance, node)))).flat();
}

/** The block's target is relative to the instance of its module. */
async function importsIn(evaluator: Evaluator, instance: ModuleInstance, node: ImportNode): Promise<ImportRequest[]> {
  const { validating } = evaluator;
  const { declared } = node;
  const { forEach, to, range } = declared;
  await evaluator.settle(instance, node);
  const bindings = forEach
    ? await evaluator.within(instance, {}, (scope) => importBindings(forEach, scope, validating))
    : [{}];
  const request = (scope: Scope): ImportRequest[] => {
    const by = identifier(declared, scope, validating);
    if (!by || validating) return [];
    const { module, resource } = importAddress(to, (key) => evaluateKey(key, scope));
    return [{ to: instanceAddress({ module: [...instance.path, ...module], ...resource }, resource.key), by, range }];
  };
  return (await Promise.all(bindings.map((binding) => evaluator.within(instance, binding, request)))).flat();
}
