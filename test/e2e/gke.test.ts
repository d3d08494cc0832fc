// Clusters and node pools through the real plugin: what the scheduler's keys and the shipped rules make of refusals.
import assert from "node:assert/strict";
import { suite, test } from "node:test";
import { busyCluster, poolsOnTwoClusters, rivalPoolChanges } from "../support/contention.ts";
import { NEW_PLUGIN, OLD_PLUGIN } from "../support/contention.ts";
import { needsTools } from "../support/tools.ts";

const QUICK = { latencyMs: 0, promptPolls: true, gkeOperationMs: 1000 };
const CREATED_RESIZED_DESTROYED = [Array(6).fill(1), Array(6).fill(2), []];

suite("GKE", { ...needsTools, concurrency: 3 }, () => {
  for (const [gkeRule, version] of [
    ["cluster", NEW_PLUGIN],
    ["cluster", OLD_PLUGIN],
  ]) {
    test(`pools on two clusters succeed under one operation per ${gkeRule}, with plugin ${version}`, async (t) => {
      const { failed, sizes } = await poolsOnTwoClusters(t, { ...QUICK, gkeRule, version });
      assert.deepEqual([failed, sizes], [[], CREATED_RESIZED_DESTROYED]);
    });
  }

  test("under one operation per pool, all six pools change at once", async (t) => {
    const { failed, sizes, mostAtOnce, refusals } = await poolsOnTwoClusters(t, { ...QUICK, gkeOperationMs: 2000 });
    assert.deepEqual([failed, sizes, mostAtOnce, refusals], [[], CREATED_RESIZED_DESTROYED, 6, 0]);
  });

  test("a cluster update that meets someone else's operation waits, says so, and succeeds", async (t) => {
    const { code, output, team, refusals } = await busyCluster(t, QUICK);
    assert.deepEqual([code, team], [0, "blue"], output);
    assert.ok(refusals > 0);
    assert.match(output, /running incompatible operation/);
  });

  test("three deployments that each change a pool of one cluster all succeed with the old plugin", async (t) => {
    const { failed, sizes, refusals } = await rivalPoolChanges(t, QUICK);
    assert.deepEqual([failed, sizes], [[], [2, 2, 2]]);
    assert.ok(refusals >= 2);
  });
});
