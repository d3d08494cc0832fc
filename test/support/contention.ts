// Changes that collide on Google Cloud, run by whole processes with the real plugin against the emulator.
// Each scenario forces its collision and reports what happened. Tests judge the outcomes, and the benchmark the times.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { policyWrites, startEmulator } from "./google.ts";
import { createProject } from "./project.ts";

export const OLD_PLUGIN = "3.51.0";
export const NEW_PLUGIN = "7.33.0";
export const VIEWER = "roles/storage.objectViewer";
export const POLICY_WRITE = { method: "PUT", path: /\/iam/ };
export const APPLY = ["apply", "-auto-approve"];
export const DESTROY = ["destroy", "-auto-approve"];

export const range = (count) => Array.from({ length: count }, (_, index) => index);
const failures = (results) => results.filter(({ code }) => code !== 0);

export const grants = (count, prefix = "u") => `
  resource "google_storage_bucket_iam_member" "reader" {
    count  = ${count}
    bucket = "shared"
    role   = "${VIEWER}"
    member = "user:${prefix}\${count.index}@example.com"
  }`;

export const nodePool = (name, size, cluster = "main") => `
  resource "google_container_node_pool" "${cluster}_${name}" {
    name       = "${name}"
    cluster    = "${cluster}"
    location   = "us-central1-a"
    node_count = ${size}
  }`;

/**
 * An emulator with the bucket `shared`, and `deployment(text)`, which makes an initialised working directory.
 * With `promptPolls`, a poll is answered once its operation has ended, which spares the plugin's 10 s between polls.
 */
export async function googleWorld(
  t,
  { engine = "tandem", version = NEW_PLUGIN, promptPolls = false, ...options } = {},
) {
  const { cloud, env } = await startEmulator(t, { latencyMs: 100, ...options });
  const bucket = cloud.storage.addBucket("shared");
  if (promptPolls) {
    const action = async (request) => {
      const operation = cloud.gke.operations.find(request.path.split("/").at(-1));
      while (operation.endsAtMs > cloud.clock.elapsed()) await sleep(20, undefined, { ref: false });
    };
    cloud.inject({ kind: "run", path: /\/operations\//, times: Infinity, action });
  }

  const requirement = `terraform {\n required_providers {\n google = { source = "hashicorp/google", version = "${version}" }\n }\n}`;
  const first = createProject(t, { "versions.tf": requirement }, env);
  await first[engine].ok("init");

  function deployment(text, extraEnv = {}) {
    const project = createProject(t, { "main.tf": text }, { ...first.env, ...extraEnv });
    fs.cpSync(first.dir, project.dir, { recursive: true });
    const state = () => JSON.parse(fs.readFileSync(path.join(project.dir, "terraform.tfstate"), "utf8"));
    return { ...project, ...project[engine], state, edit: (next) => project.write({ "main.tf": next }) };
  }

  return { cloud, bucket, deployment };
}

/** Each deployment adds one member, and their first writes reach the bucket together. `giveUpMs` then sends Ctrl-C. */
export async function collidingGrants(t, { count, giveUpMs = 0, ...options }) {
  const { cloud, bucket, deployment } = await googleWorld(t, options);
  const barrier = cloud.inject({ ...POLICY_WRITE, kind: "hold", gather: count });
  const runs = range(count).map((index) => deployment(grants(1, `team${index}-`)).start(...APPLY));
  const all = Promise.all(runs.map(({ done }) => done));
  await Promise.race([barrier.reached(count), ...runs.map(({ done }) => done)]);
  barrier.release();
  const began = performance.now();

  let hung = 0;
  if (giveUpMs) {
    await Promise.race([all, sleep(giveUpMs, undefined, { ref: false })]);
    const running = () => runs.filter(({ child }) => child.exitCode === null && child.signalCode === null);
    for (const { child } of running()) child.kill("SIGINT");
    await Promise.race([all, sleep(giveUpMs, undefined, { ref: false })]);
    hung = running().length;
    // A second Ctrl-C makes the engine end its plugin too, which a kill would leave behind.
    for (const { child } of running()) child.kill("SIGINT");
  }
  const failed = failures(await all);
  const statuses = policyWrites(cloud).map(({ status }) => status);
  return { failed, hung, ms: performance.now() - began, granted: bucket.members(VIEWER).length, statuses };
}

/** One configuration is applied, applied again with nothing to do, and destroyed. */
export async function manyMembers(t, { count, flags = [], ...options }) {
  const { cloud, bucket, deployment } = await googleWorld(t, options);
  const { ok } = deployment(grants(count));
  const began = performance.now();
  const steps = [];
  for (const command of [APPLY, APPLY, DESTROY]) {
    cloud.requests.length = 0;
    await ok(...command, ...flags);
    const reads = cloud.requests.filter(({ method }) => method === "GET").length;
    steps.push({ reads, writes: policyWrites(cloud).length, granted: bucket.members(VIEWER).length });
  }
  return { ms: performance.now() - began, steps, writes: steps.reduce((sum, { writes }) => sum + writes, 0) };
}

/** Someone adds a grant between the read and the write that remove the policy's only one. */
export async function lastGrantRemoved(t, options = {}) {
  const { cloud, bucket, deployment } = await googleWorld(t, options);
  const { ok, run } = deployment(grants(1));
  bucket.setBindings([]);
  await ok(...APPLY);
  cloud.inject({ ...POLICY_WRITE, kind: "run", action: () => bucket.grant(VIEWER, "user:other@example.com") });
  const began = performance.now();
  const { code } = await run(...DESTROY);
  return { code, ms: performance.now() - began, members: bucket.members(VIEWER) };
}

/** Runs `prepare` with operations that take no time. */
export async function atOnce(cloud, prepare) {
  const { durationMs } = cloud.gke.operations;
  cloud.gke.operations.durationMs = 0;
  await prepare();
  cloud.gke.operations.durationMs = durationMs;
}

/** Someone else's operation begins just before the update arrives. */
export async function busyCluster(t, options = {}) {
  const { cloud, deployment } = await googleWorld(t, options);
  const configuration = (team) => `
    resource "google_container_cluster" "main" {
      name               = "main"
      location           = "us-central1-a"
      initial_node_count = 1
      resource_labels    = { team = "${team}" }
    }`;
  const { ok, run, edit } = deployment(configuration("red"));
  await atOnce(cloud, () => ok(...APPLY));
  const [cluster] = cloud.gke.clusters.values();
  const action = () => void cloud.gke.occupy(cluster, cloud.clock.elapsed() + cloud.gke.operations.durationMs);
  cloud.inject({ kind: "run", path: /:setResourceLabels/, action });
  edit(configuration("blue"));
  const began = performance.now();
  const result = await run(...APPLY);
  const ms = performance.now() - began;
  return { ...result, ms, refusals: cloud.gke.operations.refusals, team: cluster.fields.resourceLabels.team };
}

/** Three deployments resize a pool each at the same moment, on a cluster that takes one operation at a time. */
export async function rivalPoolChanges(t, options = {}) {
  const { cloud, deployment } = await googleWorld(t, { version: OLD_PLUGIN, gkeRule: "cluster", ...options });
  const cluster = cloud.gke.addCluster("main");
  const deployments = range(3).map((index) => deployment(nodePool(`p${index}`, 1)));
  await atOnce(cloud, () => Promise.all(deployments.map(({ ok }) => ok(...APPLY))));
  deployments.forEach(({ edit }, index) => edit(nodePool(`p${index}`, 2)));
  cloud.inject({ kind: "hold", path: /:setSize/, gather: 3 });
  const began = performance.now();
  const failed = failures(await Promise.all(deployments.map(({ run }) => run(...APPLY))));
  const sizes = Array.from(cluster.pools.values(), ({ size }) => size);
  return { failed, ms: performance.now() - began, sizes, refusals: cloud.gke.operations.refusals };
}

/** Three pools on each of two clusters, in one configuration, are created, resized and destroyed. */
export async function poolsOnTwoClusters(t, options = {}) {
  const { cloud, deployment } = await googleWorld(t, options);
  const clusters = ["east", "west"].map((name) => cloud.gke.addCluster(name));
  const configuration = (size) =>
    clusters.flatMap(({ fields }) => range(3).map((index) => nodePool(`p${index}`, size, fields.name))).join("\n");
  const { run, edit } = deployment(configuration(1));
  let mostAtOnce = 0;
  const action = () => void (mostAtOnce = Math.max(mostAtOnce, cloud.gke.operations.running.size));
  cloud.inject({ kind: "run", api: "container", after: true, times: Infinity, action });

  const began = performance.now();
  const [results, sizes] = [[], []];
  for (const [size, command] of [
    [1, APPLY],
    [2, APPLY],
    [2, DESTROY],
  ]) {
    edit(configuration(size));
    results.push(await run(...command));
    sizes.push(clusters.flatMap(({ pools }) => Array.from(pools.values(), (pool) => pool.size)));
  }
  const { refusals } = cloud.gke.operations;
  return { failed: failures(results), ms: performance.now() - began, sizes, mostAtOnce, refusals };
}
