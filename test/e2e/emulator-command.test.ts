import assert from "node:assert/strict";
import { test } from "node:test";
import { createProject } from "../support/project.ts";

test("tandem emulator serves until Ctrl-C, and says so when its port is taken", async (t) => {
  const { tandem } = createProject(t);
  const running = tandem.start("emulator", "-port=0", "-bucket=demo");
  const [url, port] = /http:\/\/127\.0\.0\.1:(\d+)/.exec(await running.printed(/-env/));
  assert.equal((await (await fetch(`${url}/storage/v1/b/demo`)).json()).name, "demo");
  assert.ok((await tandem.ok("emulator", "-env", `-port=${port}`)).stdout.includes(`='${url}/storage/v1/'`));
  assert.match((await tandem.run("emulator", `-port=${port}`)).stderr, /Cannot listen on port/);
  running.child.kill("SIGINT");
  assert.equal((await running.done).code, 0);
});
