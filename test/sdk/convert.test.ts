import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { deployment } from "../../src/library/library.entry.ts";
import { functionNames } from "../../src/hcl/functions/index.ts";
import { resultKind } from "../../src/sdk/api/functions.ts";
import { inProcessProject } from "../support/in-process.ts";
import { needsTools } from "../support/tools.ts";
import { planned, tsc } from "./support.ts";

const RESOURCE = 'resource "terraform_data" "a" { input = "x" }\n';

/** Every file at the top of the folder, with its bytes. */
function contents(dir) {
  const files = fs.readdirSync(dir, { withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(files.map(({ name }) => [name, fs.readFileSync(path.join(dir, name), "latin1")]));
}

async function refusal(project, pattern) {
  const before = contents(project.dir);
  const { code, stderr } = await project.run("convert");
  assert.equal(code, 1);
  assert.match(stderr.replace(/\s+/g, " "), pattern);
  assert.deepEqual(contents(project.dir), before);
}

test("every kind of block converts, compiles, and plans as it did before and after an apply", needsTools, async (t) => {
  const project = inProcessProject(t);
  fs.cpSync(new URL("fixtures/everything", import.meta.url), project.dir, { recursive: true });
  const originals = contents(project.dir);
  await project.ok("init");
  const first = await planned(project);
  await project.apply();
  const applied = await planned(project);

  const said = await project.ok("convert");
  assert.deepEqual(said.match(/^- \S+ \(.*$/gm), [
    "- local.generated (generated.tf.json:1): it is in a JSON file, which a tool may write again",
    "- var.paused (override.tf:1): it is in an override file",
    "- var.paused (variables.tf:30): an override file changes it",
  ]);
  assert.equal(project.read("variables.tf"), 'variable "paused" {\n  type    = bool\n  default = false\n}\n');
  for (const name of ["main.tf", "outputs.tf", "variables.tf"])
    assert.equal(project.read(`${name}.before-convert`), originals[name]);
  assert.ok(!project.exists("main.tf") && project.exists("not-for-terraform.tandem.tf"));

  const program = project.read("main.tandem.ts");
  for (const [, comment] of originals["main.tf"].matchAll(/(?:#| \*) (\w.*)/g))
    assert.ok(program.includes(`// ${comment}`), comment);
  assert.match(
    program,
    /^const zones = variable\("zones", \{ type: "list\(string\)", default: \["a", "b", "c"\] \}\);$/m,
  );
  assert.match(program, /^const classLocal = local\("class", text`\$\{name\}-\$\{defaultVar\}`\); \/\/ A keyword\.$/m);
  assert.match(
    program,
    /^const privateKey = tls\.private_key\("this", \{ algorithm: "ED25519" \}, \{ provider: tlsProxied \}\);$/m,
  );
  const { code, output } = await tsc(project.dir);
  assert.equal(code, 0, output);

  assert.deepEqual(await planned(project), applied);
  assert.match(await project.ok("state", "list"), /null_resource\.worker\[1\]/);
  fs.rmSync(path.join(project.dir, "kept.tfstate"));
  assert.deepEqual(await planned(project), first);
});

test("what stays in HCL is named with its reason, and refers to the program as the program does to it", async (t) => {
  const staying = `import {\n  for_each = []\n  to       = terraform_data.a\n  id       = local.id\n}\n`;
  const large = `  large = [${Array(500).fill("upper(local.id)").join(", ")}] # Stays.\n`;
  const project = inProcessProject(t, {
    "main.tf": `locals {\n  # Goes.\n  id = "x"\n${large}  more = local.large[0]\n}\n\n${RESOURCE}\n${staying}`,
    "backend.tf":
      'terraform {\n  backend "local" { path = local.path }\n}\nlocals { path = "${var.stem}.state" }\nvariable "stem" { default = "a" }\n',
    "twin.tf": 'output "twin" { value = local.more }\n',
    "twin.tofu": 'output "twin" { value = local.more }\n',
    "shared/versions.txt": 'output "shared" { value = terraform_data.a.input }\n',
  });
  fs.symlinkSync("shared/versions.txt", path.join(project.dir, "linked.tf"));
  await project.ok("init");
  await project.apply();
  const { kept, converted, originals } = await deployment(project).convert();
  assert.deepEqual(
    kept.map(({ address, file, line, reason }) => `${address} ${file}:${line} ${reason}`),
    [
      "terraform.backend backend.tf:2 it has a setting that is not a constant",
      "local.path backend.tf:4 the backend or the encryption needs it",
      "var.stem backend.tf:5 the backend or the encryption needs it",
      "output.shared linked.tf:1 its file is a link, which other folders may share",
      "local.large main.tf:4 an expression has 500 operations or more",
      "import main.tf:10 its for_each may be a list",
      "output.twin twin.tf:1 its file has a .tofu twin",
    ],
  );
  assert.deepEqual([converted, originals], [3, ["main.tf.before-convert"]]);
  assert.equal(project.read("main.tf"), `locals {\n${large}}\n\n${staying}`);
  await project.ok("plan", "-detailed-exitcode");
  assert.equal(await project.ok("output", "-raw", "twin"), "X");
});

test("a file with a byte order mark and CRLF converts as a clean one does, and a dry run changes nothing", async (t) => {
  const source = `# Top.\n\nvariable "v" {\n  type = object({\n    a = string\n  })\n  default = null # None.\n}\n\n${RESOURCE}`;
  const [clean, saved] = [source, `\ufeff${source.replaceAll("\n", "\r\n")}`].map((text) =>
    inProcessProject(t, { "main.tf": text }),
  );
  const before = contents(saved.dir);
  assert.equal(await saved.ok("convert", "-dry-run"), await clean.ok("convert", "-dry-run"));
  assert.deepEqual(contents(saved.dir), before);
  assert.deepEqual(fs.readdirSync(saved.dir), ["main.tf"]);

  fs.chmodSync(path.join(saved.dir, "main.tf"), 0o600);
  saved.write({ "tsconfig.json": "{}" });
  await saved.ok("convert");
  const after = contents(saved.dir);
  assert.deepEqual([after["main.tf.before-convert"], after["tsconfig.json"]], [before["main.tf"], "{}"]);
  assert.equal(fs.statSync(path.join(saved.dir, "main.tandem.ts")).mode & 0o777, 0o600);
});

test("a trigger that never fires in HCL does not start to", async (t) => {
  const paths = [
    "o.input.a",
    'o.input["a"]',
    "m.input.a",
    'm.input["a"]',
    "m.input[0]",
    "l.input[0]",
    'l.input["0"]',
    "o.input",
  ];
  const watchers = paths.map(
    (watched, i) =>
      `resource "terraform_data" "w${i}" {\n  lifecycle { replace_triggered_by = [terraform_data.${watched}] }\n}\n`,
  );
  const project = inProcessProject(t, {
    "main.tf": `variable "v" { default = "1" }
      resource "terraform_data" "o" { input = { a = var.v } }
      resource "terraform_data" "m" { input = tomap({ a = var.v, 0 = var.v }) }
      resource "terraform_data" "l" { input = [var.v] }
      ${watchers.join("")}`,
  });
  const replaced = async () => (await project.ok("plan", "-var=v=2")).match(/w\d(?= will be replaced)/g);
  // As terraform 1.15 plans it.
  const expected = ["w0", "w3", "w5", "w7"];
  await project.apply();
  assert.deepEqual(await replaced(), expected);
  assert.match(await project.ok("convert"), /7 blocks stay in HCL/);
  assert.deepEqual(await replaced(), expected);
});

test("a trigger is converted where the schema shows that it fires", needsTools, async (t) => {
  const watcher = (name, path) =>
    `resource "terraform_data" "${name}" {\n  lifecycle { replace_triggered_by = [null_resource.n${path}] }\n}\n`;
  const project = inProcessProject(t, {
    "main.tf":
      'resource "null_resource" "n" { count = 1 }\n' +
      watcher("keyed", '[0].triggers["a"]') +
      watcher("instance", "[0]") +
      watcher("dotted", "[0].triggers.a"),
  });
  await project.ok("init");
  const { kept } = await deployment(project).convert({ dryRun: true });
  assert.deepEqual(
    kept.map(({ address }) => address),
    ["terraform_data.dotted"],
  );
});

test("a file that the configuration names stays, and what else depends on the folder's HCL is warned of", async (t) => {
  const project = inProcessProject(t, {
    "main.tf": `output "sum" { value = filesha1("\${path.module}/read.tf") }
      # As "main.tf" says.
      output "any" { value = length(fileset(path.module, "*.tf")) > 0 }\n\n# output "old" {}\n`,
    "read.tf": RESOURCE,
    "examples/simple/main.tf": 'module "m" { source = "../../" }\nmodule "other" { source = "../broken" }\n',
    "examples/broken/main.tf": "module {",
  });
  await project.apply();
  const { stdout, stderr } = await project.run("convert");
  assert.match(stdout, /terraform_data\.a \(read\.tf:1\): the configuration names its file/);
  assert.deepEqual((stdout + stderr).replace(/\s+/g, " ").match(/Warning: .*? line \d/g), [
    "Warning: A pattern may match this folder's .tf files on main.tf line 3",
    "Warning: This folder is also called as a module on examples/simple/main.tf line 1",
  ]);
  assert.match(project.read("main.tandem.ts"), /\);\n\n\/\/ output "old" \{\}\n$/);
  await project.ok("plan", "-detailed-exitcode");
});

test("bad input is refused by name, and no file changes", async (t) => {
  for (const [files, pattern] of [
    [{}, /no \.tf file here/],
    [{ "main.tf": 'resource "a" {' }, /main\.tf line 1/],
    [{ "main.tf": 'output "o" { value = var.absent }' }, /undeclared input variable/],
    [{ "main.tf": 'resource "random_pet" "a" {}' }, /tandem init/],
    [{ "main.tf": RESOURCE, "other.tandem.ts": "" }, /already has a program/],
    [{ "main.tf": RESOURCE, "main.tf.before-convert": "mine" }, /would write main\.tf\.before-convert/],
    [{ "main.tofu": RESOURCE }, /Nothing to convert.*terraform_data\.a: it is in a \.tofu file/],
  ] as const)
    await refusal(inProcessProject(t, files), pattern);
});

test("a write that fails, or an edit made meanwhile, leaves the folder as it was", async (t) => {
  const project = inProcessProject(t, { "a.tf": RESOURCE, "b.tf": 'output "o" { value = 1 }\n' });
  const { rmSync } = fs;
  const failing = t.mock.method(fs, "rmSync", (file, options) => {
    if (String(file).endsWith("b.tf")) throw Object.assign(new Error("busy"), { code: "EBUSY" });
    rmSync(file, options);
  });
  await refusal(project, /Failed to write/);
  failing.mock.restore();

  fs.rmSync(path.join(project.dir, ".tandem"), { recursive: true });
  const edited = `${RESOURCE}resource "terraform_data" "late" {}\n`;
  const onEvent = () => project.write({ "a.tf": edited });
  await assert.rejects(deployment(project).convert({ onEvent }), /a\.tf was edited/);
  assert.deepEqual(Object.keys(contents(project.dir)), ["a.tf", "b.tf"]);
  assert.equal(project.read("a.tf"), edited);
});

test("fn has every function of the engine", () => {
  assert.deepEqual(
    functionNames().filter((name) => !resultKind(name)),
    [],
  );
});
