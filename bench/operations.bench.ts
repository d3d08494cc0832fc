// 200 API Gateway APIs whose operations take 5 s each, as a whole process against the emulator.
import assert from "node:assert/strict";
import { startEmulator } from "../test/support/google.ts";
import { createProject } from "../test/support/project.ts";

const [COUNT, OPERATION_MS, ROUNDS] = [200, 5000, 3];
const CONFIGURATION = `resource "gcp_apigateway_v1_api" "many" {
  count  = ${COUNT}
  api_id = "api-\${count.index}"
}`;

const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };
try {
  console.log("| Round | Apply | Requests | Destroy |\n| --- | --- | --- | --- |");
  for (let round = 1; round <= ROUNDS; round++) {
    const { cloud, env } = await startEmulator(scope, { operationMs: OPERATION_MS });
    const { tandem } = createProject(scope, { "main.tf": CONFIGURATION }, env);
    const timed = async (command) => {
      const began = performance.now();
      await tandem.ok(command, "-auto-approve");
      return `${((performance.now() - began) / 1000).toFixed(1)} s`;
    };
    const apply = await timed("apply");
    const requests = cloud.requests.length;
    assert.equal([...cloud.apiGateway.resources.values()].filter(({ state }) => state === "ACTIVE").length, COUNT);
    console.log(`| ${round} | ${apply} | ${requests} | ${await timed("destroy")} |`);
  }
} finally {
  for (const cleanup of cleanups.toReversed()) await cleanup();
}
