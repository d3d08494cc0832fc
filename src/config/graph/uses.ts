/** How much of a resource or module a reference takes, as far as the expression around it shows. */
import { ensure } from "../../base/collections.ts";
import type { Access, AccessStep, Expression, ForExpression, Traversal } from "../../hcl/ast.ts";
import type { Body } from "../../hcl/body.ts";
import { builtInName, consumers, references } from "../../hcl/references.ts";
import type { Rule } from "../load/model.ts";
import type { ConfigNode, NodeReference } from "./nodes.ts";

export interface Narrowing {
  /** Picks one instance or entry, as in `a.b[each.key]`. */
  readonly key?: Expression;
  /** The key uses a name that a `for` expression or a `dynamic` block binds. */
  readonly isKeyBound?: boolean;
  /** All that is taken of each instance. */
  readonly attributes?: readonly string[];
}

type Part = Expression | Body | undefined;

const conditions = (rules: readonly Rule[]): Part[] => rules.map(({ condition }) => condition);

/** A reference in any other part counts as taking everything. */
function partsOf(node: ConfigNode): Part[] {
  switch (node.kind) {
    case "resource": {
      const { body, count, forEach, triggers, preconditions, postconditions, provisioners, connection } = node.declared;
      return [
        ...[body, count, forEach, connection],
        ...triggers.map(({ expression }) => expression),
        ...conditions([...preconditions, ...postconditions]),
        ...provisioners.flatMap((provisioner) => [provisioner.body, ...provisioner.connections]),
      ];
    }
    case "variable":
      return [node.owner.call?.declared.arguments.get(node.declared.name)?.expression];
    case "local":
      return [node.declared.value];
    case "output":
      return [node.declared.value, ...conditions(node.declared.preconditions)];
    case "call":
      return [node.declared.count, node.declared.forEach];
    case "provider":
      return [node.declared.body];
    default:
      return [];
  }
}

export function firstAttribute([step]: readonly AccessStep[]): readonly string[] | undefined {
  return step?.kind === "attribute" ? [step.name] : undefined;
}

/** The only argument of a call to that built-in function. */
export function argumentOf(name: string, expression: Expression | undefined): Expression | undefined {
  if (expression?.kind !== "call" || expression.implementation || expression.expandsLast) return undefined;
  return builtInName(expression) === name && expression.args.length === 1 ? expression.args[0] : undefined;
}

/** What a `for` expression takes of each element. */
export function attributesIn({ key, value, condition, valueName }: ForExpression): readonly string[] | undefined {
  const uses = [key, value, condition].flatMap((part) => (part ? references(part) : []));
  const names = uses.filter(({ root }) => root === valueName).map(({ steps }) => firstAttribute(steps));
  return names.every((name) => name !== undefined) ? [...new Set(names.flat())].sort() : undefined;
}

export class NodeUses {
  /** Without the names that `for` expressions and `dynamic` blocks bind. */
  readonly #references: ReadonlyMap<Expression, NodeReference>;
  readonly #node: ConfigNode;
  readonly #outside = new Map<Expression | undefined, readonly NodeReference[]>();
  #ofRepetition: ReadonlySet<NodeReference> | undefined;
  readonly #narrowings = new Map<Traversal, Narrowing>();

  constructor(node: ConfigNode) {
    this.#node = node;
    const all = node.kind === "variable" ? [...node.references, ...node.given] : node.references;
    this.#references = new Map(all.map((reference) => [reference.traversal, reference]));
    for (const form of partsOf(node).flatMap((part) => (part ? consumers(part) : []))) {
      if (form.kind === "access") this.#noteAccess(form);
      else if (form.kind === "for") {
        const collection = argumentOf("values", form.collection) ?? form.collection;
        if (this.collection(collection)) this.#note(collection, { attributes: attributesIn(form) });
      } else this.#note(argumentOf("length", form) ?? argumentOf("keys", form), { attributes: [] });
    }
  }

  of({ traversal, consumed }: NodeReference): Narrowing {
    return this.#narrowings.get(traversal) ?? { attributes: firstAttribute(traversal.steps.slice(consumed)) };
  }

  within(parts: readonly (Expression | undefined)[]): NodeReference[] {
    return parts.flatMap((part) => (part ? references(part) : [])).flatMap((one) => this.#references.get(one) ?? []);
  }

  /** The node's own references, but for those in that part. */
  outside(part: Expression | undefined): readonly NodeReference[] {
    return ensure(this.#outside, part, () => {
      const inside = new Set(this.within([part]));
      return this.#node.references.filter((reference) => !inside.has(reference));
    });
  }

  /** Those in `count`, `for_each` and `enabled`. */
  get ofRepetition(): ReadonlySet<NodeReference> {
    const { kind, declared } = this.#node;
    const parts = kind === "resource" || kind === "call" ? [declared.count, declared.forEach, declared.enabled] : [];
    return (this.#ofRepetition ??= new Set(this.within(parts)));
  }

  /** The reference, if the expression is nothing but one to all of a local, a variable or a module's output. */
  named(expression: Expression): Extract<NodeReference, { kind: "value" | "output" }> | undefined {
    const reference = this.#references.get(expression);
    if (reference?.kind !== "value" && reference?.kind !== "output") return undefined;
    return reference.consumed === reference.traversal.steps.length ? reference : undefined;
  }

  /** The reference, if the expression is nothing but one to all instances of a repeated resource or module. */
  collection(expression: Expression | undefined): Extract<NodeReference, { kind: "resource" | "module" }> | undefined {
    const reference = expression && this.#references.get(expression);
    if (reference?.kind !== "resource" && reference?.kind !== "module") return undefined;
    const { count, forEach } = reference.node.declared;
    const isWhole = reference.key === undefined && reference.consumed === reference.traversal.steps.length;
    return isWhole && (count ?? forEach) ? reference : undefined;
  }

  #note(expression: Expression | undefined, narrowing: Narrowing): void {
    const reference = this.collection(expression);
    if (reference) this.#narrowings.set(reference.traversal, narrowing);
  }

  #noteAccess({ source, steps: [step, ...rest] }: Access): void {
    if (step?.kind === "computed") {
      const isFree = references(step.key).every((traversal) => this.#references.has(traversal));
      const reference = this.collection(source) ?? this.named(source);
      const narrowing = { key: step.key, isKeyBound: !isFree, attributes: firstAttribute(rest) };
      if (reference) this.#narrowings.set(reference.traversal, narrowing);
    } else if (step?.kind === "splat") {
      // A splat of a map wraps it, so its steps name instances and not attributes.
      const list = this.collection(source)?.node.declared.count ? source : argumentOf("values", source);
      this.#note(list, { attributes: firstAttribute(step.each) });
    }
  }
}
