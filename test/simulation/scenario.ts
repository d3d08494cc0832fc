// What a seed draws: deployments, their people's edits and commands, and which faults are abroad.
import { parseInstanceAddress } from "../../src/hcl/addresses.ts";
import { Deployment, type Site, siteIn } from "./team/deployment.ts";
import type { Kind } from "./team/design.ts";
import { cacheFolder, handOver, restoreBackup, restoreFolder, writeAsPeer } from "./team/life.ts";
import type { Command, Run } from "./team/run.ts";
import { FAULT_RATES } from "./world/faults.ts";
import { drawRates, playSeed } from "./world/seed.ts";
import type { World } from "./world/world.ts";

const MIXES: Kind[][] = [
  ["token"],
  ["token", "token", "setting", "grant"],
  ["token", "grant", "grant"],
  ["token", "api", "api", "build"],
];

function drawCommand({ world, design }: Deployment, saved: Run | undefined): Command {
  if (saved?.plan && world.chance(0.7)) return { verb: "apply", saved };
  const text = world.pick(design.addresses(world.pick(design.parts)));
  const address = text === undefined ? undefined : parseInstanceAddress(text);
  if (!address || world.chance(0.6)) return { verb: "apply" };
  return world.pick<Command>([
    { verb: "plan" },
    { verb: "plan" },
    { verb: "apply", mode: "destroy" },
    { verb: "apply", mode: "refresh-only" },
    { verb: "apply", refresh: false },
    { verb: "apply", replace: [address] },
    { verb: "apply", targets: [{ module: address.module, resource: address }] },
  ]);
}

function drift({ world, site, store }: Deployment) {
  const object = world.pick(site.cloud.ownedBy(store));
  // Google's operations are left in peace: a build cannot be deleted, and an API not while it is changing.
  if (!object || object.operated || !world.strikes("drift", "rival")) return;
  if ("uses" in object.fields && world.chance(0.5)) object.fields = { ...object.fields, value: "changed by hand" };
  else site.cloud.deleteByHand("rival", object);
}

/** Most of it follows a kill, when there is a journal to lose or to replay. */
async function liveOn(deployment: Deployment, killed: Run | undefined) {
  const { world } = deployment;
  async function occasion(chance: number) {
    if (!world.chance(chance)) return false;
    await deployment.quiet();
    // The last requests of a killed run are still on their way.
    await world.sleep(500);
    return true;
  }
  if (killed && (await occasion(0.7))) {
    cacheFolder(deployment, killed);
    if (world.chance(0.5)) restoreBackup(deployment, killed);
    if (killed.journalledAt.size > 0 && deployment.cached && world.chance(0.5)) {
      await handOver(deployment, killed.process.machine);
      restoreFolder(deployment);
    }
  }
  if (await occasion(killed ? 0.3 : 0.04)) writeAsPeer(deployment);
  if (killed || !deployment.cached || !(await occasion(0.7))) return;
  if (world.chance(0.7)) await handOver(deployment);
  else writeAsPeer(deployment);
  restoreFolder(deployment);
}

/** Commands follow each other or overlap, from either machine, with edits in between. */
async function work(deployment: Deployment, kinds: readonly Kind[], commands: number) {
  const { world, machines, store } = deployment;
  let saved: Run | undefined;
  let doubted = false;
  let killed: Run | undefined;
  for (let number = 0; number < commands; number++) {
    let { design } = deployment;
    for (let edits = number && world.pick([0, 1, 2, 3]); edits > 0; edits--) design = design.edited(world, kinds);
    if (design !== deployment.design) deployment.edit(design);
    drift(deployment);
    const lastKilled = killed;
    killed = undefined;
    await liveOn(deployment, lastKilled);
    if (doubted && world.chance(0.5)) {
      doubted = (await deployment.resolveDoubts(world.pick(machines))).doubts.length > 0;
      continue;
    }
    const command = { ...drawCommand(deployment, saved), lock: world.chance(0.15) ? false : undefined };
    saved = undefined;
    const ignoresLock = command.lock === false && command.verb === "apply" && store.style !== "none";
    if (ignoresLock) await deployment.untilJournalled();
    const running = deployment.run(command, world.pick(machines)).then((run) => {
      doubted ||= run.doubts.length > 0 || run.lacksResults;
      if (run.process.killed) killed = run;
      if (command.verb === "plan") saved = run;
    });
    // Random kills seldom find a run with results and no other trouble, which is where copies and backups do harm.
    if (command.verb === "apply" && world.chance(0.2)) {
      await Promise.race([running, world.sleep(world.between(500, 3000))]);
      deployment.running.at(-1)?.process.kill();
      await running;
    }
    if (ignoresLock) await deployment.untilJournalled();
    await Promise.race([running, world.sleep(world.pick([0.1, 1.5, 2, 10]) * store.leaseMs)]);
  }
  await deployment.quiet();
}

function drawDeployment(site: Site, name: string, kinds: readonly Kind[]) {
  const { world } = site;
  const style = world.pick(["heartbeat", "heartbeat", "store", "process", "none"] as const);
  const isPrivate = style !== "process" && world.chance(0.3);
  const [snapshotMs, parallelism] = [
    world.pick([undefined, undefined, 1500, 5000]),
    world.pick([undefined, undefined, 1, 2]),
  ];
  const deployment = new Deployment(site, { name, style, isPrivate, snapshotMs, parallelism });
  world.note(name, `has a lock of the ${style} style${isPrivate ? ", and private journals" : ""}`);
  let { design } = deployment;
  for (let parts = world.between(1, 4); parts > 0; parts--) design = design.withNewPart(world, kinds);
  deployment.edit(design);
  return deployment;
}

async function story(world: World) {
  world.rates = drawRates(world, FAULT_RATES);
  const site = siteIn(world);
  const kinds = world.pick(MIXES);
  const names = ["red", "green", "blue"].slice(0, world.pick([1, 1, 2, 2, 3]));
  const deployments = names.map((name) => drawDeployment(site, name, kinds));
  await Promise.all(deployments.map((one) => work(one, kinds, world.between(2, Math.ceil(8 / names.length)))));
  world.rates = {};
  world.note("", "The faults stop.");
  await world.sleep(60_000);
  await Promise.all(deployments.map((deployment) => deployment.converge()));
}

export const simulate = (seed: number) => playSeed(seed, story);
