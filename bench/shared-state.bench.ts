// Applies of different resources on one s3 state: all at once, and one alone with and without lock scope "resources".
// docs/performance.md describes the options.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { backendBlock, s3Sites } from "../test/support/backends/sites.ts";
import { withCleanup } from "../test/support/cleanup.ts";
import { createProject } from "../test/support/project.ts";
import { median, secondsTaken } from "./support/measure.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const TIMEOUT_S = 1800;
const SHARED = { TANDEM_LOCK_SCOPE: "resources" };

const { values } = parseArgs({
  options: {
    applies: { type: "string", default: "20" },
    resources: { type: "string", default: "1000" },
    seconds: { type: "string", default: "5" },
    runs: { type: "string", default: "3" },
    peers: { type: "string", default: "tofu,terraform" },
  },
});
const [applies, resources, cloudS, runs] = [values.applies, values.resources, values.seconds, values.runs].map(Number);
const peers = values.peers.split(",").filter(Boolean);
assert.ok(applies >= 1 && resources > applies && cloudS >= 0 && runs >= 1, "The options must be numbers that fit.");
for (const peer of peers) assert.ok(["tofu", "terraform"].includes(peer), `${peer} is not tofu or terraform`);

const services = Array.from({ length: applies }, (_, i) => `service_${i}`);
const service = (name) => `
  resource "terraform_data" "${name}" {
    input            = terraform_data.network.id
    triggers_replace = lookup(var.releases, "${name}", "first")
    provisioner "local-exec" { command = "sleep \${var.seconds}" }
  }
  output "${name}" { value = terraform_data.${name}.triggers_replace }`;
const CONFIGURATION = `
  variable "releases" {
    type    = map(string)
    default = {}
  }
  variable "seconds" { default = 0 }
  resource "terraform_data" "network" {}
  resource "terraform_data" "other" {
    count = ${resources - applies - 1}
    input = { name = "other-\${count.index}", network = terraform_data.network.id }
  }
  ${services.map(service).join("")}`;

async function checkout(t, place, engine, env = {}) {
  const files = { "backend.tf": backendBlock(place), "main.tf": CONFIGURATION };
  const project = createProject(t, files, { ...place.env, ...env }, TIMEOUT_S * 1000);
  await project[engine].ok("init", "-input=false");
  return project[engine];
}

async function release(tool, name, label, sleepS, ...more) {
  const variables = [`-var=releases={${name}="${label}"}`, `-var=seconds=${sleepS}`];
  const { output } = await tool.ok("apply", "-auto-approve", "-no-color", ...variables, ...more);
  assert.match(output, /1 added, 0 changed, 1 destroyed/);
}

async function seeded(t, site) {
  const place = await site(t);
  await (await checkout(t, place, "tandem")).ok("apply", "-auto-approve");
  return place;
}

/**
 * Each apply targets its service, so that it leaves the others' releases alone. Tandem's start together, each in a
 * checkout of its own. A peer's follow each other with no gap, which is quicker than polling for its lock.
 */
async function releaseAll(t, place, engine) {
  const pipelines = [await checkout(t, place, engine, SHARED)];
  const start = (tool, name) => release(tool, name, "second", cloudS, `-target=terraform_data.${name}`);
  while (engine === "tandem" && pipelines.length < applies) pipelines.push(await checkout(t, place, engine, SHARED));
  const taken = await secondsTaken(async () => {
    if (engine === "tandem") await Promise.all(services.map((name, i) => start(pipelines[i], name)));
    else for (const name of services) await start(pipelines[0], name);
  });
  const state = JSON.parse((await pipelines[0].ok("state", "pull")).stdout);
  assert.equal(state.resources.flatMap(({ instances }) => instances).length, resources);
  const released = state.resources.filter(
    ({ instances }) => instances[0].attributes.triggers_replace?.value === "second",
  );
  assert.equal(released.length, applies);
  for (const name of services) assert.equal(state.outputs[name].value, "second");
  return taken;
}

/** Without a target, so that every resource is planned. The two scopes take turns. */
async function alone(t, place, sleepS) {
  const tools = [await checkout(t, place, "tandem"), await checkout(t, place, "tandem", SHARED)];
  const times: number[][] = [[], []];
  for (let run = 0; run < runs; run++) {
    for (const [i, tool] of tools.entries())
      times[i].push(await secondsTaken(() => release(tool, services[0], `${run}-${i}`, sleepS)));
  }
  return times.map(median);
}

await withCleanup(async (t) => {
  const { lockFile } = await s3Sites(t);
  heading("Engine", `${applies} applies`, "Tandem's share of that", "Load");
  const own = await releaseAll(t, await seeded(t, lockFile), "tandem");
  row("tandem", seconds(own), "", load());
  // Each has a state of its own and mostly waits, so they hardly slow each other.
  const theirs = await Promise.all(peers.map(async (peer) => releaseAll(t, await seeded(t, lockFile), peer)));
  for (const [i, peer] of peers.entries()) row(peer, seconds(theirs[i]), (own / theirs[i]).toFixed(2), load());
  console.log();
  heading("Cloud time of one apply alone", "Whole state locked", 'Scope "resources"', "Ratio", "Load");
  for (const sleepS of new Set([cloudS, 0])) {
    const [whole, shared] = await alone(t, await seeded(t, lockFile), sleepS);
    row(`${sleepS} s`, seconds(whole), seconds(shared), (shared / whole).toFixed(2), load());
  }
});
