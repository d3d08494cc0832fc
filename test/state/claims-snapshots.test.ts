// The timed writes of runs under claims: other tools see them at once, and other runs only when the run has ended.
import assert from "node:assert/strict";
import { test } from "node:test";
import { StoreError } from "../../src/state/backend.ts";
import { beginCreate, create, gone, intentsIn, namesIn, thing } from "../support/backends/runs.ts";
import { claimOn, end, holdAt, keys, NO_RESULTS, nth, stopAt, team, WAITS } from "./claims-world.ts";
import { PLAN } from "./session-world.ts";

const A_WHILE_MS = 10_000;
const viewOf = (runner) => runner.run(() => {}, { ...PLAN, concurrent: true });
const attributesIn = (state, name) => state.instances.get(keys([name])[0])?.current?.attributes;
const countOf = (what, ...runners) => runners.flatMap(({ requests }) => requests).filter((one) => one === what).length;

test("the state gets a live run's results, which plans, claims and endings leave out until it ends", async () => {
  const { clock, stored, runner } = team();
  for (const name of ["changed", "deleted"]) await runner().make(name);
  const slow = await runner().claim(claimOn(["changed", "deleted", "made"]));
  await create(slow, "made");
  await slow.commit([thing("changed", "second"), gone("deleted")]);
  await slow.commit([thing("changed", "third")]);
  await clock.sleep(A_WHILE_MS);
  assert.deepEqual(namesIn(stored()), ["changed", "made"]);

  function assertUnseen(state, ...more) {
    assert.deepEqual(namesIn(state), ["changed", "deleted", ...more]);
    assert.deepEqual(attributesIn(state, "changed"), { id: "id-of-changed" });
    return NO_RESULTS;
  }
  const view = await viewOf(runner());
  assertUnseen(view.state);
  assert.ok(view.state.serial < stored().serial, "a saved plan would pass for one that had seen the results");
  const quick = await runner().claim(claimOn(["quick"]));
  assertUnseen(quick.state);
  await create(quick, "quick");
  await end(quick, async (state) => assertUnseen(state, "quick"));
  assert.deepEqual(namesIn(stored()), ["changed", "made", "quick"]);
  assert.deepEqual(attributesIn(stored(), "changed"), { id: "third" });
  assertUnseen((await viewOf(runner())).state, "quick");

  await end(slow);
  assert.deepEqual(namesIn((await viewOf(runner())).state), ["changed", "made", "quick"]);
  assert.equal(stored().recovery, undefined);
});

test("a plan leaves out the results of a run that began after it had read the claims", async () => {
  const { clock, stored, runner } = team();
  const planner = runner();
  const held = holdAt(planner, (what) => what === "read state");
  const view = viewOf(planner);
  const resume = await held;
  const live = await runner().claim(claimOn(["a"]));
  await create(live, "a");
  await clock.sleep(A_WHILE_MS);
  assert.deepEqual(namesIn(stored()), ["a"]);
  resume();
  assert.deepEqual(namesIn((await view).state), []);
  await end(live);
});

test("a backup from the middle of a run that has ended counts whole", async () => {
  const { clock, store, stored, runner } = team();
  const session = await runner().claim(claimOn(["a"]));
  await create(session, "a");
  await clock.sleep(A_WHILE_MS);
  const backup = store.stored.bytes;
  await end(session);
  store.overwrite(backup);
  assert.deepEqual(namesIn((await viewOf(runner())).state), ["a"]);
  await runner().make("b");
  assert.deepEqual([namesIn(stored()), stored().recovery], [["a", "b"], undefined]);
});

test("a doubt that a run has settled stays open to the others until it ends", async () => {
  const { clock, runner } = team();
  const failed = await runner().claim(claimOn(["a"]));
  await beginCreate(failed, "a");
  await failed.close();
  const settler = await runner().claim(claimOn(["a"]));
  await settler.commit([thing("a")], [...settler.openIntents.keys()]);
  await clock.sleep(A_WHILE_MS);
  assert.deepEqual(intentsIn(await viewOf(runner())), ["a"]);
  await end(settler);
  assert.deepEqual(intentsIn(await viewOf(runner())), []);
});

test("a dead run's journal is merged from its last write on, whatever has been written since", async () => {
  for (const hasSetting of [true, false]) {
    const { clock, stored, machine, runner, writeAsPeer } = team();
    const dead = runner();
    const session = await dead.claim(claimOn(["early", "let_go", "late"]));
    for (const name of ["early", "let_go"]) await create(session, name);
    await clock.sleep(A_WHILE_MS);
    await runner().make("other");
    await create(session, "late");
    dead.kill();
    writeAsPeer(gone("let_go"), thing("early", "the-peer's"));
    await (hasSetting ? runner().make("late", WAITS) : machine().run(() => {}, WAITS));
    assert.deepEqual(namesIn(stored()), ["early", "late", "other"]);
    assert.deepEqual(attributesIn(stored(), "early"), { id: "the-peer's" });
    assert.doesNotMatch(JSON.stringify(stored().recovery), /unfinished|unmerged/);
  }
});

for (const side of ["before", "after"]) {
  test(`a run that stops ${side} any request of a timed write loses nothing, and overwrites nothing if it wakes`, async () => {
    for (let number = 1; ; number++) {
      const { clock, stored, runner } = team(number);
      const other = await runner().claim(claimOn(["other"]));
      await create(other, "other");
      const victim = runner();
      const session = await victim.claim(claimOn(["a"]));
      await create(session, "a");
      const stopped = await stopAt(victim, number, side, () => clock.sleep(5000));
      if (!stopped) {
        victim.control[side] = () => undefined;
        await Promise.all([end(session), end(other)]);
        return assert.ok(countOf("write state", victim) >= 2);
      }
      const successor = await runner().claim(claimOn(["a"]), WAITS);
      assert.deepEqual(namesIn(successor.state), ["a"], `request ${number}`);
      await successor.commit([gone("a")]);
      await end(successor);
      stopped.resume();
      await clock.sleep(A_WHILE_MS);
      await session.close();
      await end(other);
      await runner().make("last", WAITS);
      assert.deepEqual(namesIn(stored()), ["last", "other"], `request ${number}`);
    }
  });
}

test("a lost reply to any request of a timed write changes nothing", async () => {
  for (let number = 1, isLost = true; isLost; number++) {
    const { clock, stored, runner, assertIdle } = team(number);
    const [user, isIt] = [runner(), nth(number)];
    const session = await user.claim(claimOn(["a"]));
    await create(session, "a");
    isLost = false;
    user.control.after = () => {
      if (!isIt()) return;
      isLost = true;
      throw new StoreError("transient", "no reply");
    };
    await clock.sleep(4000);
    assert.deepEqual(namesIn((await viewOf(runner())).state), []);
    await end(session);
    assert.deepEqual([namesIn(stored()), stored().recovery], [["a"], undefined]);
    assertIdle();
  }
});

/** Each run has a new result every second. Gives how many writes of the state were tried before they ended. */
async function timedWrites(runs: number, seconds: number, settings = {}) {
  const { clock, runner } = team();
  const runners = Array.from({ length: runs }, () => runner(settings));
  for (const { control } of runners) control.before = (what) => what.endsWith(" state") && clock.sleep(50);
  const sessions = await Promise.all(runners.map((one, i) => one.claim(claimOn([`r${i}`]))));
  for (let second = 0; second < seconds; second++) {
    await Promise.all(sessions.map((session, i) => session.commit([thing(`r${i}`, `at-${second}`)])));
    await clock.sleep(1000);
  }
  const writes = countOf("write state", ...runners);
  await Promise.all(sessions.map((session) => end(session)));
  return writes;
}

test("short applies make no timed write, and many runs together write no more often than one", async () => {
  assert.equal(await timedWrites(1, 1), 0);
  assert.equal(await timedWrites(20, 5), 0);
  const [alone, together] = [await timedWrites(1, 60), await timedWrites(20, 60)];
  assert.ok(alone >= 55 && together >= 20 && together <= 80, `${alone} alone, ${together} together`);
  assert.equal(await timedWrites(1, 60, { snapshotMs: 25_000 }), 2);
});
