// The s3 backend against servers and policies that differ from SeaweedFS. The stand-in's header names its sources.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { WHOLE_STATE } from "../../../src/base/footprint.ts";
import { lockStatus } from "../../../src/state/lock/status.ts";
import { listWorkspaces } from "../../../src/state/workspaces.ts";
import { basicContract, impatientClock, networkContract } from "../../support/backends/contract.ts";
import { beginCreate, create, intentsIn, namesIn, noticed, thing, userAt } from "../../support/backends/runs.ts";
import { KEY, S3_BEHAVIOURS, standInPlace } from "../../support/backends/s3-stand-in.ts";
import { sharingContract } from "../../support/backends/sharing-contract.ts";

const SECRET = "hunter2";
const keepSecret = (name) => async (session) =>
  session.commit([thing(name, name, { password: SECRET })], [await beginCreate(session, name)]);
const secretsIn = (bucket) => bucket.leftovers().filter(({ bytes }) => bytes?.includes(SECRET));
const warnings = (user) => user.events.flatMap((event) => event.diagnostic?.summary ?? []);

/** developer.hashicorp.com/terraform/language/backend/s3, "Permissions Required". */
const terraformPolicy = (mayList) => (action, name) => {
  if (action === "ListBucket") return mayList(name);
  if (name === KEY) return ["GetObject", "PutObject"].includes(action);
  return name === `${KEY}.tflock` && ["GetObject", "PutObject", "DeleteObject"].includes(action);
};

describe("s3 look-alikes and policies", { concurrency: 4 }, () => {
  for (const [label, behaviour] of Object.entries(S3_BEHAVIOURS)) {
    const site = async () => (t) => standInPlace(t, behaviour);
    basicContract(label, site);
    networkContract(label, site);
    if ("bareEtags" in behaviour) sharingContract(label, site);
  }

  test("a server that refuses every If-Match is not taken for a rival", async (t) => {
    const place = await standInPlace(t);
    place.network.decide = ({ headers }) => (headers["if-match"] ? { status: 412, body: "" } : undefined);
    const user = await userAt(t, place);
    for (const name of ["a", "b"]) await user.run((session) => create(session, name));
    assert.deepEqual([namesIn(await user.read()), place.bucket.leftovers()], [["a", "b"], []]);
  });

  const dropping = (name) => (request) => void Reflect.deleteProperty(request.headers, name);
  const deafServers = {
    "ignores If-Match": dropping("if-match"),
    "ignores If-None-Match": dropping("if-none-match"),
    "refuses every If-Match": ({ headers }) => (headers["if-match"] ? { status: 412, body: "" } : undefined),
    "has no If-Match": ({ headers }) => (headers["if-match"] ? { status: 501, body: "" } : undefined),
  };
  for (const [what, decide] of Object.entries(deafServers)) {
    test(`a server that ${what} is refused for runs that would share a state`, async (t) => {
      const place = await standInPlace(t);
      place.network.decide = decide;
      const user = await userAt(t, place, { settings: { scope: "resources" }, concurrent: true });
      await user.run((session) => assert.rejects(session.claim(WHOLE_STATE), /cannot compare and swap/));
      assert.deepEqual([...place.bucket.objects.values()].flat(), []);
    });
  }

  for (const [what, mayList] of [
    ["the whole bucket", () => true],
    ["only the state's key", (prefix) => prefix === KEY],
  ] as const) {
    test(`the policy of Terraform's manual works, with the right to list ${what}, and leaves nothing`, async (t) => {
      const place = await standInPlace(t, { allows: terraformPolicy(mayList) });
      const held = async (user) => (await lockStatus(user.backend, "default", user.around)).held?.liveness;
      for (const name of ["a", "b"]) {
        const user = await userAt(t, place, { settings: { leaseMs: 2000 } });
        assert.deepEqual([await held(user), await listWorkspaces(user.backend, user.around)], [undefined, ["default"]]);
        await user.run(async (session) => {
          await create(session, name);
          assert.equal(await held(user), "alive");
        });
      }
      assert.deepEqual([namesIn(await (await userAt(t, place)).read()), place.bucket.leftovers()], [["a", "b"], []]);
    });
  }

  test("a lock or a state that is there and may not be read is never taken to be absent", async (t) => {
    let hidden = "";
    const place = await standInPlace(t, { allows: (action, name) => action !== "GetObject" || name !== hidden });
    const user = await userAt(t, place);
    await user.run((session) => create(session, "a"));
    await user.run(async () => {
      hidden = `${KEY}.tflock`;
      await assert.rejects(lockStatus(user.backend, "default", user.around), /AccessDenied/);
      hidden = KEY;
      await assert.rejects(user.read(), /AccessDenied/);
    });
  });

  test("without DeleteObject no secret is left, a plan costs no more, and a run that may delete tidies up", async (t) => {
    let mayDelete = false;
    const allows = (action, name) => mayDelete || S3_BEHAVIOURS["s3 without DeleteObject"].allows(action, name);
    const place = await standInPlace(t, { allows });
    const user = await userAt(t, place);
    const costs = new Set();
    for (const name of ["a", "b", "c", "d"]) {
      await user.run(keepSecret(name));
      const before = place.network.requests.length;
      await user.run(() => undefined);
      costs.add(place.network.requests.length - before);
    }
    assert.deepEqual([costs.size, secretsIn(place.bucket)], [1, []]);
    assert.deepEqual(warnings(user), Array(4).fill("The state journal cannot be deleted"));
    mayDelete = true;
    await user.run(keepSecret("e"));
    assert.deepEqual(place.bucket.leftovers(), []);
  });

  for (const [what, denied, expected] of [
    ["may delete versions leaves none of its journal", "", []],
    ["may delete versions and not list them leaves no secret", "ListBucketVersions", []],
    ["may not delete versions says so once", "DeleteObjectVersion", ["Old versions of the state journal remain"]],
  ] as const) {
    test(`in a versioned bucket, a run that ${what}`, async (t) => {
      const place = await standInPlace(t, { versioned: true, allows: (action) => action !== denied });
      const user = await userAt(t, place);
      await user.run(async (session) => {
        for (let i = 0; i < 30; i++) await keepSecret(`r${i}`)(session);
      });
      assert.deepEqual([warnings(user), secretsIn(place.bucket).length], [expected, expected.length > 0 ? 30 : 0]);
      if (!denied) assert.ok(place.bucket.leftovers().every(({ name }) => name.endsWith(".tflock")));
    });
  }

  test("deleting versions never brings a journal back, wherever it is cut off, and the next run finishes it", async (t) => {
    for (let cutAt = 1, deletes = Infinity; cutAt <= deletes; cutAt++) {
      const place = await standInPlace(t, { versioned: true });
      const user = await userAt(t, place, { settings: { retryAttempts: 2, retryWaitMinMs: 1 } });
      let puts = 0;
      deletes = 0;
      place.network.decide = ({ method, url }) => {
        // The first segment is stored twice, and so has two versions.
        if (method === "PUT" && url.endsWith("/00000000") && ++puts === 1) return "lost-reply";
        return url.includes("versionId") && ++deletes >= cutAt ? "reset" : undefined;
      };
      const session = await user.open();
      await keepSecret("a")(session);
      await session.close();
      if (deletes < cutAt) break;
      place.network.heal();
      await user.run(async (next) => {
        assert.deepEqual(intentsIn(next), []);
        await create(next, "b");
      });
      assert.deepEqual(secretsIn(place.bucket), []);
    }
  });

  test("a holder that may not overwrite its lock is never taken for dead", async (t) => {
    const place = await standInPlace(t, { refusesOverwrite: (name) => name.endsWith(".tflock") });
    const [emit, pinned] = noticed(/may not renew the state lock/);
    const session = await (await userAt(t, place, { emit, anonymous: true, settings: { leaseMs: 1000 } })).open();
    await pinned;
    const waiter = await userAt(t, place, { clock: impatientClock() });
    await assert.rejects(waiter.open({ lockTimeoutMs: 30_000 }), /There is no telling/);
    await create(session, "a");
    assert.deepEqual([await session.close(), place.bucket.leftovers()], [[], []]);
  });

  test("a bucket in another region, or none, is named with what to do", async (t) => {
    const place = await standInPlace(t);
    const user = await userAt(t, place);
    place.network.decide = () => ({ status: 301, headers: { "x-amz-bucket-region": "eu-west-1" }, body: "" });
    await assert.rejects(user.read(), /S3 bucket "tfstate" is in "eu-west-1", not in "us-east-1"/);
    place.network.decide = () => ({ status: 404, body: "<Error><Code>NoSuchBucket</Code></Error>" });
    await assert.rejects(user.read(), /S3 bucket "tfstate" does not exist.*create it first/);
  });
});
