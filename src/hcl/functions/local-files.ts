import fs from "node:fs";
import { basename, join } from "node:path";
import { systemCode } from "../../base/diagnostics.ts";
import { readUpTo } from "../../base/files.ts";
import type { DirectoryEntry, FileKind, FileReader } from "./function.ts";

const MAX_FILE_BYTES = 256 * 1024 * 1024;
const LEADS_NOWHERE = new Set<string | undefined>(["ENOENT", "ENOTDIR", "ELOOP"]);

function tooLarge(): never {
  throw new Error("the file is larger than the limit of 256 MiB");
}

function kindOf(entry: fs.Stats | fs.Dirent): FileKind {
  return entry.isFile() ? "file" : entry.isDirectory() ? "directory" : "other";
}

function entryAt(path: string): DirectoryEntry | undefined {
  try {
    const stats = fs.lstatSync(path);
    if (!stats.isSymbolicLink()) return { name: basename(path), kind: kindOf(stats) };
    return { name: basename(path), kind: kindOf(fs.statSync(path)), link: fs.realpathSync.native(path) };
  } catch (thrown) {
    if (LEADS_NOWHERE.has(systemCode(thrown))) return undefined;
    throw thrown;
  }
}

/** The machine's own file system. */
export const localFiles: FileReader = {
  read: (path) => readUpTo(path, MAX_FILE_BYTES) ?? tooLarge(),
  kind(path) {
    try {
      return kindOf(fs.statSync(path));
    } catch (thrown) {
      if (systemCode(thrown) === "ENOENT") return undefined;
      throw thrown;
    }
  },
  entry: entryAt,
  list: (directory) =>
    fs.readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
      const { name } = entry;
      return entry.isSymbolicLink() ? (entryAt(join(directory, name)) ?? []) : { name, kind: kindOf(entry) };
    }),
};
