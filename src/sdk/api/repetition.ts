/** `for_each` and `count`, for instances that need keys or whose number comes from a reference. */
import type { TermMembers, Term } from "../recording.ts";
import { Encoder, referenceTo } from "./references.ts";
import type { Count, Each, Input, Numeric, Reference, Resolved, Untyped } from "./types.ts";

const SETTING = Symbol.for("tandem.repetition.1");

type Setting = TermMembers[number];

function fixedTerm(value: unknown, where: string): Term {
  const encoder = new Encoder();
  const term = encoder.term(value, where);
  if (encoder.repetition) throw new TypeError(`${where} cannot come from another each() or count().`);
  return term;
}

type ValueOf<T> = T extends readonly unknown[] ? string : T[keyof T];

/** For the `repeat` option: one instance for each string of an array, or each key of an object. */
export function each(collection: Untyped): Omit<Each<never>, "value"> & { readonly value: Untyped };
export function each<T extends readonly Input<string>[] | Readonly<Record<string, unknown>> | Reference<object | null>>(
  collection: T,
): Each<ValueOf<NonNullable<Resolved<T>>>>;
export function each(collection: unknown): unknown {
  const setting: Setting = ["for_each", { kind: "instances", source: fixedTerm(collection, "The collection") }];
  const repetition = { [SETTING]: setting };
  const [key, value] = ["each.key", "each.value"].map((name) => referenceTo(name, { repetition }));
  return Object.assign(repetition, { key, value });
}

/** For the `repeat` option: this many instances, numbered from 0. */
export function count(instances: Input<Numeric>): Count {
  const setting: Setting = ["count", fixedTerm(instances, "The count")];
  const repetition = { [SETTING]: setting };
  return Object.assign(repetition, { index: referenceTo("count.index", { repetition }) }) as never;
}

/** `each.key` or `count.index`. */
export function instanceKey(repeat: object): Term {
  const start = repetitionSettings(new Encoder(), repeat)[0]?.[0] === "count" ? "count.index" : "each.key";
  return { kind: "address", start, steps: [] };
}

/** The block's `for_each` or `count`. Call it after `encoder` has seen everything else in the block. */
export function repetitionSettings(encoder: Encoder, repeat: object | undefined): TermMembers {
  if (encoder.repetition && encoder.repetition !== repeat)
    throw new TypeError("This uses the key, value or index of an each() or count() that is not its repeat option.");
  if (repeat === undefined) return [];
  const setting = (Object(repeat) as { [SETTING]?: Setting })[SETTING];
  if (!setting) throw new TypeError("The repeat option takes each(collection) or count(number).");
  return [setting];
}
