// Each fault that the simulation has found, forced step by step so that it does not depend on what a seed draws.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Deployment, type DeploymentOptions, siteIn } from "./team/deployment.ts";
import type { Part } from "./team/design.ts";
import { cacheFolder, restoreFolder } from "./team/life.ts";
import { World } from "./world/world.ts";

const APPLY = { verb: "apply" } as const;
const token = (name, more = {}): Part => ({ name, kind: "token", ...more });

/** Plays the story, lets the deployment converge, and fails if any invariant broke on the way. */
function story(name: string, parts: Part[], play, options: Partial<DeploymentOptions> = {}) {
  test(name, async () => {
    const world = new World(1);
    world.pausesInLeases = [6];
    const red = new Deployment(siteIn(world), { name: "red", style: "heartbeat", parts, snapshotMs: 5000, ...options });
    const at = (pattern, fault) => world.once(pattern, () => world.force(fault));
    const edit = (part, changes) => red.edit(red.design.with(part, changes));
    const ids = () => [...red.site.cloud.objects.keys()];
    const killAt = async (pattern, machine?) => {
      at(pattern, "kill");
      assert.ok((await red.run(APPLY, machine)).process.killed);
    };
    await world.run(async () => {
      await play({ world, red, at, edit, ids, killAt });
      await red.converge();
    });
    assert.equal(world.violation, undefined, world.trace);
  });
}

story("a create in doubt moves with its block, and is not sent again", [token("a", { count: 2 })], async (t) => {
  t.at(/cloud creates t2/, "plugin throttled after effect");
  const [doubt] = (await t.red.run(APPLY)).doubts;
  t.edit("a", { moves: 1 });
  for (let run = 1; run <= 2; run++) assert.deepEqual((await t.red.run(APPLY)).doubts, [doubt.replace(".a", ".a1")]);
  assert.deepEqual(t.ids(), ["t1", "t2"]);
});

story(
  "importing a doubt at its new address brings the rest of the block along",
  [token("a", { count: 2 })],
  async (t) => {
    t.at(/cloud creates t2/, "plugin throttled after effect");
    await t.red.run(APPLY);
    t.edit("a", { moves: 1 });
    const [doubt] = (await t.red.run({ verb: "plan" })).doubts;
    const untracked = t.ids().find((id) => t.red.site.cloud.objects.get(id).fields.name === t.red.design.nameAt(doubt));
    assert.ok((await t.red.import(doubt, untracked)).succeeded);
    assert.ok((await t.red.run(APPLY)).succeeded);
    assert.deepEqual(t.ids(), ["t1", "t2"]);
  },
);

story(
  "an import succeeds while an output refers to an instance that is not made yet",
  [token("a", { count: 1 }), token("b", { after: "a" })],
  async (t) => {
    await t.killAt(/cloud creates t2/);
    t.red.site.cloud.deleteByHand("rival", t.red.site.cloud.objects.get("t1"));
    t.edit("a", { count: 2 });
    await t.killAt(/commit sim_token.a\[0\]=\[\]/);
    assert.ok((await t.red.import("sim_token.b", "t2")).succeeded);
  },
);

const SETTING: Part = { name: "a", kind: "setting" };

story("an interrupted upsert is repeated without a word of doubt", [SETTING], async (t) => {
  await t.killAt(/cloud creates/);
  const run = await t.red.run(APPLY);
  assert.deepEqual([run.succeeded, run.doubts, t.red.store.journals], [true, [], []]);
});

for (const [change, edit] of Object.entries({ removed: { removed: "destroy" }, renamed: { generation: 1 } })) {
  story(`an interrupted upsert that has since been ${change} is named as in doubt`, [SETTING], async (t) => {
    await t.killAt(/cloud creates/);
    t.edit("a", edit);
    assert.deepEqual((await t.red.run(APPLY)).doubts, ["sim_setting.a"]);
  });
}

story("an upsert that is cancelled after its effect stays in the journal", [SETTING], async (t) => {
  t.at(/cloud creates/, "plugin throttled after effect");
  t.at(/throttled after effect/, "Ctrl-C");
  assert.equal((await t.red.run(APPLY)).succeeded, false);
  assert.equal(t.red.store.journals.length, 1);
});

story("a stale holder's journal does not put a moved object back at its old address", [token("a")], async (t) => {
  t.at(/commit sim_token.a=/, "store reply lost");
  t.at(/store reply lost/, "pause");
  const stale = t.red.run(APPLY);
  await t.world.sleep(3000);
  t.edit("a", { moves: 1 });
  assert.ok((await t.red.run(APPLY, t.red.machines[1])).succeeded);
  assert.equal((await stale).succeeded, false);
  assert.equal(t.red.store.journals.length, 1);
  const next = await t.red.run(APPLY);
  assert.deepEqual([next.diagnostics, t.ids()], [[], ["t1"]]);
});

story("a lock that was taken over is not freed before its last holder is fenced off", [token("a")], async (t) => {
  t.world.force("pause before a state write");
  const stale = t.red.run(APPLY);
  await t.world.sleep(4000);
  t.at(/red.2 takes the lock/, "Ctrl-C");
  t.at(/FAULT Ctrl-C/, "store request lost");
  assert.equal((await t.red.run(APPLY, t.red.machines[1])).succeeded, false);
  assert.equal(t.red.store.locked, true);
  assert.ok((await t.red.run({ verb: "plan" }, t.red.machines[1])).succeeded);
  await stale;
  assert.equal(t.world.counts.get("stale write refused"), 1);
});

story(
  "journals are replayed in the order of their runs, whatever the machines' clocks say",
  [token("a")],
  async (t) => {
    t.red.machines[0].skewMs = 86_400_000;
    await t.killAt(/cloud creates/);
    await t.red.run({ verb: "plan" });
    t.edit("a", { moves: 1 });
    await t.killAt(/moves \S+ to sim_token.a1/, t.red.machines[1]);
    const [earlier, later] = t.red.store.objects.keys();
    assert.ok(earlier < later, `${earlier} should sort before ${later}`);
  },
);

const FAMILY = [token("a"), token("b", { parent: "a", createFirst: true })];

story("a deposed object is deleted before what it alone still uses", FAMILY, async (t) => {
  await t.red.run(APPLY);
  t.edit("b", { parent: undefined });
  t.at(/cloud creates t3/, "plugin error");
  await t.red.run(APPLY);
  assert.deepEqual(t.ids(), ["t1", "t2", "t3"]);
  t.edit("a", { removed: "destroy" });
  t.edit("b", { value: 1 });
  assert.ok((await t.red.run(APPLY)).succeeded);
});

story("what a deposed object still uses is not replaced under it", FAMILY, async (t) => {
  await t.red.run(APPLY);
  t.edit("b", { generation: 1 });
  t.at(/cloud creates t3/, "plugin error");
  await t.red.run(APPLY);
  t.edit("b", { createFirst: false });
  t.edit("a", { generation: 1 });
  assert.match((await t.red.run(APPLY)).diagnostics[0]!.summary, /^Cycle: /);
  t.edit("a", { createFirst: true });
  assert.ok((await t.red.run(APPLY)).succeeded);
});

story("a block that is moved and removed at once is still deleted after what uses it", FAMILY, async (t) => {
  await t.red.run(APPLY);
  t.edit("a", { moves: 1, removed: "destroy" });
  assert.ok((await t.red.run(APPLY)).succeeded);
  assert.deepEqual(t.ids(), ["t3"]);
});

story(
  "a build that a stale holder starts after its successor's search is named as in doubt",
  [{ name: "a", kind: "build" }],
  async (t) => {
    t.world.pausesInLeases = [30];
    t.world.force("pause before a Google write");
    t.at(/red.1 continues/, "Google reply lost");
    const stale = t.red.run(APPLY);
    await t.world.sleep(63_000);
    assert.ok((await t.red.run(APPLY, t.red.machines[1])).succeeded);
    await stale;
    assert.equal(t.ids().length, 2);
    assert.deepEqual((await t.red.run(APPLY)).doubts, ["gcp_cloudbuild_v1_build.a"]);
  },
);

story("a stale holder's move does not bring back an object that was deleted since", [token("a")], async (t) => {
  await t.red.run(APPLY);
  t.edit("a", { moves: 1 });
  t.at(/red.2 journal \S+: start; commit/, "pause");
  const stale = t.red.run(APPLY);
  await t.world.sleep(3000);
  t.edit("a", { generation: 1 });
  t.at(/cloud creates t2/, "plugin throttled after effect");
  await Promise.all([t.red.run(APPLY, t.red.machines[1]), stale]);
  assert.deepEqual((await t.red.run(APPLY)).doubts, ["sim_token.a1"]);
});

story("a run that loses its lock between reading the state and the journals makes no plan", [token("a")], async (t) => {
  await t.killAt(/commit sim_token.a=/);
  t.at(/red.2 state written/, "pause");
  const stale = t.red.run({ verb: "plan" });
  await t.world.sleep(8000);
  assert.ok((await t.red.run({ verb: "plan" }, t.red.machines[1])).succeeded);
  assert.equal((await stale).succeeded, false);
});

story(
  "a deleted object that a stale journal brings back does not settle a later create",
  [token("a", { provisioned: true })],
  async (t) => {
    t.at(/commit sim_token.a=/, "pause");
    const stale = t.red.run(APPLY);
    await t.world.sleep(3000);
    t.at(/cloud creates t2/, "plugin throttled after effect");
    await Promise.all([t.red.run(APPLY, t.red.machines[1]), stale]);
    assert.deepEqual((await t.red.run(APPLY)).doubts, ["sim_token.a"]);
  },
);

story(
  "an import that finds its address taken does not settle a replacement in doubt",
  [token("a", { createFirst: true })],
  async (t) => {
    await t.red.run(APPLY);
    t.edit("a", { generation: 1 });
    await t.killAt(/cloud creates t2/);
    assert.deepEqual((await t.red.import("sim_token.a", "t1")).doubts, ["sim_token.a"]);
  },
);

story("a rescued journal leaves no torn copy on a full disk", [token("a")], async (t) => {
  t.at(/commit sim_token.a=/, "pause");
  t.at(/red.1 continues/, "disk full");
  const stale = t.red.run(APPLY);
  await t.world.sleep(3000);
  await Promise.all([t.red.run(APPLY, t.red.machines[1]), stale]);
  assert.deepEqual([t.world.counts.get("disk full"), t.red.machines[0].journals.size], [1, 0]);
});

story("-retry-in-doubt does not close an upsert that nobody was asked about", [SETTING], async (t) => {
  await t.killAt(/cloud creates/);
  t.world.force("plugin error");
  assert.equal((await t.red.run({ verb: "apply", retryInDoubt: true })).succeeded, false);
  assert.equal(t.red.store.journals.length, 1);
});

story(
  "a journal segment that lands long after does not get a moved grant deleted",
  [{ name: "a", kind: "grant" }],
  async (t) => {
    let segment;
    t.world.once(/start; begin/, () => ([segment] = t.red.store.objects));
    await t.red.run(APPLY);
    t.edit("a", { moves: 1 });
    await t.red.run(APPLY);
    t.red.store.objects.set(...segment);
    assert.ok((await t.red.run(APPLY)).succeeded);
    assert.equal(t.ids().length, 1);
  },
);

story(
  "a segment that a full disk has torn is not appended again when the look at the lock fails too",
  [token("a")],
  async (t) => {
    t.at(/red.1 plan: /, "disk full");
    t.at(/FAULT disk full/, "store reply lost");
    assert.equal((await t.red.run(APPLY)).succeeded, false);
    assert.deepEqual([t.world.counts.get("store reply lost"), t.ids()], [1, []]);
  },
  { isPrivate: true },
);

story(
  "without a lock, a run in another directory does not settle the create of one that is at work",
  [{ name: "a", kind: "api" }],
  async (t) => {
    t.world.force("operation outlasts its timeout");
    const first = t.red.run(APPLY);
    await t.world.sleep(3000);
    const second = await t.red.run(APPLY, t.red.machines[1]);
    assert.deepEqual([second.told("journal-missing"), second.plan], [true, undefined]);
    await first;
  },
  { style: "none", isPrivate: true, snapshotMs: 300 },
);

const CHAIN = [token("a"), token("b", { after: "a" })];

story("a plan that was made from half of a live run's journal is stale once that run has saved", CHAIN, async (t) => {
  t.at(/cloud creates t2/, "pause");
  t.world.pausesInLeases = [0.4];
  const paused = new Promise((resolve) => t.world.once(/FAULT pause/, resolve));
  const live = t.red.run(APPLY);
  await paused;
  const saved = await t.red.run({ verb: "plan", lock: false }, t.red.machines[1]);
  assert.ok((await live).succeeded);
  assert.deepEqual([saved.doubts, saved.plan.base.serial], [["sim_token.b"], JSON.parse(t.red.store.text).serial]);
  assert.equal((await t.red.run({ verb: "apply", saved })).diagnostics[0].summary, "Saved plan is stale");
});

story("a plan that was made from a dead run's journal without the lock can be applied", CHAIN, async (t) => {
  await t.red.run({ verb: "apply", mode: "refresh-only" });
  await t.killAt(/commit sim_token.a=/);
  const saved = await t.red.run({ verb: "plan", lock: false });
  assert.ok(saved.plan.base.contents);
  assert.ok((await t.red.run({ verb: "apply", saved })).succeeded);
});

story(
  "a copy of a journal whose intents have all been settled is removed",
  [{ name: "a", kind: "grant" }],
  async (t) => {
    t.at(/cloud creates/, "kill");
    cacheFolder(t.red, await t.red.run(APPLY));
    assert.ok((await t.red.run(APPLY)).succeeded);
    restoreFolder(t.red);
    assert.equal(t.red.machines[0].journals.size, 1);
    await t.red.run({ verb: "plan" });
    assert.equal(t.red.machines[0].journals.size, 0);
  },
  { style: "process" },
);

story(
  "a power cut after a merge does not tear off the result and open its intent again",
  [token("a")],
  async (t) => {
    await t.killAt(/commit sim_token.a=/);
    t.at(/red.2 state written/, "power cut");
    assert.ok((await t.red.run({ verb: "plan" })).process.killed);
    assert.deepEqual((await t.red.run({ verb: "plan" })).doubts, []);
  },
  { style: "process" },
);
