// Installs fragile-plugin.main.ts as hashicorp/nomad 9.9.9, in a mirror of its own.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import { tempDir } from "./project.ts";
import { ROOT } from "./tools.ts";

let program;

/**
 * `faults.overlap`: `{ method?, allowed?, headline? }` dies when more calls than `allowed` (1) are in flight.
 * `faults.on`: `{ method, name?, fault }`, where `fault` is "panic", "panic-with-name", "exit", "hang" or "garbage".
 * Each process reads the faults when it starts.
 */
export function fragilePlugin(t, faults = {}) {
  const entryPoints = [path.join(ROOT, "test/support/fragile-plugin.main.ts")];
  program ??= buildSync({ entryPoints, bundle: true, platform: "node", write: false }).outputFiles[0].text;
  const world = tempDir(t);
  const mirror = path.join(world, "mirror");
  const platform = `${process.platform}_${process.arch === "x64" ? "amd64" : process.arch}`;
  const executable = path.join(
    mirror,
    "registry.terraform.io/hashicorp/nomad/9.9.9",
    platform,
    "terraform-provider-nomad_v9.9.9",
  );
  for (const folder of [path.dirname(executable), path.join(world, "objects")])
    fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(executable, `#!${process.execPath}\n${program}`, { mode: 0o755 });
  fs.writeFileSync(path.join(world, "log"), "");
  const setFaults = (next) => fs.writeFileSync(path.join(world, "faults.json"), JSON.stringify(next));
  setFaults(faults);

  /** What reached any of its processes. A launch is the method "start". */
  const calls = (method?) => {
    const lines = fs.readFileSync(path.join(world, "log"), "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter((call) => !method || call.method === method);
  };
  const objects = (type) =>
    fs
      .readdirSync(path.join(world, "objects"))
      .filter((file) => file.startsWith(`${type}.`))
      .map((file) => JSON.parse(fs.readFileSync(path.join(world, "objects", file), "utf8")));
  return { executable, mirror, env: { FRAGILE_WORLD: world }, setFaults, calls, objects };
}

/** Resolves to the first truthy result of `check`. */
export async function until(check) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(5)) {
    const result = check();
    if (result) return result;
  }
  throw new Error(`Never became true: ${String(check)}`);
}

/** A zombie that nobody has reaped yet counts as gone. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
