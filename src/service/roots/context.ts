/** Gives a root the context that a command run in its own folder would have, with its name on all that it reports. */
import { existsSync } from "node:fs";
import path from "node:path";
import { type Diagnostic, DiagnosticError, diagnosticsOf, fail } from "../../base/diagnostics.ts";
import type { RunEvent } from "../../base/events.ts";
import type { Environment } from "../../base/package.ts";
import type { VariableArgument } from "../../config/variables/inputs.ts";
import { openContext, type Question, readLockSettings, type RunContext, spelledAsEntered } from "../context.ts";

export function inRoot(root: string, diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.map((diagnostic) => ({ ...diagnostic, root: diagnostic.root ?? root }));
}

/** Names the root in whatever `work` throws. */
export async function blamingRoot<T>(root: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    throw new DiagnosticError(inRoot(root, diagnosticsOf(thrown)));
  }
}

/** A file is named from the working directory, and each root takes only the variables that it declares. */
export function variablesForRoots({ cwd }: RunContext, given: readonly VariableArgument[]): VariableArgument[] {
  return given.map((one) => ({
    ...one,
    optional: true,
    text: one.kind === "file" ? path.resolve(cwd, one.text) : one.text,
  }));
}

function named(root: string, event: RunEvent): RunEvent {
  if (event.type === "diagnostic") return { ...event, root, diagnostic: { root, ...event.diagnostic } };
  return "step" in event ? { ...event, root, step: { ...event.step, root } } : { ...event, root };
}

/** What the roots of one run, known by its signal, have said of the machine that they share. */
const said = new WeakMap<AbortSignal, Set<string>>();

/** What is wrong with the CLI configuration would otherwise be told by every root. */
function isRepeat({ signal }: RunContext, event: RunEvent): boolean {
  let text: string;
  if (event.type === "program-output" && event.once) text = event.text;
  else if (event.type === "diagnostic" && event.diagnostic.code === "dev-overrides")
    text = event.diagnostic.detail ?? "";
  else return false;
  const texts = said.get(signal) ?? new Set();
  const isKnown = texts.has(text);
  said.set(signal, texts.add(text));
  return isKnown;
}

/** These name their files from the working directory, and not from each root. */
function cliConfigFrom({ env, cwd }: RunContext): Environment {
  const given = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].flatMap((name) =>
    env[name] ? [[name, path.resolve(cwd, env[name])]] : [],
  );
  return Object.fromEntries(given) as Environment;
}

/** `dir` is absolute. A root with no `tandem.hcl` of its own has the working directory's settings. */
export async function rootContext(
  outer: RunContext,
  { name, dir }: { readonly name: string; readonly dir: string },
): Promise<RunContext> {
  const { env, signal, abandoned, atEnd, clock, random, prompt } = outer;
  if (env.TF_DATA_DIR && path.isAbsolute(env.TF_DATA_DIR))
    fail("TF_DATA_DIR must be relative with -all", "Each root needs a data folder of its own.");
  const spelled = path.resolve(spelledAsEntered(outer.cwd, env), path.relative(outer.cwd, dir));
  const own = openContext({
    cwd: dir,
    originalCwd: dir,
    env: { ...env, ...cliConfigFrom(outer), PWD: spelled },
    signal,
    abandoned,
    atEnd,
    emit: (event) => (isRepeat(outer, event) ? undefined : outer.emit(named(name, event))),
    prompt: prompt && ((question: Question) => prompt({ ...question, title: `${question.title} (in root ${name})` })),
    variables: variablesForRoots(outer, outer.variables ?? []),
  });
  const context = { ...own, clock, random };
  if (!existsSync(path.join(dir, "tandem.hcl")))
    return { ...context, settings: outer.settings, lockSettings: outer.lockSettings };
  return { ...context, lockSettings: await blamingRoot(name, () => readLockSettings(context)) };
}
