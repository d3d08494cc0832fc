/**
 * Everything on disk that decides what a program's bundle holds, so that a kept bundle can be shown to be current.
 *
 * That is worked out only where it is simple. A program has no such list if it imports a package or a pattern, imports
 * through a link or a package.json, or has a tsconfig.json that extends a package's.
 */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/** One import, by absolute paths: what it names, and the file that was found for that. */
export interface Resolution {
  readonly named: string;
  readonly found: string;
}

export interface BundleInputs {
  /** Their contents count, and so does their absence. */
  readonly files: readonly string[];
  /** Paths without an extension. A new file that starts with one might be imported in place of the old. */
  readonly stems: readonly string[];
}

const COMPILER_SETTINGS = ["tsconfig.json", "jsconfig.json"];
const EXTENDS = /"extends"\s*:\s*"(\.\.?\/[^"\\]*\.json)"/g;

const stemOf = (file: string): string => path.join(path.dirname(file), path.parse(file).name);
const isReal = (file: string): boolean => fs.realpathSync.native(file) === file;

/** No link and no package.json had a say in it. */
function isDirect({ named, found }: Resolution): boolean {
  if (!isReal(found) || fs.existsSync(path.join(named, "package.json"))) return false;
  return [named, stemOf(named), path.join(named, "index")].includes(stemOf(found));
}

function foldersAbove(files: readonly string[]): string[] {
  const folders = new Set(files.map((file) => path.dirname(file)));
  for (const folder of folders) folders.add(path.dirname(folder));
  return [...folders];
}

/** These and all that they extend. Undefined unless each names at most one other, by its path. */
function withExtended(settings: readonly string[]): string[] | undefined {
  const all = new Set(settings);
  for (const file of all) {
    if (!fs.existsSync(file)) continue;
    const text = fs.readFileSync(file, "utf8");
    if (!isReal(file) || /"extends"|\\u/.test(text.replace(EXTENDS, ""))) return undefined;
    for (const [, base = ""] of text.matchAll(EXTENDS)) all.add(path.resolve(path.dirname(file), base));
  }
  return [...all];
}

export function inputsOf(resolutions: readonly Resolution[]): BundleInputs | undefined {
  if (!resolutions.every(isDirect)) return undefined;
  const sources = resolutions.map(({ found }) => found);
  const folders = foldersAbove(sources);
  const settings = withExtended(folders.flatMap((folder) => COMPILER_SETTINGS.map((name) => path.join(folder, name))));
  if (!settings) return undefined;
  const packages = [...folders, ...resolutions.map(({ named }) => named)].map((at) => path.join(at, "package.json"));
  const stems = resolutions.flatMap(({ named, found }) => [stemOf(named), stemOf(found)]);
  return {
    files: [...new Set([...sources, ...settings, ...packages])].sort(),
    stems: [...new Set(stems)].sort(),
  };
}

/** The time of the last change shows an edit that was made and undone while the bundle was being built. */
function stateOfFile(file: string): unknown {
  if (!fs.existsSync(file)) return null;
  const contents = createHash("sha256").update(fs.readFileSync(file)).digest("base64");
  return [fs.realpathSync.native(file), fs.statSync(file).ctimeMs, contents];
}

/** A link may come to lead somewhere without any change beside it. */
function stateOfEntry(file: string): unknown {
  return [file, fs.existsSync(file) && [fs.realpathSync.native(file), fs.statSync(file).isDirectory()]];
}

/** A hash of what the disk holds for the inputs now. */
export function digestOf({ files, stems }: BundleInputs): string {
  const folders = new Set(stems.map((stem) => path.dirname(stem)));
  // esbuild takes no notice of case when it looks for a file.
  const wanted = new Set(stems.map((stem) => stem.toLowerCase()));
  const isCandidate = (file: string): boolean =>
    [file, stemOf(file), stemOf(stemOf(file))].some((stem) => wanted.has(stem.toLowerCase()));
  const entries = [...folders].flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)));
  const state = [files, stems, files.map(stateOfFile), entries.filter(isCandidate).map(stateOfEntry)];
  return createHash("sha256").update(JSON.stringify(state)).digest("base64");
}
