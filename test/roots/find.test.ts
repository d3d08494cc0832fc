import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { compareStrings } from "../../src/base/text.ts";
import { evaluateConstant } from "../../src/hcl/evaluate.ts";
import { parseExpression } from "../../src/hcl/parse.ts";
import { blockHash, saveBackend } from "../../src/service/backend/saved.ts";
import { openContext } from "../../src/service/context.ts";
import { findRoots } from "../../src/service/roots/find.ts";
import { inProcessProject } from "../support/in-process.ts";

const THING = 'resource "terraform_data" "x" {}\noutput "id" { value = "x" }\n';
const backend = (type, settings) => `terraform {\n  backend "${type}" {\n${settings.replaceAll(", ", "\n")}\n}\n}\n`;
const read = (type, config, more = "") =>
  `data "terraform_remote_state" "r" {\n  backend = "${type}"\n  config = ${config}\n${more}\n}\n`;
const readLocal = (root) => read("local", `{ path = "../${root}/terraform.tfstate" }`);
const call = (source, more = "") => `module "m" {\n  source = "${source}"\n${more}\n}\n`;
const doubted = (warnings) =>
  warnings
    .join()
    .match(/[\w/-]+(?=: (it|another) )/g)
    .sort(compareStrings);
const constant = (text) => evaluateConstant(parseExpression({ name: "value", text }));

function estate(t, files, env = {}) {
  const project = inProcessProject(t, files, env);
  const warnings: string[] = [];
  const emit = ({ diagnostic }) => diagnostic && warnings.push(`${diagnostic.summary}: ${diagnostic.detail}`);
  function find(request = {}, variables = []) {
    const { dir, env } = project;
    const { signal } = new AbortController();
    return findRoots(openContext({ cwd: dir, originalCwd: dir, env, signal, emit, variables }), request);
  }
  return {
    ...project,
    warnings,
    find,
    git: (...args) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
        cwd: project.dir,
        env: project.env,
      }),
    graph: async (request = { lenient: true }, variables = []) =>
      Object.fromEntries((await find(request, variables)).roots.map(({ name, upstream }) => [name, upstream])),
    picked: async (filter) => (await find({ filter })).roots.flatMap(({ name, selected }) => (selected ? name : [])),
  };
}

test("roots are told from modules, examples, fixtures and hidden folders, and come in order", async (t) => {
  const { find, warnings } = estate(t, {
    "app/main.tf": readLocal("net") + call("../lib/called"),
    "net/main.tofu": THING,
    "envs/test/main.tf": backend("local", ""),
    "lib/called/main.tf": THING,
    "lib/shown/main.tf": THING,
    "lib/shown/examples/simple/main.tf": call("../.."),
    "lib/unused/main.tf": 'variable "name" {}',
    "modules/unused/main.tf": THING,
    "terraform-modules/unused/main.tf": THING,
    "test/fixtures/one/main.tf": backend("local", ""),
    "net/tests/setup/main.tf": THING,
    ".hidden/main.tf": THING,
    "node_modules/x/main.tf": THING,
    "docs/README.md": "",
  });
  const { roots } = await find({ lenient: true });
  assert.deepEqual(
    roots.map(({ name }) => name),
    ["envs/test", "net", "app"],
  );
  assert.deepEqual(doubted(warnings), ["lib/shown", "lib/unused", "net/tests/setup", "test/fixtures/one"]);
});

test("a folder that may be a root is taken or told of, whatever its name", async (t) => {
  const used = '{"version":4,"resources":[{"instances":[]}]}';
  const { graph, warnings, dir } = estate(
    t,
    {
      "envs/example/main.tf": backend("local", ""),
      "envs/test/net/main.tf": THING,
      "envs/test/net/terraform.tfstate.d/blue/terraform.tfstate": used,
      "templates/main.tf": THING,
      "templates/terraform.tfstate": used,
      "given/main.tf": `variable "name" {}\n${THING}`,
      "email-templates/main.tf": THING,
      "email-templates/prod/main.tf": THING,
      "examples/live/main.tf": THING,
      "examples/live/terraform.tfstate": used,
      "examples/reader/main.tf": backend("local", "") + readLocal("live"),
      "examples/plain/main.tf": THING,
      "caller/main.tf": call("../both"),
      "both/main.tf": backend("local", ""),
      "broken/main.tf": `resource "a" {{\n${call("../part")}`,
      "part/main.tf": `provider "terraform" {}\n${THING}`,
    },
    { TF_VAR_name: "x" },
  );
  fs.symlinkSync(inProcessProject(t, { "main.tf": backend("local", "") }).dir, path.join(dir, "linked"));
  const roots = ["broken", "caller", "envs/example", "envs/test/net", "given", "templates"];
  assert.deepEqual(Object.keys(await graph()), roots);
  const told = [
    "both",
    "email-templates",
    "email-templates/prod",
    "examples/live",
    "examples/reader",
    "linked",
    "part",
  ];
  assert.deepEqual(doubted(warnings), told);
});

test("where roots keep their state remotely, a bare folder is no root unless it is read or named", async (t) => {
  const { graph, write, warnings } = estate(t, {
    "app/main.tf": backend("gcs", 'bucket = "b"') + readLocal("boot"),
    "boot/main.tf": THING,
    "stray/main.tf": THING,
  });
  assert.deepEqual(await graph(), { boot: [], app: ["boot"] });
  assert.match(warnings.join(), /stray: it has no backend/);
  write({ "tandem.hcl": 'root "./stray/" {}' });
  assert.deepEqual(await graph(), { boot: [], stray: [], app: ["boot"] });
});

test("tandem.hcl lists roots, leaves some out, adds order and feeds variables", async (t) => {
  const files = Object.fromEntries(
    ["live/a", "live/b", "live/old", "other", "examples/e"].map((dir) => [`${dir}/main.tf`, THING]),
  );
  const settings = (input) => `roots = ["live/*", "examples/e"]
    exclude_roots = ["live/old"]
    root "live/a" {
      depends_on = ["examples/e"]
      ${input}
    }`;
  const input = (variable, root, output) => `input "${variable}" {\nroot = "${root}"\noutput = "${output}"\n}`;
  const { find, graph, write } = estate(t, { ...files, "live/a/v.tf": 'variable "v" {}' });
  write({ "tandem.hcl": settings(input("v", "live/b", "id")) });
  assert.deepEqual(await graph(), { "examples/e": [], "live/b": [], "live/a": ["examples/e", "live/b"] });
  assert.equal((await find()).roots.at(-1).inputs.get("v").output, "id");
  for (const [text, message] of [
    [settings(input("w", "live/b", "id")), /"live\/a" has no variable "w"/],
    [settings(input("v", "live/b", "ids")), /"live\/b" has no output "ids". Did you mean "id"/],
    [settings(input("v", "other", "id")), /"other" is not one of the roots/],
    ['roots = ["nowhere"]', /"nowhere" is not a folder/],
    ['roots = ["no/*"]', /matches no folder/],
    ['roots = ["../work"]', /not beneath/],
    ["roots = [null]", /must be a list of paths/],
    ['root "other" {}\nroot "./other" {}', /Duplicate root block/],
  ]) {
    write({ "tandem.hcl": text });
    await assert.rejects(find(), message);
  }
  write({ "tandem.hcl": "", "live/tandem.hcl": 'exclude_roots = ["old"]' });
  await assert.rejects(find(), /live\/tandem.hcl has roots, exclude_roots or a root block/);
});

test("a read is matched to its root in every backend, with and without a workspace", async (t) => {
  const pg = "postgres://u:secret@localhost/db?sslmode=disable";
  const cases = [
    ["s3", 'bucket = "b", key = "k", region = "a"', '{ bucket = "b", key = "k", region = "b" }'],
    ["s3", 'bucket = "b", key = "k"', '{ bucket = "b", key = "k" }', "dev"],
    ["s3", 'bucket = "b", key = "k"', '{ bucket = "b", key = "env:/dev/k" }', "dev", "default"],
    ["gcs", 'bucket = "b", prefix = "p/"', '{ bucket = "b", prefix = "/p" }', "dev"],
    ["azurerm", 'storage_account_name = "a", container_name = "c", key = "k"', undefined, "dev"],
    ["consul", 'path = "p"', '{ path = "p", address = "http://localhost:8500" }', "dev"],
    ["http", 'address = "http://127.0.0.1/s?a=1&b=2"', '{ address = "http://u:p@localhost/s?b=2&a=1" }'],
    ["kubernetes", 'secret_suffix = "s"', '{ secret_suffix = "s", namespace = "default" }', "dev"],
    ["pg", `conn_str = "${pg}"`, '{ conn_str = "host=127.0.0.1 dbname=db user=reader sslmode=disable" }', "dev"],
    ["local", 'path = "../states/a"', '{ path = "${path.module}/../states/./a" }'],
    ["local", "", '{ workspace_dir = "../a/terraform.tfstate.d" }', "dev"],
    [
      "remote",
      'organization = "o", workspaces { prefix = "p-" }',
      '{ organization = "o", workspaces = { name = "p-dev" } }',
      "dev",
      "default",
    ],
  ];
  for (const [type, settings, config = `{ ${settings} }`, own = "default", asked = own] of cases) {
    const { graph } = estate(t, {
      "a/main.tf": backend(type, settings),
      "a/.terraform/environment": own,
      "b/main.tf": read(type, config, `workspace = "${asked}"`),
      "c/main.tf": read(
        type,
        config.replace('name = "p-dev"', 'name = "p-x"').replace("a=1", "a=3"),
        'workspace = "other"',
      ),
    });
    assert.deepEqual(await graph(), { a: [], c: [], b: ["a"] }, `${type} ${config}`);
  }
  const { graph } = estate(t, {
    "a/main.tf": 'terraform {\ncloud {\norganization = "o"\nworkspaces { name = "w" }\n}\n}',
    "b/main.tf": read("remote", '{ organization = "o", workspaces = { name = "w" } }'),
  });
  assert.deepEqual(await graph(), { a: [], b: ["a"] });
});

test("a partial backend is known by what init saved, and must be initialized to plan", async (t) => {
  const partial = backend("gcs", 'bucket = "b"');
  const { dir, find, graph } = estate(t, {
    "a/main.tf": partial,
    "b/main.tf": partial + read("gcs", '{ bucket = "b", prefix = "a" }'),
  });
  assert.deepEqual(await graph(), { a: [], b: [] });
  await assert.rejects(find(), /Backend initialization required/);
  const hash = blockHash({ type: "gcs", settings: new Map([["bucket", constant('"b"')]]) });
  for (const prefix of ["a", "b"])
    saveBackend(path.join(dir, prefix, ".terraform"), { type: "gcs", config: { bucket: "b", prefix }, hash });
  assert.deepEqual(await graph({}), { a: [], b: ["a"] });
});

test("reads are found in called modules, through count, for_each, variables, locals and outputs", async (t) => {
  const sources = Object.fromEntries(["a", "b", "c", "d", "e", "f"].map((name) => [`${name}/main.tf`, THING]));
  const { graph } = estate(t, {
    ...sources,
    "modules/reader/main.tf": `variable "names" { type = list(string) }
      ${read("local", '{ path = "${path.root}/../${var.names[count.index]}/terraform.tfstate" }', "count = length(var.names)")}`,
    "modules/outer/main.tf": `variable "name" {}\n${call("../reader", "names = [var.name]")}`,
    "modules/names/main.tf": 'output "path" { value = "../e/terraform.tfstate" }',
    "one/main.tf": `variable "first" {}
      variable "second" { default = "f" }
      locals { both = toset([var.first, var.second]) }
      ${call("../modules/outer", "for_each = local.both\nname = each.value")}`,
    "one/terraform.tfvars": 'first = "a"',
    "two/main.tf": read("local", '{ path = "../${each.key}/terraform.tfstate" }', "for_each = { c = 1, d = 2 }"),
    "three/main.tf": call("../modules/names") + read("local", "{ path = module.m.path }"),
    "none/main.tf": read("local", '{ path = "../a/terraform.tfstate" }', "count = 0"),
    "self/main.tf": readLocal("self"),
    "outside/main.tf": readLocal("../elsewhere"),
  });
  const found = await graph({}, [{ kind: "var", text: "second=b" }]);
  assert.deepEqual(
    Object.entries(found).filter(([, upstream]) => upstream.length > 0),
    [
      ["one", ["a", "b"]],
      ["two", ["c", "d"]],
      ["three", ["e"]],
    ],
  );
  await assert.rejects(graph({}, [{ kind: "var", text: "secnd=b" }]), /no root declares a variable named "secnd"/);
});

test("a read whose bucket is not known yet follows the one root with that key, unless that makes a cycle", async (t) => {
  const s3 = (key) => backend("s3", `bucket = "b", key = "${key}"`) + THING;
  const readKey = (key) => read("s3", `{ bucket = terraform_data.x.output, key = "${key}" }`);
  const { graph, write } = estate(t, { "a/main.tf": s3("a"), "b/main.tf": s3("b") + readKey("a") });
  assert.deepEqual(await graph(), { a: [], b: ["a"] });
  write({ "a/read.tf": read("s3", '{ bucket = "b", key = "b" }') });
  assert.deepEqual(await graph(), { b: [], a: ["b"] });
});

test("a read that could not be foreseen is refused when it turns out to be of a root that is not ahead", async (t) => {
  const { find, write, warnings } = estate(t, {
    "a/main.tf": THING,
    "b/main.tf": THING + read("local", "{ path = terraform_data.x.output }"),
  });
  const ofRoot = (name) => ({
    type: "local",
    config: constant(`{ path = "../${name}/terraform.tfstate" }`),
    workspace: "default",
  });
  await assert.rejects((await find()).sourceOf("b", ofRoot("a")), /"b" reads the state of "a".*depends_on = \["a"\]/s);
  assert.equal(await (await find()).sourceOf("b", ofRoot("z")), undefined);
  assert.equal(await (await find({ filter: { paths: ["b"] } })).sourceOf("b", ofRoot("a")), undefined);
  assert.deepEqual(warnings, []);
  await find({ filter: { paths: ["a"] } });
  assert.match(warnings.join(), /may depend on those picked: b: which state data.terraform_remote_state.r reads/);
  write({ "tandem.hcl": 'root "b" { depends_on = ["a"] }' });
  assert.equal((await (await find()).sourceOf("b", ofRoot("a"))).name, "a");
});

test("a cycle, a shared state and an ambiguous match are errors with names", async (t) => {
  const cycle = estate(t, {
    "a/main.tf": readLocal("b"),
    "b/main.tf": THING,
    "c/main.tf": readLocal("a"),
    "tandem.hcl": 'root "b" { depends_on = ["a"] }',
  });
  await assert.rejects(
    cycle.find(),
    /Cycle among roots: a, b: "a" has data.terraform_remote_state.r for the state of "b".\n"b" has depends_on for "a"./,
  );

  const same = backend("local", 'path = "../one.tfstate"');
  const shared = estate(t, { "a/main.tf": same, "b/main.tf": same });
  for (const root of ["a", "b"]) await shared.ok(`-chdir=${root}`, "init");
  await assert.rejects(shared.find(), /"a" and "b" keep their state in .*one.tfstate/);

  const inCluster = (context) => backend("kubernetes", `secret_suffix = "s", config_context = "${context}"`);
  const ambiguous = estate(t, {
    "prod/main.tf": inCluster("prod"),
    "staging/main.tf": inCluster("staging"),
    "app/main.tf": read("kubernetes", '{ secret_suffix = "s" }'),
  });
  const asInit = { lenient: true, overridesFor: () => [] };
  await assert.rejects(ambiguous.find(asInit), /Ambiguous remote state: The root "app" .* "prod" and "staging"/);
  ambiguous.write({ "app/main.tf": read("kubernetes", '{ secret_suffix = "s", config_context = "staging" }') });
  assert.deepEqual((await ambiguous.graph(asInit)).app, ["staging"]);
});

test("a root that cannot be loaded keeps its readers, and stops a destroy", async (t) => {
  const { graph } = estate(t, { "a/main.tf": "resource {", "b/main.tf": readLocal("a") });
  assert.deepEqual(await graph({}), { a: [], b: ["a"] });
  await assert.rejects(graph({ destroying: true }), ({ diagnostics }) => diagnostics[0].root === "a");
});

test("a TypeScript program is a root, and its reads and imports are found", async (t) => {
  const { graph, git, write, picked } = estate(t, {
    "a/main.tf": THING,
    "lib/names.ts": 'export const path = "../a/terraform.tfstate";',
    "b/main.tandem.ts": `import terraform from "./.tandem/terraform.js";
      import { path } from "../lib/names.ts";
      terraform.data.remote_state("r", { backend: "local", config: { path } });`,
  });
  assert.deepEqual(await graph(), { a: [], b: ["a"] });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "First");
  write({ "lib/names.ts": 'export const path = "../elsewhere";' });
  assert.deepEqual(await picked({ changedSince: "HEAD" }), ["b"]);
});

test("a filter picks roots by path or by what changed since a git ref, with their dependents", async (t) => {
  const { dir, git, write, picked } = estate(t, {
    "net/main.tf": THING + call("../modules/outer"),
    "app/main.tf": readLocal("net"),
    "teams/x/main.tf": 'output "o" { value = file("${path.module}/../../shared/x.txt") }',
    "teams/y/main.tf": THING,
    "modules/outer/main.tf": call("../inner"),
    "modules/inner/main.tf": THING,
    "shared/x.txt": "",
    "shared/versions.hcl": "",
  });
  fs.symlinkSync("../../shared/versions.hcl", path.join(dir, "teams/y/versions.tf"));
  assert.deepEqual(await picked({ paths: ["./net/"] }), ["net", "app"]);
  assert.deepEqual(await picked({ paths: ["teams", "app"] }), ["teams/x", "teams/y", "app"]);
  assert.deepEqual(await picked({ paths: ["**/y"] }), ["teams/y"]);
  await assert.rejects(picked({ paths: ["team"] }), /No root is at or beneath "team"/);

  await assert.rejects(picked({ changedSince: "HEAD" }), /Git could not find the repository/);
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "First");
  for (const [file, expected] of [
    ["README.md", []],
    ["app/terraform.tfstate", []],
    ["app/new file.tf", ["app"]],
    ["modules/inner/main.tf", ["net", "app"]],
    ["shared/x.txt", ["teams/x"]],
    ["shared/versions.hcl", ["teams/y"]],
    ["tandem.hcl", ["net", "teams/x", "teams/y", "app"]],
  ]) {
    write({ [file]: "# changed\n" });
    assert.deepEqual(await picked({ changedSince: "HEAD" }), expected, file);
    git("add", ".");
    git("commit", "-qm", "Next");
  }
  assert.deepEqual(await picked({ changedSince: "HEAD~1", paths: ["teams/x"] }), ["teams/x"]);
  for (const ref of ["--output=made", "HEAD; touch made", "$(touch made)", "HEAD~1..HEAD", ""])
    await assert.rejects(picked({ changedSince: ref }), /Invalid git ref|Git could not find the commit/);
  assert.ok(!fs.existsSync(path.join(dir, "made")));
});
