import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { jsonReply, parseBody } from "../../../src/emulator/core/messages.ts";
import { tempDir } from "../../support/project.ts";
import { api, bodyOf, build, REGION, service, world } from "./world.ts";

const SHOP = `${REGION}/services/shop`;
const masks = (sent) => sent("PATCH").map(({ query }) => query.get("updateMask"));

test("a create sends only what was set, with the id where the API wants it", async () => {
  const { converge, sent } = world();
  await converge(service());
  assert.deepEqual(bodyOf(sent("POST")[0]), { template: { containers: [{ image: "example/shop" }] } });
  assert.equal(sent("POST")[0].query.toString(), "serviceId=shop");
});

test("a mask holds only what changed, and an argument that is removed is cleared", async () => {
  const { cloud, converge, sent } = world();
  await converge(service("one", 'description = "Shop"\n labels = { a = "1" }'));
  await converge(service("one", 'description = "Shop"\n labels = { a = "2" }'));
  await converge(service("two", 'labels = { a = "2" }'));
  assert.deepEqual(masks(sent), ["labels", "description,template"]);
  assert.equal(cloud.run.resources.get(SHOP).description, undefined);
});

test("an immutable field stays out of the mask, and a change to it replaces the resource", async () => {
  const { converge, plan, sent } = world();
  await converge(api('managed_service = "one.example.com"'));
  await converge(api('managed_service = "one.example.com"\n display_name = "Shop"'));
  assert.deepEqual(masks(sent), ["displayName"]);
  assert.deepEqual(await plan(api('managed_service = "two.example.com"')), ["delete-create gcp_apigateway_v1_api.it"]);
});

test("a stale etag costs one more read, and keeps the other party's change", async () => {
  const { cloud, converge, sent } = world();
  await converge(service("one"));
  cloud.inject({ kind: "run", method: "PATCH", action: () => cloud.run.touch(SHOP, { description: "Theirs" }) });
  await converge(service("two"));
  assert.deepEqual(
    sent("PATCH").map(({ status }) => status),
    [409, 200],
  );
  assert.equal(cloud.run.resources.get(SHOP).description, "Theirs");
});

test("drift shows where something was set, and the server's own spelling and defaults do not", async () => {
  const { cloud, converge, plan, stored } = world();
  const text = service("one", 'labels = { a = "1" }\n invoker_iam_disabled = false\n custom_audiences = []').replace(
    "containers",
    'timeout = "60.0s", containers',
  );
  await converge(text);
  assert.equal(stored().attributes.template.containers[0].resources.limits.memory, "512Mi");
  const template = { timeout: "60s", serviceAccount: "other", containers: [{ image: "one" }] };
  const respelt = {
    template,
    labels: { a: "1", "goog-added": "x" },
    invokerIamDisabled: undefined,
    customAudiences: undefined,
    ingress: 1,
  };
  cloud.run.touch(SHOP, respelt);
  assert.deepEqual(await plan(text), []);
  for (const drift of [
    { labels: {} },
    { invokerIamDisabled: true },
    { template: { ...template, containers: [{ image: "x" }] } },
  ]) {
    cloud.run.touch(SHOP, { ...respelt, ...drift });
    assert.deepEqual(await plan(text), ["update gcp_run_v2_service.it"]);
  }
});

test("ignore_changes does not read as the removal of every argument", async () => {
  const { converge, plan } = world();
  await converge(service("one"));
  assert.deepEqual(await plan(service("two", "lifecycle { ignore_changes = all }")), []);
  assert.deepEqual(await plan(service("two", "lifecycle { ignore_changes = [template] }")), []);
});

test("a job is sent whole, with no mask and with its explicit zero", async () => {
  const { cloud, converge, sent } = world();
  const job = (more) =>
    `resource "gcp_run_v2_job" "it" {\n location = "europe-west1"\n job_id = "task"\n labels = { a = "1" }\n template = { template = { ${more} containers = [{ image = "x" }] } }\n}`;
  await converge(job(""));
  await converge(job("max_retries = 0,"));
  const [{ template, labels }] = cloud.run.resources.values();
  assert.deepEqual([template["template"].maxRetries, labels, masks(sent)], [0, { a: "1" }, [null]]);
});

test("only the API's own not-found means that a resource is gone", async () => {
  const { cloud, run, converge, plan } = world();
  await converge(api());
  assert.match(
    (await run(`provider "gcp" { endpoint = "https://{host}/wrong" }\n${api()}`)).errors,
    /404.*not answered by the API/,
  );
  cloud.inject({ kind: "status", status: 403 });
  assert.match((await run(api())).errors, /403/);
  cloud.apiGateway.resources.clear();
  assert.deepEqual(await plan(api()), ["create gcp_apigateway_v1_api.it"]);
});

test("an import needs no change, and a data source reads by name or by id", async () => {
  const { converge, instances, stored } = world();
  await converge(service());
  instances.clear();
  const { changes } = await converge(`${service()}
    import {\n to = gcp_run_v2_service.it\n id = "${SHOP}"\n}
    data "gcp_run_v2_service" "named" { name = "${SHOP}" }
    data "gcp_run_v2_service" "placed" {\n location = "europe-west1"\n service_id = "shop"\n}`);
  assert.deepEqual(changes, []);
  const { uri, service_id } = stored("gcp_run_v2_service.it").attributes;
  assert.equal(service_id, "shop");
  for (const name of ["named", "placed"]) assert.equal(stored(`data.gcp_run_v2_service.${name}`).attributes.uri, uri);
});

test("bad arguments are refused before anything is sent", async () => {
  const { cloud, run } = world();
  const cases = [
    [api().replace('"shop"', '"a/b"'), /Invalid id/],
    [api('timeouts { create = "soon" }'), /Invalid timeout/],
    [api('timeouts = { create = "later" }'), /Invalid timeout/],
    [service().replace("image", "imgae"), /no attribute "imgae"/],
    [build().replace("args", 'status = "SUCCESS", args'), /provider decides the value of "status"/],
    [api('parent = "nonsense"'), /must have the form projects/],
    [api('parent = "projects/a/locations/global"\n project = "b"'), /Conflicting arguments/],
    [api().replace('"shop"', '".."'), /Invalid resource name/],
    [service().replace(/location.*/, ""), /Missing location/],
    [`provider "gcp" { endpoint = "nowhere" }\n${api()}`, /Invalid endpoint/],
    ['resource "gcp_storage_v1_object" "it" {\n parent = "b"\n object_id = "o"\n}', /exactly one of/],
  ] as const;
  for (const [text, complaint] of cases) assert.match((await run(text)).errors, complaint);
  assert.deepEqual(cloud.requests, []);
});

/** A synchronous collection that stores what it is sent, for types that the emulator lacks. */
function collection(cloud, name, parent, nameOf, answer = (resource) => resource) {
  let resource;
  const route = cloud.api(name);
  route(`POST ${parent}`, (request) => jsonReply(answer((resource = { ...parseBody(request), ...nameOf }))));
  route(`GET ${parent}/{id}`, () => (resource ? jsonReply(resource) : jsonReply({ error: {} }, 404)));
  route(`PATCH ${parent}/{id}`, (request) => jsonReply(answer(Object.assign(resource, parseBody(request)))));
}

test("a trigger can be global as well as regional", async () => {
  for (const [location, parent] of [
    ["global", "projects/demo-project"],
    ["europe-west1", REGION],
  ]) {
    const { cloud, converge, stored } = world();
    collection(cloud, "cloudbuild", `/v1/${parent}/triggers`, { id: "1234" });
    await converge(
      `resource "gcp_cloudbuild_v1_build_trigger" "it" {\n location = "${location}"\n build_trigger_id = "ci"\n filename = "ci.yaml"\n}`,
    );
    assert.equal(stored().attributes.name, `${parent}/triggers/ci`);
  }
});

test("a server-named resource is saved under the name in the reply, and is not made again when the reply is lost", async () => {
  const text = 'resource "gcp_monitoring_v3_alert_policy" "it" { display_name = "Down" }';
  const name = "projects/demo-project/alertPolicies/123";
  for (const request of [2, 1]) {
    const { cloud, run, stored, sent } = world();
    collection(cloud, "monitoring", "/v3/projects/demo-project/alertPolicies", { name });
    await run(text, { kill: { request, after: true } });
    assert.match((await run(text)).errors, request === 2 ? /^$/ : /may already exist/);
    assert.deepEqual([stored()?.attributes.name, sent("POST").length], [request === 2 ? name : undefined, 1]);
  }
});

test("Dataproc gets leaf paths in its mask", async () => {
  const { cloud, converge, sent } = world();
  collection(cloud, "dataproc", "/v1/projects/demo-project/regions/europe-west1/clusters", {}, () => ({ done: true }));
  const cluster = (size) =>
    `resource "gcp_dataproc_v1_cluster" "it" {\n region = "europe-west1"\n cluster_id = "c"\n config = { worker_config = { num_instances = ${size} } }\n}`;
  await converge(cluster(2));
  await converge(cluster(3));
  assert.deepEqual(masks(sent), ["config.workerConfig.numInstances"]);
});

test("a mask that belongs in the body is sent there", async () => {
  const { cloud, converge, sent } = world();
  let topic;
  const [route, url] = [cloud.api("pubsub"), "/v1/projects/demo-project/topics/news"];
  route(`GET ${url}`, () => (topic ? jsonReply(topic) : jsonReply({ error: {} }, 404)));
  route(`PUT ${url}`, (request) => jsonReply((topic = parseBody(request))));
  route(`PATCH ${url}`, (request) => jsonReply((topic = parseBody(request).topic)));
  for (const team of ["a", "b"])
    await converge(`resource "gcp_pubsub_v1_topic" "it" {\n topic_id = "news"\n labels = { team = "${team}" }\n}`);
  assert.equal(bodyOf(sent("PATCH")[0]).updateMask, "labels");
});

test("a bucket's label is removed with an explicit null, whatever its key", async () => {
  const { cloud, converge, sent } = world();
  const bucket = (labels) =>
    `resource "gcp_storage_v1_bucket" "it" {\n bucket_id = "files"\n location = "eu"\n labels = ${labels}\n}`;
  await converge(bucket('{ a = "1", "__proto__" = "2" }'));
  await converge(bucket('{ a = "1" }'));
  assert.equal(sent("PATCH")[0].body.toString(), '{"labels":{"__proto__":null,"a":"1"}}');
  assert.deepEqual(cloud.storage.bucket("files").settings.labels, { a: "1" });
});

const object = (content) =>
  `resource "gcp_storage_v1_object" "it" {\n parent = "files"\n object_id = "a b/c?.bin"\n ${content}\n}`;

test("a large upload goes on from what the server kept, and starts again if its session expires", async (t) => {
  const cwd = tempDir(t);
  const bytes = randomBytes(9 * 1024 * 1024);
  fs.writeFileSync(path.join(cwd, "big"), bytes);
  const { cloud, converge, sent } = world({ cwd });
  const { objects } = cloud.storage.addBucket("files");
  cloud.inject({ kind: "run", method: "PUT", action: () => cloud.uploads.sessions.clear() });
  cloud.inject({ kind: "reset", method: "PUT", after: true, skip: 1 });
  await converge(object('source = "big"'));
  assert.deepEqual(
    sent("PUT").map(({ headers }) => headers["content-range"].slice(6)),
    ["0-8388607/9437184", "0-8388607/9437184", "*/9437184", "8388608-9437183/9437184"],
  );
  assert.ok(objects.get("a b/c?.bin").content.equals(bytes));
});

test("an object follows its content, and only its content is uploaded again", async () => {
  const { cloud, converge, plan, sent } = world();
  const { objects } = cloud.storage.addBucket("files");
  await converge(object('content = ""'));
  await converge(object('content = "two"'));
  await converge(object('content_base64 = "dHdv"\n cache_control = "no-store"'));
  assert.deepEqual(
    [objects.get("a b/c?.bin").content.toString(), sent("PUT").length, sent("PATCH").length],
    ["two", 2, 1],
  );
  objects.get("a b/c?.bin").facts.md5Hash = "AAAA";
  assert.deepEqual(await plan(object('content_base64 = "dHdv"\n cache_control = "no-store"')), [
    "update gcp_storage_v1_object.it",
  ]);
});
