import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { createStack, failure, program, values } from "./support.ts";

test("references carry values, order and unknowns through templates, callbacks and instances", async (t) => {
  const { stack, read } = createStack(
    t,
    `const first = terraform.data("first", { input: { list: ["x", "y"], ["__proto__"]: "own", big: 2n ** 70n } });
    const zone = each({ a: 1, b: 2 });
    const zones = terraform.data("zone", { input: derive(zone.value, (n) => n * 10) }, { repeat: zone });
    const copy = count(variable("copies", { default: 1 }));
    const copies = terraform.data("copy", { input: at(first.output.list, copy.index) }, { repeat: copy });
    const late = await scope("outer", async () => {
      await new Promise(setImmediate);
      return scope("inner", () => terraform.data("late", { input: derive(first.id, async (id) => id.length) }));
    });
    output("all", [text\`\${zones.b.output}-\${copies[1].output}-\\\${x}\`, late.output, call("upper", "a"), json(first.output)]);`,
    {},
    { variables: { copies: 2 } },
  );
  assert.match((await stack.plan()).text, /"outer_inner_late" {\n.*\n +\+ input += \(known after apply\)/);
  const applied = await stack.apply();
  const encoded = '{"__proto__":"own","big":1180591620717411303424,"list":["x","y"]}';
  assert.deepEqual(values(applied), { all: ["20-y-${x}", 36, "A", encoded] });
  assert.deepEqual(
    applied.changes.map(({ address }) => address.replace("terraform_data.", "")),
    ["copy[0]", "copy[1]", "first", "outer_inner_late", 'zone["a"]', 'zone["b"]'],
  );
  const late = JSON.parse(read("terraform.tfstate")).resources.find(({ name }) => name === "outer_inner_late");
  assert.deepEqual(late.instances[0].dependencies, ["terraform_data.first"]);
  assert.equal((await stack.plan()).hasChanges, false);
});

test("each takes a list that has a declared type, and its key can pick a trigger", async (t) => {
  const { stack } = createStack(
    t,
    `const zone = each(variable("zones", { type: "list(string)", default: ["a", "b"] }));
    const a = terraform.data("a", {}, { repeat: zone });
    terraform.data("b", {}, { repeat: zone, replaceTriggeredBy: [at(a, zone.key).input] });`,
  );
  assert.equal((await stack.plan()).counts.add, 4);
});

test("a secret stays hidden through a callback, and so does the callback's error", async (t) => {
  const { stack, write } = createStack(t, `terraform.data("a", { input: derive(secret("hunter2"), (s) => s + "!") });`);
  const { text } = await stack.plan();
  assert.match(text, /input += \(sensitive value\)/);
  assert.doesNotMatch(text, /hunter2/);

  write(program(`const word = secret("hunter2");\noutput("a", derive(word, (s) => { throw new Error(s); }));`));
  const { message, line } = await failure(stack.plan());
  assert.equal(line, 3);
  assert.doesNotMatch(message, /hunter2/);
});

const RESOURCE = 'const a = terraform.data("a", {});\n';
const MISTAKES = [
  ["`${a.id}`.trim();", /terraform_data\.a\.id is a reference.*write text`/],
  ["JSON.stringify({ id: a.id });", /write json\(value\)/],
  ["a.id.toUpperCase();", /cannot be called.*derive/],
  ["for (const item of a.output);", /looped over.*each\(/],
  ['terraform.data("b", { input: { ...a } });', /spread/],
  ['terraform.data("b", { input: [new Date()] });', /args\.input\[0\] is an instance of Date/],
  ['terraform.data("b", {}, { preventDestory: true });', /no option "preventDestory"/],
  ['terraform.data("b", { triggersReplace: 1 });', /Did you mean "triggers_replace"/],
  ['terraform.data("b", { input: each(["x"]).key });', /not its repeat option/],
  ['terraform.data("a", {});', /already declared at main\.tandem\.ts:2/],
  ['terraform.nothing("b", {});', /terraform_nothing/],
  ['output("o", a.idd);', /"idd"/],
  ['output("o", derive(1, () => terraform.data("b", {})));', /cannot declare anything/],
  ['output("o", derive(1, () => a.id));', /holds a reference/],
  ['variable("v", { default: 0, validate: { condition: (v) => v > 0, message: "Too few." } });', /Too few/],
  ['terraform.data("b", {}, { preconditions: [{ condition: derive(1, () => false), message: "No." }] });', /No\./],
  ['setTimeout(() => { throw new Error("Later."); });', /Later\./],
  ["text`C:\\users`;", /malformed escape/],
  ['terraform.data("b", {}, { ignoreChanges: [1] });', /name/],
  ["const = 1;", /Expected identifier/],
  ['import "./missing.ts";', /Could not resolve/],
  ['import { nothing } from "tandem-iac"; nothing();', /No matching export/],
] as const;

test("a mistake is reported at its line of TypeScript", { concurrency: 2 }, async (t) => {
  const check = ([source, expected]) =>
    t.test(source, async (inner) => {
      const { file, line, detail } = await failure(createStack(inner, RESOURCE + source).stack.plan());
      assert.match(detail!, expected);
      assert.deepEqual([file, line], ["main.tandem.ts", 3]);
    });
  await Promise.all(MISTAKES.map(check));
});

test("a program that stops half-way plans nothing, and one that finishes late loses nothing", async (t) => {
  const { stack, write } = createStack(t, "process.exit(0);");
  assert.match((await failure(stack.plan())).detail!, /ended early/);
  write(program("await new Promise(() => {});"));
  assert.match((await failure(stack.plan())).detail!, /never settle/);
  write(program("Promise.reject(new Error()).catch(() => (process.exitCode = 1));"));
  assert.match((await failure(stack.plan())).detail!, /exitCode to 1/);
  write(program('setTimeout(() => terraform.data("late", {}), 20);'));
  assert.equal((await stack.plan()).counts.add, 1);
});

test("a program imports its own files and packages, which know where they are", async (t) => {
  const { stack, dir, write } = createStack(
    t,
    `import { where } from "./lib/where.js"; import common from "common"; import { modern } from "modern";
    import { readFileSync } from "node:fs";
    console.log("printed");
    output("found", [where, common, modern, readFileSync("note.txt", "utf8")]);`,
    {
      "second.tandem.ts": 'import { output } from "tandem-iac"; output("second", 2);',
      "note.txt": "noted",
      "lib/where.ts": "export const where: string = import.meta.dirname;",
      "node_modules/common/index.js": 'module.exports = require("node:path").basename(__dirname);',
      "node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
      "node_modules/modern/main.js": 'export const modern = import.meta.url.split("/").at(-1);',
    },
  );
  let printed = "";
  const applied = await stack.apply({ onEvent: (event) => event.type === "program-output" && (printed += event.text) });
  assert.deepEqual(values(applied), { found: [path.join(dir, "lib"), "common", "main.js", "noted"], second: 2 });
  assert.equal(printed, "printed\n");

  write({ "lib/where.ts": "interface Unused {}\n\nexport const where = import.meta.nothing.here;" });
  const { file, line } = await failure(stack.plan());
  assert.deepEqual([file, line], ["lib/where.ts", 3]);
});

test("TypeScript, .tf files and modules refer to each other in one state", async (t) => {
  const { stack } = createStack(
    t,
    `const name = each(["x", "y"]);
    const doubled = hclModule("twice", { source: "./twice", repeat: name, inputs: { word: text\`\${name.key}\${reference("local.mark")}\` } });
    terraform.data("scripted", { input: doubled.y.result });`,
    {
      "main.tf": 'locals { mark = "!" }\noutput "seen" { value = terraform_data.scripted.output }',
      "twice/main.tf": 'variable "word" {}\noutput "result" { value = "${var.word}${var.word}" }',
    },
  );
  assert.deepEqual(values(await stack.apply()), { seen: "y!y!" });
});

test("moves, imports, forgetting and lifecycle settings reach the engine", async (t) => {
  const { stack, write } = createStack(
    t,
    'for (const name of ["old", "gone", "kept", "changed"]) terraform.data(name, { input: 1 });',
  );
  await stack.apply();
  write(
    program(`const key = each(["k"]);
    const renamed = terraform.data("new", { input: 2 }, { repeat: key, ignoreChanges: ["input"], preventDestroy: true });
    moved("terraform_data.old", renamed.k);
    forget("terraform_data.gone");
    imported(terraform.data("found", {}), "some-id");
    const changed = terraform.data("changed", { input: 2 });
    terraform.data("kept", { input: 1 }, { replaceTriggeredBy: [changed], createBeforeDestroy: true, dependsOn: [renamed] });`),
  );
  const { changes, counts } = await stack.apply();
  assert.deepEqual(
    changes.map(({ address, action }) => `${action} ${address}`),
    ["update terraform_data.changed", "forget terraform_data.gone", "create-delete terraform_data.kept"],
  );
  assert.equal(counts.import, 1);
  assert.equal((await failure(stack.destroy())).summary, "Instance cannot be destroyed");
});

test("commands that do not run the program use the backend that it declared", async (t) => {
  const { stack, write, exists } = createStack(t, 'backend("local", { path: "elsewhere.json" }); output("a", 1);');
  assert.match((await failure(stack.outputs())).summary, /Backend initialization required/);
  await stack.init();
  await stack.apply();
  write(program('throw new Error("It must not run.");'));
  assert.deepEqual(await stack.outputs(), { a: { value: 1, sensitive: false } });
  assert.deepEqual([exists("elsewhere.json"), exists("terraform.tfstate")], [true, false]);
});

test("a long chain of references, each used twice, is neither deep nor exponential", async (t) => {
  const { stack } = createStack(
    t,
    `let link = text\`start\`;
    for (let i = 0; i < 5000; i++) link = call("coalesce", link, link);
    output("end", link);`,
  );
  assert.deepEqual(values(await stack.apply()), { end: "start" });
});
