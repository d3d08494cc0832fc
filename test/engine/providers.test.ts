// How configurations and stored objects reach a provider.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Lab, thing } from "../support/lab.ts";

const requiring = (more = "", meta = "") =>
  `terraform {\n required_providers {\n lab = { source = "hashicorp/lab"${more} }\n }\n ${meta}\n}\n`;
const storedIn = (state) => state.resources[0].instances[0];

test("a provider configured from a resource is used after its create and before its delete", async () => {
  const lab = new Lab();
  const files = `provider "lab" {\n alias = "inner"\n token = lab_thing.host.id\n}\n${thing("host")}${thing("guest", "provider = lab.inner")}`;
  assert.deepEqual((await lab.apply(files)).calls, ["create host", "create guest"]);
  assert.equal(lab.cloud.received.get("guest")!.token, "id-1");

  lab.cloud.received.clear();
  assert.deepEqual((await lab.apply(files, { mode: "destroy" })).calls, ["delete guest", "delete host"]);
  assert.equal(lab.cloud.received.get("guest")!.token, "id-1");
});

test("a module's resources get the configurations passed for its aliases, and its own provider_meta", async () => {
  const lab = new Lab();
  await lab.apply({
    "main.tf": `provider "lab" { token = "plain" }
      provider "lab" {
        alias = "west"
        token = "western"
      }
      module "m" {
        source    = "./m"
        providers = { lab.replica = lab.west, lab = lab }
      }
      ${thing("root")}`,
    "m/main.tf":
      requiring(", configuration_aliases = [lab.replica]", 'provider_meta "lab" { module = "m/1.0" }') +
      thing("primary") +
      thing("replica", "provider = lab.replica"),
  });
  const seen = Array.from(lab.cloud.received, ([name, { token, module }]) => `${name} ${token} ${module}`);
  assert.deepEqual(seen.sort(), ["primary plain m/1.0", "replica western m/1.0", "root plain undefined"]);
});

test("a provider's function waits for its arguments, and its result is as sensitive as they are", async () => {
  const lab = new Lab();
  await lab.apply(`${requiring()}${thing("a")}
    output "id" { value = provider::lab::shout(lab_thing.a.id) }
    output "marked" { value = issensitive(provider::lab::shout(sensitive("x"))) }`);
  assert.deepEqual(lab.outputs, { id: "ID-1", marked: true });
});

for (const [form, old] of Object.entries({
  "an older schema": { attributes: { id: "id-1", title: "a" } },
  "the flat form": { attributes: undefined, attributes_flat: { id: "id-1", title: "a" } },
})) {
  test(`an object stored in ${form} is upgraded with its identity, and is no change`, async () => {
    const lab = new Lab();
    await lab.apply(thing("a"));
    const current = storedIn(lab.state);
    const versions = { schema_version: 0, identity_schema_version: 0, identity: { title: "a" } };
    lab.editState((state) => Object.assign(storedIn(state), versions, old));
    const { actions, plan } = await lab.apply(thing("a"), { refresh: false });
    assert.deepEqual([actions, plan!.drift], [{}, []]);
    assert.deepEqual(storedIn(lab.state), current);
  });
}

test("an object stored by a newer provider is refused and left as it is", async () => {
  const lab = new Lab();
  await lab.apply(thing("a"));
  lab.editState((state) => (storedIn(state).schema_version = 2));
  const before = lab.stateText;
  assert.deepEqual((await lab.attempt("")).errors, ["Resource instance managed by newer provider version"]);
  assert.equal(lab.stateText, before);
});

test("a move to another type goes through the provider, and touches no object", async () => {
  const lab = new Lab();
  await lab.apply(thing("a"));
  const files = `resource "lab_widget" "a" { name = "a" }\nmoved {\n from = lab_thing.a\n to = lab_widget.a\n}`;
  assert.deepEqual((await lab.plan(files)).calls, ["move lab_thing lab_widget", "read a"]);
  assert.deepEqual((await lab.apply(files)).calls, []);
  assert.deepEqual([lab.state.resources[0].type, storedIn(lab.state).attributes.id], ["lab_widget", "id-1"]);
});
