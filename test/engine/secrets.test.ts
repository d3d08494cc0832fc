// Ephemeral resources and write-only arguments: values that reach a provider and are never kept.
import assert from "node:assert/strict";
import { test } from "node:test";
import { savePlan, ValueWriter } from "../../src/engine/plan-json.ts";
import { failure } from "../support/lab-provider.ts";
import { Lab, thing } from "../support/lab.ts";

const lease = (name, value = `"${name}"`) => `ephemeral "lab_lease" "${name}" {\n  name = ${value}\n}\n`;
const PASSWORD = "password = ephemeral.lab_lease.key.token";

test("a write-only argument reaches the provider, is stored nowhere, and is no change by itself", async () => {
  const lab = new Lab();
  const { plan } = await lab.apply(lease("key") + thing("a", PASSWORD));
  assert.equal(lab.cloud.received.get("a")!.password, "token-for-key");
  assert.doesNotMatch(lab.stateText + JSON.stringify(savePlan(plan!, new ValueWriter())), /token-for/);

  assert.deepEqual((await lab.plan(thing("a", 'password = "new"'))).actions, {});
  await lab.apply(thing("a", 'password = "new"\nsize = 2'));
  assert.equal(lab.cloud.received.get("a")!.password, "new");
});

test("an ephemeral value is refused in an argument that is stored", async () => {
  const { errors } = await new Lab().validate(lease("key") + thing("a", "note = ephemeral.lab_lease.key.token"));
  assert.deepEqual(errors, ["Invalid use of ephemeral value"]);
});

test("an ephemeral resource with an unknown argument is opened only once the apply knows it", async () => {
  const lab = new Lab();
  const files = thing("a") + lease("key", "lab_thing.a.id") + thing("b", PASSWORD);
  assert.deepEqual((await lab.plan(files)).calls, []);
  assert.deepEqual((await lab.apply(files)).calls, ["create a", "open id-1", "create b", "close id-1"]);
  assert.equal(lab.cloud.received.get("b")!.password, "token-for-id-1");
});

test("leases close last to first, also after a failure", async () => {
  const lab = new Lab();
  lab.cloud.answer("create a", () => failure("forbidden"));
  const { calls } = await lab.attempt(lease("x") + lease("key", "ephemeral.lab_lease.x.token") + thing("a", PASSWORD));
  assert.deepEqual(calls, ["open x", "open token-for-x", "create a", "close token-for-x", "close x"]);
});

test("a lease is renewed for as long as its user works", async () => {
  const lab = new Lab();
  lab.cloud.renewEveryMs = 10_000;
  lab.cloud.script = async (_call, perform) => (await lab.clock.sleep(25_000), perform());
  const { calls } = await lab.apply(lease("key") + thing("a", PASSWORD));
  assert.deepEqual(calls, ["open key", "create a", "renew key", "renew key", "close key"]);
});

const LOGIN = `${lease("key")}provider "lab" {\n  alias = "user"\n  token = ephemeral.lab_lease.key.token\n}\n`;

for (const [how, files, options] of [
  ["a destroy", LOGIN + thing("a", "provider = lab.user"), { mode: "destroy" }],
  ["the removal of its last resource", LOGIN, {}],
] as const) {
  test(`a provider configured from a lease has it during ${how}`, async () => {
    const lab = new Lab();
    await lab.apply(LOGIN + thing("a", "provider = lab.user"));
    lab.cloud.received.clear();
    assert.deepEqual((await lab.apply(files, options)).calls, ["open key", "delete a", "close key"]);
    assert.equal(lab.cloud.received.get("a")!.token, "token-for-key");
  });
}
