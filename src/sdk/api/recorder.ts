import { createHash } from "node:crypto";
import { RECORDER } from "../recording.ts";
import type { ProgramRecorder, Term } from "../recording.ts";
import { Encoder, isPlainObject, makeReference, referenceTo } from "./references.ts";

export function recorder(): ProgramRecorder {
  const found = Reflect.get(globalThis, RECORDER) as ProgramRecorder | undefined;
  if (found) return found;
  throw new Error('This declares infrastructure, so Tandem must run it. Name it NAME.tandem.ts and run "tandem plan".');
}

export function checkName(name: unknown): string {
  if (typeof name === "string" && /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u.test(name)) return name;
  throw new TypeError(
    `${typeof name === "string" ? JSON.stringify(name) : "The first argument"} is not a valid name. A name is a ` +
      "plain string that starts with a letter or underscore, and holds only letters, digits, underscores and dashes.",
  );
}

/** It never holds the `--` that joins the names of a component and its child. */
const PLAIN_NAME = /^[A-Za-z_]\w*(-\w+)*$/;

function identifierFor(name: unknown): string {
  if (typeof name !== "string" || name === "") throw new TypeError("A name must be a plain string, and not empty.");
  if (PLAIN_NAME.test(name)) return name;
  // The hash keeps apart names that differ only in what is replaced.
  const hash = createHash("sha256").update(name).digest("hex").slice(0, 8);
  return `${name.replace(/^(?=\d)|\W/g, "_")}-${hash}`;
}

/** The name in addresses of a component, or of anything inside one. States hold these, so the form is fixed. */
export function componentName(name: string): string {
  const own = [...recorder().scopes(), identifierFor(name)].join("_");
  const { parent, name: outer } = recorder().component();
  return parent ? `${outer}--${own}` : own;
}

export function scopedName(name: string): string {
  if (recorder().component().parent) return componentName(name);
  const scopes = recorder().scopes();
  return checkName(scopes.length > 0 && typeof name === "string" ? [...scopes, name].join("_") : name);
}

/** Types catch a misspelt option only for those who run the compiler, and a lost `preventDestroy` is costly. */
export function checkOptions(options: unknown, allowed: readonly string[]): void {
  if (!isPlainObject(options)) throw new TypeError("The options must be a plain object.");
  const stray = Object.keys(options).find((name) => !allowed.includes(name));
  if (stray !== undefined) throw new TypeError(`There is no option "${stray}" here. Use ${allowed.join(", ")}.`);
}

/** Past this, an expression becomes a local value, so that a long chain is neither deep nor exponential. */
export const MAX_OPERATIONS = 500;

function result(label: string, build: (encoder: Encoder) => Term, inlineUpTo: number): never {
  const encoder = new Encoder();
  const term = build(encoder);
  const shown = `The result of ${label}`;
  const { repetitions, inline } = encoder;
  const size = encoder.size + 1;
  // What varies with a repetition or a loop must stay inside it.
  if (repetitions || inline || size <= inlineUpTo)
    return makeReference({ term: { ...term, site: recorder().site() }, label: shown, repetitions, inline, size });
  const position = recorder().declare((at) => ({ type: "locals", settings: [[`${label}--${at}`, term]] }));
  return referenceTo(`local.${label}--${position}`, { label: shown });
}

/** A reference to what `build` computes. It becomes a local value, and so is evaluated once, whether or not it is used. */
export function computed(label: string, build: (encoder: Encoder) => Term): never {
  return result(label, build, 0);
}

/** As `computed`, but evaluated where it is used, so that `when` and `fn.try` can pass over its errors. */
export function expression(label: string, build: (encoder: Encoder) => Term): never {
  return result(label, build, MAX_OPERATIONS);
}

/** As `expression`, for what means something only in its place, however large it is. */
export function inPlace(label: string, build: (encoder: Encoder) => Term): never {
  return result(label, (encoder) => build(Object.assign(encoder, { inline: true })), 0);
}

export function callbackTerm(callback: unknown, input: Term): Term {
  if (typeof callback !== "function") throw new TypeError("A function is required, as in derive(value, (v) => ...).");
  return { kind: "callback", id: recorder().callbacks.push(callback as (input: never) => unknown) - 1, input };
}
