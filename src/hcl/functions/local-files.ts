import fs from "node:fs";
import { systemCode } from "../../base/diagnostics.ts";
import { readUpTo } from "../../base/files.ts";
import type { FileReader } from "./function.ts";

const MAX_FILE_BYTES = 256 * 1024 * 1024;

function tooLarge(): never {
  throw new Error("the file is larger than the limit of 256 MiB");
}

/** The machine's own file system. */
export const localFiles: FileReader = {
  read: (path) => readUpTo(path, MAX_FILE_BYTES) ?? tooLarge(),
  kind(path) {
    try {
      const stats = fs.statSync(path);
      return stats.isFile() ? "file" : stats.isDirectory() ? "directory" : "other";
    } catch (thrown) {
      if (systemCode(thrown) === "ENOENT") return undefined;
      throw thrown;
    }
  },
  list: (directory) => fs.readdirSync(directory),
};
