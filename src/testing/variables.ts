/** What `var.NAME` and `run.NAME` mean in one test file, and the values that a run gives its module. */
import path from "node:path";
import { type Diagnostic, fail, throwIfErrors } from "../base/diagnostics.ts";
import { functionHost } from "../config/evaluate/functions.ts";
import { type ConfigFiles, filesOnDisk, joinPath } from "../config/load/files.ts";
import type { Module, Variable } from "../config/load/model.ts";
import { ConfigProblems } from "../config/problems.ts";
import { admitVariable, missingVariable } from "../config/variables/admit.ts";
import { type Given, parseGiven, readVariableInputs, withoutExcerpt } from "../config/variables/inputs.ts";
import type { Expression, Traversal } from "../hcl/ast.ts";
import { evaluate, evaluateConstant } from "../hcl/evaluate.ts";
import { parseExpression } from "../hcl/parse.ts";
import { references } from "../hcl/references.ts";
import type { FunctionHost, Scope } from "../hcl/scope.ts";
import { formatTraversal } from "../hcl/static.ts";
import type { RunContext } from "../service/context.ts";
import { attributeOf, isWhollyKnown, stringValue, type Value } from "../values/value.ts";
import type { Run, TestFile } from "./files/model.ts";

export type TestInputs = ReadonlyMap<string, Given>;

/** The NAME of `ROOT.NAME`. */
export function referencedName({ root, steps: [first], range }: Traversal): string {
  if (first?.kind === "attribute") return first.name;
  return fail("Invalid reference", `"${root}" is not a value by itself: follow it with a dot and a name.`, range);
}

export function functionsFor({ cwd, env, clock }: RunContext): FunctionHost {
  return functionHost({ cwd, home: env.HOME, clock }, false);
}

/** The automatic variable files of the test folder come above everything from outside. */
export function inputsFor(context: RunContext, global: TestInputs, file: TestFile, directory: string): TestInputs {
  const applies = file.dialect === "opentofu" || path.posix.dirname(file.path) === directory;
  if (!applies || directory === ".") return global;
  const disk = filesOnDisk(context.cwd);
  const files: ConfigFiles = { list: () => disk.list(directory), read: (name) => disk.read(joinPath(directory, name)) };
  const { given, diagnostics } = readVariableInputs({ files, env: {}, args: [] });
  throwIfErrors(diagnostics.map(withoutExcerpt));
  return new Map([...global, ...given]);
}

/** With no declaration to go by, text is an expression if it reads as one. */
function parseUndeclared(name: string, given: Given): Value {
  if (given.from === "file") return evaluateConstant(given.attribute.expression);
  if (given.from === "root") throw new Error("No root feeds a test.");
  const parse = (): Value => evaluateConstant(parseExpression({ name, text: given.text }));
  return new ConfigProblems().attempt(parse) ?? stringValue(given.text);
}

export class FileVariables {
  /** The outputs of the runs that have ended, each as an object. */
  readonly runs = new Map<string, Value>();
  readonly #file: TestFile;
  readonly #inputs: TestInputs;
  readonly #functions: FunctionHost;
  readonly #values = new Map<string, Value>();
  readonly #evaluating = new Set<string>();

  constructor(file: TestFile, inputs: TestInputs, functions: FunctionHost) {
    this.#file = file;
    this.#inputs = inputs;
    this.#functions = functions;
  }

  /** As in Terraform, a mistake in the file's own block is found before any run, unless it waits for one. */
  check(main: Module): Diagnostic[] {
    const { dialect, variables, declaredVariables } = this.#file;
    if (dialect === "opentofu") return [];
    const problems = new ConfigProblems();
    const referenced = [...variables.values()].flatMap(({ expression }) => references(expression));
    for (const traversal of referenced.filter(({ root }) => root === "var")) {
      const name = referencedName(traversal);
      if (variables.has(name) || declaredVariables.has(name) || !this.#inputs.has(name)) continue;
      const detail = `Terraform deprecates using "${name}" here without a variable block for it in the test file.`;
      problems.warn("Variable referenced without definition", detail, traversal.range);
    }
    const waits = referenced.some(({ root }) => root === "run");
    if (!waits) problems.each(variables.keys(), (name) => this.#ofFile(name, main));
    problems.throwIfFailed();
    return problems.diagnostics;
  }

  /** For `provider` blocks and the values of mocks. */
  scope(module: Module): Scope {
    return this.#scope((name) => this.#ofFile(name, module));
  }

  /** What the run's own block sets, and a value for each other variable of the module. */
  forRun(run: Run, module: Module, problems: ConfigProblems): Map<string, Value> {
    const values = new Map<string, Value>();
    const used = new Set(
      run.assertions
        .flatMap(({ condition, message }) => [condition, message].flatMap(references))
        .filter(({ root }) => root === "var")
        .map(referencedName),
    );
    problems.each(run.variables.values(), ({ name, expression, nameRange }) => {
      if (module.variables.has(name)) return;
      values.set(name, this.#evaluate(expression, module));
      if (used.has(name) || this.#file.dialect === "opentofu") return;
      const detail = `The module under test does not declare a variable named "${name}", but run "${run.name}" sets it.`;
      problems.warn("Value for undeclared variable", detail, nameRange);
    });
    problems.each(module.variables.values(), (variable) => {
      values.set(variable.name, this.valueIn(run, module, variable));
    });
    problems.throwIfFailed();
    return values;
  }

  valueIn(run: Run, module: Module, variable: Variable): Value {
    const own = run.variables.get(variable.name);
    if (own) return this.#evaluate(own.expression, module);
    return this.#ofFile(variable.name, module, variable) ?? variable.default ?? this.#missing(run, variable);
  }

  /** `run.NAME`. Only an assertion may see what is unknown. */
  outputsOf(traversal: Traversal, mayBeUnknown = false): Value {
    const name = referencedName(traversal);
    const outputs = this.runs.get(name);
    if (!outputs) {
      if (this.#file.runs.some((run) => run.name === name)) {
        fail("Reference to unavailable run block", `The run block "${name}" has not run yet.`, traversal.range);
      }
      fail("Reference to unknown run block", `This test file has no run block "${name}".`, traversal.range);
    }
    const step = traversal.steps[1];
    const wanted = step?.kind === "attribute" ? attributeOf(outputs, step.name) : outputs;
    if (mayBeUnknown || !wanted || isWhollyKnown(wanted)) return outputs;
    const detail = `${formatTraversal(traversal, 2)} is known only after apply, and run "${name}" only plans.`;
    return fail("Reference to unknown value", detail, traversal.range);
  }

  #missing(run: Run, { name, range }: Variable): never {
    const detail = `The module under test in run "${run.name}" needs "${name}". Set it in a variables block, or from outside.`;
    fail("No value for required variable", detail, range);
  }

  #fromOutside(name: string, declared: Variable | undefined): Value | undefined {
    const given = this.#inputs.get(name);
    return given && (declared ? parseGiven(declared, given) : parseUndeclared(name, given));
  }

  /** `wanted` says how to read text from outside, unless the test file has a declaration of its own. */
  #ofFile(name: string, module: Module, wanted?: Variable): Value | undefined {
    const attribute = this.#file.variables.get(name);
    const declared = this.#file.declaredVariables.get(name);
    if (!attribute && !declared) return this.#fromOutside(name, wanted);
    const known = this.#values.get(name);
    if (known) return known;
    if (this.#evaluating.has(name)) fail("Cycle in variables", `var.${name} depends on itself.`, attribute?.range);
    this.#evaluating.add(name);
    try {
      let value = attribute ? this.#evaluate(attribute.expression, module) : this.#fromOutside(name, declared);
      if (declared) value = admitVariable(declared, value ?? declared.default ?? missingVariable(declared));
      if (value) this.#values.set(name, value);
      return value;
    } finally {
      this.#evaluating.delete(name);
    }
  }

  /** In OpenTofu a `variables` block sees the module's variables, and not the file's. */
  #evaluate(expression: Expression, module: Module): Value {
    if (this.#file.dialect === "terraform") return evaluate(expression, this.scope(module));
    const scope = this.#scope((name) => {
      const declared = module.variables.get(name);
      return this.#fromOutside(name, declared) ?? declared?.default;
    });
    return evaluate(expression, scope);
  }

  #scope(variable: (name: string) => Value | undefined): Scope {
    const valueOf = (traversal: Traversal): Value => {
      if (traversal.root === "run") return this.outputsOf(traversal);
      if (traversal.root !== "var") fail("Invalid reference", "Only variables and earlier runs can be used here.");
      const name = referencedName(traversal);
      return variable(name) ?? fail("Reference to unavailable variable", `Nothing gives "${name}" a value here.`);
    };
    return { functions: this.#functions, resolve: (traversal) => ({ value: valueOf(traversal), consumed: 1 }) };
  }
}
