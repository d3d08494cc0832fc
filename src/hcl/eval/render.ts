/** Renders the templates of `templatefile` and `templatestring`. */
import { diagnosticsOf, fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { formatRange } from "../../base/source.ts";
import { didYouMean } from "../../base/text.ts";
import type { Value } from "../../values/value.ts";
import type { Traversal } from "../ast.ts";
import { FunctionError, revealing } from "../functions/function.ts";
import type { FileReader, FunctionContext } from "../functions/index.ts";
import { parseTemplate } from "../parse.ts";
import { references } from "../references.ts";
import type { FunctionHost, Scope } from "../scope.ts";
import { compile } from "./compile.ts";
import { newFrame } from "./frame.ts";
import type { Compiled } from "./frame.ts";

const MAX_CACHED_TEMPLATES = 256;
const VARIABLES_ARGUMENT = 1;

interface ParsedTemplate {
  readonly text: string;
  readonly references: readonly Traversal[];
  readonly run: Compiled;
}

const parsedByName = new Map<string, ParsedTemplate>();
const templateScopes = new WeakSet<Scope>();

/** A scope that holds just the given names. */
export function variableScope(variables: ReadonlyMap<string, Value>, functions?: FunctionHost): Scope {
  const resolve: Scope["resolve"] = ({ root }) => {
    const value =
      variables.get(root) ??
      fail("Unknown variable", `There is no variable named "${root}".${didYouMean(root, variables.keys())}`);
    return { value, consumed: 0 };
  };
  return { resolve, functions };
}

function templateError([first]: readonly Diagnostic[]): FunctionError {
  const { subject, summary, detail = "" } = first!;
  const place = subject ? `${formatRange(subject)}: ` : "";
  return new FunctionError(`${place}${summary}; ${revealing(detail.replace(/\.$/, ""))}`);
}

function parsed(text: string, name: string): ParsedTemplate {
  let template = parsedByName.get(name);
  if (template?.text === text) return template;
  try {
    const expression = parseTemplate({ name, text });
    template = { text, references: references(expression), run: compile(expression) };
  } catch (thrown) {
    throw templateError(diagnosticsOf(thrown));
  }
  if (parsedByName.size >= MAX_CACHED_TEMPLATES) parsedByName.clear();
  parsedByName.set(name, template);
  return template;
}

function render(
  caller: Scope,
  text: string,
  name: string,
  variables: ReadonlyMap<string, Value>,
  files: FileReader,
): Value {
  if (templateScopes.has(caller)) throw new FunctionError("a template cannot call templatefile or templatestring");
  const template = parsed(text, name);
  const missing = template.references.find(({ root }) => !variables.has(root));
  if (missing) {
    const key = revealing(`"${missing.root}"`);
    const message = `vars map does not contain key ${key}, referenced at ${formatRange(missing.range)}`;
    throw new FunctionError(message, VARIABLES_ARGUMENT);
  }
  const scope = {
    ...variableScope(variables, { ...caller.functions!, files }),
    callProvider: caller.callProvider?.bind(caller),
  };
  templateScopes.add(scope);
  const frame = newFrame(scope);
  const result = template.run(frame);
  if (frame.faults.length > 0) throw templateError(frame.faults.map(({ diagnostic }) => diagnostic));
  return result;
}

/** For a scope that has functions. */
export function functionContext(scope: Scope): FunctionContext {
  return { renderTemplate: (...args) => render(scope, ...args), ...scope.functions! };
}
