// What a seed draws for several applies at once: a configuration, its later commits, who runs what and when.
import { parseInstanceAddress } from "../../../src/hcl/addresses.ts";
import { drawRates, playSeed } from "../world/seed.ts";
import type { World } from "../world/world.ts";
import { addressOf, type Commit, labelOf, NONE, type Part } from "./commit.ts";
import { drawCommit, edit } from "./edits.ts";
import { converge, judgeAll } from "./ending.ts";
import { Estate } from "./estate.ts";
import { CONCURRENT_FAULT_RATES } from "../world/faults.ts";
import { visitAsPeer } from "./peer.ts";
import { type Command, patternOf, type Run } from "./run.ts";

/** Long enough for a timed write among several runs. */
const SLOW_STEP_MS = 15_000;

/** Makes an object by hand for a part that the base lacks. */
function drawImport({ world, base, cloud }: Estate): Command | undefined {
  const part = world.pick(base.allParts.filter(({ absent, sizeFrom }) => absent && !sizeFrom));
  if (!part) return undefined;
  const id = cloud.newId();
  cloud.objects.set(id, { id, generation: "0", parent: NONE, value: "0", input: NONE });
  const to = parseInstanceAddress(addressOf(part, 0));
  const commit = base.with(part.name, { absent: false });
  const options = { mode: "refresh-only", refresh: false, targets: [patternOf(to.text)] } as const;
  return { verb: "apply", commit, ...options, import: { to, by: { id } } };
}

function drawCommand(estate: Estate, commit: Commit, edited: Part, variety: number): Command {
  const { world } = estate;
  const apply = { verb: "apply", commit } as const;
  const part = commit.part(edited.name) ?? edited;
  const targets = [patternOf(world.chance(0.7) ? labelOf(part) : addressOf(part, 0))];
  if (world.chance(0.2)) return { ...apply, targets };
  if (!world.chance(variety)) return apply;
  const draw = world.pick<() => Command | undefined>([
    () => ({ ...apply, plain: true }),
    () => ({ ...apply, plain: true }),
    () => ({ ...apply, mode: "destroy" }),
    () => ({ ...apply, mode: "destroy", targets }),
    () => ({ ...apply, mode: "refresh-only" }),
    () => ({ ...apply, replace: [parseInstanceAddress(addressOf(part, 0))] }),
    () => ({ verb: "rm", commit, address: addressOf(part, 0) }),
    () => drawImport(estate),
  ]);
  return draw() ?? apply;
}

/** Most commits branch from the base. Some build on another's, and some are another's. */
function drawCommands(estate: Estate, isSlow: boolean) {
  const { world, base } = estate;
  const variety = world.pick([0, 0.15, 0.5]);
  const edits: [Commit, Part][] = [];
  for (let left = world.pick([2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8]); left > 0; left--) {
    const other = edits.length > 0 && world.chance(0.3) ? world.pick(edits) : undefined;
    edits.push(other && world.chance(0.4) ? other : edit(world, other?.[0] ?? base));
  }
  return edits.map(([commit, part]) => ({
    ...drawCommand(estate, commit, part, variety),
    stepMs: world.pick(isSlow ? [4000, SLOW_STEP_MS, SLOW_STEP_MS] : [20, 400, 4000]),
    lockTimeoutMs: world.pick([undefined, undefined, undefined, undefined, 0, 2000]),
  }));
}

function count(world: World, run: Run) {
  const { command, shown, succeeded, plans, waited } = run;
  const met = {
    "saved plan applied": command.saved && succeeded,
    "saved plan stale": command.saved && run.told(/stale/),
    "planned again": plans.length > 1,
    "waited for a claim": waited && succeeded && !run.takesWholeState,
    "refused a claim": run.told(/Error acquiring/),
    "run without the setting": command.plain && succeeded,
    destroy: command.mode === "destroy" && succeeded,
    target: command.targets && succeeded,
    import: command.import && succeeded,
    "state rm": command.verb === "rm" && shown && succeeded,
    move: succeeded && shown?.rebindings.some(({ from, to }) => from && to),
    "killed while applying": run.process.killed && run.beganAt !== undefined,
  };
  for (const [situation, isMet] of Object.entries(met)) if (isMet) world.count(situation as never);
}

/** With `plansFirst`, as in pipelines that plan each commit at once and apply it after a review. */
async function work(estate: Estate, command: Command, spreadMs: number, plansFirst: boolean) {
  const { world } = estate;
  const pause = () => world.sleep(world.pick([0, world.between(0, 200), world.between(0, spreadMs)]));
  if (!plansFirst) await pause();
  if (command.verb === "apply" && !command.import && world.chance(plansFirst ? 0.7 : 0.4)) {
    const saved = await estate.run({ ...command, verb: "plan", plain: command.plain && world.chance(0.5) });
    if (!saved.succeeded) return;
    command = { ...command, saved };
    await pause();
  } else if (world.chance(0.2)) command = { ...command, thinksMs: world.between(0, spreadMs) };
  const running = estate.run(command);
  // Random kills seldom find a run with results and no other trouble.
  const isSlow = command.stepMs === SLOW_STEP_MS;
  if (isSlow ? world.chance(0.4) : world.rates.kill && world.chance(0.15)) {
    const { process } = estate.runs.at(-1)!;
    world.after(
      world.between(isSlow ? SLOW_STEP_MS : 200, 2 * command.stepMs! + 600),
      () => process.alive && process.kill(),
    );
  }
  count(world, await running);
}

function drift(estate: Estate) {
  const { world, cloud, drifted } = estate;
  const [address, object] = world.pick([...estate.stored.current]) ?? [];
  if (!object) return;
  drifted.set(object.id, address!);
  if (world.chance(0.3)) return estate.deleteByHand(object.id);
  world.note("person", `changes ${object.id} by hand`);
  cloud.objects.set(object.id, { ...object, value: "2", editor: "person" });
}

async function story(world: World) {
  const style = world.pick(["heartbeat", "heartbeat", "store", "process"] as const);
  const estate = new Estate(world, style, drawCommit(world));
  const { base } = estate;
  world.note("", `The lock has the ${style} style. The base is\n${base.toString()}`);
  if (world.chance(0.9)) await estate.run({ verb: "apply", commit: base, plain: true });
  if (world.chance(0.1)) drift(estate);
  const isSlow = world.chance(0.2);
  const commands = drawCommands(estate, isSlow);
  for (const [index, { commit }] of commands.entries()) {
    const changed = (one: Commit, other: Commit) =>
      one
        .toString()
        .split("\n")
        .filter((line) => !other.toString().split("\n").includes(line));
    const lines = [
      ...changed(base, commit).map((line) => `- ${line}`),
      ...changed(commit, base).map((line) => `+ ${line}`),
    ];
    world.note("", `Commit ${index + 1}\n${lines.join("\n")}`);
  }

  estate.begin();
  if (world.chance(0.55)) world.rates = drawRates(world, CONCURRENT_FAULT_RATES);
  const spreadMs = isSlow ? 3 * SLOW_STEP_MS : world.pick([500, 5000, 15_000]);
  const plansFirst = world.chance(0.4);
  const peer = world.chance(0.25) && world.sleep(world.between(0, spreadMs)).then(() => visitAsPeer(estate));
  await Promise.all([
    peer,
    ...commands.map((command, index) => work(estate, { ...command, label: index + 1 }, spreadMs, plansFirst)),
  ]);
  await judgeAll(estate);
  if (world.chance(world.faults > 0 ? 0.6 : 0.2)) await converge(estate, world.pick(commands).commit);
}

export const simulate = (seed: number) => playSeed(seed, story);
