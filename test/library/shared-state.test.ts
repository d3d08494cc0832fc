// Each kind of run under `scope = "resources"`, beside an apply that is held in a provisioner.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { deployment } from "../../src/library/library.entry.ts";
import { inProcessProject } from "../support/in-process.ts";

const CONFIG = `
variable "slow" { default = 1 }
resource "terraform_data" "slow" {
  triggers_replace = var.slow
  provisioner "local-exec" { command = "while [ -e hold ]; do sleep 0.05; done" }
}
resource "terraform_data" "seed" {}
resource "terraform_data" "many" { count = length(terraform_data.seed.id) > 0 ? 2 : 0 }
resource "terraform_data" "adopted" {}
`;
const at = (name) => `terraform_data.${name}`;

/** An `onEvent`, and a promise that resolves with the first event of that type. */
function first(type) {
  let onEvent;
  const seen = new Promise<{ holder?: string }>(
    (resolve) => (onEvent = (event) => event.type === type && resolve(event)),
  );
  return [onEvent, seen] as const;
}

async function withSlowApply(t) {
  const project = inProcessProject(t, { "main.tf": CONFIG, hold: "" }, { TANDEM_LOCK_SCOPE: "resources" });
  const env = { ...project.env, TANDEM_LOCK_SCOPE: undefined };
  const stack = (slow) => deployment({ dir: project.dir, env, lockScope: "resources", variables: { slow } });
  const [onEvent, started] = first("step-started");
  const slowApply = stack(1).apply({ targets: [at("slow")], onEvent });
  await started;
  const finish = () => (fs.rmSync(path.join(project.dir, "hold"), { force: true }), slowApply);
  t.after(finish);
  return { ...project, stack, finish };
}

test("rounds, an import, a refresh and a destroy all go on beside it, and a state command does not", async (t) => {
  const project = await withSlowApply(t);
  assert.match(await project.apply("-defer", `-target=${at("seed")}`, `-target=${at("many")}`), /Round 2[^]*3 added/);
  await project.ok("import", at("adopted"), "some-id");
  await project.apply("-refresh-only");
  assert.match(await project.ok("destroy", "-auto-approve", `-target=${at("many[1]")}`), /1 destroyed/);
  assert.match((await project.run("state", "rm", at("adopted"))).stderr, /locked by runs that share it/);
  const { runs } = JSON.parse(await project.ok("lock", "status", "-json"));
  assert.deepEqual(
    runs.map(({ writes, granted, liveness }) => [writes, granted, liveness]),
    [[[at("slow")], true, "alive"]],
  );

  const removal = project.ok("state", "rm", "-lock-timeout=2m", at("slow"));
  await project.finish();
  await removal;
  assert.deepEqual(await project.stack(1).stateList(), ["adopted", "many[0]", "seed"].map(at));
  assert.deepEqual(
    fs.readdirSync(project.dir).filter((name) => /tandem|lock\.info/.test(name)),
    [],
  );
});

test("a call that conflicts with another of this process waits for it, and then plans again", async (t) => {
  const project = await withSlowApply(t);
  const [onEvent, waiting] = first("lock-waiting");
  const second = project.stack(2).apply({ targets: [at("slow")], onEvent });
  assert.match((await waiting).holder!, /which has claimed terraform_data\.slow/);
  await project.finish();
  const { add, remove } = (await second).counts;
  assert.deepEqual({ add, remove }, { add: 1, remove: 1 });
});
