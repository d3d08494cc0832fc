/** Asks git which files differ from a ref. */
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { fail, messageOf, systemCode } from "./diagnostics.ts";
import { objectOf, textOf } from "./json-access.ts";
import type { Environment } from "./package.ts";

const GIT_TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

interface Where {
  readonly cwd: string;
  readonly env: Environment;
  readonly signal: AbortSignal;
}

async function git({ env, signal }: Where, cwd: string, args: readonly string[], doing: string): Promise<string> {
  try {
    const options = { cwd, env, signal, timeout: GIT_TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
    return (await promisify(execFile)("git", args, options)).stdout;
  } catch (thrown) {
    signal.throwIfAborted();
    if (systemCode(thrown) === "ENOENT") fail("Git is not installed", "git must be available and on the PATH.");
    return fail(`Git could not ${doing}`, textOf(objectOf(thrown).stderr).trim() || messageOf(thrown));
  }
}

/** Absolute. Changes that are not committed count, and so do new files that git does not ignore. */
export async function changedFiles(context: Where, ref: string): Promise<string[]> {
  if (!/^[^-]/.test(ref) || ref.includes("\0"))
    fail("Invalid git ref", `${JSON.stringify(ref)} is not a branch, tag or commit.`);
  const top = (await git(context, context.cwd, ["rev-parse", "--show-toplevel"], "find the repository")).slice(0, -1);
  const finding = `find the commit ${JSON.stringify(ref)}`;
  const object = (await git(context, top, ["rev-parse", "--verify", ref], finding)).trim();
  if (!/^[\da-f]+$/.test(object)) fail("Invalid git ref", `${JSON.stringify(ref)} is not one commit.`);
  const lists = await Promise.all([
    git(context, top, ["diff", "--name-only", "--no-renames", "-z", `${object}^{commit}`, "--"], "list the changes"),
    git(context, top, ["ls-files", "--others", "--exclude-standard", "-z"], "list the new files"),
  ]);
  const names = lists.flatMap((list) => list.split("\0")).filter(Boolean);
  const real = fs.realpathSync(top);
  return names.map((name) => path.resolve(real, name));
}
