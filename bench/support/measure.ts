// Times whole processes, and checks that they did the work. CPU time and memory come from GNU time.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { withCleanup } from "../../test/support/cleanup.ts";
import { createProject } from "../../test/support/project.ts";
import { ROOT, tool } from "../../test/support/tools.ts";
import { lifecycle, type Workload } from "../../test/support/workloads.ts";

const GNU_TIME = process.platform === "linux" ? "/usr/bin/time" : "gtime";

export interface Cost {
  readonly wallS: number;
  /** With that of the plugins. */
  readonly cpuS: number;
  /** Of the largest single process. */
  readonly peakMiB: number;
}

export async function secondsTaken(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** Output goes to a file, so that reading it does not compete for the processor. */
export async function timed(project, engine: string, args: string[], says: string): Promise<Cost> {
  const [log, usage] = ["log", "usage"].map((name) => path.join(project.dir, "..", name));
  const command = engine === "tandem" ? [process.execPath, path.join(ROOT, "bin/tandem.js")] : [tool(engine)];
  const output = fs.openSync(log, "w");
  const started = performance.now();
  const child = spawn(GNU_TIME, ["-f", "%U %S %M", "-o", usage, ...command, ...args, "-no-color"], {
    cwd: project.dir,
    env: project.env,
    stdio: ["ignore", output, output],
  });
  const [code] = await once(child, "exit").finally(() => fs.closeSync(output));
  const wallS = (performance.now() - started) / 1000;
  const printed = fs.readFileSync(log, "utf8");
  assert.ok(
    code === 0 && printed.includes(says),
    `${engine} ${args[0]} did not say "${says}":\n${printed.slice(-2000)}`,
  );
  const [user, system, peakKiB] = fs.readFileSync(usage, "utf8").split(" ").map(Number);
  return { wallS, cpuS: user + system, peakMiB: peakKiB / 1024 };
}

export function instancesIn(state: Buffer): number {
  let count = 0;
  for (let at = 0; (at = state.indexOf('"schema_version":', at) + 1) > 0;) count++;
  return count;
}

/** The cost of each command of a lifecycle, in a fresh folder. `init` is not timed. */
export function timedLifecycle(engine: string, workload: Workload): Promise<Cost[]> {
  return withCleanup(async (t) => {
    const project = createProject(t, workload.files);
    await project[engine].ok("init");
    const costs: Cost[] = [];
    for (const { args, says, leaves } of lifecycle(workload)) {
      costs.push(await timed(project, engine, args, says));
      assert.equal(instancesIn(fs.readFileSync(path.join(project.dir, "terraform.tfstate"))), leaves);
    }
    return costs;
  });
}

export function total(costs: Cost[]): Cost {
  const sum = (field) => costs.reduce((so, cost) => so + cost[field], 0);
  return { wallS: sum("wallS"), cpuS: sum("cpuS"), peakMiB: Math.max(...costs.map((cost) => cost.peakMiB)) };
}

export function median(figures: number[]): number {
  const sorted = figures.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function medianCost(costs: Cost[]): Cost {
  const middle = (field) => median(costs.map((cost) => cost[field]));
  return { wallS: middle("wallS"), cpuS: middle("cpuS"), peakMiB: middle("peakMiB") };
}
