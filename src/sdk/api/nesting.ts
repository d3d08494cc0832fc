/**
 * A block of a repeated component that is itself repeated or `enabled`. A block has one `for_each`, so the two become
 * one: `enabled` leaves out some of the component's keys, and a repetition joins its keys to them as "OUTER/INNER".
 */
import type { RecordedDeclaration, Term } from "../recording.ts";
import { type Encoder, makeReference } from "./references.ts";
import { describeRepetition, instanceKey, perInstance, type RepetitionDetails } from "./repetition.ts";
import type { CommonOptions, Repetition } from "./types.ts";

const name = (start: string): Term => ({ kind: "address", start, steps: [] });

function joinedKey(outer: Term, inner: Term): Term {
  return { kind: "template", items: [outer, { kind: "constant", value: "/" }, inner] };
}

/** A loop over the block's own elements, whose names are `inner--key` and `inner--value`. */
function overElements({ setting, collection }: RepetitionDetails, value: Term, key?: Term): Term {
  const elements: Term = setting === "count" ? { kind: "indices", source: collection } : collection;
  return { kind: "for", keyName: "inner--key", valueName: "inner--value", collection: elements, key, value };
}

function everyPair(outer: RepetitionDetails, inner: RepetitionDetails): Term {
  const pair: Term = {
    kind: "object",
    members: [
      ["outer_key", instanceKey(outer)],
      ["outer_value", outer.setting === "count" ? instanceKey(outer) : name("each.value")],
      ["key", name("inner--key")],
      ["value", name("inner--value")],
    ],
  };
  const lists: Term = {
    kind: "for",
    valueName: "list",
    collection: perInstance(outer, overElements(inner, pair)),
    value: name("list"),
  };
  const pairs: Term = {
    kind: "call",
    name: "concat",
    args: [
      { kind: "list", items: [] },
      { kind: "spread", source: lists },
    ],
  };
  // Two pairs that come to one key are an error here.
  return {
    kind: "for",
    valueName: "pair",
    collection: pairs,
    key: joinedKey(name("pair.outer_key"), name("pair.key")),
    value: name("pair"),
  };
}

/** Has each use of either repetition read its part of the pair. */
function readingPairs(declaration: RecordedDeclaration, outer: RepetitionDetails): RecordedDeclaration {
  const revive = (_key: string, term: Term | null): unknown => {
    if (term?.kind !== "address" || term.repetition === undefined) return term;
    const part = term.start === "each.value" ? "value" : "key";
    return { ...term, start: `each.value.${term.repetition === outer.id ? "outer_" : ""}${part}` };
  };
  return JSON.parse(JSON.stringify(declaration), revive) as RecordedDeclaration;
}

function withForEach(declaration: RecordedDeclaration, forEach: Term): RecordedDeclaration {
  return { ...declaration, settings: [...(declaration.settings ?? []), ["for_each", forEach]] };
}

export interface RepeatedBlock {
  readonly declaration: RecordedDeclaration;
  /** The part of the block that belongs to one instance of the component. */
  readonly reference: never;
}

/** `declaration` lacks its repetition, and `encoder` has seen all of it. */
export function nestedBlock(
  address: string,
  declaration: RecordedDeclaration,
  encoder: Encoder,
  around: object,
  { repeat, enabled }: CommonOptions<Repetition>,
): RepeatedBlock {
  const outer = describeRepetition(around);
  const instanceAt = (key: Term): Term => ({ kind: "lookup", source: name(address), key });
  const referenceTo = (term: Term): never =>
    makeReference({
      term,
      label: address,
      repetitions: new Set([around]),
      instanceOf: address,
      block: true,
      whole: enabled === undefined,
    });
  if (repeat) {
    if (enabled !== undefined) throw new TypeError("Use only one of the options repeat and enabled.");
    if (repeat === around)
      throw new TypeError("This is the component's own repeat, which everything in it already has.");
    const inner = describeRepetition(repeat);
    encoder.refuseRepetitionsBut(around, repeat);
    inner.encoder.refuseRepetitionsBut(around);
    const own = instanceAt(joinedKey(instanceKey(outer), name("inner--key")));
    return {
      declaration: withForEach(readingPairs(declaration, outer), everyPair(outer, inner)),
      reference: referenceTo(overElements(inner, own, inner.setting === "count" ? undefined : name("inner--key"))),
    };
  }
  if (outer.setting === "count")
    throw new TypeError(
      "The instances of a count can have no gaps, so nothing in this component can be enabled. Repeat it with each(...).",
    );
  const condition = encoder.term(enabled, "options.enabled");
  encoder.refuseRepetitionsBut(around);
  const whenFalse: Term = { kind: "constant", value: null };
  return {
    declaration: withForEach(declaration, {
      kind: "per-key",
      collection: outer.collection,
      body: name("each.value"),
      condition,
    }),
    reference: referenceTo({ kind: "conditional", condition, whenTrue: instanceAt(instanceKey(outer)), whenFalse }),
  };
}
