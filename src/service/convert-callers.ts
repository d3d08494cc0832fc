/** Only a root module can be TypeScript, so whatever calls the folder as a module stops working once it is converted. */
import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, warning } from "../base/diagnostics.ts";
import { filesOnDisk, isHclFile } from "../config/load/files.ts";
import { loadModule } from "../config/load/module.ts";
import { constantString } from "../config/load/arguments.ts";
import { ConfigProblems } from "../config/problems.ts";

/** Examples and test fixtures are no deeper, and a folder may hold a large tree of something else. */
const MAX_DEPTH = 4;
const DETAIL =
  "Only a root module can be TypeScript, so this call fails once the folder is converted. Keep the HCL if you need it.";

function callersIn(cwd: string, dir: string, depth: number): Diagnostic[] {
  // What is wrong with another configuration is no reason not to convert this one.
  const ignored = new ConfigProblems();
  const files = filesOnDisk(cwd);
  const names = ignored.attempt(() => files.list(dir));
  if (!names) return [];
  const loaded =
    depth > 0 && names.some(isHclFile)
      ? ignored.attempt(() => loadModule(dir, files, { dialect: undefined }))
      : undefined;
  const callers = [...(loaded?.module.calls.values() ?? [])]
    .filter(({ source }) => {
      const given = ignored.attempt(() => constantString(source));
      return given?.startsWith("..") && path.resolve(cwd, dir, given) === path.resolve(cwd);
    })
    .map(({ source }) => warning("This folder is also called as a module", DETAIL, source.range));
  if (depth === MAX_DEPTH) return callers;
  const below = fs
    .readdirSync(path.join(cwd, dir), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith(".") && entry.name !== "node_modules");
  return [...callers, ...below.flatMap(({ name }) => callersIn(cwd, path.posix.join(dir, name), depth + 1))];
}

/** Of the callers beneath the folder. Any elsewhere cannot be known. */
export function callerWarnings(cwd: string): Diagnostic[] {
  return callersIn(cwd, ".", 0);
}
