/**
 * A proxy cannot trap `if (reference)` or `reference === x`, so each value that the bundle tests is first passed to a
 * guard.
 *
 * Code in packages is not seen.
 */
import { parse } from "acorn";
import type { AnyNode, BinaryExpression, CallExpression } from "acorn";
import { fullAncestor } from "acorn-walk";
import { fail, messageOf } from "../../base/diagnostics.ts";
import { positionAt, type SourceFile } from "../../base/source.ts";
import { BEGIN, END, type Instrumented } from "../runner/insertions.ts";
import { BUNDLE_NAME, GUARDS } from "../runner/protocol.ts";

const PREDICATE_TAKERS = new Set(["filter", "find", "findIndex", "findLast", "findLastIndex", "some", "every"]);
const HAVE_TEXT = new Set([
  "FunctionDeclaration",
  "FunctionExpression",
  "ArrowFunctionExpression",
  "ClassDeclaration",
  "ClassExpression",
]);
const NEVER_REFERENCES = new Set(["Literal", "TemplateLiteral", "UnaryExpression", "BinaryExpression"]);
/** A name, a constant or an empty collection. Evaluating one early changes nothing. */
const INERT = /^(-?[\w$]+|-?[\d.]+|"[^"\\\n]*"|\[\]|\{\}|void 0)$/;
const PATH = /^[\w$#.[\]"]+$/;

class Insertions {
  readonly byOffset = new Map<number, string>();
  readonly #source: SourceFile;

  constructor(code: string) {
    this.#source = { name: BUNDLE_NAME, text: code };
  }

  /** Inner nodes must be visited first. */
  visit(node: AnyNode): void {
    switch (node.type) {
      case "IfStatement":
      case "ConditionalExpression":
      case "WhileStatement":
      case "DoWhileStatement":
      case "ForStatement":
        return this.#guard("tested", node.test);
      case "SwitchStatement":
        for (const { test } of node.cases) this.#guard("compared", test);
        return this.#guard("compared", node.discriminant);
      case "UnaryExpression":
        return node.operator === "!" ? this.#guard("tested", node.argument) : undefined;
      case "LogicalExpression": {
        if (node.operator !== "??") return this.#guard("tested", node.left);
        const right = this.#text(node.right);
        if (!INERT.test(right)) return this.#guard("given", node.left);
        return this.#wrap(node.left, `${GUARDS}.orElse((`, `), () => (${right}))`);
      }
      case "AssignmentExpression": {
        if (!["&&=", "||=", "??="].includes(node.operator) || !PATH.test(this.#text(node.left))) return;
        const guard = node.operator === "??=" ? "present" : "tested";
        return this.#wrap(node, `(${GUARDS}.${guard}(${this.#text(node.left)}), `, ")");
      }
      case "BinaryExpression":
        return this.#comparison(node);
      case "CallExpression":
        return this.#call(node);
      default:
    }
  }

  /** Has a call outside every function say where it is, once its arguments are evaluated. No function's text changes. */
  markCall(node: AnyNode, ancestors: readonly AnyNode[]): void {
    const isTagged = node.type === "TaggedTemplateExpression";
    if (!isTagged && node.type !== "CallExpression" && node.type !== "NewExpression") return;
    if (ancestors.some(({ type }) => HAVE_TEXT.has(type))) return;
    const [callee, last] = isTagged ? [node.tag, node.quasi.expressions.at(-1)] : [node.callee, node.arguments.at(-1)];
    const { line, column } = positionAt(this.#source, callee.end - 1);
    const opening = `${GUARDS}.calling(${line}, ${column}, `;
    if (last) this.#insertAround(last.type === "SpreadElement" ? last.argument : last, `${opening}(`, "))");
    else if (!isTagged && callee.end < node.end && this.#text(node).endsWith("()"))
      this.#insertAround({ start: node.end - 1, end: node.end - 1 }, `...${opening}[]`, ")");
  }

  /** `<` and its kin convert their operands, which a reference traps for itself. */
  #comparison({ operator, left, right }: BinaryExpression): void {
    if (!["==", "!=", "===", "!=="].includes(operator)) return;
    const sides = [this.#text(left), this.#text(right)];
    // This is how esbuild writes `undefined`.
    const withUndefined = sides.includes("void 0");
    if (withUndefined && operator.length === 3) return;
    for (const side of [left, right])
      this.#guard(withUndefined || sides.includes("null") ? "present" : "compared", side);
  }

  #call({ callee, arguments: [first] }: CallExpression): void {
    if (first?.type === "SpreadElement") return;
    if (callee.type === "Identifier" && callee.name === "Boolean") return this.#guard("tested", first);
    if (callee.type !== "MemberExpression" || callee.property.type !== "Identifier") return;
    const { name } = callee.property;
    if (name === "includes") return this.#guard("compared", first);
    if (PREDICATE_TAKERS.has(name) && first?.type === "ArrowFunctionExpression" && first.expression)
      this.#guard("tested", first.body);
  }

  #guard(name: "tested" | "compared" | "given" | "present", node: AnyNode | null | undefined): void {
    if (node && !NEVER_REFERENCES.has(node.type)) this.#wrap(node, `${GUARDS}.${name}((`, "))");
  }

  #wrap(node: AnyNode, before: string, after: string): void {
    this.#insertAround(node, BEGIN + before + END, BEGIN + after + END);
  }

  #insertAround({ start, end }: Pick<AnyNode, "start" | "end">, before: string, after: string): void {
    this.byOffset.set(start, before + (this.byOffset.get(start) ?? ""));
    this.byOffset.set(end, (this.byOffset.get(end) ?? "") + after);
  }

  #text({ start, end }: AnyNode): string {
    return this.#source.text.slice(start, end);
  }
}

function syntaxOf(bundle: string): AnyNode {
  try {
    return parse(bundle, { ecmaVersion: "latest", sourceType: "module" });
  } catch (thrown) {
    return fail("Invalid TypeScript program", messageOf(thrown));
  }
}

export function instrument(bundle: string): Instrumented {
  const insertions = new Insertions(bundle);
  fullAncestor(syntaxOf(bundle), (node, _state, ancestors) => {
    insertions.visit(node);
    insertions.markCall(node, ancestors);
  });

  const byLine: Record<number, [column: number, length: number][]> = {};
  let code = "";
  let [copied, line, column] = [0, 1, 1];
  for (const [offset, text] of [...insertions.byOffset].sort(([a], [b]) => a - b)) {
    const kept = bundle.slice(copied, offset);
    const breaks = kept.split("\n").length - 1;
    line += breaks;
    column = breaks > 0 ? kept.length - kept.lastIndexOf("\n") : column + kept.length;
    (byLine[line] ??= []).push([column, text.length]);
    code += kept + text;
    copied = offset;
  }
  return { code: code + bundle.slice(copied), insertions: byLine };
}
