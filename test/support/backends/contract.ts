// What every backend promises, checked through sessions against its real server.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { systemClock } from "../../../src/base/clock.ts";
import { diagnosticsOf, hasErrors } from "../../../src/base/diagnostics.ts";
import { parseState } from "../../../src/state/format.ts";
import { trustedForMs } from "../../../src/state/lock/lease.ts";
import { forceUnlock, lockStatus } from "../../../src/state/lock/status.ts";
import { createWorkspace, deleteWorkspace, listWorkspaces } from "../../../src/state/workspaces.ts";
import type { Fault } from "./network.ts";
import { beginCreate, create, intentsIn, namesIn, thing, userAt } from "./runs.ts";
import { hasPrivateJournal, type Site } from "./sites.ts";

const FAULTS: Fault[] = ["reset", "unavailable", "lost-reply"];
const OUTAGE_MS = 10_000;
/** Renewals and snapshots then sleep for longer than any pause between retries. */
const SLOW_TIMERS = { leaseMs: 60_000, snapshotMs: 60_000, retryWaitMinMs: 4000 };

const SAVING_AT_THE_END = { settings: { snapshotMs: 60_000 } };

/** Passes through pauses between retries at once, and counts them as time. Longer sleeps are real. */
export function impatientClock() {
  let elapsed = 0;
  const sleep = (ms, signal) =>
    ms > 4000 ? systemClock.sleep(ms, signal) : ((elapsed += ms), systemClock.sleep(1, signal));
  return { ...systemClock, elapsed: () => elapsed, sleep };
}

async function heldLock(user) {
  const store = user.backend.open("default");
  return store.lock.inspect().finally(() => store.close?.());
}

async function assertTidy(user, context) {
  assert.equal(await heldLock(user), undefined, `the lock is free after ${context}`);
  const store = user.backend.open("default");
  const journals = [...((await store.journals?.list()) ?? []), ...(await store.localJournals.list())];
  await store.close?.();
  assert.deepEqual(journals, [], `no journal is left after ${context}`);
}

/** For a run with one create. Without a journal beside it, the state itself has to hold the intent first. */
const writesPerRun = (label: string) => (hasPrivateJournal(label) ? 2 : 1);

export function basicContract(label: string, site: () => Promise<Site>) {
  test(`${label}: another user reads what a run wrote, and a run that changes nothing writes nothing`, async (t) => {
    const place = await (await site())(t);
    const [al, bo] = [await userAt(t, place, SAVING_AT_THE_END), await userAt(t, place, SAVING_AT_THE_END)];
    const awkward = thing("a", "é <&> \u{1F600}", { quote: "'\"\\" });
    await al.run((session) => session.commit([awkward]));
    const first = await bo.read();
    assert.deepEqual(
      [first.serial, first.instances.get(awkward.address.text)?.current?.attributes],
      [1, awkward.current!.attributes],
    );

    await bo.run((session) => session.commit([thing("a", "é <&> \u{1F600}", { quote: "'\"\\" })]));
    assert.equal((await al.read()).serial, 1);
    await bo.run((session) => create(session, "b"));
    const last = await al.read();
    assert.deepEqual([last.serial, last.lineage, namesIn(last)], [1 + writesPerRun(label), first.lineage, ["a", "b"]]);
    await assertTidy(al, "three runs");
  });

  test(`${label}: a second run is refused and told who holds the lock, or waits its turn`, async (t) => {
    const place = await (await site())(t);
    const [al, bo] = [await userAt(t, place), await userAt(t, place)];
    const holder = await al.open();
    const { id } = await heldLock(bo);
    await assert.rejects(bo.open(), new RegExp(`Error acquiring the state lock.*ID: +${id}.*OperationTypeApply`, "s"));

    const events = new EventEmitter();
    const waiting = once(events, "lock-waiting");
    const emit = (event) => events.emit(event.type, event);
    const turn = bo.run((session) => create(session, "second"), { lockTimeoutMs: 120_000, emit });
    assert.match((await waiting)[0].holder, new RegExp(id));
    await create(holder, "first");
    assert.deepEqual(await holder.close(), []);
    await turn;
    assert.deepEqual(namesIn(await al.read()), ["first", "second"]);
  });

  test(`${label}: of six runs that start at once on no state, each has the state to itself`, async (t) => {
    const place = await (await site())(t);
    const names = ["a", "b", "c", "d", "e", "f"];
    const users = await Promise.all(
      names.map(() => userAt(t, place, { settings: { pollMs: 50, snapshotMs: 60_000 } })),
    );
    await Promise.all(
      users.map((user, i) => user.run((session) => create(session, names[i]), { lockTimeoutMs: 120_000 })),
    );
    const state = await users[0].read();
    assert.deepEqual([namesIn(state), state.serial], [names, names.length * writesPerRun(label)]);
  });

  test(`${label}: an intent that was never closed stays open from run to run`, async (t) => {
    const user = await userAt(t, await (await site())(t));
    await user.run(async (session) => session.checkpoint(await beginCreate(session, "unsure"), { operation: "op-7" }));
    await user.run((session) => create(session, "other"));
    await user.run(async (session) => {
      const [intent] = session.openIntents.values();
      assert.deepEqual(
        [intentsIn(session), intent.progress, intent.planned.attributes],
        [["unsure"], { operation: "op-7" }, { id: "id-of-unsure" }],
      );
      await session.commit([], [intent.id]);
    });
    await assertTidy(user, "the intent was closed");
  });

  test(`${label}: a run without the lock changes nothing if the state was written since it began`, async (t) => {
    const user = await userAt(t, await (await site())(t));
    await user.run((session) => create(session, "base"));
    const careless = await user.open({ lock: false });
    await user.run((session) => create(session, "careful"));
    await assert.rejects(create(careless, "careless"), /Another run is changing this state/);
    assert.deepEqual(await careless.close(), []);
    assert.deepEqual(namesIn(await user.read()), ["base", "careful"]);
    await assertTidy(user, "a refused run");
  });

  test(`${label}: a run does not overwrite what one without the lock wrote behind its back`, async (t) => {
    const user = await userAt(t, await (await site())(t), SAVING_AT_THE_END);
    // It is too quick to look for such a run before its first change.
    const careful = await user.open({ clock: { ...systemClock, elapsed: () => 0 } });
    const careless = await user.open({ lock: false, lockSettings: { ...user.around.lockSettings, retryAttempts: 2 } });
    await careless.commit([thing("careless")]);
    // These refuse that write at once.
    const isRefused = hasErrors(await careless.close());
    assert.equal(isRefused, hasPrivateJournal(label) || label === "azurerm");
    if (isRefused) return assert.deepEqual(await careful.close(), []);
    await careful.commit([thing("careful")]);
    assert.match((await careful.close())[0].detail!, /Something else wrote.*Do not push/s);
    await user.run((session) => assert.deepEqual(namesIn(session.state), ["careful", "careless"]));
  });

  if (hasPrivateJournal(label)) return;
  test(`${label}: workspaces have their own states and locks, and journals are not taken for workspaces`, async (t) => {
    const user = await userAt(t, await (await site())(t));
    await user.run((session) => create(session, "main"));
    await createWorkspace(user.backend, "blue", user.around);
    const blue = await user.open({}, "blue");
    await create(blue, "blue");
    await user.run((session) => assert.deepEqual(namesIn(session.state), ["main"]));
    assert.deepEqual(await listWorkspaces(user.backend, user.around), ["default", "blue"]);
    assert.deepEqual(await blue.close(), []);
    assert.deepEqual(namesIn(await user.read("blue")), ["blue"]);
    await deleteWorkspace(user.backend, "blue", user.around);
    assert.deepEqual(await listWorkspaces(user.backend, user.around), ["default"]);
  });
}

/** Calls `attempt(n)` for n = 1, 2, … until it says that the run made fewer than n requests. */
async function atEachRequest(attempt: (n: number) => Promise<boolean>) {
  let n = 1;
  while (await attempt(n)) n++;
  assert.ok(n > 5, `a run makes more than ${n - 1} requests`);
}

/** For a store that says when an object was written. */
export function restoredJournalContract(label: string, site: () => Promise<Site>) {
  for (const [what, ageMs, merged] of [
    ["a dead run's journal is merged", 0, ["first", "later"]],
    ["a journal that was put back an hour later brings nothing back", 3_600_000, ["first"]],
  ] as const) {
    test(`${label}: after a peer has written the state, ${what}`, async (t) => {
      const place = await (await site())(t);
      const clock = { ...systemClock, now: () => Date.now() - ageMs };
      const [al, bo] = [await userAt(t, place, { ...SAVING_AT_THE_END, clock }), await userAt(t, place)];
      await bo.run((session) => session.commit([thing("first")]));
      const run = await al.open();
      await create(run, "later");
      await beginCreate(run, "last");
      const store = bo.backend.open("default");
      t.after(() => store.close?.());
      const [id] = await store.journals.list();
      const [journal, { bytes }] = [await store.journals.read(id), await store.read()];
      await run.close();

      for (const left of await store.journals.list()) await store.journals.remove(left);
      const byPeer = { ...JSON.parse(Buffer.from(bytes).toString()), serial: 9 };
      await store.write(Buffer.from(JSON.stringify(byPeer)), (await store.read()).version);
      await store.journals.append(id, 0, journal, true);
      assert.deepEqual(namesIn(await bo.read()), merged);
    });
  }
}

export function networkContract(label: string, site: () => Promise<Site>) {
  async function setUp(t, settings = {}) {
    const place = await (await site())(t);
    const clock = impatientClock();
    const user = await userAt(t, place, { clock, settings: { ...SLOW_TIMERS, ...settings } });
    /** From request number `n` of those to come, `fault` strikes for `forMs`. Gives a way to ask whether it began. */
    function strike(n, fault: Fault, forMs) {
      let [count, began] = [0, NaN];
      place.network.decide = () => {
        if (++count === n) began = clock.elapsed();
        return count === n || (count > n && clock.elapsed() - began < forMs) ? fault : undefined;
      };
      return () => (place.network.heal(), count >= n);
    }
    return { place, user, strike };
  }

  for (const fault of FAULTS) {
    test(`${label}: a 10 s outage (${fault}) from any request on ends cleanly, with the lock free`, async (t) => {
      const { user, strike } = await setUp(t);
      await atEachRequest(async (n) => {
        const end = strike(n, fault, OUTAGE_MS);
        const { state } = await user.run((session) => create(session, `r${n}`));
        const struck = end();
        const stored = await user.read();
        const serial = n * writesPerRun(label);
        assert.deepEqual([stored.instances.size, stored.serial, state.serial], [n, serial, serial]);
        await assertTidy(user, `an outage from request ${n}`);
        return struck;
      });
    });
  }

  test(`${label}: an outage for good from any request on is an error, and the next run has every result`, async (t) => {
    const { user, strike } = await setUp(t, { retryForMs: 2000 });
    const made: string[] = [];
    await atEachRequest(async (n) => {
      const end = strike(n, FAULTS[n % FAULTS.length], Infinity);
      const diagnostics: object[] = [];
      const note = (thrown) => void diagnostics.push(...diagnosticsOf(thrown));
      const session = await user.open().catch(note);
      const intent = session && (await beginCreate(session, `r${n}`).catch(note));
      if (intent) made.push(`r${n}`);
      if (intent) await session.commit([thing(`r${n}`)], [intent]).catch(note);
      diagnostics.push(...((await session?.close()) ?? []));
      const struck = end();

      const left = await heldLock(user);
      // The one request that may fail unremarked comes after the lock is free.
      if (struck && !hasErrors(diagnostics as never)) assert.deepEqual([left, diagnostics], [undefined, []]);
      if (left && session)
        assert.match(JSON.stringify(diagnostics), new RegExp(`expire.*tandem force-unlock ${left.id}`));
      const store = user.backend.open("default");
      if (left) await store.lock!.forceRelease(left);
      await store.close?.();
      await user.run((next) => assert.deepEqual([namesIn(next.state), intentsIn(next)], [made.toSorted(), []]), {
        lockTimeoutMs: 60_000,
      });
      await assertTidy(user, `the run after an outage from request ${n}`);
      return struck;
    });
  });

  test(`${label}: a holder that is force-unlocked overwrites nothing, and its results reach the next run`, async (t) => {
    const place = await (await site())(t);
    let aheadMs = 0;
    const clock = { ...systemClock, now: () => Date.now() + aheadMs };
    const [al, bo] = [await userAt(t, place, { ...SAVING_AT_THE_END, clock }), await userAt(t, place)];
    const stale = await al.open();
    await create(stale, "early");
    const inFlight = await beginCreate(stale, "late");
    const { held } = await lockStatus(bo.backend, "default", bo.around);
    assert.equal(held?.liveness, hasPrivateJournal(label) ? "unknown" : "alive");
    await assert.rejects(forceUnlock(bo.backend, "default", "wrong", bo.around, assert.fail), /does not match/);
    const store = bo.backend.open("default");
    await store.lock!.forceRelease(held.holder).finally(() => store.close?.());
    if (hasPrivateJournal(label))
      await bo.run((session) => session.dismissJournals(), { operation: "state-dismiss-journal" });
    await bo.run((session) => create(session, "successor"), { lockTimeoutMs: 60_000 });

    // A holder trusts its lease for a moment, and the http protocol gives no way to ask whether a lock is still ours.
    aheadMs = trustedForMs(al.around.lockSettings.leaseMs);
    if (label !== "http") await assert.rejects(beginCreate(stale, "never"), /The state lock was lost/);
    await stale.commit([thing("late")], [inFlight]).catch(diagnosticsOf);
    assert.ok(hasErrors(await stale.close()));
    assert.deepEqual(namesIn(parseState(fs.readFileSync(path.join(al.cwd, "errored.tfstate")), "errored")), [
      "early",
      "late",
    ]);
    const next = await (hasPrivateJournal(label) ? al : bo).run(() => undefined);
    assert.deepEqual([namesIn(next.state), intentsIn(next)], [["early", "late", "successor"], []]);
  });

  if (hasPrivateJournal(label)) return;
  test(`${label}: a renewal that fails at any of its requests is made good by the next`, async (t) => {
    const { place, user, strike } = await setUp(t);
    const session = await user.open();
    const { info } = await heldLock(user);
    const lock = label === "pg" ? undefined : user.backend.open("default").lock;
    const renew = () => (lock ? lock.renew!(info) : create(session, `r${place.network.requests.length}`));
    for (const fault of FAULTS) {
      for (let n = 1, struck = true; struck; n++) {
        const end = strike(n, fault, 0);
        await renew().catch((thrown) => assert.equal(thrown.kind, "transient"));
        struck = end();
        await renew();
      }
    }
    await create(session, "after");
    assert.deepEqual(await session.close(), []);
    await assertTidy(user, "failed renewals");
  });
}
