// Takes a copy of examples/gateway through its whole life against the emulator. It needs no account and no network.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const TANDEM = fileURLToPath(new URL("../bin/tandem.js", import.meta.url));
const STEPS = [
  ["Create the seven resources", "apply", "-auto-approve"],
  ["Nothing is left to do", "plan", "-detailed-exitcode"],
  ["Build and roll out a second release", "apply", "-auto-approve", "-var", "release=2"],
  ["Remove it all", "destroy", "-auto-approve", "-var", "release=2"],
];

async function emulatorVariables(emulator) {
  for await (const line of createInterface(emulator.stdout)) {
    const port = /127\.0\.0\.1:(\d+)/.exec(line)?.[1];
    if (!port) continue;
    const exports = execFileSync(process.execPath, [TANDEM, "emulator", "-env", `-port=${port}`], { encoding: "utf8" });
    return Object.fromEntries(Array.from(exports.matchAll(/^export (\w+)='(.*)'$/gm), (match) => match.slice(1)));
  }
  throw new Error("The emulator did not start.");
}

// Ctrl-C reaches the children too. This process stays to clear up after them.
process.on("SIGINT", () => {});
const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "tandem-demo-"));
const emulator = spawn(process.execPath, [TANDEM, "emulator", "-port=0"], { stdio: ["ignore", "pipe", "inherit"] });
try {
  const example = fileURLToPath(new URL("../examples/gateway", import.meta.url));
  fs.cpSync(example, cwd, { recursive: true, filter: (file) => !/^\.?terraform/.test(path.basename(file)) });
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TF|GOOGLE|TANDEM)_/.test(name));
  const env = { ...Object.fromEntries(inherited), ...(await emulatorVariables(emulator)) };
  for (const [title, ...args] of STEPS) {
    console.log(`\n# ${title}\n$ tandem ${args.join(" ")}\n`);
    const [code] = await once(spawn(process.execPath, [TANDEM, ...args], { cwd, env, stdio: "inherit" }), "exit");
    process.exitCode = code ?? 1;
    if (code !== 0) break;
  }
} finally {
  emulator.kill("SIGKILL");
  fs.rmSync(cwd, { recursive: true, force: true });
}
