// Runs a range of seeds and prints those that fail, in this process or shared among several.
import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { kindOf } from "./kinds.ts";
import { loadSimulation } from "./load.ts";

const THIS_FILE = fileURLToPath(import.meta.url);
const PROGRESS_EVERY = 1000;

export async function sweep({ first, last, step, concurrent, plant, trace, untilFailure }) {
  const { entry, bugs } = kindOf(concurrent);
  const { simulate } = await loadSimulation(entry, bugs[plant ?? ""]);
  const started = process.cpuUsage();
  const [times, seeds]: Record<string, number>[] = [{}, {}];
  let [ran, failed] = [0, 0];
  for (let seed = first; seed <= last && !(failed && untilFailure); seed += step) {
    const world = await simulate(seed);
    ran++;
    for (const [name, count] of world.counts) {
      times[name] = (times[name] ?? 0) + count;
      seeds[name] = (seeds[name] ?? 0) + 1;
    }
    if (trace) console.log(`Seed ${seed}\n${world.trace}`);
    else if (seed % PROGRESS_EVERY === 0 && !untilFailure) console.error(`Reached seed ${seed}.`);
    if (!world.violation) continue;
    failed++;
    console.log(`Seed ${seed} breaks ${world.violation.invariant}: ${world.violation.detail}`);
  }
  const { user, system } = process.cpuUsage(started);
  return { ran, failed, times, seeds, cpuMs: (user + system) / 1000 };
}

/** Each job takes every `jobs`th seed, and with `untilFailure` goes on to its own first failure. */
export function sweepInParallel(order, jobs: number) {
  async function share(_, job: number) {
    const child = fork(THIS_FILE, [JSON.stringify({ ...order, first: order.first + job, step: jobs })]);
    let result;
    child.on("message", (message) => (result = message));
    const [status, signal] = await once(child, "close");
    if (!result) throw new Error(`Job ${job + 1} ended early, with ${signal ?? `status ${status}`}.`);
    return result;
  }
  return Promise.all(Array.from({ length: jobs }, share));
}

if (process.argv[1] === THIS_FILE) process.send!(await sweep(JSON.parse(process.argv[2]!)));
