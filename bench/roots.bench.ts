// One plan over many small AWS roots, by Tandem and by Terragrunt with tofu. docs/performance.md gives the method.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { withCleanup } from "../test/support/cleanup.ts";
import { awsEnvironment, startMoto } from "../test/support/moto.ts";
import { createProject, startProcess } from "../test/support/project.ts";
import { cleanEnvironment, pluginBinary, ROOT, tool } from "../test/support/tools.ts";
import { median } from "./support/measure.ts";
import { type Answers, startRecorder, startReplay } from "./support/replay.ts";
import { chainedRoots, filesForTandem, filesForTerragrunt } from "./support/root-chains.ts";
import { heading, load, row, seconds } from "./support/table.ts";
import { watchMemory } from "./support/tree-memory.ts";

const LATENCY_MS = 150;
const TIMEOUT_MS = 30 * 60_000;
const [FEW, MANY] = [30, 300];

interface Engine {
  readonly name: string;
  readonly command: string[];
  readonly files: (count: number) => Record<string, string>;
  readonly init: string[];
  readonly plan: string[];
}

const TANDEM: Engine = {
  name: "tandem",
  command: [process.execPath, path.join(ROOT, "bin/tandem.js")],
  files: filesForTandem,
  init: ["init", "-all"],
  plan: ["plan", "-all"],
};

const TERRAGRUNT: Engine = {
  name: "terragrunt",
  command: [tool("terragrunt"), "run", "--all", "--"],
  files: filesForTerragrunt,
  init: ["init"],
  plan: ["plan"],
};

const TERRAGRUNT_SETTINGS = {
  TG_TF_PATH: tool("tofu"),
  TG_NON_INTERACTIVE: "true",
  TG_NO_COLOR: "true",
  TG_TELEMETRY_TRACE_EXPORTER: "none",
  TG_TELEMETRY_METRIC_EXPORTER: "none",
};

const inputs = JSON.stringify([filesForTandem(FEW), filesForTerragrunt(FEW), path.basename(pluginBinary("aws"))]);
const digest = createHash("sha256").update(inputs).digest("hex").slice(0, 12);
const CACHE = path.join(fs.realpathSync(path.join(ROOT, ".tools")), "bench", `roots-${digest}`);

interface Recording {
  readonly states: Record<string, string>;
  readonly answers: Answers;
}

/** Applies the roots once on moto, and keeps their states and its answers. */
async function recording(): Promise<Recording> {
  const file = path.join(CACHE, "recording.json");
  if (fs.existsSync(file)) return JSON.parse(fs.readFileSync(file, "utf8"));
  console.error("Applying the roots once, to record them.");
  return withCleanup(async (t) => {
    const { port, answers } = await startRecorder(t, { port: (await startMoto(t)).port });
    const { tandem, read } = createProject(t, filesForTandem(FEW), awsEnvironment(port), TIMEOUT_MS);
    await tandem.ok("init", "-all");
    await tandem.ok("apply", "-all", "-auto-approve");
    // This leaves states without drift, and the answers of the finished estate.
    await tandem.ok("apply", "-all", "-refresh-only", "-auto-approve");
    const states = Object.fromEntries(chainedRoots(FEW).map(({ dir }) => [dir, read(`${dir}/terraform.tfstate`)]));
    fs.mkdirSync(CACHE, { recursive: true });
    fs.writeFileSync(file, JSON.stringify({ states, answers }));
    return { states, answers };
  });
}

/** Gives the function that measures a plan. The folder is kept, initialized, for later runs of the benchmark. */
async function prepare(t, engine: Engine, count: number, { states, answers }: Recording) {
  const { port, seen } = await startReplay(t, answers, LATENCY_MS);
  const [cwd, home, ready] = ["work", "home", "ready"].map((name) => path.join(CACHE, `${engine.name}-${count}`, name));
  const env = { ...cleanEnvironment(home), ...awsEnvironment(port), ...TERRAGRUNT_SETTINGS, TF_VAR_revision: "2" };

  async function run(args: string[]) {
    const [program, ...prefix] = engine.command;
    const started = performance.now();
    const { child, done } = startProcess(program, [...prefix, ...args, "-no-color"], { cwd, env, timeout: TIMEOUT_MS });
    const peak = watchMemory(child.pid!);
    const { code, output } = await done;
    const cost = { wallS: (performance.now() - started) / 1000, peakMiB: peak() };
    assert.equal(code, 0, output.slice(-4000));
    return { ...cost, output };
  }

  if (!fs.existsSync(ready)) {
    console.error(`Initializing ${count} roots for ${engine.name}.`);
    const stored = chainedRoots(count).map(({ dir, recordedAs }) => [`${dir}/terraform.tfstate`, states[recordedAs]]);
    for (const [name, text] of [...Object.entries(engine.files(count)), ...stored]) {
      fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
      fs.writeFileSync(path.join(cwd, name), text);
    }
    fs.mkdirSync(home, { recursive: true });
    await run(engine.init);
    fs.writeFileSync(ready, "");
  }
  // Only Tandem keeps anything, the plugin's schema, from one command to the next.
  if (engine === TANDEM) await run(["validate", "-all", "-root=chain-0"]);

  return async () => {
    const before = seen.requests;
    const { output, ...cost } = await run(engine.plan);
    assert.equal(output.match(/aws_ssm_parameter.main will be updated/g)?.length, count / 3, output.slice(-4000));
    assert.doesNotMatch(output, /will be (created|destroyed)|must be replaced/);
    assert.deepEqual(seen.unknown, []);
    return { ...cost, requests: seen.requests - before };
  };
}

const CASES = { tandem: [TANDEM, FEW], "tandem-300": [TANDEM, MANY], terragrunt: [TERRAGRUNT, FEW] } as const;
const { values } = parseArgs({
  options: { only: { type: "string", default: Object.keys(CASES).join() }, runs: { type: "string", default: "1" } },
});
const recorded = await recording();
heading("Engine", "Roots", "Runs", "Wall", "Peak memory", "Requests", "Wall ÷ the first", "Load");
let firstS: number | undefined;
for (const name of values.only.split(",")) {
  const [engine, count] = CASES[name] ?? assert.fail(`${name} is not one of ${Object.keys(CASES).join(", ")}`);
  await withCleanup(async (t) => {
    const measure = await prepare(t, engine, count, recorded);
    const runs = [await measure()];
    while (runs.length < Number(values.runs)) runs.push(await measure());
    const [wallS, peakMiB, requests] = ["wallS", "peakMiB", "requests"].map((field) =>
      median(runs.map((run) => run[field])),
    );
    firstS ??= wallS;
    const ratio = `${(wallS / firstS).toFixed(1)}×`;
    row(engine.name, count, runs.length, seconds(wallS), `${Math.round(peakMiB)} MiB`, requests, ratio, load());
  });
}
