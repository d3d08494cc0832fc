import assert from "node:assert/strict";
import { test } from "node:test";
import type { DiagnosticError } from "../../src/base/diagnostics.ts";
import { readSettings } from "../../src/config/settings/index.ts";
import { createProject } from "../support/project.ts";

const read = (t, text, env = {}) => readSettings(createProject(t, { "tandem.hcl": text }).dir, env);

test("an environment variable overrides the file, unless it is empty", (t) => {
  const env = { TANDEM_PARALLELISM: "3", TANDEM_BUCKET_IAM: "", TANDEM_LOCK_LEASE: "1m30s" };
  const { engine, bucketIam, lock } = read(t, 'parallelism = 20\nbucket_iam = false\nlock { lease = "30s" }', env);
  assert.deepEqual([engine.parallelism, bucketIam, lock.leaseMs], [3, false, 90_000]);
});

test("setting one bound of a wait moves the other out of its way", (t) => {
  const { engine, lock } = read(t, 'retry { wait_max = "100ms" }\nlock { retry_wait_min = "1m" }');
  assert.deepEqual([engine.retry?.firstMs, engine.retry?.maxMs], [100, 100]);
  assert.deepEqual([lock.retryWaitMinMs, lock.retryWaitMaxMs], [60_000, 60_000]);
});

test("every mistake is told at once, and one in the environment names its variable", (t) => {
  assert.throws(
    () => read(t, "parallelism = 0\nretry {}\nretry {}", { TANDEM_SHIPPED_RULES: "perhaps" }),
    (thrown: DiagnosticError) => {
      assert.deepEqual(
        thrown.diagnostics.map(({ detail }) => detail),
        [
          "parallelism must be a whole number above zero.",
          "TANDEM_SHIPPED_RULES must be true or false.",
          "Put these settings in the earlier block.",
        ],
      );
      return true;
    },
  );
});
