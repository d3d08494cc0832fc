/**
 * Turns a recording into blocks of the root module, with ranges that point into the TypeScript. From there on a program
 * is treated as HCL is, so variables, modules, sensitivity, imports and moves are each written once.
 */
import { diagnosticsOf, fail } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import type { AccessStep, Expression, TraversalStep } from "../../hcl/ast.ts";
import type { Attribute, BodyBlock, Body, BodySchema, PartialContent } from "../../hcl/body.ts";
import type { HclFunction } from "../../hcl/functions/function.ts";
import { parseExpression, parseTraversal } from "../../hcl/parse.ts";
import { NativeBody } from "../../hcl/syntax/native-body.ts";
import { parseTypeConstraint } from "../../hcl/type-constraint.ts";
import { impliedJsonValue } from "../../values/json-codec.ts";
import { parseNumber } from "../../values/number.ts";
import { numberValue } from "../../values/value.ts";
import type { RecordedDeclaration, SplatStep, TermMembers, TermStep, Term } from "../recording.ts";
import { ArgumentsBody } from "./arguments.ts";
import { dynamicBlocks, looseValues } from "./blocks.ts";
import { assumed, INDICES, INSTANCES, notNullFunction, OR_ELSE } from "./functions.ts";
import type { Locate } from "./sites.ts";

/** Nearly every address is of this form, which needs no parser. */
const DOTTED_NAMES = /^(?!(true|false)\b)[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*$/;

/** Keeps arguments apart from settings, so that a provider's own `count` or `version` needs no escaping. */
class SplitBody extends NativeBody {
  readonly #args: Body;

  constructor(settings: readonly (Attribute | BodyBlock)[], args: Body) {
    super(settings, args.range);
    this.#args = args;
  }

  override partialContent(schema: BodySchema): PartialContent {
    return { ...super.partialContent(schema), remainder: this.#args };
  }
}

/** Lowers what one line declared. */
export class Lowering {
  readonly #range: SourceRange;
  readonly #callback: (id: number, range: SourceRange) => HclFunction;
  readonly #locate: Locate | undefined;

  constructor(range: SourceRange, callback: (id: number, range: SourceRange) => HclFunction, locate?: Locate) {
    this.#locate = locate;
    this.#range = range;
    this.#callback = callback;
  }

  block({ type, labels = [], settings = [], blocks = [], args }: RecordedDeclaration): BodyBlock {
    const range = this.#range;
    const items = [...this.#attributes(settings), ...blocks.map((block) => this.block(block))];
    const given = args && new ArgumentsBody(this.#attributes(args), range);
    let body: Body = given ? new SplitBody(items, given) : new NativeBody(items, range);
    // An action's `config` block has no settings to take out first.
    if (given && type === "config") body = given;
    return { type, labels, body, range, typeRange: range, labelRanges: labels.map(() => range) };
  }

  expression(term: Term): Expression {
    const line = term.site && this.#locate?.(term.site);
    if (!line) return this.#expression(term);
    return new Lowering({ ...line, context: this.#range.context }, this.#callback, this.#locate).#expression(term);
  }

  #expression(term: Term): Expression {
    const range = this.#range;
    const all = (terms: readonly Term[]): Expression[] => terms.map((item) => this.expression(item));
    const call = (name: string, args: readonly Term[], implementation?: HclFunction): Expression => ({
      kind: "call",
      name,
      nameRange: range,
      args: all(args.map((arg, i) => (arg.kind === "spread" && i === args.length - 1 ? arg.source : arg))),
      expandsLast: args.at(-1)?.kind === "spread",
      implementation,
      range,
    });
    switch (term.kind) {
      case "constant":
        return { kind: "literal", value: impliedJsonValue(term.value), range };
      case "integer": {
        const number =
          parseNumber(term.digits) ?? fail("Invalid number", "It is not a decimal number in range.", range);
        return { kind: "literal", value: numberValue(number), range };
      }
      case "list":
        return { kind: "tuple", items: all(term.items), range };
      case "template":
        return { kind: "template", parts: all(term.items), range };
      case "object": {
        const items = term.members.map(([name, member]) => ({
          key: term.keysAreAddresses ? this.#address(name, []) : this.expression({ kind: "constant", value: name }),
          value: this.expression(member),
        }));
        return { kind: "object", items, range };
      }
      case "address":
        return this.#address(term.start, term.steps);
      case "access":
        return { kind: "access", source: this.expression(term.source), steps: this.#steps(term.steps), range };
      case "lookup": {
        const steps = [{ kind: "computed", key: this.expression(term.key), range } as const];
        return { kind: "access", source: this.expression(term.source), steps, range };
      }
      case "call":
        return call(term.name, term.args);
      case "spread":
        return fail("Misplaced spread", "Only the last argument of a function can be spread.", range);
      case "operation": {
        const [first, ...rest] = all(term.operands);
        return {
          kind: "operation",
          first: first!,
          rest: rest.map((operand) => ({ operator: term.operator, operand })),
          range,
        };
      }
      case "unary":
        return { kind: "unary", operator: term.operator, operand: this.expression(term.operand), range };
      case "conditional": {
        const [whenTrue, whenFalse] = [this.expression(term.whenTrue), this.expression(term.whenFalse)];
        return { kind: "conditional", condition: this.expression(term.condition), whenTrue, whenFalse, range };
      }
      case "entries": {
        // Without parentheses, a key that is a name would stand for itself.
        const items = term.entries.map(([key, value]) => ({ key: this.#enclosed(key), value: this.expression(value) }));
        return { kind: "object", items, range };
      }
      case "for":
        return {
          ...this.#loop(term.keyName, term.valueName, this.expression(term.collection), this.expression(term.value)),
          key: term.key && this.expression(term.key),
          condition: term.condition && this.expression(term.condition),
          grouped: term.grouped ?? false,
        };
      case "splat":
        return {
          kind: "access",
          source: this.expression(term.source),
          steps: this.#splatSteps([{ each: term.each }]),
          range,
        };
      case "dynamic": {
        const collection = this.expression(term.collection);
        const content = this.expression({ kind: "object", members: term.content });
        const list = { ...this.#loop(undefined, term.iterator, this.#elements(collection), content), dormant: true };
        dynamicBlocks.set(list, { iterator: this.#address(term.iterator, []), collection, content });
        return list;
      }
      case "loose": {
        const value = this.#enclosed(term.source);
        looseValues.add(value);
        return value;
      }
      case "callback":
        return call("derive", [term.input], this.#callback(term.id, range));
      case "fallback":
        if (!term.otherwise) return call("given", [term.source], notNullFunction(range));
        return call("fallback", [term.source, term.otherwise], OR_ELSE);
      case "assumed":
        return call("valueOf", [term.source], assumed(term.json, range));
      case "per-key": {
        const instances = this.#elements(this.expression(term.collection));
        return {
          ...this.#loop(undefined, "each", instances, this.expression(term.body)),
          key: this.#address("each.key", []),
          condition: term.condition && this.expression(term.condition),
        };
      }
      case "per-index": {
        const instances = this.#loop(
          undefined,
          "index",
          call("count", [term.collection], INDICES),
          this.#object("index"),
        );
        return this.#loop(undefined, "count", instances, this.expression(term.body));
      }
      case "indices":
        return call("count", [term.source], INDICES);
      case "instances":
        return call("each", [term.source], INSTANCES);
      case "type":
        return this.#parse(term.text, "type", (source) => {
          const type = parseExpression(source);
          parseTypeConstraint(type);
          return type;
        });
    }
  }

  #loop(
    keyName: string | undefined,
    valueName: string,
    collection: Expression,
    value: Expression,
  ): Extract<Expression, { kind: "for" }> {
    return { kind: "for", keyName, valueName, collection, value, grouped: false, range: this.#range };
  }

  #enclosed(term: Term): Expression {
    return { kind: "parentheses", inner: this.expression(term), range: this.#range };
  }

  /** `[for key, value in collection : { key = key, value = value }]` */
  #elements(collection: Expression): Expression {
    return this.#loop("key", "value", collection, this.#object("key", "value"));
  }

  #splatSteps(steps: readonly SplatStep[]): AccessStep[] {
    const range = this.#range;
    return steps.flatMap((step): AccessStep[] => {
      if (typeof step === "string" || 0 in step) return this.#steps([step]);
      if ("key" in step) return [{ kind: "computed", key: this.expression(step.key), range }];
      return [{ kind: "splat", each: this.#splatSteps(step.each), range }];
    });
  }

  /** `{ a = a, b = b }` */
  #object(...names: string[]): Expression {
    return this.expression({
      kind: "object",
      members: names.map((start) => [start, { kind: "address", start, steps: [] }]),
    });
  }

  #attributes(members: TermMembers): Attribute[] {
    const range = this.#range;
    return members.map(([name, term]) => ({ name, expression: this.expression(term), nameRange: range, range }));
  }

  #steps(steps: readonly TermStep[]): TraversalStep[] {
    const range = this.#range;
    return steps.map((step) =>
      typeof step === "string"
        ? { kind: "attribute", name: step, range }
        : { kind: "index", key: impliedJsonValue(step[0]), range },
    );
  }

  #address(start: string, more: readonly TermStep[]): Expression {
    const range = this.#range;
    if (DOTTED_NAMES.test(start)) {
      const [root = "", ...names] = start.split(".");
      return { kind: "traversal", root, steps: this.#steps([...names, ...more]), range };
    }
    // HCL would read the name of the `null` provider as a value.
    const isNull = /^null(\.|$)/.test(start);
    const { root, steps } = this.#parse(isNull ? `_${start}` : start, "address", parseTraversal);
    const located = steps.map((step) => ({ ...step, range }));
    return { kind: "traversal", root: isNull ? "null" : root, steps: [...located, ...this.#steps(more)], range };
  }

  #parse<T>(text: string, what: string, parse: (source: { name: string; text: string }) => T): T {
    try {
      return parse({ name: this.#range.source.name, text });
    } catch (thrown) {
      const { summary, detail = summary } = diagnosticsOf(thrown)[0]!;
      return fail(`Invalid ${what} ${JSON.stringify(text)}`, detail, this.#range);
    }
  }
}
