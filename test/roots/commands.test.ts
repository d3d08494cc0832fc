import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { inProcessProject } from "../support/in-process.ts";
import { startRegistry } from "../support/registry.ts";

test("init -all downloads and keeps a plugin once, and gives each root its own lock file", async (t) => {
  const registry = await startRegistry(t);
  const { zip } = await registry.publish("acme/widget", "1.0.0");
  const needs = (name) =>
    `terraform {\nrequired_providers { ${name} = { source = "${registry.host}/acme/${name}" } }\n}`;
  const names = ["a", "b", "c"];
  const { dir, env, run, ok, read, write } = inProcessProject(
    t,
    Object.fromEntries(names.map((name) => [`${name}/main.tf`, needs("widget")])),
    { SSL_CERT_FILE: registry.certificate, TF_CLI_CONFIG_FILE: undefined },
  );
  assert.match(await ok("init", "-all"), /^\[b\] - Installed .*widget v1.0.0[^]*initialized 3 roots/m);
  assert.equal(registry.hits(zip), 1);
  const locks = names.map((name) => read(`${name}/.terraform.lock.hcl`));
  assert.match(locks[0], /h1:[^]*zh:[^]*zh:/);
  assert.equal(new Set(locks).size, 1);
  const packageOf = (name) => {
    const version = path.join(dir, name, ".terraform/providers", registry.host, "acme/widget/1.0.0");
    return fs.realpathSync(path.join(version, fs.readdirSync(version)[0]));
  };
  assert.equal(new Set(names.map(packageOf)).size, 1);

  // Each root's lock file is still checked, and one that fails stops no other.
  write({ "b/.terraform.lock.hcl": locks[1].replace(/"(h1|zh):..../g, '"$1:0000'), "d/main.tf": needs("widget") });
  env.TF_PLUGIN_CACHE_DIR = path.join(dir, ".cache");
  const { code, stderr } = await run("init", "-all");
  assert.equal(code, 1);
  assert.match(stderr, /in root b[^]*doesn't\s+│?\s*match/);
  assert.equal(read("d/.terraform.lock.hcl"), locks[0]);
  assert.ok(packageOf("d").startsWith(env.TF_PLUGIN_CACHE_DIR));
});

test("init -all takes each root's own backend settings, and refuses to put two on one state", async (t) => {
  const partial = 'terraform {\nbackend "local" {}\n}\n';
  const { run, ok, exists, read } = inProcessProject(t, {
    "a/main.tf": partial,
    "b/main.tf": partial,
    "a/backend.hcl": 'path = "own.tfstate"',
    "backend.hcl": 'path = "common.tfstate"',
  });
  assert.match((await run("init", "-all", "-backend-config=path=../one")).stderr, /Roots share a state/);
  assert.ok(!exists("a/.terraform"));
  const lines = (await ok("init", "-all", "-json", "-backend-config=backend.hcl")).trim().split("\n");
  const done = lines
    .map((line) => JSON.parse(line))
    .filter((line) => line.message_code === "output_init_success_message");
  assert.deepEqual(new Set(done.map(({ root }) => root)), new Set(["a", "b", undefined]));
  const paths = ["a", "b"].map((name) => JSON.parse(read(`${name}/.terraform/terraform.tfstate`)).backend.config.path);
  assert.deepEqual(paths, ["own.tfstate", "common.tfstate"]);
});

test("validate -all names the root of each problem", async (t) => {
  const { run, ok } = inProcessProject(t, {
    "a/main.tf": 'output "o" { value = local.nope }',
    "b/main.tf": 'output "o" { value = 1 }',
    "c/main.tf": "resource {",
  });
  const { code, stdout } = await run("validate", "-all", "-json");
  const { valid, roots, diagnostics } = JSON.parse(stdout);
  assert.deepEqual([code, valid, roots], [1, false, ["a", "b", "c"]]);
  assert.deepEqual([...new Set(diagnostics.map(({ root }) => root))], ["a", "c"]);
  assert.match(await ok("validate", "-all", "-root=b"), /The configuration of 1 root is valid/);
});

test("output -all gives the outputs by root, and hides sensitive ones as output does", async (t) => {
  const { run, ok } = inProcessProject(t, {
    "a/main.tf": 'output "id" { value = 1 }\noutput "key" {\nvalue = "hush"\nsensitive = true\n}',
    "b/main.tf": 'output "id" { value = "two" }',
    "c/main.tf": 'output "id" { value = 3 }',
  });
  for (const root of ["a", "b"]) await ok(`-chdir=${root}`, "apply", "-auto-approve");
  assert.equal(await ok("output", "-all"), '# a\nid = 1\nkey = <sensitive>\n\n# b\nid = "two"\n');
  assert.deepEqual(JSON.parse(await ok("output", "-all", "-json", "id")), { a: 1, b: "two" });
  const all = JSON.parse(await ok("output", "-all", "-json"));
  assert.deepEqual(all.a, JSON.parse(await ok("-chdir=a", "output", "-json")));
  assert.deepEqual(all.c, {});
  assert.match((await run("output", "-all", "ids")).stderr, /you mean "id"/);
  assert.match((await run("output", "-all", "-raw", "id")).stderr, /-raw option cannot be used with -all/);
});
