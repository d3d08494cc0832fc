// The `simulate` script: replays one seed with its trace, or runs many and counts what they met.
import { parseArgs } from "node:util";
import { loadSimulation } from "./load.ts";
import { PLANTED_BUGS } from "./planted.ts";
import { FAULT_RATES, SITUATIONS } from "./world/faults.ts";

const USAGE = `Usage: npm run simulate -- [--seed N | --seeds FIRST-LAST] [--trace] [--until-failure] [--plant BUG]
BUG is one of ${Object.keys(PLANTED_BUGS).join(", ")}.`;

function readOptions() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
  try {
    const { values } = parseArgs({
      options: { seed: text, seeds: text, plant: text, trace: flag, "until-failure": flag },
    });
    const range = values.seed === undefined ? (values.seeds ?? "1-200") : `${values.seed}-${values.seed}`;
    const [, first, last] = /^(\d{1,9})-(\d{1,9})$/.exec(range)!.map(Number);
    if (first! <= last! && (!values.plant || Object.hasOwn(PLANTED_BUGS, values.plant)))
      return { ...values, first, last };
  } catch {
    // The usage says what is allowed.
  }
  console.error(USAGE);
  return process.exit(2);
}

const options = readOptions();
const { simulate } = await loadSimulation(PLANTED_BUGS[options.plant ?? ""]);
const tally = new Map([...Object.keys(FAULT_RATES), ...SITUATIONS].map((name) => [name, { times: 0, seeds: 0 }]));
const started = process.cpuUsage();
let [ran, failed] = [0, 0];

for (let seed = options.first; seed <= options.last && !(failed && options["until-failure"]); seed++) {
  const world = await simulate(seed);
  ran++;
  for (const [name, times] of world.counts) {
    tally.get(name)!.times += times;
    tally.get(name)!.seeds++;
  }
  if (options.seed !== undefined || options.trace) console.log(`Seed ${seed}\n${world.trace}`);
  if (!world.violation) continue;
  failed++;
  console.log(`Seed ${seed} breaks ${world.violation.invariant}: ${world.violation.detail}`);
}

if (options.seed === undefined) {
  const row = (name, times, seeds) => console.log(name.padEnd(32) + `${times}`.padStart(8) + `${seeds}`.padStart(8));
  row("\nFault or situation".padEnd(33), "times", "seeds");
  for (const [name, { times, seeds }] of tally) row(name, times || "never", seeds);
  const { user, system } = process.cpuUsage(started);
  console.log(
    `\n${ran - failed} of ${ran} seeds pass, at ${((user + system) / 1000 / ran).toFixed(1)} ms of CPU each.`,
  );
}
process.exitCode = failed > 0 ? 1 : 0;
