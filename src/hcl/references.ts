/** What expressions and bodies refer to, found without evaluating them. */
import { diagnosticsOf } from "../base/diagnostics.ts";
import type { SourceRange } from "../base/source.ts";
import type { Access, AccessStep, ForExpression, FunctionCall, Expression, ObjectItem, Traversal } from "./ast.ts";
import type { Body } from "./body.ts";
import { jsonBody } from "./json/json-body.ts";
import { jsonTemplate } from "./parse.ts";
import { asKeyword, bareKey } from "./static.ts";

export interface ProviderCall {
  /** The provider's local name in the module. */
  readonly provider: string;
  readonly name: string;
  readonly range: SourceRange;
}

/** An expression that may take only a part of what a reference gives it. */
export type Consumer = FunctionCall | Access | ForExpression;

/** Hears of each reference and consumer. It is dormant in the content of a `dynamic` block, which may never be evaluated. */
type Visit = (node: Traversal | Consumer, dormant?: boolean) => void;

function without(names: readonly (string | undefined)[], visit: Visit): Visit {
  return (node, dormant) => {
    if (node.kind !== "traversal" || !names.includes(node.root)) visit(node, dormant);
  };
}

function walkSteps(steps: readonly AccessStep[], visit: Visit): void {
  for (const step of steps) {
    if (step.kind === "computed") walk(step.key, visit);
    else if (step.kind === "splat") walkSteps(step.each, visit);
  }
}

function walkAll(expressions: readonly (Expression | undefined)[], visit: Visit): void {
  for (const expression of expressions) if (expression) walk(expression, visit);
}

function walkItem({ key, value }: ObjectItem, visit: Visit): void {
  if (bareKey(key) === undefined) walk(key, visit);
  walk(value, visit);
}

function walk(node: Expression, visit: Visit): void {
  switch (node.kind) {
    case "literal":
      return;
    case "traversal":
      return visit(node);
    case "access":
      visit(node);
      walk(node.source, visit);
      return walkSteps(node.steps, visit);
    case "call":
      visit(node);
      // The second argument of `convert` is a type, and its keywords refer to nothing.
      return walkAll(builtInName(node) === "convert" ? node.args.slice(0, 1) : node.args, visit);
    case "tuple":
      return walkAll(node.items, visit);
    case "object":
      return node.items.forEach((item) => walkItem(item, visit));
    case "for": {
      visit(node);
      walk(node.collection, visit);
      const inside: Visit = node.dormant ? (found) => visit(found, true) : visit;
      return walkAll([node.key, node.value, node.condition], without([node.keyName, node.valueName], inside));
    }
    case "conditional":
      return walkAll([node.condition, node.whenTrue, node.whenFalse], visit);
    case "operation":
      walk(node.first, visit);
      return node.rest.forEach(({ operand }) => walk(operand, visit));
    case "unary":
      return walk(node.operand, visit);
    case "template":
      return walkAll(node.parts, visit);
    case "parentheses":
    case "interpolation":
    case "join":
      return walk(node.inner, visit);
    case "json-string": {
      let template: Expression;
      try {
        template = jsonTemplate(node);
      } catch (thrown) {
        diagnosticsOf(thrown); // Evaluation reports the syntax error.
        return;
      }
      return walk(template, visit);
    }
  }
}

function walkBody(body: Body, visit: Visit): void {
  for (const item of body.items()) {
    if ("body" in item) {
      if (item.type === "dynamic") walkDynamic(item.labels[0], item.body, visit);
      else walkBody(item.body, visit);
    } else walkMember(item.name, item.expression, visit);
  }
}

/** In JSON, any object may turn out to be a block, so a `dynamic` member is known only by having `for_each`. */
function walkMember(name: string | undefined, value: Expression, visit: Visit): void {
  if (value.kind === "tuple") return value.items.forEach((item) => walkMember(name, item, visit));
  if (value.kind !== "object" || !value.json) return walk(value, visit);
  for (const item of value.items) {
    const key = item.key.kind === "json-string" ? item.key.text : undefined;
    if (key === "//") continue;
    walk(item.key, visit);
    for (const member of item.value.kind === "tuple" ? item.value.items : [item.value]) {
      const body = name === "dynamic" ? jsonBody(member) : undefined;
      if (body?.items().some((each) => "name" in each && each.name === "for_each")) walkDynamic(key, body, visit);
      else walkMember(key, member, visit);
    }
  }
}

function walkDynamic(type: string | undefined, body: Body, visit: Visit): void {
  const { attributes, remainder } = body.partialContent({ attributes: ["for_each", "iterator"] });
  walkAll([attributes.get("for_each")?.expression], visit);
  const iterator = attributes.get("iterator");
  walkBody(
    remainder,
    without([iterator ? asKeyword(iterator.expression) : type], (node) => visit(node, true)),
  );
}

function collect(subject: Expression | Body): (Traversal | Consumer)[] {
  const found: (Traversal | Consumer)[] = [];
  const visit: Visit = (node) => void found.push(node);
  if ("kind" in subject) walk(subject, visit);
  else walkBody(subject, visit);
  return found;
}

/** In source order, with repeats, and without the names that `for` expressions and `dynamic` blocks bind. */
export function references(subject: Expression | Body): Traversal[] {
  return collect(subject).filter((node) => node.kind === "traversal");
}

export function consumers(subject: Expression | Body): Consumer[] {
  return collect(subject).filter((node) => node.kind !== "traversal");
}

/** The references in the content of the body's `dynamic` blocks. */
export function dormantReferences(body: Body): Set<Traversal> {
  const found = new Set<Traversal>();
  walkBody(body, (node, dormant) => {
    if (dormant && node.kind === "traversal") found.add(node);
  });
  return found;
}

/** A built-in function may be named with or without `core::`. */
export function builtInName({ name }: FunctionCall): string {
  return name.replace(/^core::/, "");
}

export function asProviderCall({ name: fullName, nameRange: range }: FunctionCall): ProviderCall | undefined {
  const [namespace, provider, name, extra] = fullName.split("::");
  return namespace === "provider" && provider && name && !extra ? { provider, name, range } : undefined;
}
