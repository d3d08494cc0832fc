// Faults that the simulation has found, and races that it seldom draws, each forced step by step so that it does not depend on what a seed draws.
import assert from "node:assert/strict";

import { playSeed } from "../world/seed.ts";
import type { LockStyle } from "../world/store.ts";
import type { World } from "../world/world.ts";
import { Commit, type Part, type Result } from "./commit.ts";
import { converge, judgeAll } from "./ending.ts";
import { Estate } from "./estate.ts";
import { type Command, patternOf, type Run } from "./run.ts";

const SLOW = { stepMs: 4000 };

function toolsFor(estate: Estate) {
  const { world, base } = estate;
  const apply = (commit: Commit, more: Partial<Command> = {}) => estate.run({ verb: "apply", commit, ...more });
  return {
    estate,
    world,
    base,
    apply,
    plan: (commit: Commit, more: Partial<Command> = {}) => apply(commit, { ...more, verb: "plan" }),
    applySaved: (saved: Run, more: Partial<Command> = {}) =>
      estate.run({ ...saved.command, verb: "apply", saved, ...more }),
    until: (pattern: RegExp) => new Promise<void>((resolve) => world.once(pattern, resolve)),
  };
}

export const STORIES = new Map<string, () => Promise<World>>();

interface Setting {
  readonly parts: Part[];
  readonly results?: Result[];
  readonly style?: LockStyle;
}

/** Applies the base, plays the story, and leaves the rest to the judges. */
function story(
  name: string,
  { parts, results, style = "heartbeat" }: Setting,
  play: (t: ReturnType<typeof toolsFor>) => Promise<void>,
) {
  async function tell(world: World) {
    const estate = new Estate(world, style, new Commit(parts, results));
    await estate.run({ verb: "apply", commit: estate.base, plain: true });
    estate.begin();
    await play(toolsFor(estate));
    await judgeAll(estate);
    await converge(estate, estate.base);
  }
  STORIES.set(name, () => playSeed(1, tell));
}

const TWO = { parts: [{ name: "a" }, { name: "b" }] };
const set = (commit: Commit, name: string, digit: number) => commit.with(name, { values: `${digit}00` });

story("what a plan saw of another run's change does not overwrite a later one", TWO, async (t) => {
  const first = t.apply(set(t.base, "a", 2), SLOW);
  await t.until(/update sim_token.a t/);
  const saved = await t.plan(set(set(t.base, "a", 2), "b", 1));
  await first;
  await t.apply(t.base);
  await t.applySaved(saved);
  assert.equal(t.estate.stored.current.get("sim_token.a")!.value, "0");
});

story("a plan that saw another run's change is stale once that has been taken back", TWO, async (t) => {
  const first = t.apply(set(t.base, "a", 2), SLOW);
  await t.until(/update sim_token.a t/);
  const saved = await t.plan(set(t.base, "a", 1));
  await first;
  await t.apply(t.base);
  assert.ok((await t.applySaved(saved)).told(/stale/));
});

story("a move is stale once its object has been deleted", TWO, async (t) => {
  const saved = await t.plan(t.base.with("b", { renamed: true }));
  await t.apply(t.base.with("b", { absent: true }));
  assert.ok((await t.applySaved(saved)).told(/stale/));
});

story(
  "a move does not bring back an output that another run has removed",
  { ...TWO, results: [{ name: "output.o", reads: [{ to: "b", form: "first" }] }] },
  async (t) => {
    const saved = await t.plan(t.base.with("b", { renamed: true }));
    await t.apply(t.base.with("output.o", { absent: true }));
    await t.applySaved(saved);
    assert.equal(t.estate.stored.results.has("output.o"), false);
  },
);

story(
  "of two changes that tip a third resource only together, the later one is stale",
  { parts: [...TWO.parts, { name: "c", input: { to: "a", and: "b", form: "both" } }] },
  async (t) => {
    const [first, second] = [await t.plan(set(t.base, "a", 1)), await t.plan(set(t.base, "b", 1))];
    assert.ok((await t.applySaved(first)).succeeded);
    assert.ok((await t.applySaved(second)).told(/stale/));
  },
);

story(
  "an output that a plan showed as unknown takes in a targeted run's change",
  {
    parts: [{ name: "a", repeat: "count", size: 2 }, { name: "b" }],
    results: [
      {
        name: "output.o",
        reads: [
          { to: "a", form: "first", through: "data" },
          { to: "b", form: "first" },
        ],
      },
    ],
  },
  async (t) => {
    const saved = await t.plan(t.base.with("a", { values: "010" }));
    await t.apply(set(t.base, "b", 1), { targets: [patternOf("sim_token.b")] });
    await t.applySaved(saved);
    assert.equal(t.estate.stored.results.get("output.o"), "0/1");
  },
);

story(
  "a moved object leaves no check result behind in a block that another run has added to",
  { parts: [{ name: "c", repeat: "count", size: 1, guarded: true }] },
  async (t) => {
    const move = await t.plan(t.base.with("c", { renamed: true }));
    assert.ok((await t.apply(t.base.with("c", { size: 2 }))).succeeded);
    assert.ok((await t.applySaved(move)).succeeded);
  },
);

for (const style of ["heartbeat", "store", "process"] as const) {
  story(`a run that wakes after its claim was taken overwrites nothing (${style})`, { ...TWO, style }, async (t) => {
    t.world.pausesInLeases = [6];
    t.world.force("pause before a state write");
    const sleeper = t.apply(set(t.base, "a", 1));
    await t.until(/FAULT pause/);
    assert.ok((await t.apply(set(t.base, "a", 2))).succeeded);
    await sleeper;
    assert.equal(t.estate.stored.current.get("sim_token.a")!.value, "2");
  });
}
