// The wrapper around the real plugin, with no engine.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { systemClock } from "../../../src/base/clock.ts";
import { withBucketIam } from "../../../src/providers/bucket-iam/wrapper.ts";
import { unknownAsNull } from "../../../src/values/transform.ts";
import { STRING } from "../../../src/values/type.ts";
import { unknownValue } from "../../../src/values/value.ts";
import { policyWrites, startEmulator } from "../../support/google.ts";
import { blockValue, drive, openPlugin, plain, testCall } from "../../support/plugins.ts";
import { needsTools } from "../../support/tools.ts";
import { user, VIEWER } from "./world.ts";

const MEMBER = "google_storage_bucket_iam_member";
const BINDING = "google_storage_bucket_iam_binding";

test("the wrapper around the real plugin", needsTools, async (t) => {
  const { cloud, env, url } = await startEmulator(t);
  const { factory, dir, configured } = openPlugin(t, "google", { version: "7.33.0", env });
  const { provider: plugin, schema } = await configured();

  /** One plugin process serves every case: it only plans, so what the wrapper is configured with is kept from it. */
  async function wrapped(config = {}, { environment = {}, managed = schema.managed, version = "7.33.0" } = {}) {
    const passedOn = [];
    const inner = {
      validateConfig: async () => {},
      configure: async () => {},
      plan: (request, call) => plugin.plan(request, call),
      apply: async ({ type, planned }) => (passedOn.push(type), { kind: "done", object: planned }),
    };
    const options = {
      clock: systemClock,
      random: Math.random,
      environment: { ...env, ...environment },
      directory: dir,
    };
    const shell = {
      source: factory.source,
      version,
      schema: async () => ({ ...schema, managed }),
      create: () => inner,
    };
    const driver = await drive(withBucketIam(shell, options));
    await driver.provider.configure(blockValue(schema.config, config), testCall());
    const bucket = cloud.storage.addBucket(`bucket-${cloud.storage.buckets.size}`);
    const given = { bucket: bucket.name, role: VIEWER, member: user("al") };
    return { ...driver, bucket, given, passedOn };
  }

  async function lastWriter(config, options?) {
    const { change, given } = await wrapped(config, options);
    await change(MEMBER, given);
    return policyWrites(cloud).at(-1);
  }

  await t.test("acts as the identity that the plugin would choose", async () => {
    const callerFor = async (config, options?) => cloud.accounts.callerOf(await lastWriter(config, options));
    fs.writeFileSync(path.join(dir, "token.txt"), "from-file\n");
    assert.equal(await callerFor({}), "emulator");
    assert.equal(await callerFor({ access_token: "configured" }), "configured");
    assert.equal(await callerFor({ access_token: "token.txt" }), "from-file");
    assert.equal(
      await callerFor({}, { environment: { GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: "a@x.example" } }),
      "a@x.example",
    );

    const config = {
      impersonate_service_account: "b@x.example",
      impersonate_service_account_delegates: ["c@x.example"],
    };
    assert.equal(await callerFor(config), "b@x.example");
    const minting = cloud.requests.findLast(({ api }) => api === "iamcredentials");
    assert.equal(cloud.accounts.callerOf(minting), "emulator");
    assert.deepEqual(JSON.parse(minting.body).delegates, ["projects/-/serviceAccounts/c@x.example"]);
  });

  await t.test("sends the billing project only under user_project_override, and the request reason", async () => {
    const config = { billing_project: "payer", request_reason: "audit" };
    assert.equal((await lastWriter(config)).headers["x-goog-user-project"], undefined);
    const { headers } = await lastWriter({ ...config, user_project_override: true });
    assert.deepEqual([headers["x-goog-user-project"], headers["x-goog-request-reason"]], ["payer", "audit"]);
  });

  const newer = { get: (type) => ({ ...schema.managed.get(type), version: 1 }), keys: () => [] };
  const federation = [{ audience: "a", identity_token: "t", service_account_email: "e" }];
  for (const [config, options, why] of [
    [{ external_credentials: federation }, {}, /sets external_credentials/],
    [{ universe_domain: "sovereign.example" }, {}, /sets universe_domain/],
    [{ prefer_regional_endpoints: true }, {}, /sets prefer_regional_endpoints/],
    [{ credentials: "{}" }, { version: "3.51.0" }, /Both credentials and/],
    [{}, { managed: newer }, /differs from those that Tandem knows/],
  ] as const) {
    await t.test(`leaves the work to the plugin, and says once: ${why.source}`, async () => {
      const { provider, plan, given, passedOn } = await wrapped(config, options);
      const [call, { request }] = [testCall(), await plan(MEMBER, given)];
      for (let times = 0; times < 2; times++) await provider.apply(request, call);
      assert.deepEqual([passedOn, provider.batches(MEMBER), call.warnings.length], [[MEMBER, MEMBER], false, 1]);
      assert.match(call.warnings[0].detail, why);
    });
  }

  await t.test("does not guess at an identity that is not known yet", async () => {
    assert.equal((await wrapped({ access_token: unknownValue(STRING) })).provider.batches(MEMBER), false);
    assert.equal((await wrapped({ project: unknownValue(STRING) })).provider.batches(MEMBER), true);
  });

  await t.test("a refresh drops a member that is gone, and keeps a binding with no members", async () => {
    const { provider, change, bucket, given } = await wrapped();
    const member = await change(MEMBER, given);
    const binding = await change(BINDING, { bucket: bucket.name, role: VIEWER, members: [user("al")] });
    bucket.revoke(VIEWER, user("al"));
    assert.equal(await provider.read(MEMBER, member, testCall()), null);
    assert.deepEqual(plain((await provider.read(BINDING, binding, testCall())).value).members, []);
  });

  await t.test("a wrong endpoint is an error, not a deleted bucket", async () => {
    const { change, given } = await wrapped();
    const granted = await change(MEMBER, given);
    for (const wrong of ["container/v1/", "storage/v1/wrong/"]) {
      const { provider } = await wrapped({ storage_custom_endpoint: `${url}/${wrong}` });
      await assert.rejects(provider.read(MEMBER, granted, testCall()), /answered 404/);
    }
  });

  await t.test("recovery reports whether an interrupted grant took effect, and writes nothing", async () => {
    for (const landed of [false, true]) {
      const { provider, plan, bucket, given } = await wrapped();
      if (landed) bucket.grant(VIEWER, user("al"));
      const planned = unknownAsNull((await plan(MEMBER, given)).planned.value);
      const writes = policyWrites(cloud).length;
      const outcome = await provider.recover({ type: MEMBER, action: "create", planned }, testCall());
      assert.equal(outcome.kind, landed ? "done" : "refused");
      if (landed) assert.equal(plain(outcome.object.value).id, `b/${bucket.name}/${VIEWER}/${user("al")}`);
      assert.equal(policyWrites(cloud).length, writes);
    }
  });
});
