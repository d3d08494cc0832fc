/** Everything that was given for the root module's variables, in Terraform's order of precedence. */
import { DiagnosticError, diagnosticsOf, fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Environment } from "../../base/package.ts";
import { positionAt } from "../../base/source.ts";
import { compareStrings } from "../../base/text.ts";
import type { Attribute } from "../../hcl/body.ts";
import { evaluateConstant } from "../../hcl/evaluate.ts";
import { parseAnyFile, parseExpression } from "../../hcl/parse.ts";
import { stringValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { ConfigFiles } from "../load/files.ts";
import type { Variable } from "../load/model.ts";
import { ConfigProblems } from "../problems.ts";
import { isSecret } from "./admit.ts";

const ENVIRONMENT_PREFIX = "TF_VAR_";

/** Another root's output, as the value of a variable. */
export interface FedValue {
  /** Says which output, for messages. */
  readonly source: string;
  /** Absent if the output is null or is not stored. The variable's default then stands in, and after it `fallback`. */
  readonly value?: Value;
  readonly fallback?: Value;
  /** Nothing may stand in for it. */
  readonly required?: boolean;
}

/** The text after `-var` or `-var-file`, or the name of a variable that is `fed`. */
export interface VariableArgument {
  readonly kind: "var" | "file";
  /** It is meant for many roots, so this one need not declare what it sets. */
  readonly optional?: boolean;
  readonly fed?: FedValue;
  readonly text: string;
  /** Stands in for the file's. */
  readonly contents?: string;
}

export type Given = Pick<VariableArgument, "optional"> &
  (
    | { readonly from: "environment" | "flag" | "prompt"; readonly text: string }
    | ({ readonly from: "root" } & FedValue)
    | { readonly from: "file"; readonly attribute: Attribute; readonly automatic: boolean }
  );

export interface VariableInputs {
  /** For each name, what has the highest precedence. */
  readonly given: ReadonlyMap<string, Given>;
  /** Their excerpts may hold secrets: `resolveVariables` reports them safely. */
  readonly diagnostics: readonly Diagnostic[];
  readonly valueOf: (variable: Variable) => Value | undefined;
}

/** Says where the fault is without showing the line. */
export function withoutExcerpt({ severity, summary, subject }: Diagnostic): Diagnostic {
  const place = subject && `${subject.source.name} line ${positionAt(subject.source, subject.start).line}`;
  return {
    severity,
    summary,
    detail: `The fault is in ${place}, which is not shown because it may hold a sensitive value.`,
  };
}

function fedValue({ name, range, default: own }: Variable, { source, value, fallback, required }: FedValue): Value {
  const detail = `var.${name} is fed by ${source}, which is not in that root's state. Apply that root first.`;
  return value ?? (required ? undefined : (own ?? fallback)) ?? fail("No value for required variable", detail, range);
}

export function parseGiven(variable: Variable, given: Given): Value {
  if (given.from === "root") return fedValue(variable, given);
  try {
    if (given.from === "file") return evaluateConstant(given.attribute.expression);
    if (variable.takesText) return stringValue(given.text);
    return evaluateConstant(parseExpression({ name: `<value for var.${variable.name}>`, text: given.text }));
  } catch (thrown) {
    throw isSecret(variable) ? new DiagnosticError(diagnosticsOf(thrown).map(withoutExcerpt)) : thrown;
  }
}

function automaticFiles(files: ConfigFiles): string[] {
  const names = files.list(".") ?? [];
  return [
    ...["terraform.tfvars", "terraform.tfvars.json"].filter((name) => names.includes(name)),
    ...names.filter((name) => /\.auto\.tfvars(\.json)?$/.test(name)).sort(compareStrings),
  ];
}

function readFile(problems: ConfigProblems, name: string, text: string): Iterable<Attribute> {
  const { body, diagnostics } = problems.take(parseAnyFile({ name, text }));
  if (diagnostics.length > 0) return [];
  const declaration = body.items().find((item) => "body" in item && item.type === "variable");
  if (declaration) {
    const detail = "A .tfvars file gives values, as NAME = VALUE. Variables are declared in .tf files.";
    fail("Variable declaration in .tfvars file", detail, declaration.range);
  }
  return problems.take(body.justAttributes()).attributes.values();
}

function splitAssignment(text: string): [name: string, text: string] {
  const at = text.indexOf("=");
  if (at < 0)
    fail("Invalid -var option", 'A -var option is a name and a value with "=" between them, as in -var="size=3".');
  const name = text.slice(0, at);
  if (name.endsWith(" ")) fail("Invalid -var option", `Remove the space between "${name.trim()}" and the equals sign.`);
  return [name, text.slice(at + 1)];
}

export function readVariableInputs(options: {
  readonly files: ConfigFiles;
  readonly env: Environment;
  /** In the order that they were given. */
  readonly args: readonly VariableArgument[];
}): VariableInputs {
  const { files, env, args } = options;
  const problems = new ConfigProblems();
  const given = new Map<string, Given>();
  for (const [key, text] of Object.entries(env)) {
    if (!key.startsWith(ENVIRONMENT_PREFIX) || text === undefined) continue;
    given.set(key.slice(ENVIRONMENT_PREFIX.length), { from: "environment", text });
  }
  const automatic = automaticFiles(files).map((text): VariableArgument => ({ kind: "file", text }));
  problems.each([...automatic, ...args], (argument) => {
    const { kind, text, contents, optional, fed } = argument;
    if (fed) {
      given.set(text, { from: "root", ...fed });
    } else if (kind === "var") {
      const [name, value] = splitAssignment(text);
      given.set(name, { from: "flag", text: value, optional });
    } else {
      for (const attribute of readFile(problems, text, contents ?? files.read(text))) {
        given.set(attribute.name, { from: "file", attribute, automatic: automatic.includes(argument), optional });
      }
    }
  });
  const valueOf = (variable: Variable): Value | undefined => {
    const found = given.get(variable.name);
    return found && parseGiven(variable, found);
  };
  return { given, diagnostics: problems.diagnostics, valueOf };
}
