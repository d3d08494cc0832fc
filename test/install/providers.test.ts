import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import * as pgp from "openpgp";
import { BUILT_INS } from "../../src/base/built-ins.ts";
import { CURRENT_PLATFORM } from "../../src/install/context.ts";
import { MAX_REPLY_BYTES } from "../../src/install/network.ts";
import { digestFile } from "../../src/install/providers/hashes.ts";
import { installProviders } from "../../src/install/providers/install.ts";
import { installedProviders } from "../../src/install/providers/installed.ts";
import { lockProviders, mirrorProviders } from "../../src/install/providers/lock-and-mirror.ts";
import { readLockFile } from "../../src/install/providers/lock-file.ts";
import { tempDir } from "../support/project.ts";
import { newSigningKey, sha256, sign, startRegistry, zip } from "../support/registry.ts";
import { createSite, need } from "./site.ts";

const WIDGET = "registry.terraform.io/acme/widget";
const install = (site, needs, options = {}) => installProviders(site, needs, options);
const plugin = async (site, wanted) => [...(await installedProviders(site, [wanted])).plugins.values()][0];
const binaryOf = async (site, wanted) => fs.readFileSync((await plugin(site, wanted)).executable, "utf8");
const locks = (site) => [...readLockFile(site.cwd).values()];
const filesIn = (dir) =>
  (fs.existsSync(dir) ? fs.readdirSync(dir, { recursive: true, withFileTypes: true }) : []).filter(
    (entry) => !entry.isDirectory(),
  );

async function setUp(t, cliConfig = "", env = {}) {
  const registry = await startRegistry(t);
  const files = await registry.publish("acme/widget", "1.0.0");
  return { registry, files, site: createSite(t, registry, cliConfig, env), widget: need("acme/widget") };
}

test("the newest allowed release is locked, and stays until -upgrade", async (t) => {
  const { registry, site } = await setUp(t);
  for (const version of ["1.2.0", "1.3.0-rc1", "2.0.0"]) await registry.publish("acme/widget", version);
  const widget = need("acme/widget", "~> 1.0");
  assert.deepEqual(await install(site, [widget]), []);
  const [{ source, version, constraints, hashes }] = locks(site);
  assert.deepEqual([source, version.text, constraints], ["registry.opentofu.org/acme/widget", "1.2.0", "~> 1.0"]);
  assert.deepEqual(
    hashes.map((hash) => hash.slice(0, 2)),
    ["h1", "zh", "zh"],
  );

  await registry.publish("acme/widget", "1.4.0");
  const asked = registry.requests.length;
  await install(site, [widget]);
  assert.equal(registry.requests.length, asked);
  await assert.rejects(install(site, [need("acme/widget", ">= 1.4")]), /must use tandem init -upgrade/);
  await assert.rejects(plugin(site, need("acme/widget", ">= 1.4")), /Inconsistent dependency lock file[^]*-upgrade/);
  await install(site, [widget], { upgrade: true });
  assert.equal(await binaryOf(site, widget), "acme/widget 1.4.0");
});

const TAMPERINGS = {
  "the zip": [/incorrect checksum/, ({ routes }, files, evil) => routes.set(files.zip, evil)],
  "the zip and its stated checksum": [
    /list of checksums does not have/,
    ({ routes }, files, evil) => (routes.set(files.zip, evil).get(files.metadata).shasum = sha256(evil)),
  ],
  "the list of checksums": [/signature/, ({ routes }, files) => routes.set(files.sums, `${routes.get(files.sums)}\n`)],
  "the signature": [
    /signature/,
    async ({ routes }, files) =>
      routes.set(files.signature, await sign(routes.get(files.sums), (await newSigningKey()).privateKey)),
  ],
  "the list of keys": [/signature/, ({ routes }, files) => delete routes.get(files.metadata).signing_keys],
} as const;
for (const [what, [complaint, tamper]] of Object.entries(TAMPERINGS)) {
  test(`a release is refused, and leaves nothing behind, after a change to ${what}`, async (t) => {
    const cache = tempDir(t);
    const { registry, files, site } = await setUp(t, "", { TF_PLUGIN_CACHE_DIR: cache });
    await tamper(registry, files, await zip({ "terraform-provider-widget": "altered" }));
    await assert.rejects(install(site, [need(`${registry.host}/acme/widget`)]), complaint);
    assert.deepEqual(
      [...filesIn(site.cwd), ...filesIn(cache)].filter(({ name }) => !name.endsWith(".lock")),
      [],
    );
  });
}

test("a signature by an RSA subkey is still good after the key has expired", async (t) => {
  const { registry, files, site, widget } = await setUp(t);
  const date = new Date("2020-01-01");
  const { privateKey, publicKey } = await pgp.generateKey({
    userIDs: [{ name: "Test registry" }],
    type: "rsa",
    rsaBits: 2048,
    subkeys: [{ sign: true }],
    date,
    keyExpirationTime: 3600,
    format: "object",
  });
  const message = await pgp.createMessage({ binary: Buffer.from(String(registry.routes.get(files.sums))) });
  const signature = await pgp.sign({ message, signingKeys: privateKey, date, detached: true, format: "binary" });
  registry.routes.set(files.signature, Buffer.from(signature));
  Object(registry.routes.get(files.metadata)).signing_keys.gpg_public_keys.push({ ascii_armor: publicKey.armor() });
  await install(site, [widget]);
  assert.ok(site.notices.join().includes(`key ID ${publicKey.getKeyID().toHex().toUpperCase()}`));
});

test("a release that was published again with other contents does not pass the lock file", async (t) => {
  const { registry, site, widget } = await setUp(t);
  await install(site, [widget]);
  fs.rmSync(site.dataDir, { recursive: true });
  await registry.publish("acme/widget", "1.0.0", "other contents");
  await assert.rejects(install(site, [widget]), /doesn't match any of the checksums previously recorded/);
  await assert.rejects(plugin(site, widget), /Required plugins are not installed/);
});

test("a plugin that changes on disk is refused even if its size and time are put back, and init repairs it", async (t) => {
  const { site, widget } = await setUp(t);
  await install(site, [widget]);
  const { executable } = await plugin(site, widget);
  const { atime, mtime, size } = fs.statSync(executable);
  fs.writeFileSync(executable, "x".repeat(size));
  fs.utimesSync(executable, atime, mtime);
  await assert.rejects(plugin(site, widget), /does not match any of the checksums/);
  await install(site, [widget]);
  assert.equal(await binaryOf(site, widget), "acme/widget 1.0.0");
});

test("an unchanged plugin is not read again", async (t) => {
  const { site, widget } = await setUp(t);
  await install(site, [widget]);
  const reads = t.mock.method(fs.promises, "open");
  await plugin(site, widget);
  assert.equal(reads.mock.callCount(), 0);
  fs.rmSync(path.join(site.dataDir, "tandem-providers.json"));
  await plugin(site, widget);
  assert.equal(reads.mock.callCount(), 1);
});

test("a file of several chunks is hashed whole", async (t) => {
  const file = path.join(tempDir(t), "plugin");
  const bytes = randomBytes(3_500_000);
  fs.writeFileSync(file, bytes);
  assert.equal(await digestFile(file), createHash("sha256").update(bytes).digest("hex"));
});

/** A project as Terraform locks it, after which the registry serves another build, and a newer release. */
async function lockedByTerraform(t, name, otherBuild?) {
  const { registry, site } = await setUp(t);
  await registry.publish(name, "1.0.0", "first build");
  await install(site, [need(`registry.terraform.io/${name}`)]);
  fs.rmSync(site.dataDir, { recursive: true });
  if (otherBuild) await registry.publish(name, "1.0.0", otherBuild);
  await registry.publish(name, "1.1.0");
  return { registry, site, text: fs.readFileSync(site.lockFile, "utf8") };
}

test("a project locked by Terraform runs OpenTofu's build of the same version, and its entry is untouched", async (t) => {
  const { site, text } = await lockedByTerraform(t, "hashicorp/thing", "second build");
  const thing = need("hashicorp/thing");
  assert.deepEqual(await install(site, [thing], { readonlyLock: true }), []);
  await install(site, [thing]);
  assert.equal(await binaryOf(site, thing), "second build");
  assert.equal(fs.readFileSync(site.lockFile, "utf8"), text);

  await lockProviders(site, { needs: [thing], platforms: [] });
  assert.ok(fs.readFileSync(site.lockFile, "utf8").includes(text.slice(text.indexOf("provider "))));
  assert.deepEqual(
    locks(site).map(({ source, version }) => `${source} ${version.text}`),
    ["registry.opentofu.org/hashicorp/thing 1.0.0", "registry.terraform.io/hashicorp/thing 1.0.0"],
  );
});

test("another build than the locked one is refused from a mirror, and from a registry that did not sign it", async (t) => {
  const { registry, site } = await lockedByTerraform(t, "hashicorp/thing", "second build");
  const thing = need("hashicorp/thing");
  const root = tempDir(t);
  await mirrorProviders(site, { needs: [thing], platforms: [] }, root);
  const folder = "registry.opentofu.org/hashicorp/thing";
  for (const name of fs.readdirSync(path.join(root, folder))) {
    registry.routes.set(`/mirror/${folder}/${name}`, fs.readFileSync(path.join(root, folder, name)));
  }
  const metadata = `/v1/providers/hashicorp/thing/1.0.0/download/${CURRENT_PLATFORM.replace("_", "/")}`;
  delete Object(registry.routes.get(metadata)).signing_keys;
  const mirrors = [`network_mirror { url = "${registry.url}/mirror/" }`, `filesystem_mirror { path = "${root}" }`];
  for (const method of ["direct {}", ...mirrors]) {
    site.configure(`provider_installation {\n${method}\n}`);
    await assert.rejects(install(site, [thing]), /no registry's signature vouches for this build/);
    await assert.rejects(plugin(site, thing), /Required plugins are not installed/);
  }

  const mirror = { kind: "filesystem_mirror", location: root } as const;
  await lockProviders(site, { needs: [thing], platforms: [], mirror });
  await install(site, [thing]);
  assert.equal(await binaryOf(site, thing), "second build");
});

test("a folder in the cache does not run on the cache's word alone", async (t) => {
  const env = { TF_PLUGIN_CACHE_DIR: tempDir(t) };
  const { registry, site, widget } = await setUp(t, "", env);
  const folder = path.join(env.TF_PLUGIN_CACHE_DIR, WIDGET, "1.0.0", CURRENT_PLATFORM);
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "terraform-provider-widget"), "unchecked");
  await install(site, [widget]);
  assert.equal(await binaryOf(site, widget), "acme/widget 1.0.0");

  fs.writeFileSync((await plugin(site, widget)).executable, "altered in the cache");
  registry.routes.set("/v1/providers/acme/widget/versions", (_request, response) => response.writeHead(502).end());
  const offline = createSite(t, registry, "", env);
  await install(offline, [widget]);
  assert.equal(await binaryOf(offline, widget), "acme/widget 1.0.0");
});

test("a provider that both registries serve alike goes where Terraform will find it", async (t) => {
  const { site } = await lockedByTerraform(t, "acme/thing");
  await install(site, [need("acme/thing")]);
  assert.equal((await plugin(site, need("acme/thing"))).source, "registry.terraform.io/acme/thing");
});

test("a provider that both registries should serve alike is refused when they do not", async (t) => {
  const { site } = await lockedByTerraform(t, "acme/thing", "second build");
  await assert.rejects(
    install(site, [need("acme/thing")]),
    /made for registry.terraform.io, which should serve the same/,
  );
});

test("a read-only lock file with only zip checksums is enough, and cannot gain a provider", async (t) => {
  const { site, widget } = await setUp(t);
  await assert.rejects(install(site, [widget], { readonlyLock: true }), /Provider dependency changes detected/);
  await install(site, [widget]);
  const text = fs.readFileSync(site.lockFile, "utf8").replace(/ *"h1:.*\n/, "");
  fs.writeFileSync(site.lockFile, text);
  fs.rmSync(site.dataDir, { recursive: true });
  const [warning] = await install(site, [widget], { readonlyLock: true });
  assert.equal(warning.summary, "Provider lock file not updated");
  assert.equal(fs.readFileSync(site.lockFile, "utf8"), text);
  assert.equal(await binaryOf(site, widget), "acme/widget 1.0.0");
});

test("a token goes to its registry's API and not with downloads", async (t) => {
  const registry = await startRegistry(t, { token: "sesame" });
  const files = await registry.publish("acme/widget", "1.0.0");
  const widget = need("my-registry.test/acme/widget");
  const site = (env = {}) => createSite(t, registry, registry.standIn("my-registry.test"), env);
  await assert.rejects(install(site(), [widget]), /status 401.*TF_TOKEN_my__registry_test/);
  await install(site({ TF_TOKEN_my__registry_test: "sesame" }), [widget]);

  const withFile = site();
  const folder = path.join(withFile.env.HOME, ".terraform.d");
  fs.mkdirSync(path.join(folder, "plugins"), { recursive: true });
  fs.writeFileSync(`${folder}/credentials.tfrc.json`, '{"credentials": {"my-registry.test": {"token": "sesame"}}}');
  await install(withFile, [widget]);

  fs.writeFileSync(`${folder}/credentials.tfrc.json`, '{"credentials_helper": {"vault": {"args": ["sesame"]}}}');
  const helper = '#!/bin/sh\n[ "$2 $3" = "get my-registry.test" ] && echo "{\\"token\\": \\"$1\\"}"';
  fs.writeFileSync(`${folder}/plugins/terraform-credentials-vault`, helper, { mode: 0o755 });
  await install(withFile, [widget], { upgrade: true });
  assert.deepEqual(
    registry.requests.filter(({ path }) => path === files.zip).map((one) => one.authorization),
    [undefined, undefined],
  );
});

test("a fault in the CLI configuration is located without showing the line", async (t) => {
  const { site, widget } = await setUp(t, 'credentials "a.test" { token = "sesame" ] }');
  await assert.rejects(
    install(site, [widget]),
    ({ diagnostics: [{ detail, subject }] }) => !subject && /terraformrc:\d+/.test(detail),
  );
});

test("a download that is refused, then cut off halfway, is tried again", async (t) => {
  const { registry, files, site, widget } = await setUp(t);
  const bytes = registry.routes.get(files.zip) as Buffer;
  registry.routes.set(files.zip, (_request, response) => {
    const attempt = registry.hits(files.zip);
    if (attempt === 1) response.writeHead(503).end();
    else if (attempt === 2) response.write(bytes.subarray(0, 40), () => response.destroy());
    else response.end(bytes);
  });
  await install(site, [widget]);
  assert.equal(registry.hits(files.zip), 3);
  assert.equal(await binaryOf(site, widget), "acme/widget 1.0.0");
});

test("downloads run at the same time", async (t) => {
  const { registry, files, site, widget } = await setUp(t);
  const held: (() => void)[] = [];
  for (const { zip } of [files, await registry.publish("acme/gadget", "1.0.0")]) {
    const bytes = registry.routes.get(zip);
    registry.routes.set(zip, (_request, response) => {
      if (held.push(() => response.end(bytes)) === 2) for (const release of held) release();
    });
  }
  await install(site, [widget, need("acme/gadget")]);
  assert.equal(locks(site).length, 2);
});

test("an oversized or malformed reply is refused", async (t) => {
  const { registry, site, widget } = await setUp(t);
  for (const [reply, complaint] of [
    [Buffer.alloc(MAX_REPLY_BYTES + 1), /the reply is over/],
    ["<html>", /did not answer with JSON/],
    [{ versions: 7 }, /lists no versions/],
  ] as const) {
    registry.routes.set("/v1/providers/acme/widget/versions", reply);
    await assert.rejects(install(site, [widget]), complaint);
  }
});

test("what `providers mirror` writes serves as a folder and over the network, with no registry", async (t) => {
  const { registry, site, widget } = await setUp(t);
  const root = tempDir(t);
  await mirrorProviders(site, { needs: [widget], platforms: [CURRENT_PLATFORM, "plan9_arm"] }, root);
  const folder = "registry.opentofu.org/acme/widget";
  assert.equal(fs.readdirSync(path.join(root, folder)).length, 4);
  for (const name of fs.readdirSync(path.join(root, folder))) {
    registry.routes.set(`/mirror/${folder}/${name}`, fs.readFileSync(path.join(root, folder, name)));
  }
  registry.requests.length = 0;
  for (const method of [
    `filesystem_mirror { path = "${root}" }`,
    `network_mirror { url = "${registry.url}/mirror/" }`,
  ]) {
    const other = createSite(t, registry, `provider_installation {\n${method}\ndirect {}\n}`);
    const [warning] = await install(other, [widget]);
    assert.equal(warning.summary, "Incomplete lock file information for providers");
    assert.equal(await binaryOf(other, widget), "acme/widget 1.0.0");
  }
  assert.deepEqual(
    registry.requests.filter(({ path }) => !path.startsWith("/mirror/")),
    [],
  );
});

test("excluding Terraform's registry also keeps a source with no host away from OpenTofu's", async (t) => {
  const { registry, site, widget } = await setUp(t, 'provider_installation { direct { exclude = ["acme/*"] } }');
  await assert.rejects(install(site, [widget]), /No provider_installation method/);
  assert.deepEqual(registry.requests, []);
});

test("TANDEM_DEFAULT_REGISTRY names the registry for sources with no host", async (t) => {
  const { registry, site, widget } = await setUp(t);
  Object.assign(site.env, { TANDEM_DEFAULT_REGISTRY: registry.host });
  await install(site, [widget]);
  assert.equal((await plugin(site, widget)).source, `${registry.host}/acme/widget`);
});

test("the cache is checked before use, and serves when the registry is down", async (t) => {
  const env = { TF_PLUGIN_CACHE_DIR: tempDir(t) };
  const { registry, files, site, widget } = await setUp(t, "", env);
  await install(site, [widget]);
  fs.writeFileSync((await plugin(site, widget)).executable, "altered in the cache");
  const second = createSite(t, registry, "", env);
  await install(second, [widget]);
  assert.equal(await binaryOf(second, widget), "acme/widget 1.0.0");
  assert.deepEqual(locks(second), locks(site));
  assert.equal(registry.hits(files.zip), 1);

  registry.routes.set("/v1/providers/acme/widget/versions", (_request, response) => response.writeHead(502).end());
  const offline = createSite(t, registry, "", env);
  await install(offline, [widget]);
  assert.ok(offline.notices.includes("Using the newest cached version of acme/widget"));
  assert.equal(await binaryOf(offline, widget), "acme/widget 1.0.0");
});

test("a development override needs neither init nor a lock entry", async (t) => {
  const folder = tempDir(t);
  fs.writeFileSync(path.join(folder, "terraform-provider-widget"), "work in progress");
  const { site, widget } = await setUp(
    t,
    `provider_installation {\n dev_overrides {\n "acme/widget" = "${folder}"\n }\n}`,
  );
  const { plugins, warnings } = await installedProviders(site, [widget]);
  assert.equal(plugins.get(WIDGET)?.executable, path.join(folder, "terraform-provider-widget"));
  assert.equal(warnings[0].summary, "Provider development overrides are in effect");
});

test("Nomad is built in only if nothing pins the plugin and the built-in has every type", async (t) => {
  const { registry, site } = await setUp(t);
  const nomad = { source: BUILT_INS.nomad.source, types: ["nomad_job"] };
  const isBuiltIn = (...needs) =>
    installedProviders(site, needs).then(
      ({ builtIn }) => builtIn.has(BUILT_INS.nomad.source),
      () => false,
    );
  assert.equal(await isBuiltIn(nomad), true);
  assert.equal(await isBuiltIn({ ...nomad, sourceWritten: true }), false);
  assert.equal(await isBuiltIn({ ...need("nomad", ">= 1"), sourceWritten: false }), false);
  assert.equal(
    await isBuiltIn(nomad, { source: "registry.opentofu.org/hashicorp/nomad", types: ["nomad_quota"] }),
    false,
  );
  await install(site, [nomad]);
  assert.deepEqual(site.notices, ["- hashicorp/nomad is built in to Tandem"]);

  await registry.publish("hashicorp/nomad", "2.0.0");
  await install(site, [need("hashicorp/nomad")]);
  assert.equal(await isBuiltIn(nomad), false);
});
