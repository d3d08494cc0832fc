// Runners that share one state under claims, in virtual time.
import assert from "node:assert/strict";
import { create } from "../support/backends/runs.ts";
import { world } from "./session-world.ts";

const SHARED = { scope: "resources" };
export const WAITS = { lockTimeoutMs: 3_600_000 };
export const keys = (names) => names.map((name) => `example_thing.${name}`);
export const claimOn = (writes, reads = []) => ({ writes: keys(writes), reads: keys(reads), alters: [] });
export const NO_RESULTS = { outputs: new Map(), checkResults: null, instances: [] };

export function team(seed = 1) {
  const made = world(seed);
  function runner(settings = {}) {
    const user = made.machine({ ...SHARED, ...settings });
    async function claim(footprint, options = {}) {
      const session = await user.open({ concurrent: true, ...options });
      await session.claim!(footprint);
      return session;
    }
    async function make(name, options = {}) {
      const session = await claim(claimOn([name]), options);
      if (!session.state.instances.has(keys([name])[0])) await create(session, name);
      await end(session);
    }
    return { ...user, claim, make, said: () => JSON.stringify(user.events) };
  }
  function assertIdle() {
    assert.equal(made.store.lock, undefined);
    assert.equal(made.store.records.get("claims")?.bytes.length, 0);
  }
  return { ...made, runner, assertIdle };
}

export async function end(session, ending = async (_state, _others) => NO_RESULTS) {
  await session.concludeShared(ending);
  assert.deepEqual(await session.close(), []);
}

/** Resolves once the machine is held at that request. Gives what lets it go on. */
export function holdAt(machine, isIt: (what: string) => boolean, side = "before") {
  return new Promise<() => void>((held) => {
    machine.control[side] = (what) => {
      if (!isIt(what)) return;
      machine.control[side] = () => undefined;
      held(machine.pause());
    };
  });
}

export const nth = (number) => () => --number === 0;

/** Runs `work` until it has made `number` requests. Undefined if it ends before that. */
export async function stopAt(machine, number, side, work) {
  const held = holdAt(machine, nth(number), side);
  const done = work().then(
    () => undefined,
    (thrown) => thrown,
  );
  const resume = await Promise.race([held, done.then(() => undefined)]);
  return resume && { resume, done };
}

// The first shared session loads its code, in real time.
await team().runner().make("first");
