/** Tells root modules from the other folders. Where it is in doubt, a folder is left alone, with a warning. */
import fs from "node:fs";
import path from "node:path";
import { diagnosticsOf, fail, warning } from "../../base/diagnostics.ts";
import { compareStrings } from "../../base/text.ts";
import { filesOnDisk } from "../../config/load/files.ts";
import { loadModule } from "../../config/load/module.ts";
import type { RootPath, RootSettings } from "../../config/settings/roots.ts";
import { evaluateConstant } from "../../hcl/evaluate.ts";
import { accept, type RunContext } from "../context.ts";
import type { Examined } from "./examine.ts";
import { configurationFolders, type Glance, holdsConfiguration, pathMatcher } from "./folders.ts";
import { PlaceIndex } from "./places.ts";

/** What is kept under such a name is there to be called, copied or tested. */
const LIBRARY = /(^|\/)(([^/]*[-_.])?(modules?|examples?|fixtures?|templates?)|samples?|testdata|vendor)(\/|$)/i;
/** This may as well be an environment. */
const TESTS = /(^|\/)tests?(\/|$)/i;

export interface Chooser {
  readonly glance: (dir: string) => Glance;
  readonly examine: (name: string) => Promise<Examined>;
}

function requireFolder(top: string, { root, range }: RootPath): string {
  if (path.isAbsolute(root) || root.split("/")[0] === "..")
    fail("Invalid root", `"${root}" is not beneath the folder of this file.`, range);
  const dir = path.join(top, root);
  const isFolder = fs.existsSync(dir) && fs.statSync(dir).isDirectory();
  if (!isFolder || !holdsConfiguration(fs.readdirSync(dir)))
    fail("No such root", `"${root}" is not a folder with configuration files.`, range);
  return root;
}

/** For a folder that is no root. Its calls still show that the folders they name are modules. */
function calledBy(dir: string): string[] {
  const called: string[] = [];
  try {
    for (const { source } of loadModule(".", filesOnDisk(dir), { dialect: undefined }).module.calls.values()) {
      const text = evaluateConstant(source);
      if (text.kind === "string" && /^\.\.?(\/|$)/.test(text.value)) called.push(path.resolve(dir, text.value));
    }
  } catch (thrown) {
    diagnosticsOf(thrown);
  }
  return called;
}

function candidatesAmong(folders: readonly string[], { listed }: RootSettings): Set<string> {
  if (!listed) return new Set(folders.filter((name) => !LIBRARY.test(name)));
  const patterns = listed.filter(({ root }) => root.includes("*"));
  return new Set(
    patterns.flatMap(({ root, range }) => {
      const matches = folders.filter(pathMatcher(root));
      if (matches.length === 0) fail("No such root", `"${root}" matches no folder with configuration files.`, range);
      return matches;
    }),
  );
}

/** The folders that `tandem.hcl` refers to, or whose state another reads. */
function reliedOn(folders: readonly Examined[], { blocks }: RootSettings): Set<string> {
  const index = new PlaceIndex(folders);
  const read = folders.flatMap(({ reads }) => reads.flatMap(({ place }) => (place ? index.at(place) : [])));
  const referred = blocks.flatMap(({ dependsOn, inputs }) => [...dependsOn, ...inputs.values()]);
  return new Set([...read.map(({ name }) => name), ...referred.map(({ root }) => root)]);
}

function doubtAbout(folder: Examined, calledByExample: boolean, othersAreRemote: boolean): string | undefined {
  if (folder.hasBackend) return undefined;
  if (TESTS.test(folder.name)) return "it is among tests, and has no backend";
  if (calledByExample) return "an example, a test or a module calls it, and it has no backend";
  if (folder.looksLikeRoot || folder.reads.some(({ certain }) => certain)) return undefined;
  if (folder.unsetVariable)
    return `it has no backend, provider block or state, and var.${folder.unsetVariable} is not set`;
  if (othersAreRemote && folder.reads.length === 0) return "it has no backend, provider block or state";
  return undefined;
}

function hasBeenRun(dir: string): boolean {
  return [".", ".terraform"].some((folder) => fs.existsSync(path.join(dir, folder, "terraform.tfstate")));
}

function warnOfDoubts(context: RunContext, doubts: readonly string[]): void {
  if (doubts.length === 0) return;
  const advice = 'In tandem.hcl, a block such as root "PATH" {} makes one a root, and exclude_roots ends this warning.';
  accept(context, [warning("Some folders are not taken for roots", `${doubts.join("\n")}\n\n${advice}`)]);
}

/** Sorted by name. */
export async function chooseRoots(
  context: RunContext,
  settings: RootSettings,
  { glance, examine }: Chooser,
): Promise<Examined[]> {
  const top = context.cwd;
  const exclusions = settings.excluded.map(({ root }) => pathMatcher(root, { orBeneath: root !== "." }));
  const isExcluded = (name: string): boolean => exclusions.some((excludes) => excludes(name));
  const written = [...(settings.listed ?? []).filter(({ root }) => !root.includes("*")), ...settings.blocks];
  const named = new Set(written.map((root) => requireFolder(top, root)));
  const folders = configurationFolders(top);
  const candidates = candidatesAmong(folders, settings);

  const examined: Examined[] = [];
  const called = new Set<string>();
  const calledByExamples = new Set<string>();
  for (const name of [...new Set([...folders, ...named])].sort(compareStrings)) {
    context.signal.throwIfAborted();
    const dir = path.join(top, name);
    const isWanted = named.has(name) || (candidates.has(name) && !called.has(dir));
    if (isWanted && !isExcluded(name)) {
      const folder = await examine(name);
      examined.push(folder);
      for (const module of folder.modules)
        (TESTS.test(name) && !folder.hasBackend ? calledByExamples : called).add(module);
    } else if (!settings.listed && !called.has(dir) && glance(dir).callsModules) {
      for (const module of calledBy(dir)) calledByExamples.add(module);
    }
  }

  const uncalled = examined.filter((folder) => named.has(folder.name) || !called.has(folder.context.cwd));
  const needed = reliedOn(uncalled, settings);
  const othersAreRemote = uncalled.some(({ hasBackend, place }) => hasBackend && place?.kind !== "local");
  const isLeftAsModule = (name: string): boolean =>
    !named.has(name) && !isExcluded(name) && called.has(path.join(top, name));
  const doubts = [...candidates]
    .filter((name) => isLeftAsModule(name) && hasBeenRun(path.join(top, name)))
    .map((name) => `${name}: it has a state, but another folder calls it as a module.`);
  const roots = uncalled.filter((folder) => {
    if (settings.listed || named.has(folder.name) || needed.has(folder.name)) return true;
    const doubt = doubtAbout(folder, calledByExamples.has(folder.context.cwd), othersAreRemote);
    if (doubt) doubts.push(`${folder.name}: ${doubt}.`);
    return !doubt;
  });
  warnOfDoubts(context, doubts);
  if (roots.length > 0) return roots;
  return fail(
    "No roots found",
    "No folder here is a root module. Those under a name such as modules or examples count only if tandem.hcl lists them.",
  );
}
