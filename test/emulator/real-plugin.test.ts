// The emulator is faithful enough if terraform and the real plugin work against it, and fail there as they do at Google.
// The failures that take terraform a minute or more are in the contention benchmark.
import assert from "node:assert/strict";
import { suite, test } from "node:test";
import { busyCluster, lastGrantRemoved, rivalPoolChanges } from "../support/contention.ts";
import { needsTools } from "../support/tools.ts";

const TERRAFORM = { engine: "terraform", latencyMs: 0, promptPolls: true, gkeOperationMs: 1000 };

suite("with terraform and the real plugin", { ...needsTools, concurrency: true }, () => {
  test("removing the last grant erases one that is added meanwhile", async (t) => {
    const { code, members } = await lastGrantRemoved(t, TERRAFORM);
    assert.deepEqual([code, members], [0, []]);
  });

  test("a cluster update that meets another operation fails", async (t) => {
    const { code, output, team } = await busyCluster(t, TERRAFORM);
    assert.deepEqual([code, team], [1, "red"]);
    assert.match(output, /Error 400: Cluster is running incompatible operation/);
  });

  test("of three rival pool changes with the old plugin, two fail", async (t) => {
    const { failed, sizes } = await rivalPoolChanges(t, TERRAFORM);
    assert.deepEqual([failed.length, sizes.sort((a, b) => a - b)], [2, [1, 1, 2]]);
    assert.match(failed[0].output, /is currently upgrading cluster main/);
  });
});
