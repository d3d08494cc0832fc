// The machine lets a run down: a full disk, a read-only folder, a reader that leaves, a bug in Tandem itself.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { initialized } from "../support/backends/process-contract.ts";
import { httpSite } from "../support/backends/sites.ts";
import { createProject, startProcess } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";

const APPLY = ["apply", "-auto-approve"];
const STACK_TRACE = /^\s+at .*:\d+/m;
const NOBODY = 65534;

/** Each create adds its index to the file `made`. */
const things = (count) => `
  resource "terraform_data" "a" {
    count = ${count}
    input = format("%500d", count.index)
    provisioner "local-exec" { command = "echo \${count.index} >> made" }
  }`;

const made = (project) => project.read("made").trim().split("\n");
const stored = (project) => JSON.parse(project.read("terraform.tfstate")).resources.flatMap((one) => one.instances);

/** Runs a shell script in which `tandem` is a command. */
function shell({ dir, env }, script) {
  const args = ["-c", `tandem() { "$0" "$LAUNCHER" "$@"; }; ${script}`, process.execPath];
  return startProcess("bash", args, { cwd: dir, env: { ...env, LAUNCHER: path.join(ROOT, "bin/tandem.js") } }).done;
}

/** Has every later run load `code` first. */
function preload(project, code) {
  project.write({ "preload.cjs": code });
  project.env.NODE_OPTIONS = "--require ./preload.cjs";
}

test("a disk that fills up during an apply stops it, and nothing made is forgotten", async (t) => {
  const project = createProject(t, { "main.tf": things(30) });
  const { code, stderr } = await shell(project, "ulimit -f 24; tandem apply -auto-approve -parallelism=2");
  assert.equal(code, 1);
  assert.match(stderr.replace(/\s+/g, " "), /larger than the system allows/);
  assert.doesNotMatch(stderr, STACK_TRACE);
  const before = made(project);
  assert.ok(before.length > 0 && before.length < 30, stderr);
  const { stdout } = await project.tandem.ok("state", "list");
  for (const index of before) assert.ok(stdout.includes(`a[${index}]`), `${index} was forgotten:\n${stderr}`);
  await project.tandem.ok(...APPLY);
  assert.equal(stored(project).length, 30);
});

test("output that the disk cuts short is an error, but a reader that leaves is none", async (t) => {
  const project = createProject(t, { "main.tf": things(5) }, { TF_LOG: "debug", TF_LOG_PATH: "missing/log" });
  const { child, done } = project.tandem.start(...APPLY);
  for (const stream of [child.stdout, child.stderr]) stream.destroy();
  assert.equal((await done).code, 0);
  assert.equal(stored(project).length, 5);

  const { code, stderr } = await shell(project, "ulimit -f 1; tandem state pull > copy");
  assert.equal(code, 1);
  assert.match(stderr, /Error: The output is incomplete/);
});

test("in a read-only folder nothing is begun, and the error names the cause", async (t) => {
  const project = createProject(t, { "main.tf": things(1) });
  // Permissions do not bind root, so there the run becomes another user.
  preload(project, `if (process.getuid() === 0) process.setuid(${NOBODY});`);
  fs.chmodSync(path.dirname(project.dir), 0o755);
  fs.chmodSync(project.dir, 0o555);
  const { code, stderr } = await project.tandem.run(...APPLY);
  fs.chmodSync(project.dir, 0o755);
  if (process.getuid!() === 0 && /EACCES|Cannot find/.test(stderr) && stderr.includes(ROOT))
    return t.skip("only root can read this checkout");
  assert.equal(code, 1);
  assert.match(stderr.replace(/\s+/g, " "), /terraform\.tfstate: permission was denied/);
  assert.equal(project.exists("made"), false);
});

test("a corrupt or newer state is refused and left as it is", async (t) => {
  const states = ['{"version": 4, "resources": [{"mo', '{"version": 5}', '{"version": 4, "resources": 7}'];
  for (const state of states) {
    const project = createProject(t, { "main.tf": things(1), "terraform.tfstate": state });
    const { code, stderr } = await project.tandem.run(...APPLY);
    assert.equal(code, 1);
    assert.match(stderr, /Error: .*state[^]*terraform\.tfstate/);
    assert.deepEqual(fs.readdirSync(project.dir).sort(), ["main.tf", "terraform.tfstate"]);
    assert.equal(project.read("terraform.tfstate"), state);
  }
});

test("warnings and news of retries stay out of output that programs read", async (t) => {
  const place = await (await httpSite(t))(t);
  const project = await initialized(t, place, things(1), { TF_CLI_CONFIG_FILE: "missing.tfrc" });
  await project.tandem.ok(...APPLY);
  assert.equal(JSON.parse((await project.tandem.ok("validate", "-json")).stdout).warning_count, 0);
  let refusals = 0;
  place.network.decide = () => (refusals++ < 3 ? "unavailable" : undefined);
  const { stdout, stderr } = await project.tandem.ok("show", "-json");
  assert.equal(JSON.parse(stdout).values.root_module.resources.length, 1);
  assert.match(stderr, /503[^]*missing\.tfrc/);
});

const BUGS = {
  "an uncaught exception": "setImmediate(() => { throw new Error('a planted bug'); }); return spawn(...args);",
  "an unhandled rejection": "Promise.reject(new Error('a planted bug')); return spawn(...args);",
  "an exception that leaves a step waiting for ever": `
    setImmediate(() => { throw new Error("a planted bug"); });
    const child = spawn(...args);
    child.emit = () => true;
    const wait = setTimeout; // Spares the test the minute that is given to work in flight.
    globalThis.setTimeout = (action, ms) => wait(action, ms === 60000 ? 100 : ms);
    return child;`,
};

for (const [name, bug] of Object.entries(BUGS)) {
  test(`after ${name} in the middle of an apply, the state is saved and unlocked`, async (t) => {
    const middle = `
      resource "terraform_data" "middle" {
        depends_on = [terraform_data.a]
        provisioner "local-exec" { command = "exec sleep 0.1" }
      }
      resource "terraform_data" "never" { depends_on = [terraform_data.middle] }`;
    const project = createProject(t, { "main.tf": things(3) + middle });
    preload(
      project,
      `const children = require("node:child_process");
      const { spawn } = children;
      children.spawn = (...args) => {
        if (!JSON.stringify(args[1]).includes("sleep 0.1")) return spawn(...args);
        ${bug}
      };`,
    );
    const { code, output } = await project.tandem.run(...APPLY);
    assert.equal(code, 1, output);
    assert.match(output, /Error: Unexpected failure\s+a planted bug/);
    assert.doesNotMatch(output, STACK_TRACE);
    assert.equal(stored(project).filter((instance) => "index_key" in instance).length, 3);
    assert.doesNotMatch(project.read("terraform.tfstate"), /never/);
    assert.equal(project.exists(".terraform.tfstate.lock.info"), false);
  });
}

test("infinity, which a state cannot hold, is an error with its line, and the rest is stored", async (t) => {
  const { tandem } = createProject(t, {
    "main.tf": `resource "terraform_data" "a" {}
resource "terraform_data" "b" { input = 1 / 0 }
output "late" { value = [1 / (length(terraform_data.a.id) - 36)] }
output "fine" { value = 7 }`,
  });
  const { code, stderr } = await tandem.run(...APPLY);
  assert.equal(code, 1);
  assert.match(stderr, /Value cannot be stored[^]*main.tf line 2/);
  assert.match(stderr, /main.tf line 3[^]*"late" has an infinite number/);
  assert.equal((await tandem.ok("state", "list")).stdout, "terraform_data.a\n");
  assert.equal((await tandem.ok("output", "-raw", "fine")).stdout, "7");
});
