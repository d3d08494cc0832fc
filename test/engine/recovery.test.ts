// What a run makes of an earlier one's unfinished change, when the configuration or the state has been edited since.
import assert from "node:assert/strict";
import { test } from "node:test";
import { error } from "../../src/base/diagnostics.ts";
import { objectOf } from "../support/lab-provider.ts";
import { Lab, thing } from "../support/lab.ts";

const IN_DOUBT = "lab_thing.a is in doubt: it may already exist";
const unanswered = (perform) => (perform(), { kind: "unknown", retry: false, diagnostics: [error("no reply")] });
const idsIn = ({ state }) => state.resources.map(({ name, instances }) => `${name} ${instances[0].attributes.id}`);

test("an update's result is kept, unless another object has taken its address", async () => {
  for (const swapped of [false, true]) {
    const lab = new Lab();
    await lab.apply(thing("a") + thing("b"));
    lab.cloud.answer("update a", unanswered);
    await lab.attempt(thing("a", "size = 2") + thing("b"));
    const object = { ...objectOf(lab.cloud.named("a")[0]), private: Buffer.from("recovered") };
    lab.cloud.recover = () => ({ kind: "done", object });
    if (swapped) lab.editState(({ resources: [a, b] }) => ([a.instances, b.instances] = [b.instances, a.instances]));
    const before = idsIn(lab);

    await lab.apply(thing("a") + thing("b"), { mode: "refresh-only" });
    assert.deepEqual(idsIn(lab), before);
    assert.equal(lab.stateText.includes(btoa("recovered")), !swapped);
  }
});

for (const repeatableCreate of [undefined, "upsert"] as const) {
  test(`${repeatableCreate ? "an upsert" : "a create"} is settled only through the provider that sent it`, async () => {
    const lab = new Lab({ resources: [{ types: ["lab_thing"], repeatableCreate }] });
    const files = (provider) => `provider "lab" { alias = "west" }\n${thing("a", `provider = ${provider}`)}`;
    lab.cloud.answer("create a", unanswered);
    await lab.attempt(files("lab"));

    lab.cloud.recover = () => ({ kind: "refused", diagnostics: [] });
    const elsewhere = await lab.attempt(files("lab.west"));
    assert.deepEqual([elsewhere.errors, elsewhere.calls], [[IN_DOUBT], []]);

    lab.cloud.recover = () => ({ kind: "done", object: objectOf(lab.cloud.named("a")[0]) });
    assert.deepEqual((await lab.apply(files("lab"))).calls, []);
    assert.deepEqual(idsIn(lab), ["a id-1"]);
  });
}

test("a replacement in doubt keeps its old object, and does not suggest an import that cannot work", async () => {
  const lab = new Lab();
  const files = (zone, first) => thing("a", `zone = "${zone}"\nlifecycle { create_before_destroy = ${first} }`);
  await lab.apply(files("east", true));
  lab.cloud.answer("create a", unanswered);
  const first = await lab.attempt(files("west", true));
  const second = await lab.attempt(files("west", false));
  assert.deepEqual([second.errors, second.calls], [[IN_DOUBT], []]);
  const doubts = [...first.diagnostics, ...second.diagnostics].filter(({ code }) => code === "create-in-doubt");
  assert.deepEqual(
    doubts.map(({ detail }) => /tandem import|delete it/.exec(detail!)![0]),
    ["delete it", "delete it", "delete it"],
  );

  lab.cloud.things.delete("id-2");
  assert.deepEqual((await lab.apply(files("west", false), { retryInDoubt: true })).calls, ["delete a", "create a"]);
});
