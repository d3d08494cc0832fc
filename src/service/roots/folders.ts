/** The folders that hold configuration, and what can be told of each without parsing it. */
import fs from "node:fs";
import path from "node:path";
import { ensure } from "../../base/collections.ts";
import { diagnosticsOf, fail, systemCode } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { compareStrings } from "../../base/text.ts";
import { configFileNames } from "../../config/load/dialect.ts";
import { filesOnDisk, isScriptFile } from "../../config/load/files.ts";

const MAX_FOLDERS = 200_000;
const NEVER_ENTERED = /^(\..*|node_modules|terraform\.tfstate\.d)$/s;
const MODULE_CALL = /(^|\*\/)[ \t]*module\b|"module"\s*:/m;
const LOCAL_SOURCE = /\bsource"?\s*[=:]\s*"(\.\.?(?:\/[^"\n]*)?)"/g;
const BACKEND = /(^|\{)[ \t]*(backend[ \t]+"?\w+"?|cloud)[ \t]*\{|"(backend|cloud)"\s*:\s*[{[]/m;
/** The start of a path that is written out in a call such as `file("${path.module}/../x")`. */
const FILE_CALL = /\b(?:file\w*|templatefile)\(\s*"(\$\{path\.(?:module|root|cwd)\}\/)?([^"$\n]*)(["$])/g;

export function holdsConfiguration(names: readonly string[]): boolean {
  return configFileNames(names).length > 0 || names.some(isScriptFile);
}

function entriesOf(dir: string, name: string): fs.Dirent[] {
  try {
    return fs.readdirSync(dir, { withFileTypes: true });
  } catch (thrown) {
    // Such as a container's volume. No root could run there.
    if (systemCode(thrown) === "EACCES") return [];
    throw fileError(thrown, "read", name);
  }
}

export interface Folders {
  readonly folders: readonly string[];
  /** The links to such folders that are not beneath `top`. No link is entered. */
  readonly links: readonly string[];
}

function leadsOutToConfiguration(top: string, name: string): boolean {
  const link = path.join(top, name);
  if (!fs.existsSync(link) || !fs.statSync(link).isDirectory()) return false;
  const isOutside = path.relative(fs.realpathSync(top), fs.realpathSync(link)).split(path.sep)[0] === "..";
  return isOutside && holdsConfiguration(entriesOf(link, name).map((entry) => entry.name));
}

/** By their paths from `top`, sorted. */
export function configurationFolders(top: string): Folders {
  const pending = ["."];
  const found: string[] = [];
  const links: string[] = [];
  for (const name of pending) {
    const files: string[] = [];
    for (const entry of entriesOf(path.join(top, name), name)) {
      if (!entry.isDirectory()) files.push(entry.name);
      if (entry.isFile() || NEVER_ENTERED.test(entry.name)) continue;
      const inner = path.posix.join(name, entry.name);
      if (entry.isDirectory()) pending.push(inner);
      else if (leadsOutToConfiguration(top, inner)) links.push(inner);
    }
    if (holdsConfiguration(files)) found.push(name);
    if (pending.length > MAX_FOLDERS)
      fail("Too many folders", `-all looks through at most ${MAX_FOLDERS} folders. Run it from further down.`);
  }
  return { folders: found.sort(compareStrings), links: links.sort(compareStrings) };
}

/** Whether a state file in the folder, of any workspace, tracks something. One that is encrypted may. */
export function holdsResources(dir: string): boolean {
  const workspaces = path.join(dir, "terraform.tfstate.d");
  const names = fs.existsSync(workspaces) ? fs.readdirSync(workspaces) : [];
  return [dir, ...names.map((name) => path.join(workspaces, name))]
    .map((folder) => path.join(folder, "terraform.tfstate"))
    .some((file) => fs.existsSync(file) && /"(instances|encrypted_data)"/.test(fs.readFileSync(file, "utf8")));
}

/** `*` stands for part of one name, and `**` for any number of folders. */
export function pathMatcher(pattern: string, { orBeneath = false } = {}): (name: string) => boolean {
  const segmentSource = (segment: string): string =>
    segment === "**" ? "(?:[^/]+/)*" : `${segment.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, "[^/]*")}/`;
  const segments = pattern === "." ? [] : pattern.split("/");
  const regex = new RegExp(`^${segments.map(segmentSource).join("")}${orBeneath ? "" : "$"}`);
  return (name) => regex.test(name === "." ? "" : `${name}/`);
}

/** Each may be true of a folder for which it does not hold, but never the other way round. */
export interface Glance {
  readonly callsModules: boolean;
  readonly readsState: boolean;
  readonly hasBackend: boolean;
  /** Absolute: the folders that it seems to call. A file with a syntax error still gives them. */
  readonly sources: readonly string[];
  /** Absolute: where its links lead, and the files that it reads from its own folder. */
  readonly files: readonly string[];
  /** Those that it reads from its root's folder. */
  readonly rootFiles: readonly string[];
}

function glanceAt(dir: string): Glance {
  const disk = filesOnDisk(dir);
  const names = disk.list(".") ?? [];
  const text = configFileNames(names)
    .map((name) => disk.read(name))
    .join("\n");
  const files = names
    .map((name) => path.join(dir, name))
    .filter((file) => fs.lstatSync(file).isSymbolicLink() && fs.existsSync(file))
    .map((link) => fs.realpathSync(link));
  const rootFiles: string[] = [];
  for (const [, base, start = "", end] of text.matchAll(FILE_CALL)) {
    const file = end === "$" ? start.replace(/[^/]*$/, "") : start;
    if (base?.includes("module")) files.push(path.resolve(dir, file));
    else rootFiles.push(file);
  }
  const callsModules = MODULE_CALL.test(text);
  return {
    callsModules,
    hasBackend: BACKEND.test(text),
    sources: Array.from(callsModules ? text.matchAll(LOCAL_SOURCE) : [], ([, source = ""]) =>
      path.resolve(dir, source),
    ),
    readsState: text.includes("terraform_remote_state"),
    files,
    rootFiles,
  };
}

/** Reads each folder once, however many roots call it. */
export function glancer(): (dir: string) => Glance {
  const glances = new Map<string, Glance>();
  return (dir) =>
    ensure(glances, dir, () => {
      try {
        return glanceAt(dir);
      } catch (thrown) {
        // Loading the folder then says what is wrong.
        diagnosticsOf(thrown);
        return { callsModules: true, readsState: true, hasBackend: false, sources: [], files: [], rootFiles: [] };
      }
    });
}
