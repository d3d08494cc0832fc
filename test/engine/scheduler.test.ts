import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Scheduler } from "../../src/engine/scheduling/scheduler.ts";
import { virtualClock } from "../support/virtual-clock.ts";

const PROVIDER = { name: "provider" };
const exclusive = (name) => ({ name, exclusive: true });
const shared = (name) => ({ name, exclusive: false });

/** `run` holds a permit for some virtual time, and notes when that began. */
function harness(parallelism?) {
  const clock = virtualClock();
  const scheduler = new Scheduler({ parallelism, clock });
  const interrupt = new AbortController();
  const startedAt = {};
  async function run(claimant, { ms = 10, during = (_permit) => {}, ...request } = {}) {
    const defaults = { claimant, provider: PROVIDER, lanes: [], keys: [], paced: true, batched: false };
    const permit = await scheduler.admit({ ...defaults, ...request }, interrupt.signal);
    startedAt[claimant] = clock.elapsed();
    during(permit);
    await clock.sleep(ms);
    permit.release();
  }
  return { scheduler, clock, interrupt, run, startedAt };
}

test("work that waits for a key holds no slot, so unrelated work runs past it", async () => {
  const { run, startedAt } = harness(2);
  const waits = [];
  const keys = [exclusive("k")];
  await Promise.all([
    run("a", { keys, ms: 100 }),
    run("b", { keys, onWait: (why) => waits.push(why) }),
    run("c"),
    run("d"),
  ]);
  assert.equal(startedAt.b, startedAt.a + 100);
  assert.ok(startedAt.c <= 10 && startedAt.d <= 10);
  assert.deepEqual(waits, [{ kind: "conflict-key", key: "k", behind: "a" }]);
});

test("a stream of shared claims does not starve an exclusive one", async () => {
  const { run, startedAt } = harness();
  const claims = { a: shared, b: shared, alone: exclusive, c: shared, d: shared };
  await Promise.all(Object.entries(claims).map(([name, mode]) => run(name, { keys: [mode("k")] })));
  assert.deepEqual(startedAt, { a: 0, b: 0, alone: 10, c: 20, d: 20 });
});

test("a key that was refused while shared admits one at a time, and other keys stay shared", async () => {
  const { scheduler, run, startedAt } = harness();
  scheduler.stopSharing([shared("k")]);
  await Promise.all(["k1", "k2", "j1", "j2"].map((name) => run(name, { keys: [shared(name[0])] })));
  assert.deepEqual(startedAt, { k1: 0, k2: 10, j1: 0, j2: 0 });
});

test("a paced lane spaces its starts without using slots", async () => {
  const { run, startedAt } = harness(1);
  const lanes = [{ name: "slow", paceMs: 100 }];
  await Promise.all([run("a", { lanes }), run("b", { lanes }), run("c", { lanes }), run("other")]);
  assert.deepEqual(startedAt, { a: 0, other: 10, b: 100, c: 200 });
});

test("a polled operation frees its slot, unless the user set the parallelism", async () => {
  for (const [parallelism, lastStart] of [
    [undefined, 0],
    [10, 10],
  ]) {
    const { run, startedAt } = harness(parallelism);
    await Promise.all(
      Array.from({ length: 11 }, (_, i) => run(i, { during: (permit) => permit.releaseSlot("operation") })),
    );
    assert.equal(startedAt[10], lastStart);
  }
});

test("throttling halves a provider's width, and successes restore it", async () => {
  const { scheduler, clock, run, startedAt } = harness();
  async function widthOfNextWave(during?) {
    const start = clock.elapsed();
    await Promise.all(Array.from({ length: 8 }, (_, i) => run(i, { during: i === 7 ? during : undefined })));
    return Object.values(startedAt).filter((at) => at === start).length;
  }
  assert.equal(await widthOfNextWave(() => scheduler.throttled(PROVIDER)), 8);
  assert.equal(await widthOfNextWave(), 4);
  for (let i = 0; i < 40; i++) scheduler.succeeded(PROVIDER);
  assert.equal(await widthOfNextWave(), 8);
});

test("after an interrupt no waiter is admitted", async () => {
  const { run, interrupt, startedAt } = harness(1);
  const first = run("a", { keys: [exclusive("k")], during: () => interrupt.abort(new Error("stop")) });
  const results = await Promise.allSettled([
    first,
    run("b", { keys: [exclusive("k")] }),
    run("c", { keys: [exclusive("j")] }),
  ]);
  assert.deepEqual(
    results.map(({ status }) => status),
    ["fulfilled", "rejected", "rejected"],
  );
  assert.deepEqual(Object.keys(startedAt), ["a"]);
});

test("any mix of keys finishes, and no exclusive key is ever shared", async () => {
  const key = fc.record({ name: fc.constantFrom("a", "b", "c"), exclusive: fc.boolean() });
  const job = fc.record({
    keys: fc.uniqueArray(key, { selector: ({ name }) => name }),
    ms: fc.integer({ min: 1, max: 20 }),
  });
  const property = fc.asyncProperty(fc.array(job, { maxLength: 20 }), async (jobs) => {
    const { run, startedAt } = harness(3);
    await Promise.all(jobs.map((one, i) => run(i, one)));
    for (const [i, a] of jobs.entries()) {
      for (const [j, b] of jobs.slice(0, i).entries()) {
        const clash = a.keys.some((x) => b.keys.some((y) => x.name === y.name && (x.exclusive || y.exclusive)));
        if (clash) assert.ok(startedAt[i] >= startedAt[j] + b.ms);
      }
    }
  });
  await fc.assert(property, { seed: 930, numRuns: 150 });
});
