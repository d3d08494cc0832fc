/** References, and the steps that reach into a value. */
import type { AccessStep, Expression, Traversal } from "../../hcl/ast.ts";
import { formatTraversal } from "../../hcl/static.ts";
import { formatNumber, parseNumber } from "../../values/number.ts";
import { listType, STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { stringValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { isIndex } from "../api/references.ts";
import { argument } from "./expressions.ts";
import { isPlainName, quoted } from "./literals.ts";
import type { Code } from "./typing.ts";
import type { Writer } from "./writer.ts";

const TYPED_ROOTS = ["data", "ephemeral", "action", "resource"];

/** The address of the block that a reference names, and how many steps that takes. */
export function targetOf(traversal: Traversal): { readonly address: string; readonly consumed: number } {
  const consumed = TYPED_ROOTS.includes(traversal.root) ? 2 : 1;
  return { address: formatTraversal(traversal, consumed).replace(/^resource\./, ""), consumed };
}

/** A reference cannot have these as members, or the compiler takes them for those of any object. */
const isJavaScripts = (name: string): boolean => name in Object.prototype || name === "then" || name === "toJSON";

const elementOf = (type: Type | undefined): Type | undefined => (type && "element" in type ? type.element : undefined);

/** What a loop of the SDK can be given, and the type that it then gives each element. */
export function iterable(writer: Writer, code: Code): { readonly text: string; readonly element?: Type } {
  if (code.plain || !code.type) return { text: code.text };
  const element = elementOf(code.type);
  return element ? { text: code.text, element } : writer.untyped(code);
}

/** The result of `listOf` or `splat`. */
export function listCode(text: string, element: Code): Code {
  return { text, type: element.type && !element.plain ? listType(element.type) : undefined };
}

export function lookUp(writer: Writer, source: Code, key: Expression): Code {
  const type = source.plain ? undefined : elementOf(source.type);
  const collection = type ? source : writer.untyped(source);
  return { text: writer.call("at", collection.text, argument(writer, key, { type: STRING })), type };
}

function memberType({ type, plain }: Code, name: string): Type | undefined {
  if (!type || plain) return undefined;
  if (type.kind === "object") return type.attributes.get(name);
  return type.kind === "map" || isIndex(name) ? elementOf(type) : undefined;
}

function member(writer: Writer, source: Code, name: string): Code {
  const type = memberType(source, name);
  const { text } = type ? source : writer.untyped(source);
  if (isIndex(name)) return { text: `${text}[${name}]`, type };
  return { text: isPlainName(name) ? `${text}.${name}` : `${text}[${quoted(name)}]`, type };
}

/** Undefined unless a JavaScript member of this name means the same as the key. */
function memberName(key: Value): string | undefined {
  if (key.kind === "number") return isIndex(formatNumber(key.value)) ? formatNumber(key.value) : undefined;
  if (key.kind !== "string" || isJavaScripts(key.value)) return undefined;
  return isIndex(key.value) || parseNumber(key.value) === undefined ? key.value : undefined;
}

function splat(writer: Writer, source: Code, each: readonly AccessStep[]): Code {
  const { text, element } = iterable(writer, source);
  if (each.length === 0) return { text: writer.call("splat", text) };
  return writer.draft.names.lend("item", (name) => {
    // To a splat a map is one element, where the types take it for many.
    const isMap = source.type?.kind === "map";
    const picked = applySteps(writer, { text: name, type: isMap ? undefined : element }, each);
    const list = isMap ? writer.untyped(source).text : text;
    return listCode(writer.call("splat", list, `(${name}) => ${picked.text}`), picked);
  });
}

function applyStep(writer: Writer, source: Code, step: AccessStep): Code {
  if (step.kind === "splat") return splat(writer, source, step.each);
  if (step.kind === "computed") return lookUp(writer, source, step.key);
  const key = step.kind === "attribute" ? stringValue(step.name) : step.key;
  const name = step.kind === "attribute" && !isJavaScripts(step.name) ? step.name : memberName(key);
  // Against a schema, a missing attribute is a mistake even inside `try`, and a missing key is not.
  const isStray =
    name !== undefined && step.kind === "index" && source.type && !source.plain && !memberType(source, name);
  if (name === undefined || (isStray && !source.members))
    return lookUp(writer, source, { kind: "literal", value: key, range: step.range });
  return source.members?.get(name) ?? member(writer, source, name);
}

export function applySteps(writer: Writer, source: Code, steps: readonly AccessStep[]): Code {
  return steps.reduce((code, step) => applyStep(writer, code, step), source);
}

/** `module.m["out"]` depends on the whole module, and `module.m.out` on one output. */
function indexesOutputs(writer: Writer, { root, steps: [name, ...rest] }: Traversal): boolean {
  const call = root === "module" && name?.kind === "attribute" ? writer.draft.module.calls.get(name.name) : undefined;
  return call !== undefined && rest[(call.count ?? call.forEach) ? 1 : 0]?.kind === "index";
}

export function reference(writer: Writer, traversal: Traversal): Code {
  const bound = writer.lookUp(traversal.root);
  if (bound) return applySteps(writer, bound, traversal.steps);
  const { address, consumed } = targetOf(traversal);
  const constant = writer.draft.constants.get(address);
  if (constant && !indexesOutputs(writer, traversal))
    return applySteps(writer, constant, traversal.steps.slice(consumed));
  // It is in a `.tf` file, is no block at all, or is part of a circle, as two modules may be.
  return { text: writer.call("reference", quoted(formatTraversal(traversal))) };
}
