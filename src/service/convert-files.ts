/**
 * Puts a program in the place of the HCL that it came from.
 *
 * The originals are copied first, then the program appears whole, and only then does any HCL go. So a kill at any point
 * leaves each block declared once or twice, which is an error, and never not at all, which would destroy its objects.
 */
import fs from "node:fs";
import path from "node:path";
import { fail } from "../base/diagnostics.ts";
import { fileError, readTextFile } from "../base/files.ts";
import { replaceFile } from "../base/replace-file.ts";
import type { RunContext } from "./context.ts";
import { guardProgram } from "./program-guard.ts";

/** No tool reads a file of this name as configuration. */
export const BACKUP_SUFFIX = ".before-convert";

export interface FileChange {
  readonly name: string;
  /** The text that was converted. */
  readonly before: string;
  /** Undefined removes the file. */
  readonly after: Uint8Array | undefined;
}

export function refuseToOverwrite(cwd: string, names: readonly string[]): void {
  const taken = names.find((name) => fs.lstatSync(path.join(cwd, name), { throwIfNoEntry: false }));
  if (taken) fail("A file is in the way", `Converting would write ${taken}, which exists. Move it away first.`);
}

export function swapFiles(
  context: RunContext,
  program: { readonly name: string; readonly text: string },
  changes: readonly FileChange[],
): void {
  const at = (name: string): string => path.join(context.cwd, name);
  const modeOf = (name: string): number => fs.statSync(at(name)).mode & 0o777;
  const undo: (() => void)[] = [];
  try {
    for (const { name, before } of changes) {
      const backup = at(name + BACKUP_SUFFIX);
      fs.copyFileSync(at(name), backup, fs.constants.COPYFILE_EXCL);
      undo.push(() => fs.rmSync(backup));
      if (readTextFile(backup, name).text !== before)
        fail(
          "A file has changed",
          `${name} was edited while it was being converted. Nothing was changed. Convert again.`,
        );
    }
    refuseToOverwrite(context.cwd, [program.name]);
    // It may hold a secret from a file that only its owner can read.
    const mode = changes.reduce((strictest, { name }) => strictest & (modeOf(name) | 0o600), 0o666);
    replaceFile(at(program.name), program.text, { mode, durable: true });
    undo.push(() => {
      fs.rmSync(at(program.name));
      guardProgram(context);
    });
    guardProgram(context);
    for (const { name, after } of changes) {
      if (after) replaceFile(at(name), after, { mode: modeOf(name), durable: true });
      else fs.rmSync(at(name));
      undo.push(() => fs.copyFileSync(at(name + BACKUP_SUFFIX), at(name)));
    }
  } catch (thrown) {
    // If a step of this fails too, the copies that are still needed stay.
    for (const step of undo.reverse()) step();
    throw fileError(thrown, "write", context.cwd);
  }
}
