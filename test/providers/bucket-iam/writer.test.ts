import assert from "node:assert/strict";
import { test } from "node:test";
import { policyWrites } from "../../support/google.ts";
import { testCall } from "../../support/plugins.ts";
import { ADMIN, binding, member, user, users, VIEWER, world, WRITE } from "./world.ts";

const UNIFORM = { iamConfiguration: { uniformBucketLevelAccess: { enabled: true } } };
const kinds = (results) => results.map(({ kind }) => kind);

test("a lone grant costs one read and one write, and hardly any wait", async () => {
  const { grant, cloud, clock, bucket } = world();
  assert.equal((await grant(member(user("al")))).kind, "done");
  assert.deepEqual(bucket.members(VIEWER), [user("al")]);
  assert.deepEqual(
    cloud.requests.map(({ method }) => method),
    ["GET", "PUT"],
  );
  assert.ok(clock.elapsed() <= 250);
});

test("changes that are announced but trickle in share one write", async () => {
  const { grant, arrivals, clock, bucket, statuses } = world();
  await Promise.all(
    users(200).map(async (name, index) => {
      await arrivals.during(member(name), clock.sleep(index * 15));
      await clock.sleep(400);
      arrivals.arrived(member(name));
      await grant(member(name));
    }),
  );
  assert.equal(bucket.members(VIEWER).length, 200);
  assert.deepEqual(statuses(), [200]);
});

test("a change that is announced and never arrives holds the others up only briefly", async () => {
  const { grant, arrivals, clock } = world();
  await arrivals.during(member(user("never")), Promise.resolve());
  assert.equal((await grant(member(user("al")))).kind, "done");
  assert.ok(clock.elapsed() < 2000);
});

test("a grant keeps a member that someone else adds between its read and its write", async () => {
  const { grant, cloud, bucket, statuses } = world();
  cloud.inject({ ...WRITE, kind: "run", action: () => bucket.grant(VIEWER, user("bo")) });
  const call = testCall();
  await grant(member(user("al")), call);
  assert.deepEqual(bucket.members(VIEWER), [user("al"), user("bo")]);
  assert.deepEqual(statuses(), [412, 200]);
  assert.deepEqual([call.waits[0].why, call.waits[0].attempt], ["conflict", 2]);
});

test("removing the last grant does not erase one that is added meanwhile", async () => {
  const { revoke, cloud, bucket } = world();
  bucket.setBindings([{ role: VIEWER, members: [user("al")] }]);
  cloud.inject({ ...WRITE, kind: "run", action: () => bucket.grant(ADMIN, user("bo")) });
  await revoke(member(user("al")));
  assert.deepEqual(bucket.bindings, [{ role: ADMIN, members: [user("bo")] }]);
});

for (const [rivals, writeLimit, withinMs] of [
  [2, false, 5000],
  [8, false, 6000],
  [20, true, 40_000],
] as const) {
  test(`${rivals} rivals whose first writes collide all succeed within ${withinMs} ms, whatever the seed`, async () => {
    for (let seed = 0; seed < 30; seed++) {
      const { deployment, cloud, bucket, clock, statuses } = world({ seed, writeLimit });
      cloud.inject({ ...WRITE, kind: "hold", gather: rivals });
      await Promise.all(users(rivals).map((name) => deployment().grant(member(name))));
      assert.equal(bucket.members(VIEWER).length, rivals);
      assert.ok(statuses().filter((status) => status === 412).length >= rivals - 1);
      assert.ok(clock.elapsed() - policyWrites(cloud)[0].atMs < withinMs, `seed ${seed}: ${clock.elapsed()}`);
    }
  });
}

test("no grant is lost and every result is true, whatever faults strike", async () => {
  for (let seed = 0; seed < 30; seed++) {
    const { deployment, cloud, bucket, clock, random } = world({ seed, writeLimit: seed % 2 === 0 });
    const sometimes = { when: () => random() < 0.07, times: Infinity };
    for (const after of [false, true]) {
      cloud.inject({ ...sometimes, after, kind: "reset" });
      cloud.inject({ ...sometimes, after, kind: "status", status: 503 });
    }
    const deployments = [deployment(), deployment(), deployment()];
    const kept = await Promise.all(
      users(24).map(async (name, index) => {
        const { grant, revoke } = deployments[index % 3];
        await clock.sleep(random() * 3000);
        const bad = random() < 0.15;
        assert.equal(
          (await grant(member(bad ? "user:nonsense" : name))).kind,
          bad ? "refused" : "done",
          `seed ${seed}`,
        );
        if (bad) return [];
        if (random() < 0.5) return [name];
        assert.equal((await revoke(member(name))).kind, "done");
        return [];
      }),
    );
    assert.deepEqual(bucket.members(VIEWER), kept.flat().sort(), `seed ${seed}`);
    assert.ok(policyWrites(cloud).every(({ body }) => JSON.parse(body).etag));
  }
});

test("a write whose reply is lost is recognised, not repeated", async () => {
  const { grant, cloud, statuses } = world();
  cloud.inject({ ...WRITE, kind: "reset", after: true });
  assert.equal((await grant(member(user("al")))).kind, "done");
  assert.deepEqual(statuses(), ["reset"]);
});

test("conditions, deleted members and case-sensitive principals pass through untouched", async () => {
  const { grant, revoke, bucket } = world({ settings: UNIFORM });
  const condition = { title: "t", expression: "true" };
  const others = ["deleted:user:old@example.com?uid=1", "principal://iam.example/subject/Mixed"];
  bucket.setBindings([
    { role: VIEWER, members: [...others, user("al")] },
    { role: VIEWER, members: [user("al")], condition },
  ]);
  await Promise.all([
    revoke(member("user:AL@example.com")),
    revoke(member("principal://iam.example/subject/mixed")),
    grant(member("user:Bo@Example.com", { condition })),
    grant(member(user("cy"), { condition: { ...condition, description: "another" } })),
  ]);
  assert.deepEqual(
    new Set(bucket.bindings),
    new Set([
      { role: VIEWER, members: others },
      { role: VIEWER, members: [user("al"), user("bo")], condition },
      { role: VIEWER, members: [user("cy")], condition: { ...condition, description: "another" } },
    ]),
  );
});

test("a binding owns its role and no other", async () => {
  const { grant, revoke, bucket } = world();
  bucket.grant(VIEWER, user("stranger"));
  bucket.grant(ADMIN, user("stranger"));
  await grant(binding([user("al"), user("bo")]));
  assert.deepEqual(bucket.members(VIEWER), [user("al"), user("bo")]);
  await revoke(binding([user("al")]));
  assert.deepEqual([bucket.members(VIEWER), bucket.members(ADMIN)], [[], [user("stranger")]]);
});

test("a grant that is revoked and made in the same batch, as after a rename, stands", async () => {
  const { grant, revoke, bucket, statuses } = world();
  bucket.grant(VIEWER, user("al"));
  await Promise.all([grant(member(user("al"))), revoke(member(user("al")))]);
  assert.deepEqual([bucket.members(VIEWER), statuses()], [[user("al")], []]);
});

const BAD_GRANTS = [
  ["a malformed member", member("user:nonsense"), /400: Invalid argument/, 12],
  ["an unknown role", member(user("x"), { role: "roles/nope" }), /roles\/nope is not supported/, 3],
  ["a public member", member("allUsers"), /412: .*public access prevention/, 3],
  ["a condition", member(user("x"), { condition: { title: "t", expression: "true" } }), /412: .*uniform/, 3],
  ["an outsider", member("user:x@elsewhere.example"), /412: .*permitted customer/, 12],
] as const;
for (const [name, bad, cause, maxWrites] of BAD_GRANTS) {
  test(`${name} fails only itself, with its real cause`, async () => {
    const { grant, bucket, statuses } = world({
      settings: { iamConfiguration: { publicAccessPrevention: "enforced" } },
    });
    bucket.permittedDomains = ["example.com"];
    const grants = users(30)
      .map((one) => member(one))
      .toSpliced(11, 0, bad);
    const results = await Promise.all(grants.map((one) => grant(one)));
    assert.deepEqual(
      kinds(results),
      grants.map((one) => (one === bad ? "refused" : "done")),
    );
    assert.match(results[11].cause, cause);
    assert.equal(bucket.members(VIEWER).length, 30);
    assert.ok(statuses().length <= maxWrites, String(statuses()));
  });
}

test("a 412 in unfamiliar words is permanent once the etag proves that there was no race", async () => {
  const { grant, cloud, statuses } = world();
  cloud.inject({ ...WRITE, kind: "status", status: 412, message: "A new rule forbids this.", times: Infinity });
  const result = await grant(member(user("al")));
  assert.deepEqual(result, { kind: "refused", cause: "Cloud Storage answered 412: A new rule forbids this." });
  assert.deepEqual(statuses(), [412]);
});

test("a plain 412 is believed while reads lag behind, but not for ever", async () => {
  for (const message of ["Precondition Failed", "The etag is not the current one."]) {
    for (const [times, kind] of [
      [5, "done"],
      [Infinity, "refused"],
    ] as const) {
      const { grant, cloud, clock } = world();
      cloud.inject({ ...WRITE, kind: "status", status: 412, message, times });
      assert.equal((await grant(member(user("al")))).kind, kind);
      assert.ok(clock.elapsed() < 7000);
    }
  }
});

test("an account that is not visible yet is waited for, however the message quotes it", async () => {
  const email = "new@demo-project.iam.gserviceaccount.com";
  for (const quoted of [`'${email}'`, `"serviceAccount:${email}"`, `(${email})`]) {
    const { grant, cloud, statuses } = world();
    cloud.inject({ ...WRITE, kind: "status", status: 400, message: `Service account ${quoted} does not exist.` });
    assert.equal((await grant(member(`serviceAccount:${email}`))).kind, "done");
    assert.deepEqual(statuses(), [400, 200]);
  }
});

test("a refusal of the caller fails the whole batch with one write", async () => {
  const { grant, cloud, statuses } = world();
  cloud.inject({ ...WRITE, kind: "status", status: 403, times: Infinity });
  assert.deepEqual(kinds(await Promise.all(users(3).map((name) => grant(member(name))))), Array(3).fill("refused"));
  assert.deepEqual(statuses(), [403]);
});

test("accounts that are not visible yet are waited for, and hold nobody else up", async () => {
  const { grant, cloud, clock, bucket } = world({ accountDelayMs: 20_000 });
  const accounts = ["builder", "deployer"].map((id) => `serviceAccount:${cloud.accounts.add(id).fields.email}`);
  const call = testCall();
  const slow = Promise.all(accounts.map((name) => grant(member(name), call)));
  await grant(member(user("al")));
  assert.ok(clock.elapsed() < 1000);
  assert.deepEqual(kinds(await slow), ["done", "done"]);
  assert.deepEqual(bucket.members(VIEWER), [...accounts, user("al")]);
  assert.equal(call.waits[0].why, "not-ready");
});

test("an account that stays missing is given up on, unless this run created it", async () => {
  const { grant, cloud, policies } = world({ accountDelayMs: 400_000 });
  const [ours, theirs] = ["builder", "deployer"].map((id) => cloud.accounts.add(id).fields.email);
  policies.accountCreated(ours);
  const results = await Promise.all([ours, theirs].map((email) => grant(member(`serviceAccount:${email}`))));
  assert.deepEqual(kinds(results), ["done", "refused"]);
  assert.match(results[1].cause, /deployer@.* does not exist/);
});

test("a missing bucket fails a grant, and finishes a revocation", async () => {
  const { grant, revoke } = world();
  const gone = member(user("al"), { bucket: "gone" });
  assert.deepEqual(kinds(await Promise.all([grant(gone), revoke(gone)])), ["refused", "done"]);
});

test("retrying ends at the deadline, and says whether a write may have landed", async () => {
  for (const [fault, kind] of [
    [{ kind: "status", status: 429 }, "refused"],
    [{ kind: "reset" }, "in-doubt"],
  ] as const) {
    const { grant, cloud, clock } = world();
    cloud.inject({ ...WRITE, ...fault, times: Infinity });
    assert.equal((await grant(member(user("al")), testCall(), 30_000)).kind, kind);
    assert.ok(clock.elapsed() > 20_000 && clock.elapsed() < 31_000);
  }
});

const INTERRUPTED_WAITS = [
  ["a pause", { ...WRITE, kind: "status", status: 429, retryAfterSeconds: 60 }, "refused"],
  ["a read that hangs", { method: "GET", kind: "hold" }, "refused"],
  ["a write that hangs", { ...WRITE, kind: "hold" }, "in-doubt"],
  [
    "the wait for an account",
    { ...WRITE, kind: "status", status: 400, message: "Service account a@b does not exist." },
    "refused",
  ],
] as const;
for (const [name, fault, kind] of INTERRUPTED_WAITS) {
  test(`an interrupt ends ${name} within a second`, async () => {
    const { grant, cloud, clock } = world();
    cloud.inject({ ...fault, times: Infinity });
    const interrupt = new AbortController();
    const result = grant(member("serviceAccount:a@b"), testCall("x", interrupt.signal));
    await clock.sleep(10_000);
    interrupt.abort();
    assert.equal((await result).kind, kind);
    assert.ok(clock.elapsed() < 11_000);
  });
}

test("a write that is on its way at an interrupt is seen through", async () => {
  const { grant, cloud } = world();
  const interrupt = new AbortController();
  cloud.inject({ ...WRITE, kind: "run", action: () => interrupt.abort() });
  assert.equal((await grant(member(user("al")), testCall("x", interrupt.signal))).kind, "done");
});

test("reads share one request until a change is made", async () => {
  const { grant, policies, cloud } = world();
  cloud.inject({ kind: "status", status: 503 });
  await Promise.all(users(5).map(() => policies.read("shared", testCall())));
  await policies.read("shared", testCall());
  assert.deepEqual(
    cloud.requests.map(({ status }) => status),
    [503, 200],
  );
  await grant(member(user("al")));
  assert.deepEqual((await policies.read("shared", testCall())).holders(member(user("al"))), [user("al")]);
});
