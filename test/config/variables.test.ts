import assert from "node:assert/strict";
import { test } from "node:test";
import { readVariableInputs, resolveVariables, restoreVariables, storableVariables } from "../../src/config/index.ts";
import { load, memory, plain, summaries } from "./support.ts";

const flag = (text) => ({ kind: "var", text });
const asObject = (values) => Object.fromEntries(Array.from(values, ([name, value]) => [name, plain(value)]));

async function resolve(files, { env = {}, args = [] as unknown[], ...options } = {}) {
  const configuration = await load(files);
  const inputs = readVariableInputs({ files: memory(files), env, args: args as never });
  return { configuration, inputs, ...(await resolveVariables(configuration, inputs, options)) };
}

test("each source of values beats those before it", async () => {
  const names = ["a", "b", "c", "d", "e", "f", "g"];
  const from = (first, text) => Object.fromEntries(names.slice(first).map((name) => [name, text]));
  const native = (values) =>
    Object.entries(values)
      .map(([name, text]) => `${name} = ${JSON.stringify(text)}`)
      .join("\n");
  const { values } = await resolve(
    {
      "main.tf": names.map((name) => `variable "${name}" { default = "default" }`).join("\n"),
      "terraform.tfvars": native(from(2, "tfvars")),
      "terraform.tfvars.json": JSON.stringify(from(3, "json")),
      "x.auto.tfvars": native(from(4, "auto")),
      "late.tfvars": native(from(6, "file")),
    },
    {
      env: Object.fromEntries(names.slice(1).map((name) => [`TF_VAR_${name}`, "env"])),
      args: [flag("f=flag"), flag("g=flag"), { kind: "file", text: "late.tfvars" }],
    },
  );
  assert.deepEqual(Object.values(asObject(values)), ["default", "env", "tfvars", "json", "auto", "flag", "file"]);
});

test("an undeclared name is an error in a flag, a warning in a file, and nothing in the environment", async () => {
  const files = { "main.tf": 'variable "size" { default = 1 }', "terraform.tfvars": "other = 1" };
  const { diagnostics } = await resolve(files, { env: { TF_VAR_third: "1" }, args: [flag("sise=1")] });
  assert.deepEqual(
    diagnostics.map(({ severity }) => severity),
    ["warning", "error"],
  );
  assert.match(diagnostics[1].detail!, /Did you mean "size"/);
});

test("only required variables are asked for, and the answer is read by the variable's type", async () => {
  const text = 'variable "list" { type = list(number) }; variable "text" {}; variable "set" { default = 0 }';
  const { values } = await resolve(text, { prompt: async () => "[1]" } as never);
  assert.deepEqual(asObject(values), { list: [1], set: 0, text: "[1]" });
  assert.deepEqual(summaries((await resolve('variable "a" {}')).diagnostics), ["No value for required variable"]);
});

test("no error about a sensitive variable can show its value", async () => {
  const main = 'variable "key" {; type = map(number); sensitive = true; }';
  for (const written of ['"hunter2"', '{ hunter2 = "x" }', '"hunter2', "hunter2", '"hunter2" + 1']) {
    for (const { diagnostics } of [
      await resolve({ "main.tf": main, "terraform.tfvars": `key = ${written}` }),
      await resolve(main, { args: [flag(`key=${written}`)] }),
    ]) {
      assert.notEqual(diagnostics.length, 0);
      assert.doesNotMatch(JSON.stringify(diagnostics), /hunter2/);
    }
  }
});

test("a saved plan keeps no ephemeral value, wants it again, and lets no other change", async () => {
  const text = 'variable "token" { ephemeral = true }; variable "size" { type = number }';
  const { configuration, values } = await resolve(text, { args: [flag("token=one"), flag("size=1")] });
  const stored = storableVariables(configuration, values);
  assert.deepEqual([asObject(stored.values), stored.ephemeral], [{ size: "1" }, ["token"]]);

  const restore = async (...texts) =>
    restoreVariables(configuration, (await resolve(text, { args: texts.map(flag) })).inputs, stored);
  assert.deepEqual(asObject((await restore("token=two", "size=1.0")).values), { size: "1", token: "two" });
  assert.deepEqual(summaries((await restore("size=2")).diagnostics), [
    "No value for required variable",
    "Can't change variable when applying a saved plan",
  ]);
});

test("a saved plan keeps its values over those that are picked up automatically", async () => {
  const files = { "main.tf": 'variable "a" {}; variable "b" {}', "terraform.tfvars": "a = 0" };
  const env = { TF_VAR_b: "0" };
  const { configuration, values } = await resolve(files, { env, args: [flag("a=1"), flag("b=1")] });
  const { inputs } = await resolve(files, { env });
  const restored = restoreVariables(configuration, inputs, storableVariables(configuration, values));
  assert.deepEqual(asObject(restored.values), { a: "1", b: "1" });
  assert.deepEqual(
    restored.diagnostics.map(({ severity }) => severity),
    ["warning", "warning"],
  );
});

test("an ephemeral variable that the plan left unset may not be set to apply it", async () => {
  const text = 'variable "token" {\n ephemeral = true\n default = "none"\n}';
  const { configuration, values } = await resolve(text);
  const { inputs } = await resolve(text, { args: [flag("token=late")] });
  const { diagnostics } = restoreVariables(configuration, inputs, storableVariables(configuration, values));
  assert.deepEqual(summaries(diagnostics), ["Ephemeral variable was not set during planning"]);
});
