// Deferral where it meets data sources, destroys, recovery, the prompt and kills.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DiagnosticError, error } from "../../src/base/diagnostics.ts";
import { checkKills } from "../support/deferring-kills.ts";
import { inProcessProject } from "../support/in-process.ts";
import { fieldsOf, objectOf } from "../support/lab-provider.ts";
import { Lab, thing } from "../support/lab.ts";

const DEFER = { defer: true };
const deferredIn = ({ plan }) => plan.deferred?.changes.map(({ label, reason }) => `${label} ${reason}`);

/** Makes one method of the provider defer, as a plugin does, for the names that `waiting` holds. */
function deferring(lab: Lab, method: string, nameOf: (...args) => unknown) {
  const waiting = new Set<unknown>();
  const factory = lab.cloud.factory();
  lab.cloud.factory = () => ({
    ...factory,
    create() {
      const provider = factory.create();
      const real = provider[method].bind(provider);
      provider[method] = async (...args) => {
        if (!waiting.has(nameOf(...args))) return real(...args);
        const deferral = args.at(-1).mayDefer ? "absent_prereq" : undefined;
        throw new DiagnosticError([{ ...error("Not there yet"), deferral }]);
      };
      return provider;
    },
  });
  return waiting;
}

const unanswered = (perform) =>
  (perform(), { kind: "unknown", retry: false, diagnostics: [error("No answer")] }) as const;
const nameRead = (_type, { value }) => fieldsOf(value).name;

test("a data source with an unknown for_each is deferred with its users, and read in the next round", async () => {
  const lab = new Lab();
  lab.cloud.add({ name: "of-id-2", size: "large" });
  const files = `${thing("first")}
    data "lab_thing" "found" {
      for_each = toset([lab_thing.first.id])
      name     = "of-\${each.key}"
    }
    ${thing("user", "size = one(values(data.lab_thing.found)).size")}`;
  const first = await lab.apply(files, DEFER);
  assert.deepEqual(deferredIn(first)?.sort(), [
    "data.lab_thing.found[*] instance_count_unknown",
    "lab_thing.user deferred_prereq",
  ]);
  assert.deepEqual((await lab.apply(files, DEFER)).calls, ["create user"]);
  assert.equal(lab.cloud.named("user")[0].size, "large");
});

test("a data source that its plugin defers keeps its stored answer, and its users are left alone", async () => {
  const lab = new Lab();
  const waiting = deferring(lab, "readData", (_type, config) => fieldsOf(config).name);
  const id = lab.cloud.add({ name: "outside", size: "small" });
  const files = `data "lab_thing" "found" { name = "outside" }\n${thing("user", "size = data.lab_thing.found.size")}`;
  await lab.apply(files);
  lab.cloud.things.set(id, { id, name: "outside", size: "large" });

  waiting.add("outside");
  const putOff = await lab.apply(files + thing("other"), DEFER);
  assert.deepEqual(putOff.calls, ["create other"]);
  assert.deepEqual(deferredIn(putOff)?.sort(), [
    "data.lab_thing.found absent_prereq",
    "lab_thing.user deferred_prereq",
  ]);
  assert.equal(lab.state.resources.find(({ mode }) => mode === "data").instances[0].attributes.size, "small");
  waiting.clear();
  assert.deepEqual((await lab.apply(files + thing("other"), DEFER)).calls, ["update user"]);
});

test("a destroy keeps an object that its plugin defers and what that uses, and deletes the rest", async () => {
  const lab = new Lab();
  const waiting = deferring(lab, "read", nameRead);
  const files =
    thing("base") + thing("middle", "note = lab_thing.base.id") + thing("top", "note = lab_thing.middle.id");
  await lab.apply(files + thing("apart"));

  waiting.add("middle");
  const destroy = { mode: "destroy", defer: true } as const;
  const first = await lab.apply(files + thing("apart"), destroy);
  assert.deepEqual(first.calls.sort(), ["delete apart", "delete top"]);
  assert.deepEqual(deferredIn(first), ["lab_thing.base deferred_dependent", "lab_thing.middle absent_prereq"]);
  waiting.clear();
  assert.deepEqual((await lab.apply(files, destroy)).calls, ["delete middle", "delete base"]);
  assert.deepEqual([lab.cloud.things.size, lab.state.resources], [0, []]);
});

test("an orphan that its plugin defers stays, and so does the orphan that it uses", async () => {
  const lab = new Lab();
  const waiting = deferring(lab, "read", nameRead);
  await lab.apply(thing("base") + thing("top", "note = lab_thing.base.id"));
  waiting.add("top");
  assert.deepEqual((await lab.apply(thing("new"), DEFER)).calls, ["create new"]);
  waiting.clear();
  assert.deepEqual((await lab.apply(thing("new"), DEFER)).calls, ["delete top", "delete base"]);
});

for (const [method, nameOf] of [
  ["recover", () => "lost"],
  ["read", nameRead],
] as const) {
  test(`a create whose end was not seen is not sent again while its plugin defers the ${method}`, async () => {
    const lab = new Lab();
    const waiting = deferring(lab, method, nameOf);
    lab.cloud.answer("create lost", unanswered);
    assert.notDeepEqual((await lab.attempt(thing("lost"))).errors, []);

    lab.cloud.recover = () => ({ kind: "done", object: objectOf(lab.cloud.named("lost")[0]) });
    waiting.add("lost");
    const files = thing("lost") + thing("other");
    const first = await lab.attempt(files, DEFER);
    assert.deepEqual([first.calls, deferredIn(first)], [["create other"], ["lab_thing.lost absent_prereq"]]);
    waiting.clear();
    assert.deepEqual((await lab.apply(files, DEFER)).calls, []);
    assert.equal(lab.cloud.named("lost").length, 1);
    assert.equal(lab.state.resources.length, 2);
  });
}

test("a create whose end was not seen is recovered in the round that can expand its block", async () => {
  const lab = new Lab();
  const files = (zone) =>
    thing("first", `zone = "${zone}"`) + thing("lost", 'count = lab_thing.first.id == "" ? 0 : 1');
  await lab.apply(files("a"), DEFER);
  lab.cloud.answer("create lost", unanswered);
  assert.notDeepEqual((await lab.attempt(files("a"), DEFER)).errors, []);

  lab.cloud.recover = () => ({ kind: "done", object: objectOf(lab.cloud.named("lost")[0]) });
  assert.deepEqual((await lab.apply(files("b"), DEFER)).calls, ["delete first", "create first"]);
  assert.deepEqual((await lab.apply(files("b"), DEFER)).calls, []);
  assert.deepEqual([lab.cloud.things.size, lab.state.resources.length], [2, 2]);
});

test("each round asks again, and declining one keeps those before it", async (t) => {
  const project = inProcessProject(t, {
    "main.tf": `resource "terraform_data" "first" { input = 2 }
      resource "terraform_data" "second" { count = terraform_data.first.output }`,
  });
  const run = project.tandem.start("apply", "-defer");
  await run.printed(/Enter a value: $/);
  run.child.stdin.write("yes\n");
  await run.printed(/Round 2[^]*second\[1\] will be created[^]*Enter a value: $/);
  assert.match((await project.run("plan")).stderr, /lock/i);
  run.child.stdin.write("no\n");
  assert.equal((await run.done).code, 1);
  assert.equal(await project.ok("state", "list"), "terraform_data.first\n");
  assert.match(await project.apply("-defer"), /2 added/);
});

test("a kill in the rounds of a random configuration is recovered", async (t) => {
  assert.ok((await checkKills(t, 1)).length > 0);
});
