// The `simulate` script: replays one seed with its trace, or runs many and counts what they met.
import { parseArgs } from "node:util";
import { kindOf } from "./kinds.ts";
import { sweep, sweepInParallel } from "./sweep.ts";

const USAGE = `Usage: npm run simulate -- [--concurrent] [--seed N | --seeds FIRST-LAST] [--jobs N] [--trace] [--until-failure] [--plant BUG]
BUG is one of ${Object.keys(kindOf(false).bugs).join(", ")}.
With --concurrent it is one of ${Object.keys(kindOf(true).bugs).join(", ")}.`;

function readOptions() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
  try {
    const { values } = parseArgs({
      options: {
        seed: text,
        seeds: text,
        jobs: text,
        plant: text,
        concurrent: flag,
        trace: flag,
        "until-failure": flag,
      },
    });
    const range = values.seed === undefined ? (values.seeds ?? "1-200") : `${values.seed}-${values.seed}`;
    const [, first, last] = /^(\d{1,9})-(\d{1,9})$/.exec(range)!.map(Number);
    const jobs = Number(/^[1-9]\d?$/.exec(values.jobs ?? "1")![0]);
    const { concurrent, plant, seed, trace, "until-failure": untilFailure } = values;
    if (first! <= last! && (!plant || Object.hasOwn(kindOf(concurrent).bugs, plant)))
      return {
        first,
        last,
        jobs,
        concurrent,
        plant,
        untilFailure,
        isReplay: seed !== undefined,
        trace: trace || seed !== undefined,
      };
  } catch {
    // The usage says what is allowed.
  }
  console.error(USAGE);
  return process.exit(2);
}

const { jobs, isReplay, ...order } = readOptions();
const shares = jobs === 1 ? [await sweep({ ...order, step: 1 })] : await sweepInParallel(order, jobs);
const total = (figure) => shares.reduce((sum, share) => sum + figure(share), 0);
const [ran, failed] = [total((share) => share.ran), total((share) => share.failed)];

if (!isReplay) {
  const row = (name, times, seeds) => console.log(name.padEnd(32) + `${times}`.padStart(8) + `${seeds}`.padStart(8));
  row("\nFault or situation".padEnd(33), "times", "seeds");
  for (const name of kindOf(order.concurrent).counted)
    row(
      name,
      total(({ times }) => times[name] ?? 0) || "never",
      total(({ seeds }) => seeds[name] ?? 0),
    );
  const excused = total(({ seeds }) => seeds["late request excused"] ?? 0);
  if (excused > 0) console.log(`\nSeeds that had no serial order after a paused run's late request: ${excused}.`);
  const costMs = total((share) => share.cpuMs) / ran;
  console.log(`\n${ran - failed} of ${ran} seeds pass, at ${costMs.toFixed(1)} ms of CPU each.`);
}
process.exitCode = failed > 0 ? 1 : 0;
