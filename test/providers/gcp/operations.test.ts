import assert from "node:assert/strict";
import { test } from "node:test";
import { api, begun, bodyOf, build, CREATED, GATEWAY, REGION, remains, service, world } from "./world.ts";

const knative = (image, id = "shop", labels = "{}") => `
  resource "gcp_run_v1_service" "it" {
    location   = "europe-west1"
    service_id = "${id}"
    metadata   = { labels = ${labels} }
    spec       = { template = { spec = { containers = [{ image = "${image}" }] } } }
  }`;
const network = (more = "") =>
  `resource "gcp_compute_v1_network" "it" {\n network_id = "net"\n auto_create_subnetworks = false\n ${more}\n}`;
const cluster = (more = "") =>
  `resource "gcp_container_v1_cluster" "it" {\n location = "us-central1-a"\n cluster_id = "main"\n initial_node_count = 1\n ${more}\n}`;
const database = (tier = "db-f1-micro") => `
  resource "gcp_sqladmin_v1_instance" "it" {
    instance_id   = "db"
    region        = "europe-west1"
    root_password = "hunter2"
    settings      = { tier = "${tier}" }
  }`;

test("the gateway example applies, settles, updates and is destroyed, and no request comes too early", async () => {
  const { cloud, converge, ok, stored } = world();
  await converge(GATEWAY);
  assert.deepEqual(begun(cloud), CREATED);
  assert.equal(
    stored("gcp_apigateway_v1_api.shop").attributes.name,
    "projects/demo-project/locations/global/apis/shop",
  );
  assert.match(stored("gcp_run_v2_service.shop").attributes.uri, /^https:/);
  assert.ok(cloud.cloudBuild.builds.has(stored("gcp_cloudbuild_v1_build.image").attributes.build_id));
  assert.deepEqual(
    (await converge(GATEWAY, { release: "2" })).changes.sort((a, b) => a.localeCompare(b)),
    [
      "create-delete gcp_cloudbuild_v1_build.image",
      "update gcp_apigateway_v1_gateway.shop",
      "update gcp_run_v2_service.shop",
    ],
  );
  await converge(GATEWAY.replace("backend = gcp_run_v2_service.shop.uri", 'backend = "https://example.com"'), {
    release: "2",
  });
  await ok(GATEWAY, { mode: "destroy" });
  assert.deepEqual(remains(cloud), []);
  assert.deepEqual(
    cloud.requests.filter(({ method, status }) => method !== "GET" && Number(status) >= 400),
    [],
  );
});

test("a create whose operation ends in error is kept as tainted, and replaced by the next run", async () => {
  const { run, converge, stored, next } = world();
  next((task) => (task.failure = "The managed service could not be made."));
  assert.match((await run(api())).errors, /The managed service could not be made/);
  assert.deepEqual([stored().tainted, stored().attributes.state], [true, "FAILED"]);
  assert.deepEqual((await converge(api())).changes, ["delete-create gcp_apigateway_v1_api.it"]);
});

test("a service whose container will not start is kept as tainted", async () => {
  const { run, converge, stored } = world();
  assert.match((await run(service("broken"))).errors, /container failed to start/);
  assert.equal(stored().tainted, true);
  await converge(service());
});

test("an update that leaves the service broken is planned again until it works", async () => {
  const { run, ok, plan, converge, next } = world();
  await ok(service());
  next((task) => (task.failure = "The revision is not ready."));
  assert.match((await run(service("two"))).errors, /revision is not ready/);
  assert.deepEqual(await plan(service("two")), ["update gcp_run_v2_service.it"]);
  await converge(service("two"));
});

test("a delete that ends in error keeps the resource in the state", async () => {
  const { run, ok, instances, next } = world();
  await ok(api());
  next((task) => (task.failure = "It is protected."));
  assert.match((await run("")).errors, /It is protected/);
  assert.equal(instances.size, 1);
});

test("a failed build is an error that carries its log's URL", async () => {
  const { cloud, run, converge, stored } = world();
  assert.match((await run(build("exit 1"))).errors, /status FAILURE[^]*build step 0[^]*Log: https:\/\/console/);
  assert.equal(stored().tainted, true);
  await converge(build());
  assert.equal(cloud.cloudBuild.builds.size, 2);
});

for (const [location, parent] of [
  ["global", "projects/demo-project"],
  ["europe-west1", REGION],
]) {
  test(`a build in ${location} is stored and polled under the id that the server gave it`, async () => {
    const { cloud, converge, stored, sent } = world();
    await converge(build("true", location));
    const name = `${parent}/builds/${[...cloud.cloudBuild.builds.keys()].join()}`;
    assert.equal(stored().attributes.name, name);
    assert.deepEqual([...new Set(sent("GET").map(({ path }) => path))], [`/v1/${name}`]);
  });
}

test("polls that meet 429, 503 and broken connections go on, and honour Retry-After", async () => {
  const { cloud, converge, sent } = world();
  cloud.inject({ kind: "status", status: 429, retryAfterSeconds: 40, path: /operations/ });
  cloud.inject({ kind: "status", status: 503, times: 12, path: /operations/ });
  cloud.inject({ kind: "reset", times: 2, path: /operations/ });
  await converge(api());
  const polls = sent("GET").filter(({ path }) => path.includes("operations"));
  assert.deepEqual([polls.length, polls[1].atMs - polls[0].atMs, sent("POST").length], [16, 40_000, 1]);
});

test("a poll that meets 401 gets a new token, as the impersonated account", async () => {
  const env = { GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: "deployer@demo-project.iam.gserviceaccount.com" };
  const { cloud, ok, sent } = world({ env });
  cloud.inject({ kind: "status", status: 401, path: /operations/ });
  await ok(api());
  const [refused, renewed] = sent("GET")
    .filter(({ path }) => path.includes("operations"))
    .map(({ headers }) => headers.authorization);
  assert.equal(new Set([refused, renewed, "Bearer token"]).size, 3);
});

test("polling backs off, and shows which operation it waits for", async () => {
  const { ok, sent } = world({ operationMs: 600_000 });
  const { events } = await ok(api());
  assert.ok(sent("GET").length < 90);
  assert.ok(events.some(({ reason }) => reason?.kind === "operation" && reason.name.includes("/operations/")));
});

test("once an operation has expired, the resource says how things stand", async () => {
  const { cloud, run, ok, converge, stored, next, intents } = world();
  next((task) => (task.expired = true));
  await converge(api());
  assert.equal(stored().attributes.state, "ACTIVE");
  next((task) => (task.expired = true));
  await ok("");
  assert.deepEqual(remains(cloud), []);

  next((task) => Object.assign(task, { expired: true, failure: "Over quota.", endsAtMs: 0 }));
  assert.match((await run(network())).errors, /shows neither its operation nor the resource/);
  assert.deepEqual([stored(), intents.size], [undefined, 1]);
  await converge(network());
});

test("a create whose operation cannot be found at first is not lost", async () => {
  for (const times of [2, Infinity]) {
    const { cloud, run, converge } = world({ operationMs: 60_000 });
    const hidden = cloud.inject({ kind: "status", status: 404, path: /operations/, times });
    assert.match((await run(network())).errors, times === 2 ? /^$/ : /The next run looks again/);
    hidden.release();
    await converge(network());
    assert.deepEqual(begun(cloud), ["create networks"]);
  }
});

test("a 403 for a rate limit is waited out, on a write and on a poll", async () => {
  const { cloud, converge } = world();
  const limited = { kind: "status", status: 403, error: { reason: "rateLimitExceeded" }, times: 10 } as const;
  const faults = [cloud.inject({ ...limited, method: "POST" }), cloud.inject({ ...limited, path: /operations/ })];
  await converge(network());
  assert.deepEqual(
    faults.map(({ hits }) => hits),
    [10, 10],
  );
});

for (const [parallelism, atOnce] of [
  [undefined, 40],
  [4, 4],
]) {
  test(`with parallelism ${parallelism ?? "unset"}, ${atOnce} of 40 operations are in flight at once`, async () => {
    const { cloud, ok } = world();
    await ok('resource "gcp_apigateway_v1_api" "it" {\n count = 40\n api_id = "a${count.index}"\n}', { parallelism });
    const [first] = cloud.work.tasks;
    assert.equal(cloud.work.tasks.filter(({ endsAtMs }) => endsAtMs - 5000 < first.endsAtMs).length, atOnce);
  });
}

test("a Knative service has its URL after the create, and its update waits for the new generation", async () => {
  const { cloud, run, converge, stored, sent } = world();
  await converge(knative("one", "shop", '{ a = "1", b = "2" }'));
  assert.match(stored().attributes.status.url, /^https:/);
  assert.equal(sent("POST")[0].host, "europe-west1-run.googleapis.com");
  assert.match((await run(knative("broken"))).errors, /container failed to start/);
  await converge(knative("two", "shop", '{ a = "1" }'));
  const [{ metadata }] = cloud.knative.services.values();
  assert.deepEqual(metadata.labels, { a: "1", "cloud.googleapis.com/location": "europe-west1" });
  assert.ok(bodyOf(sent("PUT")[0]).metadata.resourceVersion);
});

test("a replacement waits until the old service has let go of its name", async () => {
  const { ok, converge, instances, sent } = world();
  await ok(knative("one"));
  await converge(knative("one"), { replace: [[...instances.values()][0].address] });
  assert.deepEqual(
    sent("POST").map(({ status }) => status),
    [200, 200],
  );
});

test("a network is created, patched and deleted through Compute's operations", async () => {
  const { cloud, run, ok, converge, stored, sent, next } = world();
  next((task) => (task.failure = "Quota 'NETWORKS' exceeded."));
  assert.match((await run(network())).errors, /Quota 'NETWORKS' exceeded/);
  assert.equal(stored(), undefined);
  await converge(network("mtu = 1500"));
  assert.deepEqual(bodyOf(sent("POST")[1]), { name: "net", autoCreateSubnetworks: false, mtu: 1500 });
  assert.equal(stored().attributes.id.text, [...cloud.networks.networks.values()][0].id);
  await converge(network());
  assert.deepEqual(bodyOf(sent("PATCH")[0]), { name: "net", mtu: null });
  await ok("");
  assert.equal(cloud.networks.networks.size, 0);
});

test("a cluster's version and labels change in place, after someone else's operation has ended", async () => {
  const { cloud, clock, run, ok, converge, sent, instances } = world();
  await converge(cluster('initial_cluster_version = "1.33"'));
  const [live] = cloud.gke.clusters.values();
  cloud.gke.occupy(live, clock.elapsed() + 20_000);
  const upgraded = 'initial_cluster_version = "1.34"\n resource_labels = { team = "a" }\n';
  assert.deepEqual((await converge(cluster(upgraded))).changes, ["update gcp_container_v1_cluster.it"]);
  assert.deepEqual([live.fields.currentMasterVersion, live.fields.resourceLabels], ["1.34", { team: "a" }]);
  assert.ok(cloud.gke.operations.refusals > 0);

  const unchangeable = cluster(`${upgraded} confidential_nodes = { enabled = true }`);
  assert.match((await run(unchangeable)).errors, /Cannot update confidential_nodes/);
  assert.equal(sent("DELETE").length, 0);
  await converge(unchangeable, { replace: [[...instances.values()][0].address] });
  await ok("");
  assert.equal(cloud.gke.clusters.size, 0);
});

test("a node pool is created, resized, relabelled and deleted through its own methods", async () => {
  const { cloud, converge, ok } = world();
  const live = cloud.gke.addCluster("main");
  const pool = (size, team) => `
    resource "gcp_container_v1_node_pool" "it" {
      parent             = "${live.path}"
      node_pool_id       = "work"
      initial_node_count = ${size}
      config             = { labels = { team = "${team}" } }
    }`;
  await converge(pool(1, "a"));
  assert.deepEqual((await converge(pool(3, "b"))).changes, ["update gcp_container_v1_node_pool.it"]);
  assert.deepEqual([live.pool("work").size, live.pool("work").fields.config["labels"]], [3, { team: "b" }]);
  await ok("");
  assert.equal(live.pools.size, 0);
});

test("a GKE operation that is DONE with an error is a failure", async () => {
  const { cloud, run, stored } = world();
  const fail = () => cloud.gke.operations.running.forEach((operation) => (operation.failure = "Out of nodes."));
  cloud.inject({ kind: "run", method: "POST", after: true, action: fail });
  assert.match((await run(cluster())).errors, /Out of nodes/);
  assert.equal(stored().tainted, true);
});

test("a Cloud SQL instance is patched under its settings version", async () => {
  const { cloud, run, ok, converge, stored, sent, next } = world();
  await converge(database());
  assert.equal(stored().attributes.state, "RUNNABLE");
  await converge(database("db-g1-small"));
  assert.deepEqual(bodyOf(sent("PATCH")[0]).settings, { tier: "db-g1-small", settingsVersion: "1" });
  next((task) => (task.failure = "No capacity."));
  assert.match((await run(database("db-huge"))).errors, /No capacity/);
  assert.equal(stored().attributes.settings.tier, "db-g1-small");
  await ok("");
  assert.equal(cloud.sql.instances.size, 0);
});

test("a config under an API, its gateway, a regional build and a service that waits for it need no more than this", async () => {
  const { cloud, converge } = world();
  await converge(`
    resource "gcp_apigateway_v1_api" "shop" {
      location = "global"
      api_id   = "shop"
    }
    resource "gcp_apigateway_v1_api_config" "v1" {
      parent            = gcp_apigateway_v1_api.shop.name
      api_config_id     = "v1"
      openapi_documents = [{ document = { path = "openapi.yaml", contents = filebase64("openapi.yaml") } }]
    }
    resource "gcp_apigateway_v1_gateway" "shop" {
      location   = "europe-west1"
      gateway_id = "shop"
      api_config = gcp_apigateway_v1_api_config.v1.name
    }
    ${build()}
    ${service("example/shop", "depends_on = [gcp_cloudbuild_v1_build.it]")}`);
  assert.deepEqual(begun(cloud), CREATED);
  const endOf = (kind) => cloud.work.tasks.find(({ target }) => target.includes(kind)).endsAtMs;
  assert.ok(endOf("/services/") - 5000 >= endOf("/builds/"));
});

test("200 operations of 5 s are all seen to end within 7 s of virtual time", async (t) => {
  const { clock, ok, instances } = world();
  await ok('resource "gcp_apigateway_v1_api" "it" {\n count = 200\n api_id = "a${count.index}"\n}');
  t.diagnostic(`${Math.round(clock.elapsed())} ms`);
  assert.deepEqual([instances.size, clock.elapsed() < 7000], [200, true]);
});
