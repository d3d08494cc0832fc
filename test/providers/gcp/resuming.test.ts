import assert from "node:assert/strict";
import { test } from "node:test";
import { api, begun, bodyOf, build, CREATED, GATEWAY, REGION, remains, service, world } from "./world.ts";

/** Kills a run at each of its requests in turn, both before and after the request is served. */
async function atEveryBoundary(t, prepare, settings, check) {
  let kills = 0;
  for (let request = 1; ; request++) {
    for (const after of [false, true]) {
      const place = world({ operationMs: 500 });
      await prepare(place);
      if (!(await place.run(GATEWAY, { ...settings, kill: { request, after } })).killed) {
        assert.ok(kills > 30);
        return t.diagnostic(`${kills} kills`);
      }
      kills++;
      await check(place).catch((thrown) =>
        assert.fail(`killed ${after ? "after" : "before"} request ${request}: ${thrown.message}`),
      );
    }
  }
}

const uploads = ({ cloud }) => cloud.requests.filter(({ method, status }) => method === "PUT" && status === 200);

test("an apply killed at any request is finished by the next, with everything made once", (t) =>
  atEveryBoundary(
    t,
    () => {},
    {},
    async (place) => {
      await place.converge(GATEWAY);
      assert.deepEqual(begun(place.cloud), CREATED);
      assert.equal(uploads(place).length, 1);
      assert.equal(place.instances.size, 7);
    },
  ));

test("an update killed at any request is finished by the next, with nothing sent twice", (t) =>
  atEveryBoundary(
    t,
    (place) => place.ok(GATEWAY),
    { release: "2" },
    async (place) => {
      await place.converge(GATEWAY, { release: "2" });
      assert.deepEqual(begun(place.cloud), [...CREATED, "create builds", "update gateways", "update services"].sort());
    },
  ));

test("a destroy killed at any request is finished by the next", (t) =>
  atEveryBoundary(
    t,
    (place) => place.ok(GATEWAY),
    { mode: "destroy" },
    async (place) => {
      await place.ok(GATEWAY, { mode: "destroy" });
      assert.deepEqual([remains(place.cloud), place.instances.size, place.intents.size], [[], 0, 0]);
    },
  ));

test("a timeout leaves the operation pending, and a run with a longer limit picks it up", async () => {
  const { cloud, run, converge, sent, intents } = world({ operationMs: 60_000 });
  const limited = (limit) => api(`timeouts { create = "${limit}" }`);
  assert.match((await run(limited("10s"))).errors, /Timed out waiting for projects\/.*\/operations\//);
  assert.equal(intents.size, 1);
  assert.match((await run(limited("10s"))).errors, /Timed out/);
  await converge(limited("5m"));
  assert.equal(sent("POST").length, 1);
  assert.equal(cloud.work.tasks.length, 1);
});

test("Ctrl-C stops the wait at once, and the next run polls the same operation", async () => {
  const { cloud, clock, run, converge, sent } = world({ operationMs: 600_000 });
  const interrupt = new AbortController();
  cloud.inject({ kind: "run", path: /operations/, action: () => interrupt.abort() });
  assert.match((await run(api(), { interrupt })).errors, /Interrupted/);
  assert.ok(clock.elapsed() < 1000);
  await converge(api());
  assert.equal(
    new Set(
      sent("GET")
        .filter(({ path }) => path.includes("operations"))
        .map(({ path }) => path),
    ).size,
    1,
  );
  assert.equal(sent("POST").length, 1);
});

const NETWORK = 'resource "gcp_compute_v1_network" "it" { network_id = "net" }';

for (const [how, text] of Object.entries({ name: api(), marker: build(), "request id": NETWORK })) {
  for (const fault of [{ kind: "reset" }, { kind: "status", status: 503 }] as const) {
    for (const after of [true, false]) {
      test(`a create that meets a ${fault.kind} ${after ? "after" : "before"} its effect is resolved by ${how}`, async () => {
        const { cloud, converge } = world();
        cloud.inject({ ...fault, method: "POST", after });
        await converge(text);
        assert.equal(cloud.work.tasks.length, 1);
      });
    }
  }
}

test("a build whose reply is lost is not repeated on the word of a filter, or of a listing that gives 404", async () => {
  const filtering = world();
  filtering.cloud.inject({ kind: "reset", method: "POST", after: true });
  const misread = ({ query }) => (query.has("filter") ? query.set("filter", 'tags="other"') : undefined);
  filtering.cloud.inject({ kind: "run", method: "GET", times: Infinity, action: misread });
  await filtering.converge(build());
  assert.equal(filtering.cloud.cloudBuild.builds.size, 1);

  const { cloud, run, converge } = world();
  cloud.inject({ kind: "reset", method: "POST", after: true });
  const unlisted = cloud.inject({ kind: "status", status: 404, method: "GET", times: Infinity });
  assert.match((await run(build())).errors, /Listing the builds gives 404/);
  unlisted.release();
  await converge(build());
  assert.equal(cloud.cloudBuild.builds.size, 1);
});

for (const cut of ["a lost reply", "a kill"]) {
  test(`after ${cut}, a build that is listed only 45 s later is not started again`, async () => {
    const { cloud, clock, run, converge, sent } = world();
    const { builds } = cloud.cloudBuild;
    const unlisted = new Map();
    if (cut === "a kill") await run(build(), { kill: { request: 1, after: true } });
    else cloud.inject({ kind: "reset", method: "POST", after: true });
    const lag = () => {
      const [from, to] = clock.elapsed() < 45_000 ? [builds, unlisted] : [unlisted, builds];
      for (const [id, one] of from) to.set(id, one);
      from.clear();
    };
    cloud.inject({ kind: "run", method: "GET", path: /builds(\?|$)/, times: Infinity, action: lag });
    await converge(build());
    assert.ok(clock.elapsed() >= 45_000);
    assert.equal(sent("POST").length, 1);
  });
}

test("a build that never arrived is started again within a short time limit", async () => {
  const { cloud, ok } = world();
  cloud.inject({ kind: "reset", method: "POST" });
  await ok(build().replace(/}\s*$/, '\ntimeouts { create = "30s" }\n}'));
  assert.equal(cloud.cloudBuild.builds.size, 1);
});

test("a request id outlives the process that chose it", async () => {
  const { run, converge, sent } = world();
  await run(NETWORK, { kill: { request: 2, after: true } });
  await converge(NETWORK);
  assert.deepEqual(
    sent("POST").map(({ status }) => status),
    [200, 200],
  );
  assert.equal(new Set(sent("POST").map(({ query }) => query.get("requestId"))).size, 1);
});

for (const after of [false, true]) {
  test(`a plan sends nothing for a create that was killed ${after ? "after" : "before"} its request`, async () => {
    const { cloud, clock, run, ok, sent, intents } = world();
    await run(NETWORK, { kill: { request: 2, after } });
    const seen = cloud.requests.length;
    assert.deepEqual((await ok(NETWORK, { plan: true })).changes, ["create gcp_compute_v1_network.it"]);
    assert.match((await ok(NETWORK, { plan: true, mode: "destroy" })).warnings, /may still be making it[^]*in doubt/);
    await clock.sleep(45 * 60_000);
    assert.deepEqual((await ok("", { plan: true })).changes, after ? ["delete gcp_compute_v1_network.it"] : []);
    assert.deepEqual(
      cloud.requests.slice(seen).filter(({ method }) => method !== "GET"),
      [],
    );

    await ok("");
    assert.deepEqual([sent("POST").length, sent("DELETE").length, intents.size], [Number(after), Number(after), 0]);
  });
}

test("a label added by an interrupted update is not sent again", async () => {
  const { run, ok, converge, sent } = world();
  await ok(api('labels = { a = "1", b = "2" }'));
  assert.ok((await run(api('labels = { a = "1", c = "3" }'), { kill: { request: 3, after: true } })).killed);
  await converge(api('labels = { a = "1", c = "3" }'));
  assert.deepEqual(
    sent("PATCH").map((request) => bodyOf(request).labels),
    [{ a: "1", c: "3" }],
  );
});

const stranger = (cloud, image) => () => {
  const name = `${REGION}/services/shop`;
  cloud.run.resources.set(name, { name, template: { containers: [{ image }] } });
};

test("a resource that was there first is never adopted", async () => {
  const { cloud, run, instances, sent } = world();
  stranger(cloud, "example/shop")();
  assert.match((await run(service())).errors, /already exists[^]*import it with the id projects\//);
  assert.deepEqual([instances.size, sent("POST").length], [0, 0]);
});

test("a resource that someone makes between our look and our request is not adopted", async () => {
  const { cloud, run, instances, intents } = world();
  cloud.inject({ kind: "run", method: "POST", action: stranger(cloud, "example/shop") });
  assert.match((await run(service())).errors, /409.*already exists/);
  assert.deepEqual([instances.size, intents.size], [0, 0]);
});

test("after a lost request, a different resource under our name is reported and not adopted", async () => {
  const { cloud, run, instances } = world();
  cloud.inject({ kind: "run", method: "POST", action: stranger(cloud, "theirs") });
  cloud.inject({ kind: "reset", method: "POST" });
  assert.match((await run(service())).errors, /someone else may have made it/);
  assert.match((await run(service())).errors, /may already exist/);
  assert.equal(instances.size, 0);
});

test("after a lost request, another project's bucket of the same name is not adopted", async () => {
  const { cloud, run, instances } = world();
  cloud.inject({ kind: "run", method: "POST", action: () => void cloud.storage.addBucket("shared", {}, "other") });
  cloud.inject({ kind: "reset", method: "POST" });
  assert.match((await run('resource "gcp_storage_v1_bucket" "it" { bucket_id = "shared" }')).errors, /someone else/);
  assert.equal(instances.size, 0);
});

test("a name that could not be read beforehand identifies nothing", async () => {
  const { cloud, run, instances, sent } = world();
  cloud.inject({ kind: "status", status: 403, method: "GET" });
  cloud.inject({ kind: "reset", method: "POST", after: true });
  assert.match((await run(api())).errors, /could not see whether .* was free/);
  assert.deepEqual([instances.size, sent("POST").length], [0, 1]);
});
