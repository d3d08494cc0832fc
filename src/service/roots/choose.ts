/** Tells root modules from the other folders. Where it is in doubt, a folder is left alone, with a warning. */
import fs from "node:fs";
import path from "node:path";
import { fail, warning } from "../../base/diagnostics.ts";
import { compareStrings } from "../../base/text.ts";
import type { RootPath, RootSettings } from "../../config/settings/roots.ts";
import { accept, type RunContext } from "../context.ts";
import type { Examined } from "./examine.ts";
import { configurationFolders, type Glance, holdsConfiguration, holdsResources, pathMatcher } from "./folders.ts";
import { PlaceIndex } from "./places.ts";

/** What is kept under such a name is there to be called, copied or tested. */
const LIBRARY = /(^|\/)(([^/]*[-_.])?(modules?|examples?|fixtures?|templates?)|samples?|testdata|vendor)(\/|$)/i;
/** Beneath these, a folder that shows no sign of being a root is not worth a word. */
const PLAIN_LIBRARY = /(^|\/)(([^/]*[-_.])?modules?|examples?|fixtures?|templates?|samples?|testdata|vendor)\//i;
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

function matching(folders: readonly string[], listed: readonly RootPath[]): string[] {
  const patterns = listed.filter(({ root }) => root.includes("*"));
  return patterns.flatMap(({ root, range }) => {
    const matches = folders.filter(pathMatcher(root));
    if (matches.length === 0) fail("No such root", `"${root}" matches no folder with configuration files.`, range);
    return matches;
  });
}

/** Adds the folders that `tandem.hcl` refers to, and those whose state a root reads. */
function withReliedOn(sure: readonly Examined[], all: readonly Examined[], { blocks }: RootSettings): Set<Examined> {
  const index = new PlaceIndex(all);
  const paths = blocks.flatMap(({ dependsOn, inputs }) => [...dependsOn, ...inputs.values()]);
  const referred = new Set(paths.map(({ root }) => root));
  const roots = new Set([...sure, ...all.filter(({ name }) => referred.has(name))]);
  for (const { reads } of roots) {
    for (const source of reads.flatMap(({ place }) => (place ? index.at(place) : []))) roots.add(source);
  }
  return roots;
}

function doubtFromName({ name, hasBackend, context }: Examined): string | undefined {
  if (LIBRARY.test(path.posix.dirname(name))) return "it is among modules, examples or templates";
  const isSuspect = LIBRARY.test(name) || TESTS.test(name);
  if (!isSuspect || hasBackend || holdsResources(context.cwd)) return undefined;
  return `it is ${TESTS.test(name) ? "among tests" : "named like a module or an example"}, and has no backend or state`;
}

function doubtFromContents(folder: Examined, seemsCalled: boolean, othersAreRemote: boolean): string | undefined {
  if (folder.hasBackend) return undefined;
  if (seemsCalled) return "another folder calls it as a module, and it has no backend";
  if (folder.looksLikeRoot || folder.reads.some(({ certain }) => certain)) return undefined;
  if (folder.unsetVariable)
    return `it has no backend, provider block or state, and var.${folder.unsetVariable} is not set`;
  if (othersAreRemote && folder.reads.length === 0) return "it has no backend, provider block or state";
  return undefined;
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
  const { folders, links } = configurationFolders(top);
  const showsUse = (name: string): boolean =>
    glance(path.join(top, name)).hasBackend || holdsResources(path.join(top, name));
  const candidates = new Set(
    settings.listed
      ? matching(folders, settings.listed)
      : folders.filter((name) => !PLAIN_LIBRARY.test(name) || showsUse(name)),
  );
  const isGuessed = (name: string): boolean => !settings.listed && !named.has(name);

  const examined: Examined[] = [];
  const called = new Set<string>();
  /** By a folder that is no root, or by one whose calls could not all be loaded. */
  const seemCalled = new Set<string>();
  for (const name of [...new Set([...folders, ...named])].sort(compareStrings)) {
    context.signal.throwIfAborted();
    const dir = path.join(top, name);
    const isWanted = named.has(name) || (candidates.has(name) && !called.has(dir));
    const folder = isWanted && !isExcluded(name) ? await examine(name) : undefined;
    if (folder) examined.push(folder);
    const isAside = !folder || (isGuessed(name) && doubtFromName(folder) !== undefined);
    for (const module of folder?.modules ?? []) (isAside ? seemCalled : called).add(module);
    if (folder ? folder.errors.length > 0 : !called.has(dir))
      for (const source of glance(dir).sources) seemCalled.add(source);
  }

  const uncalled = examined.filter((folder) => named.has(folder.name) || !called.has(folder.context.cwd));
  const othersAreRemote = uncalled.some(
    (folder) => folder.hasBackend && folder.place?.kind !== "local" && !doubtFromName(folder),
  );
  function doubtAbout(folder: Examined): string | undefined {
    if (!isGuessed(folder.name)) return undefined;
    return doubtFromName(folder) ?? doubtFromContents(folder, seemCalled.has(folder.context.cwd), othersAreRemote);
  }
  const sure = uncalled.filter((folder) => !doubtAbout(folder));
  const chosen = withReliedOn(sure, uncalled, settings);
  const roots = uncalled.filter((folder) => chosen.has(folder));

  const isUnsettled = (name: string): boolean => !named.has(name) && !isExcluded(name);
  const isCalled = (name: string): boolean => called.has(path.join(top, name));
  const doubts = [
    ...[...candidates]
      .filter((name) => isUnsettled(name) && isCalled(name) && showsUse(name))
      .map((name) => `${name}: it has a backend or a state, but another folder calls it as a module.`),
    ...links
      .filter((name) => isGuessed(name) && isUnsettled(name) && showsUse(name))
      .map((name) => `${name}: it is a link to a folder elsewhere.`),
    ...uncalled.filter((folder) => !chosen.has(folder)).map((folder) => `${folder.name}: ${doubtAbout(folder)}.`),
  ];
  warnOfDoubts(context, doubts);
  if (roots.length > 0) return roots;
  return fail(
    "No roots found",
    "No folder here is a root module. Those under a name such as modules or examples count only if tandem.hcl lists them.",
  );
}
