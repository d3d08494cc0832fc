// Runs that share one state under claims, in virtual time, with each race forced.
import assert from "node:assert/strict";
import { test } from "node:test";
import { StoreError } from "../../src/state/backend.ts";
import { decodeClaims } from "../../src/state/claims/format.ts";
import { lockStatus } from "../../src/state/lock/status.ts";
import { stringValue } from "../../src/values/value.ts";
import { beginCreate, create, intentsIn, namesIn, thing } from "../support/backends/runs.ts";
import { claimOn, end, holdAt, keys, NO_RESULTS, nth, stopAt, team, WAITS } from "./claims-world.ts";
import { PLAN } from "./session-world.ts";

test("runs with different claims go on together, and the lock is held from the first to the last", async () => {
  const { store, stored, machine, runner, assertIdle } = team();
  const first = await runner().claim(claimOn(["a"], ["common"]));
  await create(first, "a");
  const second = await runner().claim(claimOn(["b"], ["common"]));
  await create(second, "b");
  await end(first);
  await assert.rejects(machine().open(), /locked by runs that share it/);
  await end(second);
  assert.deepEqual(namesIn(stored()), ["a", "b"]);
  assertIdle();
  assert.deepEqual([...store.objects.keys(), ...store.records.keys()], ["claims"]);
});

test("a write that loses its swap keeps the winner's results, and makes its outputs again", async () => {
  const { stored, runner } = team();
  const slow = runner();
  const session = await slow.claim(claimOn(["a"]));
  await create(session, "a");
  const held = holdAt(slow, (what) => what === "write state");
  const outputs = (state) => new Map([["all", { value: stringValue(namesIn(state).join()), sensitive: false }]]);
  const ended = end(session, async (state) => ({ ...NO_RESULTS, outputs: outputs(state) }));
  const resume = await held;
  await runner().make("b");
  resume();
  await ended;
  assert.deepEqual(namesIn(stored()), ["a", "b"]);
  assert.deepEqual(stored().outputs.get("all")?.value, stringValue("a,b"));
  assert.equal(stored().serial, 2);
});

test("a conflict fails without a timeout and waits with one, naming the run and the addresses", async () => {
  const { runner, assertIdle } = team();
  const holder = await runner().claim(claimOn(["a", "b"]));
  await create(holder, "a");
  const named = /anonymous \(apply since .*, run \w{16}\), which has claimed example_thing\.a/;
  await assert.rejects(runner().claim(claimOn(["c"], ["a"])), named);
  const waiter = runner();
  const waiting = waiter.claim(claimOn(["c"], ["a"]), WAITS);
  await waiter.around.clock.sleep(600_000);
  assert.match(waiter.said(), named);
  await end(holder);
  const session = await waiting;
  assert.deepEqual(namesIn(session.state), ["a"]);
  await end(session);
  assertIdle();
});

test("a waiting writer is not overtaken by later readers, nor a whole-state command by later applies", async () => {
  const { clock, runner, assertIdle } = team();
  const order: string[] = [];
  const reader = await runner().claim(claimOn([], ["a"]));
  const arrivals = {
    writer: () => runner().claim(claimOn(["a"]), WAITS),
    reader: () => runner().claim(claimOn([], ["a"]), WAITS),
    whole: () => runner().open({ ...WAITS, operation: "state-mv" }),
    unrelated: () => runner().claim(claimOn(["z"]), WAITS),
  };
  const ends: Promise<unknown>[] = [];
  for (const [name, arrive] of Object.entries(arrivals)) {
    ends.push(arrive().then((session) => (order.push(name), session.close())));
    await clock.sleep(1000);
  }
  assert.deepEqual(order, []);
  await end(reader);
  await Promise.all(ends);
  assert.deepEqual(order, Object.keys(arrivals));
  assertIdle();
});

test("twenty runs that start and end at one instant all land, in few writes of the state", async () => {
  const { clock, stored, runner, assertIdle } = team();
  const runners = Array.from({ length: 20 }, () => runner());
  for (const { control } of runners) control.before = () => clock.sleep(20);
  const allClaimed = await Promise.all(runners.map((one, i) => one.claim(claimOn([`r${i}`]))));
  await Promise.all(allClaimed.map(async (session, i) => (await create(session, `r${i}`), end(session))));
  assert.equal(stored().instances.size, 20);
  assert.equal(stored().serial, 20);
  const count = (what) => runners.flatMap(({ requests }) => requests).filter((one) => one === what).length;
  assert.ok(count("write state") <= 120, `${count("write state")} writes`);
  assert.equal(count("read journal"), 0);
  assertIdle();
});

test("a plan writes nothing, says what is being changed, and sees no live run's results or doubts", async () => {
  const { runner } = team();
  const live = await runner().claim(claimOn(["a", "b"]));
  await create(live, "a");
  await beginCreate(live, "b");
  const planner = runner();
  const view = await planner.run(() => {}, { ...PLAN, concurrent: true });
  assert.deepEqual([namesIn(view.state), intentsIn(view)], [[], []]);
  assert.match(planner.said(), /Another run is changing example_thing\.a and example_thing\.b: anonymous/);
  assert.deepEqual(
    planner.requests.filter((what) => /^(write|delete)/.test(what)),
    [],
  );
  await live.close();
});

test("lock status lists the runs, their claims and whether they are alive", async () => {
  const { clock, runner } = team();
  const [dead, looker] = [runner(), runner()];
  const live = await runner().claim(claimOn(["a"]));
  await dead.claim(claimOn(["b"], ["c"]));
  const waiting = runner().claim(claimOn(["a"]), WAITS);
  await clock.sleep(1000);
  dead.kill();
  const { runs } = await lockStatus(looker.backend, "default", looker.around);
  assert.deepEqual(
    runs?.map(({ claim, granted, liveness }) => [claim, granted, liveness]),
    [
      [claimOn(["a"]), true, "alive"],
      [claimOn(["b"], ["c"]), true, "dead"],
      [claimOn(["a"]), false, "alive"],
    ],
  );
  await live.close();
  await (await waiting).close();
});

for (const side of ["before", "after"]) {
  for (const isAlone of [true, false]) {
    const company = isAlone ? "alone" : "beside another";
    test(`a run ${company} that stops ${side} any request loses nothing, and overwrites nothing if it wakes`, async () => {
      for (let number = 1; ; number++) {
        const { stored, runner, store } = team(number);
        const other = isAlone ? undefined : await runner().claim(claimOn(["other"]));
        if (other) await create(other, "other");
        const victim = runner();
        let reached = "nothing";
        const stopped = await stopAt(victim, number, side, async () => {
          const session = await victim.claim(claimOn(["a"]));
          try {
            if (session.state.instances.has(keys(["a"])[0])) return;
            const intent = await beginCreate(session, "a");
            reached = "begun";
            await session.commit([thing("a")], [intent]);
            reached = "done";
            await session.concludeShared!(async () => NO_RESULTS);
          } finally {
            await session.close();
          }
        });
        if (!stopped) {
          await other?.close();
          return assert.ok(number > 15);
        }

        const successor = await runner().claim(claimOn(["a"]), WAITS);
        const found = [...namesIn(successor.state), ...intentsIn(successor)];
        if (reached === "done") assert.ok(namesIn(successor.state).includes("a"), `request ${number}`);
        if (reached === "begun") assert.deepEqual(found, ["a"], `request ${number}`);
        await successor.commit([thing("a", "id-of-a", { by: "successor" })], [...successor.openIntents.keys()]);
        await end(successor);
        stopped.resume();
        await stopped.done;
        if (other) await end(other);
        await runner().make("last", WAITS);
        assert.deepEqual(namesIn(stored()), other ? ["a", "last", "other"] : ["a", "last"], `request ${number}`);
        assert.deepEqual(stored().instances.get(keys(["a"])[0])?.current?.attributes, {
          id: "id-of-a",
          by: "successor",
        });
        assert.equal(store.lock, undefined, `request ${number}`);
      }
    });
  }
}

test("a lost reply to any request changes nothing", async () => {
  for (let number = 1, isLost = true; isLost; number++) {
    const { stored, runner, assertIdle } = team(number);
    const [user, isIt] = [runner(), nth(number)];
    isLost = false;
    user.control.after = () => {
      if (!isIt()) return;
      isLost = true;
      throw new StoreError("transient", "no reply");
    };
    await user.make("a");
    assert.deepEqual(namesIn(stored()), ["a"]);
    assertIdle();
  }
});

test("a dead run's doubts outlive the runs that merge them, and two runs can each settle one", async () => {
  const { runner, store, assertIdle } = team();
  const dead = runner();
  const session = await dead.claim(claimOn(["a", "b", "c", "d"]));
  await create(session, "a");
  for (const name of ["b", "c", "d"]) await beginCreate(session, name);
  dead.kill();
  const settlers = await Promise.all(["b", "c"].map((name) => runner().claim(claimOn([name]))));
  for (const [index, name] of ["b", "c"].entries()) {
    const { openIntents, state } = settlers[index];
    assert.deepEqual(namesIn(state), ["a"]);
    await settlers[index].commit(
      [thing(name)],
      [[...openIntents.values()].find(({ address }) => address.name === name).id],
    );
  }
  await Promise.all(settlers.map((settler) => end(settler)));
  assertIdle();
  // Another tool's write drops the state's notes, so the journals alone must be right.
  store.overwrite(
    Buffer.from(
      JSON.stringify({ ...JSON.parse(Buffer.from(store.stored.bytes).toString()), tandem_recovery: undefined }),
    ),
  );
  const later = await runner().run(() => {});
  assert.deepEqual([namesIn(later.state), intentsIn(later)], [["a", "b", "c"], ["d"]]);
});

test("a dead run's lock and journal are dealt with by a plan, by the last to leave, or by a run without the setting", async () => {
  for (const next of ["plan", "leaver", "ordinary"]) {
    const { clock, store, stored, machine, runner } = team();
    const live = next === "leaver" ? await runner().claim(claimOn(["z"])) : undefined;
    const dead = runner();
    await create(await dead.claim(claimOn(["a"])), "a");
    dead.kill();
    await clock.sleep(60_000);
    if (live) await end(live);
    else await (next === "plan" ? runner().run(() => {}, { ...PLAN, concurrent: true }) : machine().run(() => {}));
    assert.deepEqual([namesIn(stored()), store.lock, store.objects.size], [["a"], undefined, 0], next);
    await runner().make("a");
    assert.deepEqual([...store.records.keys()], ["claims"]);
  }
});

test("a paused run with the whole lock is fenced, and merged, before any claim is granted", async () => {
  const { stored, machine, runner } = team();
  const paused = machine();
  const session = await paused.open();
  await create(session, "a");
  const resume = await holdAt(paused, (what) => what === "write state");
  const claimed = await Promise.all([runner().claim(claimOn(["a"])), runner().claim(claimOn(["b"]))]);
  resume();
  assert.match(JSON.stringify(await session.close()), /lock was lost/);
  for (const one of claimed) assert.deepEqual(namesIn(one.state), ["a"]);
  await Promise.all(claimed.map((one) => end(one)));
  assert.deepEqual(namesIn(stored()), ["a"]);
});

test("an evicted run's late result is not merged under a run that has claimed its address", async () => {
  const { clock, stored, runner } = team();
  const paused = runner();
  const session = await paused.claim(claimOn(["a"]));
  const intent = await beginCreate(session, "a");
  const resume = paused.pause();
  const successor = await runner().claim(claimOn(["a"]));
  resume();
  await clock.sleep(5000);
  await assert.rejects(session.commit([thing("a", "first")], [intent]), /lock was lost/);
  await session.close();
  await runner().make("unrelated");
  assert.deepEqual(namesIn(stored()), ["unrelated"]);
  await successor.commit([thing("a", "second")], [...successor.openIntents.keys()]);
  await end(successor);
  await assert.rejects(runner().make("a"), /were not merged[^]*example_thing\.a/);
});

test("what a refresh found is not stored under a run that is granted the address meanwhile", async () => {
  const { clock, stored, runner } = team();
  await runner().make("a");
  const refresher = runner();
  const session = await refresher.claim(claimOn(["b"]));
  const held = holdAt(refresher, (what) => what === "write state");
  const drifted = thing("a", "id-of-a", { size: 2 });
  const ended = end(session, async (_state, others) => ({ ...NO_RESULTS, instances: others.length ? [] : [drifted] }));
  const resume = await held;
  const claiming = runner().claim(claimOn(["a"]));
  await clock.sleep(1000);
  resume();
  await ended;
  const writer = await claiming;
  assert.deepEqual(writer.state.instances.get(keys(["a"])[0])?.current?.attributes, drifted.current!.attributes);
  await end(writer);
  assert.deepEqual(namesIn(stored()), ["a"]);
});

test("a write by a tool that took no lock is never overwritten at a claimed address", async () => {
  const { stored, runner, writeAsPeer } = team();
  await runner().make("first");
  const session = await runner().claim(claimOn(["a"]));
  await create(session, "a");
  writeAsPeer(thing("a", "the-peer's"));
  assert.match(JSON.stringify(await session.close()), /Something else changed example_thing\.a/);
  assert.deepEqual(stored().instances.get(keys(["a"])[0])?.current?.attributes, { id: "the-peer's" });
});

test("a backend that cannot share, and claims that cannot be read, are refused by name", async () => {
  const { store, runner } = team();
  const user = runner();
  const open = (changes) => {
    Object.assign(user.backend, changes);
    return user.claim(claimOn(["a"]));
  };
  const { openShared } = user.backend;
  const withStore = (change) => ({ openShared: (workspace) => change(openShared!(workspace)) });
  await assert.rejects(open({ openShared: undefined }), /cannot compare and swap in the memory backend/);
  await assert.rejects(open(withStore((it) => ({ ...it, lock: undefined }))), /not set up for locking/);
  const deaf = withStore((it) => ({ ...it, records: { ...it.records, heedsConditions: async () => false } }));
  await assert.rejects(open(deaf), /server of memory does not heed If-Match/);
  assert.deepEqual([store.lock, store.records.size], [undefined, 0]);
  assert.throws(() => decodeClaims(Buffer.from('{"tandem_claims":2}'), "x"), /a newer Tandem wrote it/);
  assert.throws(() => decodeClaims(Buffer.from("{"), "x"), /Unreadable claims/);
});
