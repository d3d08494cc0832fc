/**
 * Loops over collections that are references. Each callback runs once, while the program does, with references that
 * stand for every element in turn.
 */
import type { SplatStep, Term } from "../recording.ts";
import { expression, inPlace } from "./recorder.ts";
import { type Encoder, referenceTo } from "./references.ts";
import type { Flag, Input, Item, Ref, Reference, Text, Untyped } from "./types.ts";

/** The key is an index for a list, and the element itself for a set. */
type Visit<Collection, Result> = (value: Item<Collection>, key: Untyped) => Result;
type Entry = readonly [key: Input<Text>, value: unknown];
type ListOf<T> = T extends Untyped ? Untyped : T extends Reference<infer Value> ? Ref<NonNullable<Value>[]> : Untyped;
type Callback = (value: never, key: never) => unknown;

let bound = 0;

/** Its name is one that no address and no other loop has. */
function loopVariable(role: string): [name: string, reference: never] {
  const name = `${role}--${++bound}`;
  return [name, referenceTo(name, { label: `The ${role} of a loop`, inline: true })];
}

function entryTerms(encoder: Encoder, entry: unknown): [key: Term, value: Term] {
  if (!Array.isArray(entry) || entry.length !== 2) throw new TypeError("An entry is an array of a key and a value.");
  return [encoder.term(entry[0], "The key"), encoder.term(entry[1], "The value")];
}

function loop(label: "listOf" | "mapOf" | "groupsOf", collection: unknown, make: Callback, filter?: Callback): never {
  const [valueName, element] = loopVariable("value");
  const [keyName, elementKey] = loopVariable("key");
  return expression(label, (encoder) => {
    const made = make(element, elementKey);
    const [key, value] = label === "listOf" ? [undefined, encoder.term(made, "The result")] : entryTerms(encoder, made);
    return {
      kind: "for",
      keyName,
      valueName,
      collection: encoder.term(collection, "The collection"),
      key,
      value,
      condition: filter && encoder.term(filter(element, elementKey), "The filter"),
      grouped: label === "groupsOf",
    };
  });
}

/** `[for key, value in collection : ... if ...]` */
export function listOf<Collection, Result>(
  collection: Collection,
  make: Visit<Collection, Result>,
  filter?: Visit<Collection, Input<Flag>>,
): ListOf<NoInfer<Result>> {
  return loop("listOf", collection, make, filter);
}

/** `{ for key, value in collection : ... => ... if ... }`. Two entries with one key are an error. */
export function mapOf<Collection>(
  collection: Collection,
  make: Visit<Collection, Entry>,
  filter?: Visit<Collection, Input<Flag>>,
): Untyped {
  return loop("mapOf", collection, make, filter);
}

/** As `mapOf`, with a list of the values for each key. */
export function groupsOf<Collection>(
  collection: Collection,
  make: Visit<Collection, Entry>,
  filter?: Visit<Collection, Input<Flag>>,
): Untyped {
  return loop("groupsOf", collection, make, filter);
}

/** An object whose keys may be references. Of two entries with one key, the later wins. */
export function objectOf(entries: readonly Entry[]): Untyped {
  return expression("objectOf", (encoder) => ({
    kind: "entries",
    entries: entries.map((entry) => entryTerms(encoder, entry)),
  }));
}

function stepsFrom(element: string, term: Term): SplatStep[] {
  if (term.kind === "address" && term.start === element) return [...term.steps];
  if (term.kind === "access") return [...stepsFrom(element, term.source), ...term.steps];
  if (term.kind === "lookup") return [...stepsFrom(element, term.source), { key: term.key }];
  if (term.kind === "splat") return [...stepsFrom(element, term.source), { each: term.each }];
  throw new TypeError("The callback of splat can only reach into its element. To compute with it, use listOf.");
}

/** `list[*].id`. Null gives an empty list, and a value that is no list counts as a list of one. */
export function splat<Collection, Result = Untyped>(
  list: Collection,
  pick?: (element: Item<Collection>) => Result,
): ListOf<NoInfer<Result>> {
  const [name, element] = loopVariable("element");
  return expression("splat", (encoder) => ({
    kind: "splat",
    source: encoder.term(list, "The list"),
    each: pick ? stepsFrom(name, encoder.term(pick(element), "The result")) : [],
  }));
}

/** Stands where one nested block does, alone or in an array, and makes one for each element, as a `dynamic` block does. */
export function dynamic<Collection, const Block extends object>(
  collection: Collection,
  content: (element: { readonly key: Untyped; readonly value: Item<Collection> }) => Block,
): Block {
  const [iterator, element] = loopVariable("element");
  return inPlace("dynamic", (encoder) => ({
    kind: "dynamic",
    iterator,
    collection: encoder.term(collection, "The collection"),
    content: encoder.members(content(element), "The content of a block"),
  }));
}
