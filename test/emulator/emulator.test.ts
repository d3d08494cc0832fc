import assert from "node:assert/strict";
import { test } from "node:test";
import { Emulator } from "../../src/emulator/emulator.ts";
import { emulatedHttp, startEmulator } from "../support/google.ts";
import { seededRandom, virtualClock } from "../support/virtual-clock.ts";

const STORAGE = "https://storage.googleapis.com";
const OBJECTS = `${STORAGE}/storage/v1/b/demo/o`;
const UPLOAD = `${STORAGE}/upload/storage/v1/b/demo/o`;
const POLICY = `${STORAGE}/storage/v1/b/demo/iam`;
const CLUSTER = "v1/projects/demo-project/locations/us-central1-a/clusters/main";

function emulated(options = {}) {
  const cloud = new Emulator({ clock: virtualClock(), random: seededRandom(1), ...options });
  const bucket = cloud.storage.addBucket("demo");
  async function send(method, url, body?, headers?) {
    const bytes = body?.constructor === Object ? JSON.stringify(body) : body;
    const reply = await emulatedHttp(cloud)({ method, url, body: bytes, headers });
    return { ...reply, json: reply.headers["content-type"]?.includes("json") ? JSON.parse(reply.body) : undefined };
  }
  const upload = (name, content, query = "") =>
    send("POST", `${UPLOAD}?uploadType=media&name=${encodeURIComponent(name)}${query}`, content);
  return { cloud, bucket, send, upload };
}

test("generations and metagenerations guard an object", async () => {
  const { send, upload } = emulated();
  const { json: first } = await upload("a/b", "123456789", "&ifGenerationMatch=0");
  assert.equal(Buffer.from(first.crc32c, "base64").toString("hex"), "e3069283"); // The standard check value.
  assert.equal((await upload("a/b", "two", "&ifGenerationMatch=0")).status, 412);

  const { json: patched } = await send("PATCH", `${OBJECTS}/a%2Fb`, { metadata: { beat: "1" } });
  assert.deepEqual([patched.generation, patched.metageneration], [first.generation, "2"]);
  assert.equal((await send("DELETE", `${OBJECTS}/a%2Fb?ifMetagenerationMatch=1`)).status, 412);

  await upload("a/b", "two", `&ifGenerationMatch=${first.generation}`);
  assert.equal((await send("DELETE", `${OBJECTS}/a%2Fb?ifGenerationMatch=${first.generation}`)).status, 412);
  assert.equal((await send("GET", `${STORAGE}/demo/a/b`)).body.toString(), "two");
});

test("a listing is paged, and folds names at the delimiter", async () => {
  const { send, upload } = emulated();
  for (const name of ["p/a", "p/d/1", "p/d/2", "p/z", "q"]) await upload(name, "");
  const list = `${OBJECTS}?prefix=p/&delimiter=/&maxResults=2`;
  const { json: first } = await send("GET", list);
  const { json: second } = await send("GET", `${list}&pageToken=${first.nextPageToken}`);
  assert.deepEqual([first.items.map(({ name }) => name), first.prefixes], [["p/a"], ["p/d/"]]);
  assert.deepEqual([second.items.map(({ name }) => name), second.nextPageToken], [["p/z"], undefined]);
});

test("a resumable upload says what it has kept, and refuses a ragged chunk", async () => {
  const { send, bucket } = emulated();
  const content = Buffer.alloc(256 * 1024 + 5, "ab");
  const { location } = (await send("POST", `${UPLOAD}?uploadType=resumable&name=big`)).headers;
  const put = (range, bytes?) => send("PUT", location, bytes, { "content-range": `bytes ${range}/${content.length}` });
  assert.equal((await put("0-9", content.subarray(0, 10))).status, 400);
  assert.equal((await put("0-262143", content.subarray(0, -5))).status, 308);
  assert.equal((await put("*")).headers.range, "bytes=0-262143");
  assert.equal((await put("262144-262148", content.subarray(-5))).status, 200);
  assert.deepEqual(bucket.objects.get("big").content, content);
});

test("a policy needs its etag to be current, if it has one, and version 3 for conditions", async () => {
  const { send, bucket } = emulated();
  bucket.patch({ iamConfiguration: { uniformBucketLevelAccess: { enabled: true } } });
  const bindings = [
    { role: "roles/storage.admin", members: ["user:Al@x.example"], condition: { title: "t", expression: "true" } },
  ];
  const { etag } = (await send("GET", POLICY)).json;
  assert.equal((await send("PUT", POLICY, { etag, bindings })).status, 400);
  const { json: written } = await send("PUT", POLICY, { etag, bindings, version: 3 });
  assert.deepEqual(written.bindings[0].members, ["user:al@x.example"]);
  assert.equal((await send("GET", POLICY)).status, 400);
  assert.equal((await send("PUT", POLICY, { etag, version: 3 })).json.error.errors[0].reason, "conditionNotMet");
  assert.equal((await send("PUT", POLICY, {})).json.bindings, undefined);
});

test("the write limit admits one change a second", async () => {
  const { cloud, send } = emulated({ writeLimit: true });
  const statuses = [];
  for (const pauseMs of [0, 999, 1]) {
    await cloud.clock.sleep(pauseMs);
    statuses.push((await send("PUT", POLICY, {})).status);
  }
  assert.deepEqual(statuses, [200, 429, 200]);
});

test("deleting an account renames its grants", async () => {
  const { cloud, bucket, send } = emulated();
  const { name, email, uniqueId } = cloud.accounts.add("builder").fields;
  bucket.grant("roles/storage.admin", `serviceAccount:${email}`);
  await send("DELETE", `https://iam.googleapis.com/v1/${name}`);
  assert.deepEqual(bucket.members("roles/storage.admin"), [`deleted:serviceAccount:${email}?uid=${uniqueId}`]);
});

for (const [gkeRule, expected] of [
  ["cluster", [200, 400, 400, 400, 200]],
  ["pool", [200, 400, 200, 400, 200]],
] as const) {
  test(`GKE runs one operation at a time per ${gkeRule}`, async () => {
    const { cloud, send } = emulated({ gkeRule });
    const cluster = cloud.gke.addCluster("main");
    for (const name of ["a", "b"]) cluster.addPool({ name });
    const url = `https://container.googleapis.com/${CLUSTER}`;
    const resize = () => send("POST", `${url}/nodePools/a:setSize`, { nodeCount: 2 });
    const label = () => send("POST", `${url}:setResourceLabels`, {});
    const autoscale = () => send("PUT", url, { update: { desiredNodePoolId: "b", desiredNodePoolAutoscaling: {} } });
    const statuses = [];
    for (const step of [resize, resize, autoscale, label, () => cloud.clock.sleep(3000).then(label)]) {
      statuses.push((await step()).status);
    }
    assert.deepEqual([statuses, cluster.pool("a").size], [expected, 2]);
  });
}

test("an API answers at its own host, under its host as a segment, and at a custom endpoint", async () => {
  const { cloud, send } = emulated();
  cloud.gke.addCluster("main");
  for (const base of [
    "https://container.googleapis.com",
    "http://x/container.googleapis.com",
    "http://x/container",
    "http://x/container/v1",
  ] as const) {
    assert.equal((await send("GET", `${base}/${CLUSTER}`)).json.name, "main");
  }
});

test("a script places faults and reads the log through the control endpoint", async (t) => {
  const { cloud, url } = await startEmulator(t);
  const control = (method, path, body?) =>
    fetch(`${url}/_emulator/${path}`, { method, ...(body && { body: JSON.stringify(body) }) });
  const create = (name) => fetch(`${url}/storage/v1/b?project=p`, { method: "POST", body: JSON.stringify({ name }) });

  await control("POST", "faults", { kind: "status", status: 429, retryAfterSeconds: 2 });
  assert.equal((await create("refused")).headers.get("retry-after"), "2");
  await control("POST", "faults", { kind: "reset", after: true, path: "/b\\?" });
  await assert.rejects(create("reply-lost"));
  await control("POST", "faults", { kind: "hold", gather: 2 });
  await Promise.all([create("one"), create("two")]);

  assert.deepEqual([...cloud.storage.buckets.keys()].sort(), ["one", "reply-lost", "two"]);
  assert.deepEqual(
    (await (await control("GET", "requests")).json()).map(({ status }) => status),
    [429, "reset", 200, 200],
  );
  assert.match(
    (await (await control("POST", "faults", { kind: "reset", tims: 2 })).json()).error.message,
    /no field "tims"/,
  );
});
