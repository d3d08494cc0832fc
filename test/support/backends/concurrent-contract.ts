// Several applies at once on one state, checked with whole processes and with Terraform as the neighbour.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { block, filesUnder, passphraseKey, stateUnder } from "../encryption.ts";
import { initialized } from "./process-contract.ts";
import type { Place, Site } from "./sites.ts";

/** Is made again for each new value of its variable, and stops while the directory holds `closed-NAME`. */
const gated = (name: string, more = "") => `
  variable "${name}" { default = 1 }
  resource "terraform_data" "${name}" {
    triggers_replace = var.${name}
    input            = var.${name}
    ${more}
    provisioner "local-exec" {
      command = "echo ${name} >> log; echo at-gate-$((1+1)); while [ -e closed-${name} ]; do sleep 0.05; done"
    }
  }`;

const RESOURCES = `${gated("database")}${gated("website")}${gated("schema", "depends_on = [terraform_data.database]")}
  output "versions" { value = "\${terraform_data.database.output}/\${terraform_data.website.output}" }`;

const SHARING = { TANDEM_LOCK_SCOPE: "resources" };
const LOCKED = /Error acquiring the state lock/;

/** Two pipelines, each in its own directory, on a state that has every resource once. */
export async function pipelines(t, place: Place, { env = {}, more = "" } = {}) {
  const [al, bo] = await Promise.all([1, 2].map(() => initialized(t, place, RESOURCES + more, { ...SHARING, ...env })));
  await al.tandem.ok("apply", "-auto-approve");
  fs.rmSync(path.join(al.dir, "log"));
  return [al, bo];
}

/** Starts an apply, and resolves once it is in the middle of that resource. */
export async function heldAt(project, name: string, ...args: string[]) {
  project.write({ [`closed-${name}`]: "" });
  const run = project.tandem.start("apply", ...args);
  await run.printed(/at-gate-2/);
  const open = () => fs.rmSync(path.join(project.dir, `closed-${name}`));
  async function finish() {
    open();
    const { code, output } = await run.done;
    assert.equal(code, 0, output);
  }
  return { ...run, open, finish };
}

const made = (project): string[] => (project.exists("log") ? project.read("log").trim().split("\n") : []);
const setting = (...names: string[]) => names.map((name) => `-var=${name}=2`);

async function assertKeptOut(project, peer = "terraform") {
  const { code, output } = await project[peer].run("plan", "-no-color");
  assert.deepEqual([code, LOCKED.test(output)], [1, true], output);
}

export function concurrentContract(label: string, site: () => Promise<Site>) {
  test(`${label}: beside a slow apply, a plan for another resource applies and one that conflicts goes stale`, async (t) => {
    const [al, bo] = await pipelines(t, await (await site())(t));
    await bo.tandem.ok("plan", "-out=website.plan", ...setting("website"));
    await bo.tandem.ok("plan", "-out=schema.plan", ...setting("schema"));
    const slow = await heldAt(al, "database", "-auto-approve", ...setting("database"));

    await bo.tandem.ok("apply", "website.plan");
    const conflicting = bo.tandem.start("apply", "-lock-timeout=2m", "schema.plan");
    await conflicting.printed(/terraform_data\.database/);
    const status = await bo.tandem.ok("lock", "status");
    assert.match(status.stdout, /terraform_data\.database[^]*terraform_data\.schema/);
    await assertKeptOut(bo);

    await slow.finish();
    const { code, output } = await conflicting.done;
    assert.equal(code, 1, output);
    assert.match(output, /Saved plan is stale[^]*terraform_data\.database/);
    assert.deepEqual([made(al), made(bo)], [["database"], ["website"]]);
    // An output that is out of date would be a change too.
    await bo.terraform.ok("plan", "-detailed-exitcode", ...setting("database", "website"));
  });
}

/** Whatever has gone to the place, or for a local one whatever is there. */
function bytesAt({ type, config, network }: Place): Buffer[] {
  if (type === "local")
    return [...filesUnder(path.dirname(config.path as string))].flatMap(([name, bytes]) => [Buffer.from(name), bytes]);
  return network.requests.map(({ url, headers, body }) =>
    Buffer.concat([Buffer.from(url + JSON.stringify(headers)), body]),
  );
}

/** It looks inside hex and base64 too. */
function namesAnAddress(place: Place) {
  const address = "terraform_data.database";
  const spellings = [
    address,
    Buffer.from(address).toString("hex"),
    ...[0, 1, 2].map((skip) => btoa(address.slice(skip, skip + 18))),
  ];
  return bytesAt(place).some((bytes) => spellings.some((text) => bytes.includes(text)));
}

export function concurrentMishaps(label: string, site: () => Promise<Site>, lease = "4s") {
  test(`${label}: the peers stay out after the run that took the lock has left, until the last one ends`, async (t) => {
    const place = await (await site())(t);
    const [al, bo] = await pipelines(t, place);
    await bo.tandem.ok("plan", "-out=website.plan", ...setting("website"));
    const first = await heldAt(al, "database", "-auto-approve", ...setting("database"));
    const second = await heldAt(bo, "website", "website.plan");
    assert.ok(namesAnAddress(place));
    const refused = await al.tandem.run("apply", "-auto-approve", ...setting("schema"));
    assert.match(refused.output, /Error acquiring the state lock[^]*terraform_data\.database/);
    await first.finish();

    for (const peer of ["terraform", "tofu"]) await assertKeptOut(al, peer);
    assert.match((await al.tandem.run("state", "rm", "terraform_data.schema")).output, LOCKED);
    const plain = await initialized(t, place, RESOURCES);
    await assertKeptOut(plain, "tandem");
    await second.finish();
    for (const peer of ["terraform", "tofu", "tandem"])
      await plain[peer].ok("plan", "-detailed-exitcode", ...setting("database", "website"));
  });

  test(`${label}: a killed run's results are merged while another is at work, and nothing is made twice`, async (t) => {
    const [al, bo] = await pipelines(t, await (await site())(t), { env: { TANDEM_LOCK_LEASE: lease } });
    await bo.tandem.ok("plan", "-out=website.plan", ...setting("website"));
    const wanted = ["-auto-approve", ...setting("database", "schema")];
    const doomed = await heldAt(al, "schema", ...wanted);
    await doomed.printed(/schema \(local-exec\): at-gate-2/);
    const survivor = await heldAt(bo, "website", "website.plan");
    doomed.child.kill("SIGKILL");
    doomed.open();
    await doomed.done;
    await assertKeptOut(al);

    await al.tandem.ok("apply", "-lock-timeout=2m", ...wanted);
    await assertKeptOut(al);
    await survivor.finish();
    // The kill left the schema tainted.
    assert.deepEqual([made(al), made(bo)], [["database", "schema", "schema"], ["website"]]);
    await al.terraform.ok("plan", "-detailed-exitcode", ...setting("database", "schema", "website"));
  });

  test(`${label}: beside an encrypted state, no address is in the clear`, async (t) => {
    const place = await (await site())(t);
    const [al, bo] = await pipelines(t, place, { more: `\n${block(passphraseKey("team") + stateUnder("team"))}` });
    await bo.tandem.ok("plan", "-out=website.plan", ...setting("website"));
    const slow = await heldAt(al, "database", "-auto-approve", ...setting("database"));
    await bo.tandem.ok("apply", "website.plan");
    assert.match((await bo.tandem.ok("lock", "status")).stdout, /terraform_data\.database/);
    assert.equal(namesAnAddress(place), false);
    await slow.finish();
    assert.equal(namesAnAddress(place), false);
    await bo.tofu.ok("plan", "-detailed-exitcode", ...setting("database", "website"));
  });
}
