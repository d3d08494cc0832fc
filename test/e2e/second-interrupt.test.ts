import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { createProject } from "../support/project.ts";

test("a second Ctrl-C exits while a request is unanswered, and the next run names that change", async (t) => {
  const server = http.createServer((request, response) => {
    if (request.method === "GET") response.writeHead(404).end();
    else server.emit("write");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const files = { "main.tf": 'resource "nomad_namespace" "slow" { name = "slow" }' };
  const { tandem } = createProject(t, files, { NOMAD_ADDR: address });

  const run = tandem.start("apply", "-auto-approve");
  await Promise.race([once(server, "write"), run.done.then(({ output }) => assert.fail(output))]);
  run.child.kill("SIGINT");
  await run.printed(/Interrupt received/);
  run.child.kill("SIGINT");
  const { code, output } = await run.done;
  assert.equal(code, 1);
  assert.match(output, /Two interrupts received/);
  assert.match((await tandem.ok("plan")).output, /The create of nomad_namespace\.slow was interrupted/);
});
