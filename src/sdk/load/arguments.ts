/**
 * The arguments of a resource or provider. TypeScript has no blocks, so a nested block is written as an object, and
 * may be a reference like anything else. The arguments are therefore evaluated first, and then fitted to the schema.
 */
import { ensure } from "../../base/collections.ts";
import { fail } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { didYouMean } from "../../base/text.ts";
import type { Attribute } from "../../hcl/body.ts";
import { decodeBody } from "../../hcl/decode/index.ts";
import { converted } from "../../hcl/eval/frame.ts";
import { evaluate, evaluateConstant } from "../../hcl/evaluate.ts";
import type { Scope } from "../../hcl/scope.ts";
import { NativeBody } from "../../hcl/syntax/native-body.ts";
import { absentBlockValue, emptyValue, impliedType, nestedBlockType } from "../../values/block.ts";
import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../values/schema.ts";
import { DYNAMIC, innerTypes, memberType } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import {
  isMapping,
  isSequence,
  mark,
  nullValue,
  objectValue,
  tupleValue,
  unknownValue,
  unmark,
} from "../../values/value.ts";
import type { MappingValue, Value } from "../../values/value.ts";
import { asHclItems, needsHclRules } from "./blocks.ts";

type Fit = (value: Value, path: string) => Value;

const within = (path: string, name: string): string => (path ? `${path}.${name}` : name);

/** Rebuilds a collection as a tuple or an object, whose members are free to change their types. */
function eachMember(
  value: Value,
  path: string,
  fit: (member: Value, path: string, step: string | number) => Value,
): Value {
  if (isSequence(value))
    return mark(tupleValue(value.items.map((item, i) => fit(item, `${path}[${i}]`, i))), value.marks);
  if (!isMapping(value)) return value;
  // The keys of a sensitive map are secret too.
  const entries = Array.from(
    value.entries,
    ([key, entry]) => [key, fit(entry, within(path, value.marks ? "*" : key), key)] as const,
  );
  return mark(objectValue(entries), value.marks);
}

class Fitter {
  readonly #range: SourceRange;

  constructor(range: SourceRange) {
    this.#range = range;
  }

  block(value: Value, schema: BlockSchema, path: string): Value {
    if (value.kind === "unknown") return mark(unknownValue(impliedType(schema)), value.marks);
    if (!isMapping(value)) fail("Incorrect attribute value type", `"${path}" must be an object.`, this.#range);
    const entries = new Map((emptyValue(schema) as MappingValue).entries);
    this.#refuseStrays(value, entries, path);
    const given = (name: string): Value => mark(value.entries.get(name) ?? nullValue(DYNAMIC), value.marks);
    for (const [name, attribute] of schema.attributes) {
      if (value.entries.has(name)) entries.set(name, this.#attribute(given(name), attribute, within(path, name)));
      else if (attribute.required) this.#missing(within(path, name));
    }
    for (const [name, nested] of schema.blocks)
      entries.set(name, this.#blocks(given(name), nested, within(path, name)));
    return objectValue(entries, impliedType(schema));
  }

  #missing(path: string): never {
    fail("Missing required argument", `The argument "${path}" is required, but no definition was found.`, this.#range);
  }

  #refuseStrays({ entries, marks }: MappingValue, known: ReadonlyMap<string, unknown>, path: string): void {
    const stray = [...entries.keys()].find((name) => !known.has(name));
    if (stray === undefined) return;
    const snakeCase = stray.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const hint = known.has(snakeCase) ? ` Did you mean "${snakeCase}"?` : didYouMean(snakeCase, known.keys());
    const detail = marks
      ? `The sensitive value of "${path}" has a member that is not expected there.`
      : `An argument named "${within(path, stray)}" is not expected here.${hint}`;
    fail("Unsupported argument", detail, this.#range);
  }

  #convert(value: Value, type: Type, path: string): Value {
    const result = converted(value, type);
    if (typeof result !== "string") return result;
    fail("Incorrect attribute value type", `Inappropriate value for attribute "${path}": ${result}.`, this.#range);
  }

  #attribute(value: Value, { type, nested, computed, optional, required }: AttributeSchema, path: string): Value {
    if (computed && !optional && !required && value.kind !== "null" && value.kind !== "unknown") {
      const detail = `The provider decides the value of "${path}", so it cannot be set in the configuration.`;
      fail("Value for unconfigurable attribute", detail, this.#range);
    }
    if (!nested) return this.#convert(this.#complete(value, type, path), type, path);
    const fit: Fit = (member, at) => (member.kind === "null" ? member : this.block(member, nested.block, at));
    return this.#convert(nested.nesting === "single" ? fit(value, path) : eachMember(value, path, fit), type, path);
  }

  /** Older providers declare some blocks as attributes, so a member that is left out of any object is null. */
  #complete(value: Value, type: Type, path: string): Value {
    if (!holdsObject(type) || value.type === type) return value;
    const inner = eachMember(value, path, (member, at, step) =>
      this.#complete(member, memberType(type, step) ?? DYNAMIC, at),
    );
    if (type.kind !== "object" || !isMapping(inner)) return inner;
    this.#refuseStrays(inner, type.attributes, path);
    const entries = Array.from(
      type.attributes,
      ([name, wanted]) => [name, inner.entries.get(name) ?? nullValue(wanted)] as const,
    );
    return mark(objectValue(entries), inner.marks);
  }

  #blocks(given: Value, schema: NestedBlockSchema, path: string): Value {
    const { nesting, block, minItems = 0, maxItems = 0 } = schema;
    const type = nestedBlockType(schema);
    if (given.kind === "null") return minItems > 0 ? this.#missing(path) : absentBlockValue(schema);
    if (given.kind === "unknown") return mark(unknownValue(type), given.marks);
    const fit: Fit = (member, at) => this.block(mark(member, given.marks), block, at);
    if (nesting === "single" || nesting === "group") return fit(given, path);
    const all =
      nesting === "map" || isSequence(given) ? eachMember(unmark(given), path, fit) : tupleValue([fit(given, path)]);
    const length = isSequence(all) ? all.items.length : minItems;
    if (length < minItems) fail(`Insufficient ${path} blocks`, `"${path}" needs at least ${minItems}.`, this.#range);
    if (maxItems > 0 && length > maxItems)
      fail(`Too many ${path} blocks`, `"${path}" takes at most ${maxItems}.`, this.#range);
    return this.#convert(all, type, path);
  }
}

export function holdsObject(type: Type): boolean {
  return type.kind === "object" || innerTypes(type).some(holdsObject);
}

/** Some of a body's arguments, and the part of the schema that is theirs. */
interface Part {
  readonly body: NativeBody;
  readonly schema: BlockSchema;
}

function narrowed(schema: BlockSchema, keeps: (name: string) => boolean): BlockSchema {
  const only = <T>(all: ReadonlyMap<string, T>): Map<string, T> => new Map([...all].filter(([name]) => keeps(name)));
  return { ...schema, attributes: only(schema.attributes), blocks: only(schema.blocks) };
}

export class ArgumentsBody extends NativeBody {
  readonly #parts = new Map<BlockSchema, { readonly fitted: Part; readonly asHcl?: Part }>();

  decode(schema: BlockSchema, scope: Scope | undefined): Value {
    const { fitted, asHcl } = ensure(this.#parts, schema, () => this.#split(schema));
    const entries = (fitted.body.items() as readonly Attribute[]).map(
      ({ name, expression }) => [name, scope ? evaluate(expression, scope) : evaluateConstant(expression)] as const,
    );
    const value = new Fitter(this.range).block(objectValue(entries), fitted.schema, "");
    if (!asHcl) return value;
    const parts = [value, decodeBody(asHcl.body, asHcl.schema, scope)] as MappingValue[];
    return objectValue(
      parts.flatMap((part) => [...part.entries]),
      impliedType(schema),
    );
  }

  #split(schema: BlockSchema): { readonly fitted: Part; readonly asHcl?: Part } {
    const all = this.items() as readonly Attribute[];
    const special = all.filter(({ expression }) => needsHclRules(expression));
    if (special.length === 0) return { fitted: { body: this, schema } };
    const names = new Set(special.map(({ name }) => name));
    const plain = all.filter(({ name }) => !names.has(name));
    const items = special.flatMap(({ name, expression }) => asHclItems(name, expression, schema, schema));
    return {
      fitted: { body: new NativeBody(plain, this.range), schema: narrowed(schema, (name) => !names.has(name)) },
      asHcl: { body: new NativeBody(items, this.range), schema: narrowed(schema, (name) => names.has(name)) },
    };
  }
}
