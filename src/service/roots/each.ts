/** The operations over many roots in which no root waits for another: `init`, `validate` and reading outputs. */
import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, diagnosticsOf, fail } from "../../base/diagnostics.ts";
import { Semaphore } from "../../base/semaphore.ts";
import { inParallel } from "../../install/parallel.ts";
import type { StoredOutput } from "../../state/state.ts";
import type { BackendOverride } from "../backend/declared.ts";
import type { LoadTests } from "../configuration.ts";
import type { Question, RunContext } from "../context.ts";
import type { InitRequest } from "../init.ts";
import { readCurrentState } from "../state/access.ts";
import { blamingRoot, inRoot, rootContext } from "./context.ts";
import { findRoots } from "./find.ts";
import type { Root, RootFilter } from "./root.ts";

/** As `Announce`, with the root that it is said of. */
export type AnnounceInRoot = (code: string, message: string, root?: string) => void;

/** One that fails stops no other, and all their errors are thrown at the end. */
function inEach<T>(
  context: RunContext,
  roots: readonly Root[],
  work: (own: RunContext, root: Root) => Promise<T>,
): Promise<T[]> {
  return inParallel(roots, async (root) => {
    context.signal.throwIfAborted();
    const own = await rootContext(context, root);
    return blamingRoot(root.name, () => work(own, root));
  });
}

/** A file of settings is the root's own if it has one, and otherwise the working directory's. */
function overridesIn({ cwd }: RunContext, dir: string, given: readonly BackendOverride[]): BackendOverride[] {
  const isShared = (file: string): boolean => !fs.existsSync(path.resolve(dir, file));
  return given.map((one) => ("file" in one && isShared(one.file) ? { file: path.resolve(cwd, one.file) } : one));
}

function askingInTurn({ prompt, signal }: RunContext): RunContext["prompt"] {
  const turn = new Semaphore(() => 1);
  async function ask(asker: NonNullable<RunContext["prompt"]>, question: Question): Promise<string> {
    await turn.enter(signal);
    return asker(question).finally(() => turn.leave());
  }
  return prompt && ((question) => ask(prompt, question));
}

/** Gives the names of the roots. With those that are picked go the ones whose outputs feed their variables. */
export async function initAll(
  context: RunContext,
  request: InitRequest,
  filter: RootFilter,
  announce: AnnounceInRoot,
): Promise<string[]> {
  if (request.fromModule ?? request.fromTemplate) fail("Invalid init options", "Many roots cannot be filled at once.");
  const given = request.backend?.overrides;
  const overridesFor = (dir: string) => given && overridesIn(context, dir, given);
  const { roots } = await findRoots(context, { filter, lenient: true, overridesFor });
  const feeding = new Set(
    roots.flatMap(({ selected, inputs }) => (selected ? Array.from(inputs.values(), ({ root }) => root) : [])),
  );
  const wanted = roots.filter(({ name, selected }) => selected || feeding.has(name));
  const { init } = await import("../init.ts");
  const sharedInstalls = {
    cacheDir: path.join(context.dataDir, "plugin-cache"),
    fetched: new Map(),
    hashing: new Map(),
    turn: new Semaphore(() => 1),
  };
  const pluginDirs = request.pluginDirs?.map((dir) => path.resolve(context.cwd, dir));
  return inEach({ ...context, prompt: askingInTurn(context) }, wanted, async (own, { name, dir }) => {
    const backend = request.backend && { ...request.backend, overrides: overridesFor(dir) };
    const itsRequest = { ...request, variables: own.variables ?? [], backend, pluginDirs, sharedInstalls };
    await init(own, itsRequest, (code, message) => announce(code, message, name));
    return name;
  });
}

export interface ValidatedRoots {
  readonly roots: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

/** The problems of every root, and those in how they fit together. */
export async function validateAll(
  outer: RunContext,
  filter: RootFilter,
  loadTests?: LoadTests,
): Promise<ValidatedRoots> {
  const found: Diagnostic[] = [];
  const context: RunContext = {
    ...outer,
    emit: (event) => (event.type === "diagnostic" ? void found.push(event.diagnostic) : outer.emit(event)),
  };
  try {
    const roots = (await findRoots(context, { filter, lenient: true })).roots.filter(({ selected }) => selected);
    const [{ validate }, { withSharedParts }] = await Promise.all([import("../project.ts"), import("./shared.ts")]);
    const problems = await withSharedParts(context, [], undefined, (shared) =>
      inEach(context, roots, async (own, { name }) =>
        inRoot(name, await validate({ ...own, shared }, own.variables ?? [], loadTests)),
      ),
    );
    return { roots: roots.map(({ name }) => name), diagnostics: [...found, ...problems.flat()] };
  } catch (thrown) {
    return { roots: [], diagnostics: [...found, ...diagnosticsOf(thrown)] };
  }
}

/** By root, as stored. */
export async function outputsOfAll(
  context: RunContext,
  filter: RootFilter,
): Promise<Map<string, ReadonlyMap<string, StoredOutput>>> {
  const roots = (await findRoots(context, { filter })).roots.filter(({ selected }) => selected);
  const read = async (own: RunContext, { name }: Root) => [name, (await readCurrentState(own)).outputs] as const;
  return new Map(await inEach(context, roots, read));
}
