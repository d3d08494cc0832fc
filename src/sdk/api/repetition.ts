/** `for_each` and `count`, for instances that need keys or whose number comes from a reference. */
import type { TermMembers, Term } from "../recording.ts";
import { Encoder, makeReference } from "./references.ts";
import type { Count, Each, Input, Numeric, Reference, Resolved, Untyped } from "./types.ts";

const SETTING = Symbol.for("tandem.repetition.1");

export interface RepetitionDetails {
  /** Its references carry this. */
  readonly id: number;
  readonly setting: "for_each" | "count";
  readonly collection: Term;
  /** Has seen the collection. */
  readonly encoder: Encoder;
}

let made = 0;

function makeRepetition(setting: RepetitionDetails["setting"], given: unknown, starts: Record<string, string>): never {
  const encoder = new Encoder();
  const source = encoder.term(given, setting === "count" ? "The count" : "The collection");
  const id = ++made;
  const details: RepetitionDetails = {
    id,
    setting,
    encoder,
    collection: setting === "count" ? source : { kind: "instances", source },
  };
  const repetition = { [SETTING]: details };
  const repetitions = new Set([repetition]);
  const members = Object.entries(starts).map(([name, start]) => [
    name,
    makeReference({ term: { kind: "address", start, steps: [], repetition: id }, label: start, repetitions }),
  ]);
  return Object.assign(repetition, Object.fromEntries(members)) as never;
}

type ValueOf<T> = T extends readonly unknown[] ? string : T[keyof T];

/** For the `repeat` option: one instance for each string of an array, or each key of an object. */
export function each(collection: Untyped): Omit<Each<never>, "value"> & { readonly value: Untyped };
export function each<T extends readonly Input<string>[] | Readonly<Record<string, unknown>> | Reference<object | null>>(
  collection: T,
): Each<ValueOf<NonNullable<Resolved<T>>>>;
export function each(collection: unknown): unknown {
  return makeRepetition("for_each", collection, { key: "each.key", value: "each.value" });
}

/** For the `repeat` option: this many instances, numbered from 0. */
export function count(instances: Input<Numeric>): Count {
  return makeRepetition("count", instances, { index: "count.index" });
}

export function describeRepetition(repeat: object): RepetitionDetails {
  const details = (Object(repeat) as { [SETTING]?: RepetitionDetails })[SETTING];
  if (!details) throw new TypeError("The repeat option takes each(collection) or count(number).");
  return details;
}

/** `each.key` or `count.index`. */
export function instanceKey({ id, setting }: RepetitionDetails): Term {
  return { kind: "address", start: setting === "count" ? "count.index" : "each.key", steps: [], repetition: id };
}

/** A map or a list of what `body` is for each instance. */
export function perInstance({ setting, collection }: RepetitionDetails, body: Term): Term {
  return { kind: setting === "count" ? "per-index" : "per-key", collection, body };
}

/** The block's `for_each` or `count`. Call it after `encoder` has seen everything else in the block. */
export function repetitionSettings(encoder: Encoder, repeat: object | undefined): TermMembers {
  encoder.refuseRepetitionsBut(repeat);
  if (repeat === undefined) return [];
  const details = describeRepetition(repeat);
  if (details.encoder.repetitions)
    throw new TypeError("Only inside a repeated component can an each() or count() come from another.");
  return [[details.setting, details.collection]];
}
