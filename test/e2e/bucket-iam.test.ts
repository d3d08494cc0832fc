// Grants on one bucket, by whole processes with the real plugin.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { suite, test } from "node:test";
import { APPLY, collidingGrants, googleWorld, grants, lastGrantRemoved, manyMembers } from "../support/contention.ts";
import { OLD_PLUGIN, POLICY_WRITE, VIEWER } from "../support/contention.ts";
import { policyWrites, startEmulator } from "../support/google.ts";
import { createProject, tempDir } from "../support/project.ts";
import { needsTools, pluginBinary } from "../support/tools.ts";

/** The old plugin starts in a fraction of the time and memory, and the writer is the same around either. */
const LIGHT = { version: OLD_PLUGIN };

suite("bucket IAM", { ...needsTools, concurrency: 3 }, () => {
  for (const [count, writeLimit] of [
    [20, true],
    [8, false],
    [2, false],
  ] as const) {
    test(`${count} deployments whose first writes collide all succeed${writeLimit ? ", under the write limit" : ""}`, async (t) => {
      const { failed, granted, statuses } = await collidingGrants(t, { ...LIGHT, count, writeLimit });
      assert.deepEqual([failed, granted], [[], count]);
      assert.deepEqual(
        statuses.slice(0, count).toSorted((a, b) => a - b),
        [200, ...Array(count - 1).fill(412)],
      );
      assert.equal(statuses.includes(429), writeLimit);
    });
  }

  test("20 members are applied, refreshed with one read, and destroyed, in at most 4 writes", async (t) => {
    const { steps, writes } = await manyMembers(t, { count: 20 });
    assert.deepEqual(
      steps.map(({ granted }) => granted),
      [20, 20, 0],
    );
    assert.deepEqual([steps[1].reads, steps[1].writes], [1, 0]);
    assert.ok(writes <= 4, `${writes} writes`);
  });

  test("200 members take at most 3 writes, even with -parallelism=1", async (t) => {
    const { steps } = await manyMembers(t, { count: 200, flags: ["-parallelism=1"] });
    assert.deepEqual(
      steps.map(({ granted }) => granted),
      [200, 200, 0],
    );
    assert.ok(
      steps.every(({ writes }) => writes <= 3),
      JSON.stringify(steps),
    );
  });

  test("a grant that is added while the last one is removed survives", async (t) => {
    const { code, members } = await lastGrantRemoved(t);
    assert.deepEqual([code, members], [0, ["user:other@example.com"]]);
  });

  test("a permanent 412 fails its own member with the real cause, and the rest reach the state", async (t) => {
    const { bucket, deployment } = await googleWorld(t, LIGHT);
    bucket.patch({ iamConfiguration: { publicAccessPrevention: "enforced" } });
    const { run, state } = deployment(`${grants(3)}
      resource "google_storage_bucket_iam_member" "public" {
        bucket = "shared"
        role   = "${VIEWER}"
        member = "allUsers"
      }`);
    const { code, stderr } = await run(...APPLY);
    assert.equal(code, 1);
    assert.match(stderr, /iam_member\.public[^]*public\s+access\s+prevention/);
    assert.deepEqual(
      state().resources.map(({ name, instances }) => [name, instances.length]),
      [["reader", 3]],
    );
  });

  test("a wait is shown, and Ctrl-C ends it", async (t) => {
    const { cloud, deployment } = await googleWorld(t, LIGHT);
    cloud.inject({ ...POLICY_WRITE, kind: "status", status: 429, retryAfterSeconds: 100 });
    const running = deployment(grants(1)).start(...APPLY);
    await running.printed(/answered 429/);
    running.child.kill("SIGINT");
    assert.equal((await running.done).code, 1);
    assert.equal(policyWrites(cloud).length, 1);
  });

  test("the cause of a wait does not give away a sensitive value", async (t) => {
    const { cloud, deployment } = await googleWorld(t, LIGHT);
    cloud.inject({ ...POLICY_WRITE, kind: "status", status: 429, message: "The bucket shared is busy." });
    const { output } = await deployment(grants(1).replace('"shared"', 'sensitive("shared")')).ok(...APPLY);
    assert.doesNotMatch(/Retrying.*/.exec(output)[0], /shared/);
  });

  for (const after of [false, true]) {
    test(`a run killed ${after ? "after" : "before"} its write lands leaves no grant in doubt`, async (t) => {
      const { cloud, bucket, deployment } = await googleWorld(t, LIGHT);
      const { start, ok, state } = deployment(grants(3));
      const write = cloud.inject({ ...POLICY_WRITE, kind: "hold", after });
      const running = start(...APPLY);
      await write.reached();
      running.child.kill("SIGKILL");
      await running.done;
      await ok(...APPLY);
      assert.deepEqual([bucket.members(VIEWER).length, state().resources[0].instances.length], [3, 3]);
    });
  }

  test("a plugin installed as google-beta has its grants written by Tandem too", async (t) => {
    const { cloud, env } = await startEmulator(t);
    const bucket = cloud.storage.addBucket("shared");
    // conda-forge has no build of google-beta, so the ordinary plugin stands in under its address.
    const plugins = tempDir(t);
    fs.symlinkSync(pluginBinary("google", OLD_PLUGIN), path.join(plugins, "terraform-provider-google-beta"));
    const files = {
      "main.tf": grants(3).replace("count ", "provider = google-beta\n count "),
      "cli.tfrc": `provider_installation {\n dev_overrides { "hashicorp/google-beta" = "${plugins}" }\n}`,
    };
    const project = createProject(t, files, env);
    project.env.TF_CLI_CONFIG_FILE = path.join(project.dir, "cli.tfrc");
    await project.tandem.ok(...APPLY);
    assert.equal(bucket.members(VIEWER).length, 3);
    assert.match(policyWrites(cloud)[0].headers["user-agent"], /^tandem\//);
    assert.match(JSON.parse(project.read("terraform.tfstate")).resources[0].provider, /hashicorp\/google-beta/);
  });

  test("one setting leaves the work to the plugin", async (t) => {
    const { cloud, deployment } = await googleWorld(t, { ...LIGHT, latencyMs: 0 });
    const { write, ok } = deployment(grants(1));
    write({ "tandem.hcl": "bucket_iam = false" });
    await ok(...APPLY);
    assert.match(policyWrites(cloud)[0].headers["user-agent"], /terraform-provider-google/);
  });
});
