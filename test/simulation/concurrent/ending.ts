// What people do once the faults have stopped, and what must then be true.
import { hasErrors } from "../../../src/base/diagnostics.ts";
import { SETTINGS, spell } from "./cloud.ts";
import type { Commit } from "./commit.ts";
import type { Estate } from "./estate.ts";

const MAX_ROUNDS = 4;

/** A command that takes the whole state and changes nothing, wherever there may be a journal. */
async function mergeJournals(estate: Estate) {
  const { world, store, machines, base } = estate;
  await world.sleep(Math.max(store.outageUntil - world.now, store.leaseMs));
  const plain = world.chance(0.3);
  for (const machine of machines.filter(({ journals }, index) => index === 0 || journals.size > 0)) {
    const run = await estate.run({ verb: "rm", address: "nothing", commit: base, plain }, machine);
    if (!run.succeeded) world.violate("converges", `${run.name} cannot have the state, with no fault to blame.`);
  }
}

function checkAsDesigned({ world, stored, cloud }: Estate, commit: Commit) {
  const expect = (what: string, found, wanted) => {
    if (found !== wanted) world.violate("converges", `In the end ${what} is ${found}, not ${wanted}.`);
  };
  const addresses = commit.parts.flatMap((part) => commit.addresses(part, stored.current));
  expect("the number of objects", cloud.objects.size, addresses.length);
  expect("the number of stored objects", stored.objects.size, addresses.length);
  for (const address of addresses) {
    const [found, wanted] = [stored.current.get(address), commit.wanted(address, stored.current)];
    expect(`the stored ${address}`, spell(found), spell(cloud.objects.get(found?.id ?? "")));
    for (const name of SETTINGS) expect(`${address}.${name}`, found?.[name], wanted[name]);
  }
  for (const { name } of commit.allResults) {
    const result = commit.result(name);
    expect(name, stored.results.get(name), result && commit.outcome(result, stored.current));
  }
}

function checkTidy({ world, store, machines }: Estate) {
  const left = [
    ...(store.locked ? ["the lock"] : []),
    ...(store.records.get("claims")?.bytes.length ? ["claims"] : []),
    ...(world.faults === 0 ? [...store.records.keys()].filter((name) => name !== "claims") : []),
    ...store.objects.keys(),
    ...machines.flatMap(({ journals }) => [...journals.keys()]),
  ];
  if (left.length > 0) world.violate("converges", `Left behind: ${left.join(", ")}.`);
}

/** For when every run has ended. */
export async function judgeAll(estate: Estate) {
  const { world } = estate;
  world.rates = {};
  world.note("", "Every run has ended.");
  const runs = [...estate.runs];
  if (world.faults > 0) await mergeJournals(estate);
  else checkTidy(estate);
  estate.judge(runs);
}

/** Deletes what no state has, as the messages ask, and applies one commit to everything. */
export async function converge(estate: Estate, commit: Commit) {
  const { world, cloud } = estate;
  for (let round = 1; round <= MAX_ROUNDS; round++) {
    const { objects } = estate.stored;
    for (const id of cloud.objects.keys()) if (!objects.has(id)) estate.deleteByHand(id);
    // A plan cannot tell yet that a run which is still listed is dead, and so does not settle what that one left open.
    const seesDeadRuns = Boolean(estate.store.records.get("claims")?.bytes.length);
    const run = await estate.run({ verb: "apply", commit, retryInDoubt: true });
    if (run.told(/results-unmerged|journal-missing/)) await estate.run({ verb: "dismiss", commit });
    else if (run.told(/^Cycle/)) await estate.run({ verb: "apply", mode: "destroy", commit });
    else if (hasErrors(run.diagnostics)) break;
    else if (!seesDeadRuns) {
      checkAsDesigned(estate, commit);
      return checkTidy(estate);
    }
  }
  world.violate("converges", "An apply fails with no fault to blame.");
}
