/** The values of the root module's variables for one command. They are as given: evaluation converts and marks them. */
import { fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { compareStrings, didYouMean, plural } from "../../base/text.ts";
import { identical } from "../../values/equality.ts";
import { DYNAMIC } from "../../values/type.ts";
import { unknownValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { Configuration, Variable } from "../load/model.ts";
import { ConfigProblems } from "../problems.ts";
import { admitVariable, isSecret, missingVariable } from "./admit.ts";
import { parseGiven, withoutExcerpt } from "./inputs.ts";
import type { Given, VariableInputs } from "./inputs.ts";

const UNDECLARED_WARNINGS_SHOWN = 2;

export interface RootVariables {
  readonly values: ReadonlyMap<string, Value>;
  readonly diagnostics: readonly Diagnostic[];
}

export interface ResolveOptions {
  /** Asks for a required variable that has no value. */
  readonly prompt?: (variable: Variable) => Promise<string>;
  /** For commands that can do without: a required variable that has no value is unknown. */
  readonly missing?: "unknown";
}

/** What a saved plan keeps. */
export interface StoredVariables {
  readonly values: ReadonlyMap<string, Value>;
  /** The ephemeral variables that were set, and must be set again to apply. */
  readonly ephemeral: readonly string[];
}

function checkInputs(declared: ReadonlyMap<string, Variable>, inputs: VariableInputs): ConfigProblems {
  const problems = new ConfigProblems();
  const secrets = [...declared.values()].filter(isSecret);
  const mayReveal = ({ subject }: Diagnostic): boolean =>
    secrets.some(({ name }) => subject?.source.text.includes(name));
  problems.add(inputs.diagnostics.map((found) => (mayReveal(found) ? withoutExcerpt(found) : found)));

  let inFiles = 0;
  for (const [name, given] of inputs.given) {
    if (declared.has(name) || given.from === "environment" || given.optional) continue;
    const undeclared = (): string =>
      `the root module does not declare a variable named "${name}".${didYouMean(name, declared.keys())}`;
    if (given.from !== "file") {
      problems.error("Value for undeclared variable", `A value was given on the command line, but ${undeclared()}`);
    } else if (++inFiles <= UNDECLARED_WARNINGS_SHOWN) {
      problems.warn(
        "Value for undeclared variable",
        `A value is in ${given.attribute.range.source.name}, but ${undeclared()}`,
      );
    }
  }
  if (inFiles > UNDECLARED_WARNINGS_SHOWN) {
    const detail = `The files also set ${plural(inFiles - UNDECLARED_WARNINGS_SHOWN, "other undeclared variable")}.`;
    problems.warn("Values for undeclared variables", detail);
  }
  return problems;
}

const isExplicit = (given: Given): boolean => given.from === "flag" || (given.from === "file" && !given.automatic);

function readGiven(variable: Variable, given: Given): Value {
  const value = parseGiven(variable, given);
  admitVariable(variable, value, given.from === "file" ? given.attribute.expression.range : undefined);
  return value;
}

export async function resolveVariables(
  { root }: Configuration,
  inputs: VariableInputs,
  { prompt, missing }: ResolveOptions = {},
): Promise<RootVariables> {
  const declared = root.module.variables;
  const problems = checkInputs(declared, inputs);
  const values = new Map<string, Value>();
  if (inputs.diagnostics.length > 0) return { values, diagnostics: problems.diagnostics };

  for (const variable of [...declared.values()].sort((a, b) => compareStrings(a.name, b.name))) {
    let given = inputs.given.get(variable.name);
    if (!given && !variable.default && prompt && !problems.failed)
      given = { from: "prompt", text: await prompt(variable) };
    const value = problems.attempt(() => {
      if (given) return readGiven(variable, given);
      return variable.default ?? (missing ? unknownValue(DYNAMIC) : missingVariable(variable));
    });
    if (value) values.set(variable.name, value);
    if (given && value && value.kind !== "null" && variable.deprecated !== undefined) {
      problems.warn("Deprecated variable got a value", variable.deprecated, variable.range);
    }
  }
  return { values, diagnostics: problems.diagnostics };
}

export function storableVariables({ root }: Configuration, values: ReadonlyMap<string, Value>): StoredVariables {
  const stored = { values: new Map<string, Value>(), ephemeral: [] as string[] };
  for (const [name, value] of values) {
    const variable = root.module.variables.get(name);
    if (!variable?.ephemeral) stored.values.set(name, value);
    else if (value.kind !== "null" && value !== variable.default) stored.ephemeral.push(name);
  }
  return stored;
}

/** The values for applying a saved plan: ephemeral ones are given afresh, and the command line may change no other. */
export function restoreVariables(
  { root }: Configuration,
  inputs: VariableInputs,
  stored: StoredVariables,
): RootVariables {
  const problems = checkInputs(root.module.variables, inputs);
  const values = new Map(stored.values);
  problems.each(root.module.variables.values(), (variable) => {
    const { name, range } = variable;
    const given = inputs.given.get(name);
    const planned = stored.values.get(name);
    if (variable.ephemeral) {
      if (!given && stored.ephemeral.includes(name)) {
        const detail = `The ephemeral input variable "${name}" was set for the plan, so it must be set again to apply it.`;
        fail("No value for required variable", detail, range);
      }
      const value = given ? readGiven(variable, given) : (variable.default ?? missingVariable(variable));
      if (given && value.kind !== "null" && !stored.ephemeral.includes(name)) {
        const detail = `The plan was made without a value for "${name}", so it must be applied without one.`;
        fail("Ephemeral variable was not set during planning", detail, range);
      }
      values.set(name, value);
    } else if (given && given.from !== "root" && planned) {
      const isSame = (): boolean =>
        identical(admitVariable(variable, readGiven(variable, given)), admitVariable(variable, planned));
      const detail = `The plan was made with a different value for "${name}", and a saved plan keeps its own values.`;
      if (isExplicit(given)) {
        if (!isSame()) problems.error("Can't change variable when applying a saved plan", detail, range);
      } else if (!new ConfigProblems().attempt(isSame)) {
        problems.warn("Ignoring variable when applying a saved plan", detail, range);
      }
    }
  });
  return { values, diagnostics: problems.diagnostics };
}
