import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { compileProgram } from "../../src/sdk/load/compile.ts";
import { createProject } from "../support/project.ts";

const says = (word) => `console.log("${word}");\n`;
const imports = (name) => `import "${name}";\n`;
const DROPS_IMPORTS = "// A comment.\n{}";
const KEEPS_IMPORTS = '{ "compilerOptions": { "verbatimModuleSyntax": true } }';
const EXTENDS = '{ "extends": "./settings/base.json" }';
const FIELD = "class A { field?: string }\nnew A();\n";
const NO_FIELDS = '{ "compilerOptions": { "useDefineForClassFields": false } }';

function compiler(t, files) {
  const project = createProject(t, { "root/data/keep": "", ...files });
  const at = (name) => path.join(project.dir, name);
  const compile = async (names = ["main.tandem.ts"]) =>
    (await compileProgram(at("root"), names, at("root/data"))).bundle;
  /** The first run learns what the inputs are, and the second has a digest of them. */
  const settled = () => compile().then(() => compile());
  return { ...project, at, compile, settled };
}

test("a program is compiled again only once something that it is made from has changed", async (t) => {
  const main = `import "tandem-iac"; import "./.tandem/random.js"; import "node:fs"; import "./lib";`;
  const { compile, settled, write, at } = compiler(t, {
    "root/main.tandem.ts": main,
    "root/lib/index.ts": imports("../../shared.js"),
    "root/tsconfig.json": EXTENDS,
    "root/settings/base.json": "{}",
    "shared.ts": says("old"),
  });
  const first = await settled();
  write({ "root/terraform.tfstate": "{}" });
  // Each compilation draws a new marker.
  assert.deepEqual(await compile(), first);
  assert.equal(fs.statSync(at("root/data/tandem-program.json")).mode & 0o077, 0);

  write({ "root/data/tandem-program.json": "{ torn" });
  assert.match((await settled()).code, /old/);
  write({ "root/other.tandem.ts": says("other") });
  assert.match((await compile(["main.tandem.ts", "other.tandem.ts"])).code, /"other"/);
});

test("no change to the files leaves a kept program stale", async (t) => {
  const cases = {
    "an edit": ["./a.js", { "root/a.ts": says("old") }, { "root/a.ts": says("new") }],
    "a better extension": ["./a", { "root/a.js": says("old") }, { "root/a.ts": says("new") }],
    "the very name": ["./a.js", { "root/a.ts": says("old") }, { "root/a.js": says("new") }],
    "a longer name": ["./a.js", { "root/a.ts": says("old") }, { "root/a.js.ts": says("new") }],
    "a file before a folder": ["./a.b", { "root/a.b/index.ts": says("old") }, { "root/a.b.ts": says("new") }],
    "a better index": ["./a", { "root/a/index.js": says("old") }, { "root/a/index.ts": says("new") }],
    "a main file": [
      "./a",
      { "root/a/index.ts": says("old"), "root/a/b.ts": says("new") },
      { "root/a/package.json": '{ "main": "b.ts" }' },
    ],
    "a nearer package": [
      "p",
      { "node_modules/p/index.ts": says("old") },
      { "root/node_modules/p/index.ts": says("new") },
    ],
    "a match for a pattern": [
      "./a.js",
      { "root/a.ts": "import(`./parts/${process.pid}.ts`);", "root/parts/1.ts": says("old") },
      { "root/parts/2.ts": says("new") },
    ],
    "the first match for a pattern": [
      "./a.js",
      { "root/a.ts": "import(`./parts/${process.pid}.ts`);", "root/parts/keep": "" },
      { "root/parts/2.ts": says("new") },
    ],
    "an optional file": ["./a.js", { "root/a.js": 'try { require("./b.js") } catch {}' }, { "root/b.js": says("new") }],
    "a setting that keeps imports": [
      "./a.js",
      {
        "root/a.ts": 'import { b } from "./b.js";',
        "root/b.ts": `${says("new")}export let b;`,
        "tsconfig.json": DROPS_IMPORTS,
      },
      { "tsconfig.json": KEEPS_IMPORTS },
    ],
    "new settings far above": ["./a.js", { "root/a.ts": FIELD }, { "tsconfig.json": NO_FIELDS }],
    "settings that are extended": [
      "./a.js",
      { "root/a.ts": FIELD, "root/tsconfig.json": EXTENDS, "root/settings/base.json": "{}" },
      { "root/settings/base.json": NO_FIELDS },
    ],
    "settings from a package": [
      "./a.js",
      { "root/a.ts": FIELD, "root/tsconfig.json": '{ "extends": "p/t.json" }', "node_modules/p/t.json": "{}" },
      { "node_modules/p/t.json": NO_FIELDS },
    ],
  } as const;
  const textOf = ({ code, marker }) => code.replaceAll(marker, "");
  for (const [name, [specifier, files, change]] of Object.entries(cases)) {
    const { compile, settled, write, at } = compiler(t, { "root/main.tandem.ts": imports(specifier), ...files });
    const before = textOf(await settled());
    write(change);
    const fresh = textOf((await compileProgram(at("root"), ["main.tandem.ts"])).bundle);
    assert.notEqual(fresh, before, name);
    assert.equal(textOf(await compile()), fresh, name);
  }
});

test("a link that is pointed elsewhere is followed", async (t) => {
  const files = { "root/main.tandem.ts": imports("./lib/a.js"), "old/a.ts": says("old"), "new/a.ts": says("new") };
  const { compile, settled, at } = compiler(t, files);
  fs.renameSync(at("old"), at("root/lib"));
  await settled();
  for (const [target, word] of [
    ["new", /"new"/],
    ["old", /"old"/],
  ] as const) {
    if (target === "new") fs.renameSync(at("root/lib"), at("old"));
    else fs.unlinkSync(at("root/lib"));
    fs.symlinkSync(at(target), at("root/lib"));
    assert.match((await compile()).code, word);
    await settled();
  }
});
