// The example in examples/nomad-teams, run as whole processes against a real server.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { createProject } from "./project.ts";
import { ROOT } from "./tools.ts";

const WIDE = ["-auto-approve", "-parallelism=60"];

export async function teamsProject(t, nomad, teams = 20) {
  const files = { "main.tf": fs.readFileSync(path.join(ROOT, "examples/nomad-teams/main.tf"), "utf8") };
  if (teams !== 20)
    files["terraform.tfvars.json"] = JSON.stringify({ teams: Array.from({ length: teams }, (_, i) => `team-${i}`) });
  const project = createProject(t, files, nomad.env);
  const init = await project.tandem.ok("init");

  const counts = () =>
    Promise.all(
      ["/namespaces", "/acl/policies", "/acl/tokens"].map(async (list) => (await nomad.api("GET", list)).length),
    );
  const timed = async (...args) => {
    const start = performance.now();
    await project.tandem.ok(...args);
    return performance.now() - start;
  };

  /** Apply, an empty plan and destroy, each checked against the server. Resolves to their times in milliseconds. */
  async function round(afterApply = async () => {}) {
    const before = await counts();
    const apply = await timed("apply", ...WIDE);
    assert.deepEqual(
      await counts(),
      before.map((count) => count + teams),
    );
    await afterApply();
    const plan = await timed("plan", "-detailed-exitcode", "-parallelism=60");
    const destroy = await timed("destroy", ...WIDE);
    assert.deepEqual(await counts(), before);
    return { apply, plan, destroy };
  }
  return { project, init, round };
}
