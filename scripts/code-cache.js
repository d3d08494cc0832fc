// Saves the code that V8 compiles in a few small runs, which spares every later run from compiling it.
// A cache of the whole bundle would be three times the size, and loading it costs more than compiling the rest on demand.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const RUNS = [["apply"], ["apply", "-var=stage=second"], ["destroy"]];
const RUN_TIMEOUT_MS = 60_000;

export function writeCodeCache() {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "tandem-warm-up-"));
  fs.cpSync("scripts/warm-up", cwd, { recursive: true });
  // None of the builder's own settings may reach these runs.
  const options = { cwd, env: { HOME: cwd, USERPROFILE: cwd }, encoding: "utf8", timeout: RUN_TIMEOUT_MS };
  const run = (...args) => {
    const { status, stderr } = spawnSync(process.execPath, args, options);
    if (status !== 0) console.warn(`A warm-up run failed, so the command may start more slowly.\n${stderr}`);
  };
  const [command, saver] = ["bin/tandem.js", "scripts/warm-up/save-cache.cjs"].map((file) => path.resolve(file));
  run(command, "get");
  for (const args of RUNS) run("--require", saver, command, ...args, "-auto-approve");
  fs.rmSync(cwd, { recursive: true });
}
