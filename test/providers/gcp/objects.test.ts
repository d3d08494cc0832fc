import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { emptyReply, jsonReply, parseBody } from "../../../src/emulator/core/messages.ts";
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

const ALERTS = "/v3/projects/demo-project/alertPolicies";
const ALERT = 'resource "gcp_monitoring_v3_alert_policy" "it" { display_name = "Down" }';

test("a server-named resource is saved under the name in the reply, and is not made again when the reply is lost", async () => {
  const name = "projects/demo-project/alertPolicies/123";
  for (const request of [2, 1]) {
    const { cloud, run, stored, sent } = world();
    collection(cloud, "monitoring", ALERTS, { name });
    await run(ALERT, { kill: { request, after: true } });
    assert.match((await run(ALERT)).errors, request === 2 ? /^$/ : /may already exist/);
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

test("a create that was never sent, or that the server does not implement, is not in doubt", async () => {
  const env = { GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: "deployer@demo-project.iam.gserviceaccount.com" };
  for (const fault of [
    { api: "iamcredentials", status: 403 },
    { api: "monitoring", status: 501 },
  ]) {
    const { cloud, run, converge, intents } = world({ env });
    collection(cloud, "monitoring", ALERTS, { name: "projects/demo-project/alertPolicies/123" });
    cloud.inject({ kind: "status", ...fault });
    assert.match((await run(ALERT)).errors, new RegExp(String(fault.status)));
    assert.equal(intents.size, 0);
    await converge(ALERT);
  }
});

test("a create known only by its request id stays open while the caller is turned away", async () => {
  const { cloud, run, converge, intents, sent } = world();
  collection(cloud, "batch", `/v1/${REGION}/jobs`, { name: `${REGION}/jobs/chosen-by-the-server` });
  const text = 'resource "gcp_batch_v1_job" "it" { location = "europe-west1" }';
  cloud.inject({ kind: "reset", method: "POST", after: true });
  cloud.inject({ kind: "status", status: 403, method: "POST", skip: 1 });
  assert.match((await run(text)).errors, /Cannot ask what became of the request.*403/);
  assert.equal(intents.size, 1);
  await converge(text);
  assert.equal(new Set(sent("POST").map(({ query }) => query.get("requestId"))).size, 1);
});

test("a delete ends although the API keeps the resource readable", async () => {
  const bucket = 'resource "gcp_logging_v2_bucket" "it" {\n location = "europe-west1"\n bucket_id = "one"\n}';
  const key = 'resource "gcp_apikeys_v2_key" "it" {\n location = "europe-west1"\n key_id = "one"\n}';
  for (const [host, kind, text, mark] of [
    ["logging", "buckets", bucket, { lifecycleState: "DELETE_REQUESTED" }],
    ["apikeys", "keys", key, { deleteTime: "2026-01-01T00:00:00Z" }],
  ] as const) {
    const { cloud, clock, ok, instances } = world();
    let resource;
    collection(cloud, host, `/v2/${REGION}/${kind}`, {}, (made) => ((resource = made), { done: true }));
    cloud.api(host)(
      `DELETE /v2/${REGION}/${kind}/one`,
      () => (Object.assign(resource, mark), jsonReply({ done: true })),
    );
    await ok(text);
    await ok("");
    assert.deepEqual([instances.size, clock.elapsed() < 60_000], [0, true]);
  }
});

test("a config whose documents the reply leaves out is not replaced", async () => {
  const { cloud, ok, plan } = world();
  const config = (contents) => `${api()}
    resource "gcp_apigateway_v1_api_config" "it" {
      parent            = gcp_apigateway_v1_api.it.name
      api_config_id     = "one"
      openapi_documents = [{ document = { path = "a.yaml", contents = base64encode("${contents}") } }]
    }`;
  await ok(config("one"));
  for (const resource of cloud.apiGateway.resources.values()) delete resource.openapiDocuments;
  assert.deepEqual(await plan(config("one")), []);
  assert.deepEqual(await plan(config("two")), ["delete-create gcp_apigateway_v1_api_config.it"]);
});

test("an update is tried again after any sign of a stale read, but not for long if nothing has changed", async () => {
  const bucket = (team) =>
    `resource "gcp_storage_v1_bucket" "it" {\n bucket_id = "files"\n labels = { a = "${team}" }\n}`;
  for (const [status, message] of [
    [412, "Precondition Failed"],
    [409, "The metadata for bucket was edited during the operation."],
    [400, "The etag does not match."],
  ] as const) {
    const { cloud, clock, run, converge } = world();
    const refusal = { kind: "status", method: "PATCH", status, message, error: { reason: "conflict" } } as const;
    await converge(bucket("a"));
    const race = cloud.inject({
      kind: "run",
      method: "PATCH",
      times: 10,
      action: () => cloud.storage.bucket("files").patch({}),
    });
    cloud.inject({ ...refusal, times: 10 });
    await converge(bucket("b"));
    assert.equal(race.hits, 10);

    const began = clock.elapsed();
    cloud.inject({ ...refusal, times: Infinity });
    assert.match((await run(bucket("c"))).errors, new RegExp(`^Cannot update files: .*${message}`));
    assert.ok(clock.elapsed() - began < 15_000);
  }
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

test("an upload's session is kept to our endpoint, wherever its address holds the id", async () => {
  for (const [location, expected] of [
    ["https://storage.googleapis.com/session/1?key=2", "/session/1?key=2"],
    ["https://elsewhere.example/session/1", "/session/1"],
    ["https://elsewhere.example/prefix/o?upload_id=1", "/upload/storage/v1/b/files/o?upload_id=1"],
  ]) {
    const { cloud, run, sent } = world();
    cloud.storage.addBucket("files");
    const handle = cloud.handle.bind(cloud);
    cloud.handle = async (request) => (request.method === "POST" ? emptyReply(200, { location }) : handle(request));
    cloud.inject({ kind: "status", status: 400, method: "PUT" });
    await run(`provider "gcp" { endpoint = "http://127.0.0.1:1" }\n${object('content = "x"')}`);
    assert.deepEqual(
      sent("PUT").map(({ url }) => url),
      [`http://127.0.0.1:1${expected}`],
    );
  }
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
