import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { error } from "../../src/base/diagnostics.ts";
import type { RetryRule } from "../../src/engine/rules/rule.ts";
import { failure } from "../support/lab-provider.ts";
import { Lab, thing } from "../support/lab.ts";

const rule = (text: string, kind: RetryRule["kind"], refusesCreate = false): RetryRule => ({
  matches: (message) => message.includes(text),
  kind,
  refusesCreate,
});
const RETRIES = [rule("busy", "conflict"), rule("locked", "conflict", true), rule("slow down", "throttle", true)];
const IN_DOUBT = "lab_thing.a is in doubt: it may already exist";

const newLab = (retry = {}, more = {}) =>
  new Lab({ retry, resources: [{ types: ["lab_thing"], retries: RETRIES, ...more }] });
const busy = () => failure("busy");
const retriesIn = ({ events }) => events.map(({ reason }) => reason).filter((reason) => reason?.kind === "retry");

/** The update of `size` meets a conflict, during which someone else writes `theirs`. */
async function updateAgainst(theirs, body = "") {
  const lab = newLab();
  await lab.apply(thing("a", `size = 1\n${body}`));
  lab.cloud.answer("update a", () => (Object.assign(lab.cloud.named("a")[0]!, theirs), busy()));
  return { lab, run: await lab.attempt(thing("a", `size = 2\n${body}`)) };
}

describe("an update that meets a conflict", () => {
  test("is refreshed and planned again, and so keeps what the other writer set", async () => {
    const { lab, run } = await updateAgainst({ note: "theirs" }, "lifecycle { ignore_changes = [note] }");
    assert.deepEqual(run.errors, []);
    assert.deepEqual(run.calls, ["update a", "read a", "update a"]);
    const { size, note } = lab.cloud.named("a")[0]!;
    assert.deepEqual([size, note], ["2", "theirs"]);
  });

  test("is not sent again when the first try got through", async () => {
    const { lab, run } = await updateAgainst({ size: "2" });
    assert.deepEqual([run.errors, run.calls], [[], ["update a", "read a"]]);
    assert.equal(lab.state.resources[0].instances[0].attributes.size, "2");
  });

  for (const [theirs, excess] of [
    [{ zone: "west" }, "replace it"],
    [{ note: "theirs" }, "also change note"],
  ] as const) {
    test(`stops when going on would ${excess}`, async () => {
      const { lab, run } = await updateAgainst(theirs);
      assert.deepEqual(run.errors, ["The object changed while its update was being retried"]);
      assert.match(run.diagnostics[0]!.detail!, new RegExp(excess));
      assert.deepEqual(run.calls, ["update a", "read a"]);
      assert.equal(lab.cloud.named("a")[0]!.size, "1");
    });
  }

  test("does not bring back an object that was deleted meanwhile", async () => {
    const lab = newLab();
    await lab.apply(thing("a"));
    lab.cloud.answer("update a", () => (lab.cloud.things.clear(), busy()));
    const run = await lab.attempt(thing("a", "size = 2"));
    assert.deepEqual(run.errors, ["The object was deleted while its update was being retried"]);
    assert.deepEqual([lab.cloud.things.size, lab.state.resources], [0, []]);
  });

  test("gives up at the deadline, with pauses that stay under their limit, while other work finishes", async () => {
    const lab = newLab({ firstMs: 1000, maxMs: 8000, deadlineMs: 60_000 });
    await lab.apply(thing("a"));
    const tries: number[] = [];
    lab.cloud.script = (call, perform) => (call === "update a" ? (tries.push(lab.clock.elapsed()), busy()) : perform());
    const run = await lab.attempt(thing("a", "size = 2") + thing("b"));
    assert.deepEqual(run.errors, ["busy"]);
    assert.match(run.diagnostics[0]!.detail!, new RegExp(`gave up after attempt ${tries.length}\\b`));
    const spentMs = tries.at(-1)! - tries[0]!;
    assert.ok(spentMs > 52_000 && spentMs <= 60_000, `${spentMs} ms`);
    assert.ok(retriesIn(run).every(({ delayMs }) => delayMs <= 8000));
    assert.equal(lab.cloud.named("b").length, 1);
  });
});

test("an error that no rule knows is not retried, even beside one that a rule does", async () => {
  const lab = newLab();
  await lab.apply(thing("a"));
  lab.cloud.answer("update a", () => ({ ...busy(), diagnostics: [error("busy"), error("forbidden")] }));
  const run = await lab.attempt(thing("a", "size = 2"));
  assert.deepEqual([run.errors.sort(), run.calls], [["busy", "forbidden"], ["update a"]]);
});

test("a delete that got through behind a conflict is found done by the next read", async () => {
  const lab = newLab();
  await lab.apply(thing("a"));
  lab.cloud.answer("delete a", busy, (perform) => (perform(), busy()));
  const { calls } = await lab.apply("");
  assert.deepEqual(calls, ["delete a", "read a", "delete a", "read a"]);
  assert.deepEqual(lab.state.resources, []);
});

test("throttling narrows the provider, and every change still arrives once", async () => {
  const lab = newLab();
  let inFlight = 0;
  const crowds: number[] = [];
  lab.cloud.script = async (_call, perform) => {
    const crowd = ++inFlight;
    crowds.push(crowd);
    await lab.clock.sleep(5000);
    inFlight--;
    return crowd > 2 ? failure("slow down") : perform();
  };
  const run = await lab.apply(thing("a", "count = 40"));
  assert.equal(lab.cloud.things.size, 40);
  assert.deepEqual([...new Set(retriesIn(run).map(({ why }) => why))], ["throttle"]);
  assert.ok(Math.max(...crowds) >= 10, "It began wide.");
  assert.ok(Math.max(...crowds.slice(-20)) <= 5, crowds.join());
});

describe("a create that fails", () => {
  test("is sent again under a rule that says it was refused", async () => {
    const lab = newLab();
    const locked = () => failure("locked");
    lab.cloud.answer("create a", locked, locked);
    const { calls } = await lab.apply(thing("a"));
    assert.deepEqual(calls, ["create a", "create a", "create a"]);
    assert.equal(lab.cloud.things.size, 1);
  });

  test("is sent again after any conflict if its type is an upsert", async () => {
    const lab = newLab({}, { repeatableCreate: "upsert" });
    lab.cloud.answer("create a", busy);
    assert.deepEqual((await lab.apply(thing("a"))).calls, ["create a", "create a"]);
  });

  test("with an ordinary error leaves no doubt behind", async () => {
    const lab = newLab();
    lab.cloud.answer("create a", () => failure("forbidden"));
    assert.deepEqual((await lab.attempt(thing("a"))).errors, ["forbidden"]);
    assert.deepEqual((await lab.apply(thing("a"))).diagnostics, []);
  });

  const unanswered = () => ({ kind: "unknown", retry: true, diagnostics: [error("no reply")] }) as const;
  for (const [how, answer] of [
    ["in a conflict that may have come late", busy],
    ["without an answer", unanswered],
  ] as const) {
    test(`${how} is in doubt, in later runs too, until it is imported`, async () => {
      const lab = newLab();
      const files = thing("a") + thing("user", "note = lab_thing.a.id") + thing("other");
      lab.cloud.answer("create a", (perform) => (perform(), answer()));
      const first = await lab.attempt(files);
      assert.ok(first.errors.includes(IN_DOUBT));
      assert.deepEqual(first.calls.sort(), ["create a", "create other"]);
      const second = await lab.attempt(files);
      assert.deepEqual([second.errors, second.calls], [[IN_DOUBT], []]);

      await lab.import(files, "lab_thing.a", lab.cloud.named("a")[0]!.id!);
      const third = await lab.apply(files);
      assert.deepEqual([third.diagnostics, third.calls], [[], ["create user"]]);
    });
  }

  test("and is in doubt goes again only with -retry-in-doubt, wherever it has moved", async () => {
    const lab = newLab();
    lab.cloud.answer("create a", unanswered);
    await lab.attempt(thing("a"));
    const moved = `${thing("b")}moved {\n from = lab_thing.a\n to = lab_thing.b\n}`;
    assert.deepEqual((await lab.attempt(moved)).errors, [IN_DOUBT.replace(".a", ".b")]);
    assert.deepEqual((await lab.apply(moved, { retryInDoubt: true })).calls, ["create b"]);
    assert.deepEqual((await lab.apply(moved)).diagnostics, []);
  });

  test("and is in doubt is settled by an import block", async () => {
    const lab = newLab();
    lab.cloud.answer("create a", (perform) => (perform(), unanswered()));
    await lab.attempt(thing("a"));
    await lab.apply(`${thing("a")}import {\n to = lab_thing.a\n id = "id-1"\n}`);
    const { diagnostics, actions } = await lab.apply(thing("a"));
    assert.deepEqual([diagnostics, actions, lab.cloud.things.size], [[], {}, 1]);
  });
});
