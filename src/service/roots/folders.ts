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

/** By their paths from `top`, sorted. A link to a folder is not followed. */
export function configurationFolders(top: string): string[] {
  const pending = ["."];
  const found: string[] = [];
  for (const name of pending) {
    const files: string[] = [];
    for (const entry of entriesOf(path.join(top, name), name)) {
      if (!entry.isDirectory()) files.push(entry.name);
      else if (!NEVER_ENTERED.test(entry.name)) pending.push(path.posix.join(name, entry.name));
    }
    if (holdsConfiguration(files)) found.push(name);
    if (pending.length > MAX_FOLDERS)
      fail("Too many folders", `-all looks through at most ${MAX_FOLDERS} folders. Run it from further down.`);
  }
  return found.sort(compareStrings);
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
  return {
    callsModules: MODULE_CALL.test(text),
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
        return { callsModules: true, readsState: true, files: [], rootFiles: [] };
      }
    });
}
