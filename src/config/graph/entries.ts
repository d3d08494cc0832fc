/** Which parts of an expression give one entry of the map or list that it makes, or say which entries there are. */
import { append } from "../../base/collections.ts";
import type { Access, Expression, ForExpression, FunctionCall, ObjectConstructor, Traversal } from "../../hcl/ast.ts";
import { builtInName, references } from "../../hcl/references.ts";
import { bareKey } from "../../hcl/static.ts";
import { argumentOf, attributesIn, firstAttribute } from "./uses.ts";

/** In place of a key: which keys there are. */
export const KEYS = Symbol("keys");

export interface Entry {
  /** A string picks from a map, and a number from a list. Where it does not fit, every entry may be meant. */
  readonly key: string | number | typeof KEYS;
  /** All that is taken of it. */
  readonly attributes?: readonly string[];
}

/** The places where a `for` expression's name stands for the key of the entry. */
export interface BoundKey {
  readonly names: ReadonlySet<Expression>;
  readonly key: string;
}

export type EntrySource =
  | { readonly expression: Traversal; readonly entry: Entry }
  | { readonly expression: Expression; readonly entry?: undefined; readonly bound?: BoundKey };

export function sourcesOfEntry(expression: Expression, entry: Entry): EntrySource[] {
  return narrowed(expression, entry) ?? [{ expression }];
}

function narrowed(expression: Expression, entry: Entry): EntrySource[] | undefined {
  switch (expression.kind) {
    case "traversal":
      return [{ expression, entry }];
    case "parentheses":
    case "interpolation":
      return sourcesOfEntry(expression.inner, entry);
    case "object":
      return ofObject(expression, entry);
    case "call":
      return ofCall(expression, entry);
    case "access":
      return ofSplat(expression, entry);
    case "for":
      return expression.key ? ofMapping(expression, expression.key, entry) : ofListing(expression, entry);
    default:
      return undefined;
  }
}

/** Undefined if some key has to be evaluated. */
function indexOf({ items }: ObjectConstructor): Map<string, EntrySource[]> | undefined {
  const index = new Map<string, EntrySource[]>();
  for (const { key, value } of items) {
    const name = bareKey(key) ?? (key.kind === "literal" && key.value.kind === "string" ? key.value.value : undefined);
    if (name === undefined) return undefined;
    append(index, name, { expression: value });
  }
  return index;
}

const indexes = new WeakMap<ObjectConstructor, ReturnType<typeof indexOf>>();

function ofObject(object: ObjectConstructor, { key }: Entry): EntrySource[] | undefined {
  if (!indexes.has(object)) indexes.set(object, indexOf(object));
  const index = indexes.get(object);
  if (!index || typeof key === "number") return undefined;
  return key === KEYS ? [] : (index.get(key) ?? []);
}

function ofCall(call: FunctionCall, entry: Entry): EntrySource[] | undefined {
  const keyed = argumentOf("keys", argumentOf("toset", call) ?? call);
  if (keyed) return sourcesOfEntry(keyed, { key: KEYS });
  const keepsEntries = !call.implementation && !call.expandsLast && ["merge", "tomap"].includes(builtInName(call));
  return keepsEntries ? call.args.flatMap((argument) => sourcesOfEntry(argument, entry)) : undefined;
}

function ofSplat({ source, steps: [step, ...rest] }: Access, { key }: Entry): EntrySource[] | undefined {
  if (step?.kind !== "splat" || rest.length > 0 || typeof key === "string") return undefined;
  const isPlain = step.each.every(({ kind }) => kind === "attribute" || kind === "index");
  return isPlain ? sourcesOfEntry(source, { key, attributes: firstAttribute(step.each) }) : undefined;
}

/** `[for one in list : ...]`. A condition would shift the indexes. */
function ofListing(form: ForExpression, { key }: Entry): EntrySource[] | undefined {
  if (form.condition || typeof key === "string") return undefined;
  const element = sourcesOfEntry(form.collection, { key, attributes: attributesIn(form) });
  if (key === KEYS) return element;
  return [...element, { expression: form.value }];
}

/** `{ for k, v in map : k => ... }` and `{ for name in names : name => ... }`. */
function ofMapping(form: ForExpression, written: Expression, { key }: Entry): EntrySource[] | undefined {
  const { collection, keyName, valueName, value, condition } = form;
  const name = written.kind === "traversal" && written.steps.length === 0 ? written.root : undefined;
  if (name === undefined || ![keyName, valueName].includes(name) || form.grouped || typeof key === "number")
    return undefined;
  const needsAll = name === valueName || (key === KEYS && condition !== undefined);
  const element = needsAll
    ? [{ expression: collection }]
    : sourcesOfEntry(collection, { key, attributes: attributesIn(form) });
  if (key === KEYS) return condition ? [...element, { expression: condition }] : element;
  const parts = condition ? [value, condition] : [value];
  const names = parts.flatMap((part) => references(part)).filter(({ root, steps }) => root === name && !steps[0]);
  const bound = { names: new Set(names), key };
  return [...element, ...parts.map((expression) => ({ expression, bound }))];
}
