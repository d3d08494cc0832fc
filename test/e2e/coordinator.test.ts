// Separate deployments that queue on conflict keys through a real PostgreSQL.
import assert from "node:assert/strict";
import { test } from "node:test";
import { APPLY, googleWorld, grants, nodePool, OLD_PLUGIN, range, VIEWER } from "../support/contention.ts";
import { policyWrites } from "../support/google.ts";
import { freePort } from "../support/ports.ts";
import { startPostgres } from "../support/servers.ts";
import { needsTools } from "../support/tools.ts";

const POOL_CREATE = { method: "POST", path: /\/nodePools\?/ };
const ONE_AT_A_TIME = `
  resource "google_container_node_pool" {
    conflict_key {
      name = "whole-cluster/\${self.cluster}"
    }
  }`;

test("with a coordinator", { ...needsTools, concurrency: 2 }, async (t) => {
  const { url } = await startPostgres(t);
  const options = { version: OLD_PLUGIN, gkeRule: "cluster", gkeOperationMs: 500, promptPolls: true, latencyMs: 0 };

  /** The first deployment holds the key, with its create kept from the cloud, and the other two wait behind it. */
  async function queueOfThree(t, name) {
    const { cloud, deployment } = await googleWorld(t, options);
    const cluster = cloud.gke.addCluster(name);
    const start = (index) => {
      const project = deployment(nodePool(`p${index}`, 1, name), { TANDEM_COORDINATOR: url });
      project.write({ "tandem.hcl": ONE_AT_A_TIME });
      return project.start(...APPLY);
    };
    const held = cloud.inject({ ...POOL_CREATE, kind: "hold" });
    const holder = start(0);
    await held.reached();
    const waiters = [start(1), start(2)];
    await Promise.all(waiters.map(({ printed }) => printed(/whole-cluster/)));
    assert.equal(cluster.pools.size, 0);
    return { cloud, cluster, held, holder, waiters };
  }

  const codes = async (runs) => (await Promise.all(runs.map(({ done }) => done))).map(({ code }) => code);

  await Promise.all([
    t.test("three deployments that share an exclusive key cause no refusal", async (t) => {
      const { cloud, cluster, held, holder, waiters } = await queueOfThree(t, "east");
      held.release();
      assert.deepEqual(await codes([holder, ...waiters]), [0, 0, 0]);
      assert.deepEqual([cluster.pools.size, cloud.gke.operations.refusals], [3, 0]);
    }),

    t.test("killing the holder frees its keys", async (t) => {
      const { cloud, cluster, holder, waiters } = await queueOfThree(t, "west");
      holder.child.kill("SIGKILL");
      assert.deepEqual(await codes(waiters), [0, 0]);
      assert.deepEqual([[...cluster.pools.keys()].sort(), cloud.gke.operations.refusals], [["p1", "p2"], 0]);
    }),

    t.test("deployments take turns at a bucket, and each still merges its grants", async (t) => {
      const { cloud, bucket, deployment } = await googleWorld(t, { version: OLD_PLUGIN });
      await Promise.all(
        range(3).map((index) => deployment(grants(10, `t${index}-`), { TANDEM_COORDINATOR: url }).ok(...APPLY)),
      );
      assert.equal(bucket.members(VIEWER).length, 30);
      assert.deepEqual(
        policyWrites(cloud).map(({ status }) => status),
        [200, 200, 200],
      );
    }),

    t.test("a run warns and carries on when it is down, and keeps its password out of the warning", async (t) => {
      const { bucket, deployment } = await googleWorld(t, options);
      const TANDEM_COORDINATOR = `postgres://me:hunter2@127.0.0.1:${await freePort()}/db`;
      const { output } = await deployment(grants(1), { TANDEM_COORDINATOR }).ok(...APPLY);
      assert.match(output, /Warning: .*coordinator/i);
      assert.doesNotMatch(output, /hunter2/);
      assert.equal(bucket.members(VIEWER).length, 1);
    }),
  ]);
});
