// 200 API Gateway APIs whose operations take 5 s each, as a whole process against the emulator.
import assert from "node:assert/strict";
import { withCleanup } from "../test/support/cleanup.ts";
import { startEmulator } from "../test/support/google.ts";
import { createProject } from "../test/support/project.ts";
import { secondsTaken } from "./support/measure.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const [COUNT, OPERATION_MS, ROUNDS] = [200, 5000, 3];
const CONFIGURATION = `resource "gcp_apigateway_v1_api" "many" {
  count  = ${COUNT}
  api_id = "api-\${count.index}"
}`;

heading("Round", "Apply", "Requests", "Destroy", "Load");
for (let round = 1; round <= ROUNDS; round++) {
  await withCleanup(async (t) => {
    const { cloud, env } = await startEmulator(t, { operationMs: OPERATION_MS });
    const { tandem } = createProject(t, { "main.tf": CONFIGURATION }, env);
    const timed = async (command) => seconds(await secondsTaken(() => tandem.ok(command, "-auto-approve")));
    const apply = await timed("apply");
    const requests = cloud.requests.length;
    assert.equal([...cloud.apiGateway.resources.values()].filter(({ state }) => state === "ACTIVE").length, COUNT);
    row(round, apply, requests, await timed("destroy"), load());
  });
}
