import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { once } from "node:events";
import path from "node:path";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { createProject, tempDir } from "../support/project.ts";
import { startRegistry, zip } from "../support/registry.ts";
import { needsTools, PLUGIN_MIRROR, pluginBinary } from "../support/tools.ts";

const LOCK = ".terraform.lock.hcl";
const RANDOM = `
  terraform {
    required_providers {
      random = { source = "hashicorp/random", version = "!= 3.1, ~> 3" }
    }
  }
  resource "random_pet" "a" {}`;

const entriesOf = (project) => project.read(LOCK).replace(/^#.*\n/gm, "");

/** A project for which both public registries are the loopback one. */
function online(t, registry, files, env = {}) {
  const config = path.join(tempDir(t), "cli.tfrc");
  fs.writeFileSync(config, ["registry.terraform.io", "registry.opentofu.org"].map(registry.standIn).join(""));
  return createProject(t, files, { TF_CLI_CONFIG_FILE: config, SSL_CERT_FILE: registry.certificate, ...env });
}

describe("init beside the real tools", needsTools, () => {
  test("Tandem and tofu install the same signed plugin and module, write the same lock file, and take turns", async (t) => {
    const registry = await startRegistry(t);
    const release = await registry.publish("hashicorp/random", "3.9.0", fs.readFileSync(pluginBinary("random")));
    registry.routes.set("/v1/modules/acme/net/gcp/versions", { modules: [{ versions: [{ version: "1.0.0" }] }] });
    registry.routes.set("/v1/modules/acme/net/gcp/1.0.0/download", { location: `${registry.url}/net.zip` });
    registry.routes.set(
      "/net.zip",
      await zip({ "main.tf": 'module "inner" { source = "./inner" }', "inner/main.tf": RANDOM }),
    );
    const files = { "main.tf": `module "net" { source = "${registry.host}/acme/net/gcp" }` };
    const [ours, theirs] = [online(t, registry, files), online(t, registry, files)];

    assert.match((await ours.tandem.ok("init")).stdout, /Installed hashicorp\/random v3.9.0 \(signed, key ID \w{16}\)/);
    await theirs.tofu.ok("init");
    assert.equal(entriesOf(ours), entriesOf(theirs));
    await ours.tofu.ok("apply", "-auto-approve");
    await theirs.tandem.ok("apply", "-auto-approve");
    assert.equal(registry.hits(release.zip), 2);

    registry.routes.set(release.zip, await zip({ "terraform-provider-random": "altered" }));
    for (const engine of ["tandem", "tofu"]) {
      const { code, stderr } = await online(t, registry, files)[engine].run("init");
      assert.equal(code, 1);
      assert.match(stderr, /Failed to install provider[^]*checksum/);
    }
  });

  test("from a mirror, Tandem writes Terraform's own lock file and module manifest", async (t) => {
    const files = { "main.tf": 'module "m" { source = "./m/" }\nresource "null_resource" "a" {}', "m/main.tf": RANDOM };
    const [ours, theirs] = [createProject(t, files), createProject(t, files)];
    const { stderr } = await ours.tandem.run("plan");
    assert.match(stderr, /Inconsistent dependency lock file[^]*tandem init/);
    await Promise.all([ours.tandem.ok("init", `-plugin-dir=${PLUGIN_MIRROR}`), theirs.terraform.ok("init")]);
    for (const name of [LOCK, ".terraform/modules/modules.json"]) assert.equal(ours.read(name), theirs.read(name));
    assert.equal(
      (await theirs.tandem.ok("providers")).stdout,
      (await ours.terraform.ok("providers", "-no-color")).stdout,
    );
    const schemas = async (engine) => JSON.parse((await engine.ok("providers", "schema", "-json")).stdout);
    assert.deepEqual(await schemas(theirs.tandem), await schemas(ours.terraform));
  });

  test("a provider that only the state needs is installed, and its entry outlives -backend=false", async (t) => {
    const project = createProject(t, { "main.tf": `${RANDOM}\nterraform {\n backend "local" {}\n}` });
    await project.tandem.ok("init");
    await project.tandem.ok("apply", "-auto-approve");
    project.write({ "main.tf": 'terraform {\n backend "local" {}\n}' });
    await project.tandem.ok("init", "-backend=false");
    assert.match(project.read(LOCK), /hashicorp\/random/);
    for (const name of [LOCK, ".terraform"]) fs.rmSync(path.join(project.dir, name), { recursive: true });
    await project.tandem.ok("init");
    assert.match((await project.tandem.ok("apply", "-auto-approve")).stdout, /1 destroyed/);
    await project.tandem.ok("init");
    assert.doesNotMatch(project.read(LOCK), /hashicorp\/random/);
  });

  test("a provider that only an interrupted create needs is installed", async (t) => {
    const project = createProject(t, { "main.tf": 'resource "time_sleep" "a" { create_duration = "2m" }' });
    await project.tandem.ok("init");
    const run = project.tandem.start("apply", "-auto-approve");
    await run.printed(/Creating/);
    const journalled = () =>
      fs.readdirSync(project.dir, { recursive: true, withFileTypes: true }).some((entry) => {
        const file = path.join(entry.parentPath, entry.name);
        return entry.isFile() && file.includes("tfstate") && fs.readFileSync(file, "utf8").includes("time_sleep");
      });
    while (run.child.exitCode === null && !journalled()) await setTimeout(20);
    run.child.kill("SIGKILL");
    await run.done;
    project.write({ "main.tf": "" });
    await project.tandem.ok("init");
    assert.match(project.read(LOCK), /hashicorp\/time/);
  });
});

test("20 inits at once share one cache and one download", async (t) => {
  const registry = await startRegistry(t);
  const release = await registry.publish("hashicorp/random", "3.9.0", Buffer.alloc(2_000_000, "plugin"));
  const bytes = registry.routes.get(release.zip);
  const cache = tempDir(t);
  const projects = Array.from({ length: 20 }, () =>
    online(t, registry, { "main.tf": RANDOM }, { TF_PLUGIN_CACHE_DIR: cache, TF_REGISTRY_CLIENT_TIMEOUT: "600" }),
  );
  const runs = projects.map((project) => project.tandem.start("init"));
  // The download is held back until every run has come to the cache.
  const waiting = new Promise((resolve) => {
    let count = 0;
    for (const run of runs)
      run.printed(/Waiting for another process/).then(() => ++count === 19 && resolve(count), resolve);
  });
  registry.routes.set(release.zip, (_request, response) => void waiting.then(() => response.end(bytes)));
  for (const { code, output } of await Promise.all(runs.map((run) => run.done))) assert.equal(code, 0, output);

  assert.equal(registry.hits(release.zip), 1);
  assert.equal(new Set(projects.map(entriesOf)).size, 1);
  const plugins = (dir) =>
    fs
      .readdirSync(dir, { recursive: true })
      .map(String)
      .filter((name) => name.endsWith("_v3.9.0"));
  const [cached, ...others] = plugins(cache);
  assert.deepEqual(others, []);
  for (const { dir } of projects) {
    assert.equal(fs.realpathSync(path.join(dir, ".terraform/providers", cached)), path.join(cache, cached));
  }
});

test("localterraform.com is the host of the cloud block, and nothing without one", async (t) => {
  const registry = await startRegistry(t);
  registry.routes.set("/v1/modules/acme/net/gcp/versions", { modules: [{ versions: [{ version: "1.0.0" }] }] });
  registry.routes.set("/v1/modules/acme/net/gcp/1.0.0/download", { location: "/net.zip" });
  registry.routes.set("/net.zip", await zip({ "main.tf": "" }));
  const project = online(t, registry, { "main.tf": 'module "net" { source = "localterraform.com/acme/net/gcp" }' });
  assert.match((await project.tandem.run("init")).stderr, /stands for the host of a cloud block/);

  project.write({ "cloud.tf": `terraform {\n cloud {\n hostname = "${registry.host}"\n }\n}` });
  await project.tandem.ok("init", "-backend=false");
  assert.equal(registry.hits("/net.zip"), 1);
});

test("downloads go through the proxy", async (t) => {
  const registry = await startRegistry(t);
  // Loopback is never proxied, so the test's registry goes by its other address.
  const host = registry.host.replace("127.0.0.1", "0.0.0.0");
  const tunnels: string[] = [];
  const proxy = http.createServer().on("connect", (request, client) => {
    tunnels.push(request.url!);
    client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  const HTTPS_PROXY = `http://127.0.0.1:${(proxy.address() as net.AddressInfo).port}`;
  const project = online(
    t,
    registry,
    { "main.tf": RANDOM.replace("hashicorp/", `${host}/hashicorp/`) },
    { HTTPS_PROXY },
  );
  assert.match((await project.tandem.run("init")).stderr, /proxy/);
  assert.deepEqual(tunnels, [host]);
});

test("-from-module copies a module, and -json reports the result or the error as JSON", async (t) => {
  const template = createProject(t, { "main.tf": 'resource "terraform_data" "a" {}' });
  const project = createProject(t, {}, { TF_DATA_DIR: "data" });
  const messages = async () =>
    (await project.tandem.run("init", "-json", `-from-module=${template.dir}`)).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  assert.equal((await messages()).at(-1).message_code, "output_init_success_message");
  assert.equal(project.read("main.tf"), template.read("main.tf"));
  assert.equal((await messages()).at(-1).diagnostic.summary, "Can't populate non-empty directory");
});
