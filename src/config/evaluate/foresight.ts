/** Evaluates a module instance with no state and no provider. Whatever needs either, or fails, is unknown. */
import { diagnosticsOf } from "../../base/diagnostics.ts";
import type { Expression, Traversal } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import type { ResolvedReference, Scope } from "../../hcl/scope.ts";
import { countValue } from "../../values/arithmetic.ts";
import { DYNAMIC } from "../../values/type.ts";
import { objectValue, stringValue, unknownValue, type Value } from "../../values/value.ts";
import type { EarlyScope } from "../load/early.ts";
import type { ModuleTree, Repeatable, Variable } from "../load/model.ts";
import { admitVariable } from "../variables/admit.ts";
import { bindingFor, type RepetitionBinding } from "./instance.ts";
import { instancesOf } from "./repetition.ts";

const MAX_REFERENCE_DEPTH = 100;
const UNKNOWN = unknownValue(DYNAMIC);

/** What the instances of one configuration share. */
interface Outlook {
  /** The root module's. It gives the functions, the paths and the workspace. */
  readonly early: EarlyScope;
  /** Undefined means that the default holds. */
  readonly given: (variable: Variable) => Value | undefined;
  depth: number;
}

function orElse<T>(work: () => T, otherwise: T): T {
  try {
    return work();
  } catch (thrown) {
    diagnosticsOf(thrown);
    return otherwise;
  }
}

export class Foresight {
  readonly tree: ModuleTree;
  readonly #outlook: Outlook;
  readonly #caller: { readonly parent: Foresight; readonly binding: RepetitionBinding } | undefined;
  readonly #values = new Map<string, Value>();
  readonly #singleChildren = new Map<ModuleTree, Foresight>();

  constructor(tree: ModuleTree, outlook: Outlook, caller?: { parent: Foresight; binding: RepetitionBinding }) {
    this.tree = tree;
    this.#outlook = outlook;
    this.#caller = caller;
  }

  evaluate(expression: Expression, binding: RepetitionBinding = {}): Value {
    return orElse(() => evaluate(expression, this.#scope(binding)), UNKNOWN);
  }

  /** Undefined if it is not known which instances there are. */
  instancesOf(block: Repeatable): RepetitionBinding[] | undefined {
    const found = orElse(() => instancesOf(block, this.#scope({}), false), undefined);
    return found?.keys.map((key) => bindingFor(found, key));
  }

  child(tree: ModuleTree, binding: RepetitionBinding): Foresight {
    const isSingle = binding.key === undefined;
    const known = isSingle ? this.#singleChildren.get(tree) : undefined;
    const child = known ?? new Foresight(tree, this.#outlook, { parent: this, binding });
    if (isSingle) this.#singleChildren.set(tree, child);
    return child;
  }

  #scope(binding: RepetitionBinding): Scope {
    return {
      functions: this.#outlook.early.functions,
      resolve: (traversal) => this.#resolve(traversal, binding),
      callProvider: () => UNKNOWN,
    };
  }

  #resolve(traversal: Traversal, { key, eachValue }: RepetitionBinding): ResolvedReference {
    const { root, steps } = traversal;
    const [name = "", member = ""] = steps.map((step) => (step.kind === "attribute" ? step.name : ""));
    const known = (value: Value | undefined, consumed = 1): ResolvedReference => ({
      value: value ?? UNKNOWN,
      consumed,
    });
    const { module } = this.tree;
    switch (root) {
      case "var":
        return known(this.#once(`var.${name}`, () => this.#variable(name)));
      case "local":
        return known(this.#once(`local.${name}`, () => this.#evaluateIfAny(module.locals.get(name)?.value)));
      case "module":
        return member ? known(this.#output(name, member), 2) : known(this.#outputs(name));
      case "count":
        return known(typeof key === "number" ? countValue(key) : undefined);
      case "each":
        return known(name === "key" && typeof key === "string" ? stringValue(key) : eachValue);
      case "path":
        return name === "module" ? known(stringValue(module.dir)) : this.#outlook.early.resolve(traversal);
      case "terraform":
      case "tofu":
        return name === "workspace" ? this.#outlook.early.resolve(traversal) : known(undefined);
      default:
        return known(undefined, 0);
    }
  }

  #evaluateIfAny(expression: Expression | undefined): Value | undefined {
    return expression && this.evaluate(expression);
  }

  /** A value that needs itself, or ends too long a chain, is unknown. */
  #once(id: string, work: () => Value | undefined): Value {
    const known = this.#values.get(id);
    if (known || this.#outlook.depth >= MAX_REFERENCE_DEPTH) return known ?? UNKNOWN;
    this.#values.set(id, UNKNOWN);
    this.#outlook.depth++;
    const value = orElse(work, undefined) ?? UNKNOWN;
    this.#outlook.depth--;
    this.#values.set(id, value);
    return value;
  }

  #variable(name: string): Value | undefined {
    const variable = this.tree.module.variables.get(name);
    if (!variable) return undefined;
    const argument = this.tree.caller?.call.arguments.get(name)?.expression;
    const caller = this.#caller;
    const given = caller ? argument && caller.parent.evaluate(argument, caller.binding) : this.#outlook.given(variable);
    const value = given ?? variable.default;
    return value && admitVariable(variable, value);
  }

  /** Undefined for a call that is repeated, or whose module was not loaded. */
  #singleChild(name: string): Foresight | undefined {
    const tree = this.tree.children.get(name);
    const { count, forEach, enabled } = tree?.caller?.call ?? {};
    return tree && !(count ?? forEach ?? enabled) ? this.child(tree, {}) : undefined;
  }

  #output(call: string, name: string): Value {
    const child = this.#singleChild(call);
    if (!child) return UNKNOWN;
    return child.#once(`output.${name}`, () => child.#evaluateIfAny(child.tree.module.outputs.get(name)?.value));
  }

  #outputs(call: string): Value | undefined {
    const names = this.#singleChild(call)?.tree.module.outputs.keys();
    return names && objectValue(Array.from(names, (name) => [name, this.#output(call, name)] as const));
  }
}
