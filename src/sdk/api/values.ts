/** The ways to make one reference from others. */
import type { Term } from "../recording.ts";
import { callbackTerm, computed, expression, inPlace } from "./recorder.ts";
import { Encoder, makeReference, meaningOf, reachInto, referenceTo } from "./references.ts";
import type { Input, Loosely, ProviderConfig, Ref, Resolved, Stated, Text, Untyped } from "./types.ts";

/** A string with references in it: text`gs://${bucket.name}/site`. */
export function text(
  strings: TemplateStringsArray,
  ...parts: readonly Input<string | number | boolean>[]
): Ref<string> {
  if (!Array.isArray(strings)) throw new TypeError("text is a template tag: write text`...`, with no parentheses.");
  // In a tagged template, a malformed escape gives `undefined` and not a syntax error.
  if (strings.includes(undefined as never))
    throw new TypeError("This text has a malformed escape. Write \\\\ for a backslash.");
  return expression("text", (encoder) => ({
    kind: "template",
    items: strings.flatMap((value: string, i): Term[] => [
      { kind: "constant", value },
      ...(i < parts.length ? [encoder.term(parts[i], `Part ${i + 1} of the template`)] : []),
    ]),
  }));
}

/**
 * Transforms a reference, or an array or object that holds some, once all of them are known. The result is sensitive
 * if any of them is. The callback may be async. It cannot declare anything.
 */
export function derive<const From, To>(from: From, callback: (value: Resolved<From>) => To | Promise<To>): Ref<To> {
  return computed("derive", (encoder) => callbackTerm(callback, encoder.term(from, "The input")));
}

function callTerm(encoder: Encoder, name: string, args: readonly unknown[]): Term {
  return { kind: "call", name: String(name), args: encoder.terms(args) };
}

/** Calls one of Terraform's built-in functions: `call<string>("cidrsubnet", network.cidr, 8, 1)`. */
export function call<Result = never>(name: string, ...args: readonly unknown[]): Stated<Result> {
  return computed("call", (encoder) => callTerm(encoder, name, args));
}

/** JSON text of a value that may hold references, exactly as Terraform's `jsonencode` writes it. */
export function json(value: unknown): Ref<string> {
  return computed("json", (encoder) => callTerm(encoder, "jsonencode", [value]));
}

/** Keeps a value, and everything made from it, out of plans and logs. The state still holds it. */
export function secret<T>(value: T): Ref<Resolved<T>> {
  return computed("secret", (encoder) => callTerm(encoder, "sensitive", [value]));
}

type ElementOf<T> = T extends readonly (infer Element)[] ? Element : T[keyof T];

/** The element of a list or map at a key that is itself a reference, or that JavaScript takes for its own, as `then`. */
export function at<Name extends string>(
  providers: Readonly<Record<string, ProviderConfig<Name>>>,
  key: Input<Text>,
): ProviderConfig<Name>;
export function at<T>(collection: T, key: Input<Text>): Loosely<ElementOf<NonNullable<Resolved<T>>>>;
export function at(collection: unknown, key: unknown): unknown {
  const meaning = meaningOf(collection);
  if (meaning && (typeof key === "string" || Number.isFinite(key)))
    return makeReference(reachInto(meaning, [key as string | number]));
  const lookup = (encoder: Encoder): Term => ({
    kind: "lookup",
    source: encoder.term(collection, "The collection"),
    key: encoder.term(key, "The key"),
  });
  const { provider, label = "" } = meaning ?? {};
  if (provider === undefined) return expression("at", lookup);
  // A provider is not a value, so no local can hold it.
  const encoder = new Encoder();
  const term = lookup(encoder);
  return makeReference({ term, label, provider, repetitions: encoder.repetitions, block: true, whole: true });
}

/** The same value, as a reference that the compiler lets fit anywhere. The engine still checks it. */
export function untyped(value: unknown): Untyped {
  if (meaningOf(value)) return value as Untyped;
  return expression("untyped", (encoder) => encoder.term(value, "The value"));
}

/** For an argument that takes objects: a member that it does not have is dropped, as in HCL, and is no error. */
export function loose(value: unknown): Untyped {
  return inPlace("loose", (encoder) => ({ kind: "loose", source: encoder.term(value, "The value") }));
}

/** A number that JavaScript would round, such as `decimal("9007199254740993")`. */
export function decimal(digits: string): Ref<number> {
  return expression("decimal", () => ({ kind: "integer", digits: String(digits) }));
}

/** Refers to something by its Terraform address, such as `local.zone` in a `.tf` file or `terraform.workspace`. */
export function reference<T = never>(address: string): Stated<T> {
  return referenceTo(String(address));
}
