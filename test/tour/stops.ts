// Each stop asserts that its failure happened before it says "Provoked", and that the run came through before "Survived".
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { initialized } from "../support/backends/process-contract.ts";
import { azureSite } from "../support/backends/sites.ts";
import { APPLY, collidingGrants, OLD_PLUGIN, rivalPoolChanges } from "../support/contention.ts";
import { fragilePlugin } from "../support/fragile-plugin.ts";
import { startEmulator } from "../support/google.ts";
import { startNomad } from "../support/nomad.ts";
import { teamsProject } from "../support/nomad-teams.ts";
import { createProject } from "../support/project.ts";
import { needsTools, ROOT } from "../support/tools.ts";

const GOOGLE_PLUGIN = "the real hashicorp/google plugin";
const noneFailed = (failed) => assert.equal(failed.length, 0, failed[0]?.output);

async function bucketGrants(t, say) {
  const count = 4;
  const { failed, granted, statuses } = await collidingGrants(t, { count, version: OLD_PLUGIN });
  const stale = statuses.filter((status) => status === 412).length;
  assert.ok(stale >= count - 1, "The writes did not collide.");
  say("Provoked", `${count} deployments wrote one policy at once, and ${stale} writes were refused for a stale etag.`);
  noneFailed(failed);
  assert.equal(granted, count);
  say("Survived", `Each loser read the policy again before it retried. All ${granted} grants are there.`);
}

async function nodePools(t, say) {
  const { failed, sizes, refusals } = await rivalPoolChanges(t, {
    latencyMs: 0,
    promptPolls: true,
    gkeOperationMs: 500,
  });
  assert.ok(refusals >= 2, "The operations did not collide.");
  say("Provoked", `3 deployments resized a pool each, and the busy cluster refused ${refusals} requests.`);
  noneFailed(failed);
  assert.deepEqual(sizes, [2, 2, 2]);
  say("Survived", "Each waited for its turn, with no depends_on. All 3 pools have their new size.");
}

async function lostUnlock(t, say) {
  const place = await (await azureSite(t))(t);
  const { tandem } = await initialized(t, place, 'resource "terraform_data" "a" {}');
  let resets = 0;
  place.network.decide = ({ headers }) => {
    if (headers["x-ms-lease-action"] !== "release" || resets === 2) return undefined;
    resets++;
    return "reset";
  };
  await tandem.ok(...APPLY);
  assert.equal(resets, 2, "The unlock was not disturbed.");
  say("Provoked", "The connection to Azure's storage emulator was reset twice while the state was being unlocked.");
  await tandem.ok("plan", "-detailed-exitcode", "-lock-timeout=0s");
  say("Survived", "The unlock was tried again. The next run took the lock at once, and found nothing to do.");
}

async function crashingPlugin(t, say) {
  const types = ["nomad_namespace", "nomad_acl_policy", "nomad_acl_token"];
  const fragile = fragilePlugin(t, { overlap: { holdMs: 1 } });
  const files = {
    "versions.tf": 'terraform {\n required_providers { nomad = { version = "9.9.9" } }\n}',
    "main.tf": types
      .map((type) => `resource "${type}" "team" {\n count = 20\n name = "t\${count.index}"\n}`)
      .join("\n"),
  };
  const { tandem } = createProject(t, files, fragile.env);
  await tandem.ok("init", `-plugin-dir=${fragile.mirror}`);
  assert.match((await tandem.ok(...APPLY)).output, /crashed[^]*concurrent map\s+writes/);
  say("Provoked", 'A stand-in for the Nomad plugin died of "concurrent map writes" when two calls overlapped.');
  assert.deepEqual([types.flatMap(fragile.objects).length, fragile.calls("ApplyResourceChange").length], [60, 60]);
  say("Survived", "Tandem restarted it and sent one call at a time. All 60 objects were made, each once.");

  if (needsTools.skip) return say("Skipped", "The same job on a real Nomad. Install micromamba, then: npm run tools");
  const nomad = await startNomad();
  t.after(nomad.stop);
  const { apply } = await (await teamsProject(t, nomad)).round();
  say(
    "Also",
    `The built-in provider applied examples/nomad-teams to a real Nomad, 60 at a time, in ${(apply / 1000).toFixed(1)} s.`,
  );
}

async function longOperations(t, say) {
  const { cloud, env } = await startEmulator(t, { operationMs: 300 });
  const { tandem, dir, read } = createProject(t, {}, env);
  const example = path.join(ROOT, "examples/gateway");
  for (const name of ["main.tf", "openapi.yaml", "source.tar.gz"])
    fs.copyFileSync(path.join(example, name), path.join(dir, name));

  const poll = cloud.inject({ kind: "hold", api: "apigateway", path: /\/operations\// });
  const doomed = tandem.start(...APPLY);
  await Promise.race([poll.reached(), doomed.done]);
  doomed.child.kill("SIGKILL");
  const { signal, output } = await doomed.done;
  poll.release();
  assert.deepEqual([signal, cloud.apiGateway.resources.size], ["SIGKILL", 1], output);
  say(
    "Provoked",
    "Google answered the creates of examples/gateway with operations, and Tandem was killed polling one.",
  );

  await tandem.ok(...APPLY);
  await tandem.ok("plan", "-detailed-exitcode");
  const created = cloud.work.tasks.filter(({ verb }) => verb === "create").map(({ target }) => target);
  assert.equal(
    created.length,
    5,
    `The API, config, gateway, build and service were not made once each: ${created.join()}`,
  );
  assert.deepEqual(
    Array.from(cloud.apiGateway.resources.values(), ({ state }) => state),
    Array(3).fill("ACTIVE"),
  );
  const { resources } = JSON.parse(read("terraform.tfstate"));
  assert.match(
    resources.find(({ type }) => type === "gcp_apigateway_v1_api").instances[0].attributes.name,
    /\/apis\/shop$/,
  );
  say("Survived", "The next run took up the same operation and stored the API itself. Nothing was made twice.");
}

export const STOPS = [
  { title: "Deployments that grant on one bucket hang on a stale etag", run: bucketGrants, needs: GOOGLE_PLUGIN },
  { title: "Node pools of one cluster fail each other", run: nodePools, needs: GOOGLE_PLUGIN },
  { title: "One connection reset leaves the state locked", run: lostUnlock },
  { title: "A provider that crashes under parallelism ends the run", run: crashingPlugin },
  { title: "A long-running operation is taken for the resource, or lost", run: longOperations },
];
