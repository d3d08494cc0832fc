/** Evaluates a layout to the object that its schema implies. */
import { error } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { absentBlockValue, emptyValue, impliedType, nestedBlockType } from "../../values/block.ts";
import { collectionValue } from "../../values/collection.ts";
import { tryConvert } from "../../values/convert.ts";
import { typeName } from "../../values/type-name.ts";
import { DYNAMIC, isPrimitiveType, STRING } from "../../values/type.ts";
import { mark, objectValue, orderedObjectValue, RESTRICTING, tupleValue, unknownValue } from "../../values/value.ts";
import type { MappingValue, Marks, Value } from "../../values/value.ts";
import type { Expression } from "../ast.ts";
import { compiled } from "../eval/compile.ts";
import { bind, converted, report } from "../eval/frame.ts";
import type { Frame } from "../eval/frame.ts";
import { forEachElement } from "../eval/loops.ts";
import type { ArgumentLayout, BlockLayout, GroupLayout, Layout, DynamicRepetition } from "./layout.ts";
import { strayIn } from "./strict.ts";

/** What the `dynamic` blocks around a body pass down to it. */
interface Origin {
  readonly marks: Marks;
  /** It stands for an unknown number of blocks, so its arguments are not evaluated. */
  readonly unknown: boolean;
}

interface Instance {
  readonly value: Value;
  readonly label: string;
  readonly range: SourceRange;
  readonly unknown: boolean;
}

const WRITTEN: Origin = { marks: 0, unknown: false };
const ANYTHING = unknownValue(DYNAMIC);

function refuse(frame: Frame, summary: string, detail: string, range: SourceRange): void {
  frame.faults.push({ diagnostic: error(summary, detail, range), frame });
}

export function decodeLayout(layout: Layout, frame: Frame, origin: Origin = WRITTEN): Value {
  for (const diagnostic of layout.diagnostics) frame.faults.push({ diagnostic, frame });
  const entries = new Map<string, Value>();
  (emptyValue(layout.schema) as MappingValue).entries.forEach((absent, name) => entries.set(name, absent));
  layout.arguments.forEach((argument, name) => {
    const value = origin.unknown ? unknownValue(argument.schema.type) : decodeArgument(argument, frame);
    entries.set(name, mark(value, origin.marks));
  });
  layout.groups.forEach((group, name) => {
    const instances: Instance[] = [];
    for (const block of group.blocks) expand(block, frame, origin, instances);
    // An attribute for which no block is made stays null. To a provider that is "not mine", and empty is "remove all".
    if (instances.length === 0 && layout.schema.attributes.has(name)) return;
    entries.set(name, assemble(name, group, instances, layout, frame));
  });
  return orderedObjectValue(entries, impliedType(layout.schema));
}

function decodeArgument({ attribute, schema, constraint }: ArgumentLayout, frame: Frame): Value {
  const { name, expression } = attribute;
  const given = compiled(expression)(frame);
  const value = (schema.strict && strayIn(given, schema)) || converted(given, constraint);
  if (typeof value === "string") {
    report(
      frame,
      expression,
      "Incorrect attribute value type",
      `Inappropriate value for attribute "${name}": ${value}.`,
    );
    return unknownValue(schema.type);
  }
  if (schema.computed && !schema.optional && !schema.required && value.kind !== "null" && value.kind !== "unknown") {
    const detail = `The provider decides the value of "${name}", so it cannot be set in the configuration.`;
    refuse(frame, "Value for unconfigurable attribute", detail, attribute.range);
  }
  return value;
}

function expand({ block, content, repetition }: BlockLayout, frame: Frame, origin: Origin, into: Instance[]): void {
  const add = (inner: Frame, from: Origin, label: string): void => {
    const value = decodeLayout(content, inner, from);
    into.push({ value, label, range: block.range, unknown: from.unknown });
  };
  if (!repetition) return add(frame, origin, block.labels[0] ?? "");

  const collection = collectionOf(repetition, frame);
  const marks = origin.marks | collection.marks;
  const iteration = (key: Value, value: Value): Frame =>
    bind(frame, repetition.iterator, mark(objectValue({ key, value }), collection.marks));
  if (collection.kind === "unknown") return add(iteration(ANYTHING, ANYTHING), { marks, unknown: true }, "");
  forEachElement(collection, (key, value) => {
    frame.budget.produce();
    const inner = iteration(key, value);
    const label = repetition.label && !origin.unknown ? labelOf(repetition.label, inner) : "";
    if (label !== undefined) add(inner, { marks, unknown: origin.unknown }, label);
  });
}

function collectionOf({ forEach }: DynamicRepetition, frame: Frame): Value {
  const value = compiled(forEach)(frame);
  if (value.kind !== "null" && !isPrimitiveType(value.type)) return value;
  const kind = value.kind === "null" ? "null" : typeName(value.type);
  const detail = `Cannot use a ${kind} value in for_each. A list, set, tuple, map or object is required.`;
  return report(frame, forEach, "Invalid dynamic for_each value", detail);
}

function labelOf(expression: Expression, frame: Frame): string | undefined {
  const faults = frame.faults.length;
  const label = tryConvert(compiled(expression)(frame), STRING);
  if (frame.faults.length > faults) return undefined;
  if (label?.kind === "string" && !(label.marks & RESTRICTING)) return label.value;
  report(frame, expression, "Invalid dynamic block label", "A label must be a string that is known and not sensitive.");
  return undefined;
}

function assemble(name: string, { schema }: GroupLayout, instances: Instance[], parent: Layout, frame: Frame): Value {
  const { nesting, minItems = 0, maxItems = 0 } = schema;
  const type = nestedBlockType(schema);
  if (nesting === "single" || nesting === "group") {
    const [only, extra] = instances;
    if (extra) refuse(frame, `Duplicate ${name} block`, `Only one block of type "${name}" is allowed.`, extra.range);
    if (!only && minItems > 0) refuse(frame, `Missing ${name} block`, `A "${name}" block is required.`, parent.range);
    return only?.value ?? absentBlockValue(schema);
  }
  // The old SDK takes an unknown attribute for one left to it to compute, and would plan no change. So there, one
  // element with unknown arguments stands for the blocks to come.
  if (!parent.schema.attributes.has(name) && instances.some(({ unknown }) => unknown)) return unknownValue(type);

  const values = instances.map(({ value }) => value);
  const labels = instances.map(({ label }) => label);
  if (nesting === "map") refuseRepeatedLabels(name, instances, frame);
  else if (values.length < minItems) {
    refuse(frame, `Insufficient ${name} blocks`, `At least ${minItems} "${name}" blocks are required.`, parent.range);
  } else if (maxItems > 0 && values.length > maxItems) {
    const detail = `No more than ${maxItems} "${name}" blocks are allowed.`;
    refuse(frame, `Too many ${name} blocks`, detail, instances[maxItems]!.range);
  }
  if (!("element" in type)) {
    return nesting === "map" ? objectValue(labels.map((label, i) => [label, values[i]!] as const)) : tupleValue(values);
  }
  const collection = collectionValue(type, values, labels) ?? tryConvert(tupleValue(values), type);
  if (!collection) {
    const detail = "An argument must have the same type in every one of these blocks.";
    refuse(frame, `Inconsistent argument types in ${name} blocks`, detail, instances[0]!.range);
  }
  return collection ?? unknownValue(type);
}

function refuseRepeatedLabels(name: string, instances: readonly Instance[], frame: Frame): void {
  const seen = new Set<string>();
  for (const { label, range } of instances) {
    if (seen.has(label)) refuse(frame, `Duplicate ${name} block`, `The label "${label}" is already in use.`, range);
    seen.add(label);
  }
}
