// A colleague on Terraform, who knows only the ordinary lock and the state.
import { Process } from "../world/process.ts";
import { spell } from "./cloud.ts";
import { partNameAt } from "./commit.ts";
import type { Estate } from "./estate.ts";
import { shownOtherwise } from "./shown.ts";
import { addressIn } from "./stored.ts";

const LONGEST_PAUSE_MS = 16_000;

/** Updates an object that no unfinished run has meant to change. Terraform could not know what became of those. */
function update(estate: Estate, resources) {
  const { world, cloud, runs } = estate;
  const unfinished = runs.filter((run) => !run.succeeded && run.beganAt !== undefined);
  const meant = unfinished.flatMap(({ shown }) => [
    ...shown!.changes.map(({ address }) => partNameAt(address)),
    ...shown!.rebindings.map(({ from, to }) => partNameAt(from ?? to!)),
    ...shown!.drifted.map(partNameAt),
  ]);
  const candidates = resources
    .filter(({ mode }) => mode === "managed")
    .flatMap((resource) => resource.instances.map((instance) => ({ instance, address: addressIn(resource, instance) })))
    .filter(({ instance, address }) => !instance.deposed && !meant.includes(partNameAt(address)))
    .filter(({ instance: { attributes } }) => spell(cloud.objects.get(attributes.id)) === spell(attributes));
  if (candidates.length === 0) return;
  const { instance, address } = world.pick<{ instance; address: string }>(candidates);
  const before = instance.attributes;
  const fields = { ...before, value: String((Number(before.value) + 1) % 3) };
  instance.attributes = fields;
  cloud.objects.set(fields.id, fields);
  world.note("peer", `cloud: update ${address} ${spell(fields)}`);
  estate.peerTurns.push({
    name: "peer",
    shown: shownOtherwise(estate.base, world.now, { changes: [{ address, action: "update", before }] }),
    requests: [{ action: "update", address, id: fields.id, fields, at: world.now, recorded: true }],
    succeeded: true,
    takesWholeState: true,
    conceivedAt: world.now,
    endedAt: world.now,
  });
}

/** Looks at the lock as seldom as Terraform does, and never takes it over. */
export async function visitAsPeer(estate: Estate) {
  const { world, store } = estate;
  const process = new Process(world, "peer", estate.machines[0]!, store.leaseMs);
  const visit = { from: world.now, to: Infinity };
  estate.peerVisits.push(visit);
  let unlock = store.lockAsPeer(process);
  for (let pauseMs = 1000; !unlock; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    if (estate.runsAtWork.length > 0) world.count("peer kept out");
    if (estate.runs.every(({ endedAt }) => endedAt < world.now - LONGEST_PAUSE_MS)) {
      const isLeftOver = store.style === "heartbeat" && world.faults > 0;
      if (!isLeftOver) world.violate("converges", "Every run has ended, and the peer still cannot lock.");
      return void (visit.to = world.now);
    }
    await world.sleep(pauseMs);
    unlock = store.lockAsPeer(process);
  }
  estate.peerIsInside = true;
  const inside = estate.runsAtWork.find((run) => !run.mayHaveLapsed);
  if (inside) world.violate("peer-kept-out", `The peer got the lock while ${inside.name} was at work.`);
  const read = store.state;
  await world.sleep(world.pick([100, 3000]));
  const isDisturbed = estate.runs.some((run) => run.mayHaveLapsed && run.endedAt > visit.from);
  if (store.state !== read && !isDisturbed)
    world.violate("peer-kept-out", "The state was written under the peer's lock.");
  if (store.text) {
    const { tandem_recovery: _dropped, ...state } = JSON.parse(store.text);
    update(estate, state.resources);
    store.overwrite(Buffer.from(JSON.stringify({ ...state, serial: state.serial + 1 }, null, 2)));
    world.count("peer writes");
  }
  estate.peerIsInside = false;
  unlock();
  process.end();
  visit.to = world.now;
}
