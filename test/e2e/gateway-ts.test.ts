import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { tsc } from "../sdk/support.ts";
import { startEmulator } from "../support/google.ts";
import { createProject } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";

const EXAMPLE = path.join(ROOT, "examples/gateway-ts");
const FILES = ["main.tandem.ts", "tsconfig.json", "source.tar.gz"];

test("the TypeScript gateway compiles, resumes after a kill, plans nothing more and is destroyed", async (t) => {
  const { cloud, env } = await startEmulator(t, { operationMs: 0 });
  const { GOOGLE_PROJECT, GOOGLE_OAUTH_ACCESS_TOKEN, TANDEM_GCP_ENDPOINT } = env;
  const files = Object.fromEntries(FILES.map((name) => [name, fs.readFileSync(path.join(EXAMPLE, name))]));
  const { dir, tandem } = createProject(t, files, { GOOGLE_PROJECT, GOOGLE_OAUTH_ACCESS_TOKEN, TANDEM_GCP_ENDPOINT });
  // The only package here is the one for the types of Node's built-ins: Tandem supplies its own SDK.
  fs.mkdirSync(path.join(dir, "node_modules"));
  fs.symlinkSync(path.join(ROOT, "node_modules/@types"), path.join(dir, "node_modules/@types"));

  await tandem.ok("init");
  const checked = await tsc(dir);
  assert.equal(checked.code, 0, checked.output);

  const poll = cloud.inject({ kind: "hold", api: "cloudbuild", method: "GET", path: /\/(operations|builds)\// });
  const killed = tandem.start("apply", "-auto-approve");
  await Promise.race([poll.reached(), killed.done.then(({ output }) => assert.fail(output))]);
  killed.child.kill("SIGKILL");
  await killed.done;
  poll.release();

  // The callback that writes the API's document is still waiting when this plan is saved.
  await tandem.ok("plan", "-out=saved");
  assert.match((await tandem.ok("apply", "saved")).stdout, /url = "https:\/\/shop/);
  const created = (collection) =>
    cloud.requests.filter(({ method, path: url }) => method === "POST" && url.split("?")[0].endsWith(collection));
  assert.deepEqual(
    ["/b", "/builds", "/services", "/apis", "/configs", "/gateways"].map((name) => created(name).length),
    [1, 1, 1, 1, 1, 1],
  );

  await tandem.ok("plan", "-detailed-exitcode");
  assert.match((await tandem.ok("destroy", "-auto-approve")).stdout, /7 destroyed/);
});
