/**
 * Bundles and instruments a program, and keeps the result in the data folder for as long as its inputs stay the same.
 * What the program declares is never kept, since it may depend on anything.
 */
import fs from "node:fs";
import path from "node:path";
import { packagePath } from "../../base/package.ts";
import { replaceFile } from "../../base/replace-file.ts";
import type { Instrumented } from "../runner/insertions.ts";
import { RUNNER_FILE } from "../runner/protocol.ts";
import { type BundleInputs, digestOf, inputsOf } from "./bundle-inputs.ts";
import type { Bundle } from "./bundle.ts";

const CACHE_FILE = "tandem-program.json";

export interface Compiled {
  readonly bundle: Bundle;
  readonly instrumented: Instrumented;
}

interface Cached {
  /** Which build of Tandem made it, and from which files. */
  readonly origin: string;
  readonly inputs: BundleInputs;
  /** Of the inputs, as they were before they were compiled. */
  readonly digest?: string;
  readonly compiled: Compiled;
}

/** Trouble with the cache costs only time. Compiling reports whatever is wrong with the program's own files. */
function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Without a `dataDir` that exists, nothing is kept. */
export async function compileProgram(cwd: string, fileNames: readonly string[], dataDir?: string): Promise<Compiled> {
  const folder = fs.realpathSync(cwd);
  const file = dataDir && fs.existsSync(dataDir) ? path.join(dataDir, CACHE_FILE) : undefined;
  const runner = packagePath("dist", RUNNER_FILE);
  const origin = JSON.stringify([runner, fs.statSync(runner).ctimeMs, folder, fileNames]);
  const stored = file ? ifPossible(() => JSON.parse(fs.readFileSync(file, "utf8")) as Cached) : undefined;
  const cached = stored?.origin === origin ? stored : undefined;

  // The inputs are known only after compiling, and a digest taken then could be of files that were edited meanwhile.
  // So it is taken now, of those expected. If they prove to be others, it matches nothing, and the next run mends that.
  const entries = fileNames.map((name) => path.join(folder, name)).map((found) => ({ named: found, found }));
  const expected = cached?.inputs ?? ifPossible(() => inputsOf(entries));
  const digest = expected && ifPossible(() => digestOf(expected));
  if (digest && digest === cached?.digest) return cached.compiled;

  const { bundle, resolutions } = await (await import("./bundle.ts")).bundleProgram(folder, fileNames);
  const compiled = { bundle, instrumented: (await import("./instrument.ts")).instrument(bundle.code) };
  const inputs = resolutions && ifPossible(() => inputsOf(resolutions));
  if (file && inputs) {
    const text = JSON.stringify({ origin, inputs, digest, compiled } satisfies Cached);
    // The source may hold a secret.
    ifPossible(() => replaceFile(file, text, { mode: 0o600 }));
  }
  return compiled;
}
