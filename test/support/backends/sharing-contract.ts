// What a backend promises to runs that share a state, checked through sessions against its real server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { beginCreate, create, intentsIn, namesIn, userAt } from "./runs.ts";
import type { Site } from "./sites.ts";

export const SHARING = { settings: { scope: "resources" }, concurrent: true };

export async function claim(user, name, options = {}) {
  const session = await user.open(options);
  await session.claim({ writes: [`example_thing.${name}`], reads: [], alters: [] });
  return session;
}

async function end(session) {
  await session.conclude({ outputs: new Map(), checkResults: null });
  assert.deepEqual(await session.close(), []);
}

async function heldLock(user) {
  const store = user.backend.open("default");
  return store.lock.inspect().finally(() => store.close?.());
}

export function sharingContract(label: string, site: () => Promise<Site>) {
  test(`${label}: runs that begin together on no state share one lock, which outlasts the run that took it`, async (t) => {
    const place = await (await site())(t);
    const names = ["a", "b", "c", "d"];
    const outsider = await userAt(t, place);
    const sessions = await Promise.all(names.map(async (name) => claim(await userAt(t, place, SHARING), name)));
    await Promise.all(sessions.map((session, i) => create(session, names[i])));
    await Promise.all(sessions.map(end));
    assert.equal(await heldLock(outsider), undefined);

    const first = await claim(await userAt(t, place, SHARING), "e");
    const second = await claim(await userAt(t, place, SHARING), "f");
    await assert.rejects(claim(await userAt(t, place, SHARING), "e"), /has claimed example_thing\.e/);
    await beginCreate(first, "e");
    await end(first);
    assert.equal((await heldLock(outsider))?.info?.operation, "concurrent applies");
    await create(second, "f");
    await end(second);
    const after = await outsider.run(() => {});
    assert.deepEqual([namesIn(after.state), intentsIn(after)], [[...names, "f"], ["e"]]);
  });

  test(`${label}: a run that is taken for dead has its journal merged, and starts nothing more`, async (t) => {
    const place = await (await site())(t);
    const [al, bo] = [await userAt(t, place, SHARING), await userAt(t, place, SHARING)];
    const evicted = await claim(al, "a");
    await create(evicted, "a");
    // As a waiter leaves it that has watched it for a whole lease.
    const store = bo.backend.openShared("default");
    const { runs } = JSON.parse((await store.records.read("claims")).bytes.toString());
    const heartbeat = `run-${JSON.parse(runs[0].info).ID}`;
    await store.records.swap(heartbeat, new Uint8Array(), (await store.records.read(heartbeat)).version);
    await store.close?.();
    const successor = await claim(bo, "a");
    assert.deepEqual(namesIn(successor.state), ["a"]);
    assert.match(JSON.stringify(await evicted.close()), /lock was lost/);
    await end(successor);
    assert.equal(await heldLock(bo), undefined);
  });

  if (label === "local") return;
  test(`${label}: a force-unlock ends every run that shares the lock`, async (t) => {
    const place = await (await site())(t);
    const [al, bo] = [await userAt(t, place, SHARING), await userAt(t, place, SHARING)];
    const sessions = [await claim(al, "a"), await claim(bo, "b")];
    await create(sessions[0], "a");
    const store = al.backend.open("default");
    await store.lock.forceRelease(await store.lock.inspect());
    await store.close?.();
    const successor = await claim(await userAt(t, place, SHARING), "a");
    assert.deepEqual(namesIn(successor.state), ["a"]);
    await assert.rejects(beginCreate(sessions[1], "b"), /lock was lost/);
    // The second has nothing to report if a renewal told it of the loss before it began anything.
    const [withResult] = await Promise.all(sessions.map((session) => session.close()));
    assert.match(JSON.stringify(withResult), /lock was lost/);
    await end(successor);
    assert.equal(await heldLock(al), undefined);
  });
}
