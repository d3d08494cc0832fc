import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { begun, CREATED, EXAMPLE } from "../providers/gcp/world.ts";
import { startEmulator } from "../support/google.ts";
import { createProject, startProcess } from "../support/project.ts";
import { cleanEnvironment, ROOT } from "../support/tools.ts";

const FILES = Object.fromEntries(
  ["main.tf", "openapi.yaml", "source.tar.gz"].map((name) => [name, fs.readFileSync(path.join(EXAMPLE, name))]),
);

/** Resolves to false if the run ended before the fault struck. */
async function killAndRerun(t, target) {
  const { cloud, env } = await startEmulator(t, { operationMs: 100 });
  const { tandem } = createProject(t, FILES, env);
  const running = tandem.start("apply", "-auto-approve");
  const kill = async () => {
    running.child.kill("SIGKILL");
    await running.done;
  };
  const fault = cloud.inject({ ...target, kind: "run", action: kill });
  if (!target.after) cloud.inject({ ...target, kind: "reset" });
  await running.done;
  if (fault.hits === 0) return false;
  await tandem.ok("apply", "-auto-approve");
  await tandem.ok("plan", "-detailed-exitcode");
  assert.deepEqual(begun(cloud), CREATED);
  assert.equal(cloud.requests.filter(({ method, status }) => method === "PUT" && status === 200).length, 1);
  return true;
}

const KILLS = {
  "a build has started and its reply is on the way": { api: "cloudbuild", method: "POST", after: true },
  "a gateway's operation is being polled": { api: "apigateway", path: /europe-west1\/operations/, after: true },
};
for (const [when, target] of Object.entries(KILLS)) {
  test(`after SIGKILL while ${when}, the next run makes everything once`, async (t) =>
    assert.ok(await killAndRerun(t, target)));
}

const sweep = { skip: process.env.EVERY_KILL ? false : "takes minutes: set EVERY_KILL=1" };
for (const after of [false, true]) {
  test(`SIGKILL just ${after ? "after" : "before"} each request in turn`, sweep, async (t) => {
    let skip = 0;
    while (await killAndRerun(t, { skip, after })) skip++;
    assert.ok(skip > 20);
    t.diagnostic(`${skip} kills`);
  });
}

test("the demo behind npm start applies, finds nothing to do, updates and destroys", async (t) => {
  const env = cleanEnvironment(createProject(t).env.HOME);
  const { code, output } = await startProcess(process.execPath, [path.join(ROOT, "scripts/demo.js")], { env }).done;
  assert.equal(code, 0, output);
  assert.match(output, /7 added[^]*No changes[^]*1 added, 2 changed, 1 destroyed[^]*7 destroyed/);
});
