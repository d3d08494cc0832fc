// What roots share, on real plugins: the scheduler's keys, the writer of bucket grants, and plugin processes.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { suite, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { configurationNeedsFolder } from "../../src/providers/plugin/sharing/folder.ts";
import { objectValue, stringValue } from "../../src/values/value.ts";
import { APPLY, grants, nodePool, OLD_PLUGIN, POLICY_WRITE, VIEWER } from "../support/contention.ts";
import { policyWrites, startEmulator } from "../support/google.ts";
import { AWS_PROVIDER, startMoto } from "../support/moto.ts";
import { pluginsOf } from "../support/plugins.ts";
import { createProject, tempDir } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const GOOGLE = `terraform {\nrequired_providers {\ngoogle = { source = "hashicorp/google", version = "${OLD_PLUGIN}" }\n}\n}\n`;
const READS_FIRST =
  'data "terraform_remote_state" "r" {\nbackend = "local"\nconfig = { path = "../first/terraform.tfstate" }\n}\n';

/** The roots need the same plugins, so the first one's `init` serves them all. */
async function estate(t, roots, env = {}) {
  const names = Object.keys(roots);
  const project = createProject(t, Object.fromEntries(names.map((name) => [`${name}/main.tf`, roots[name]])), env);
  await project.tandem.ok(`-chdir=${names[0]}`, "init");
  for (const name of names.slice(1)) {
    for (const file of [".terraform", ".terraform.lock.hcl"])
      fs.cpSync(path.join(project.dir, names[0], file), path.join(project.dir, name, file), { recursive: true });
  }
  return { ...project, ...project.tandem };
}

test("a plugin's configuration keeps it in the root's folder if it may lead to a file or a command there", (t) => {
  const dir = tempDir(t);
  fs.writeFileSync(path.join(dir, "ca.pem"), "");
  fs.writeFileSync(path.join(dir, "profiles"), "[default]\ncredential_process = ./login\n");
  const needsFolder = (setting, env = {}) =>
    configurationNeedsFolder(
      "registry.terraform.io/hashicorp/aws",
      objectValue([["any", stringValue(setting)]]),
      { HOME: dir, ...env },
      [dir],
    );
  assert.deepEqual([needsFolder("us-east-1"), needsFolder(path.join(dir, "ca.pem"))], [false, false]);
  assert.ok(needsFolder("ca.pem"));
  assert.ok(needsFolder("us-east-1", { AWS_CA_BUNDLE: "ca.pem" }));
  assert.ok(needsFolder("us-east-1", { AWS_CONFIG_FILE: path.join(dir, "profiles") }));
});

suite("roots on real plugins", { ...needsTools, concurrency: 2 }, () => {
  test("changes to one cluster's pools take turns across roots", async (t) => {
    const { cloud, env } = await startEmulator(t, { latencyMs: 0, gkeRule: "cluster", gkeOperationMs: 300 });
    const cluster = cloud.gke.addCluster("main");
    const untilEnded = async (request) => {
      const operation = cloud.gke.operations.find(request.path.split("/").at(-1));
      while (operation.endsAtMs > cloud.clock.elapsed()) await sleep(20, undefined, { ref: false });
    };
    cloud.inject({ kind: "run", path: /\/operations\//, times: Infinity, action: untilEnded });
    const { ok, write } = await estate(t, { a: GOOGLE + nodePool("a", 1), b: GOOGLE + nodePool("b", 1) }, env);
    write({
      "tandem.hcl": 'resource "google_container_node_pool" {\nconflict_key {\nname = "pools of ${self.cluster}"\n}\n}',
    });
    const { stdout } = await ok(...APPLY, "-all");
    assert.match(stdout, /Waiting for its turn on .*pools of main/);
    assert.deepEqual([cluster.pools.size, cloud.gke.operations.refusals], [2, 0]);
  });

  test("the grants of several roots on one bucket go through one writer", async (t) => {
    const { cloud, env } = await startEmulator(t, { latencyMs: 0 });
    const bucket = cloud.storage.addBucket("shared");
    const { start } = await estate(
      t,
      { a: GOOGLE + grants(2, "a"), b: GOOGLE + grants(2, "b"), c: GOOGLE + grants(2, "c") },
      env,
    );
    // Separate writers would each have read the policy by then, and all but one would lose.
    const held = cloud.inject({ ...POLICY_WRITE, kind: "hold" });
    const running = start(...APPLY, "-all");
    await running.printed((output) => output.match(/: Creating/g)?.length === 6);
    await held.reached(1);
    held.release();
    const { code, output } = await running.done;
    assert.deepEqual([code, bucket.members(VIEWER).length], [0, 6], output);
    const statuses = policyWrites(cloud).map(({ status }) => status);
    assert.ok(statuses.length <= 3 && !statuses.includes(412), String(statuses));
  });

  test("AWS roots share one process, and a relative path still leads to each root's own file", async (t) => {
    const moto = await startMoto(t);
    const bucket = (name) => `${AWS_PROVIDER}resource "aws_s3_bucket" "b" { bucket = "bucket-${name}" }
      resource "terraform_data" "pause" {
        input = aws_s3_bucket.b.id
        provisioner "local-exec" { command = "echo paused; until [ -e ../go ]; do sleep 0.01; done" }
      }
      resource "aws_s3_object" "o" {
        bucket = terraform_data.pause.output
        key    = "k"
        acl    = "public-read"
        source = "made-later.txt"
      }`;
    const { start, write } = await estate(t, { a: bucket("a"), b: bucket("b") }, moto.env);
    const running = start(...APPLY, "-all");
    await running.printed((output) => output.match(/\): paused/g)?.length === 2);
    assert.equal(pluginsOf(running.child, "aws").length, 1);
    write({ "a/made-later.txt": "of a", "b/made-later.txt": "of b", go: "" });
    const { code, output } = await running.done;
    assert.equal(code, 0, output);
    const stored = await Promise.all(
      ["a", "b"].map(async (name) => (await fetch(`${moto.url}/bucket-${name}/k`)).text()),
    );
    assert.deepEqual(stored, ["of a", "of b"]);
  });

  test("a data source waits for the object that an earlier root is about to change or make", async (t) => {
    const first = (text) => `resource "local_file" "f" {\nfilename = "../made.txt"\ncontent = "${text}"\n}
      output "file" { value = local_file.f.filename }`;
    const copy = (filename) =>
      `data "local_file" "f" { filename = ${filename} }\noutput "got" { value = data.local_file.f.content }`;
    const { ok, write } = await estate(t, {
      first: first("one"),
      named: READS_FIRST + copy("data.terraform_remote_state.r.outputs.file"),
      unnamed: READS_FIRST + copy('"./../made.txt"'),
    });
    const made = (await ok(...APPLY, "-all")).stdout;
    assert.match(
      made,
      /Root named[^]*local_file.f will be read during apply[^]*Root unnamed[^]*is deferred[^]*Round 2/,
    );
    assert.match(made, /named\/got = "one"[^]*unnamed\/got = "one"/);
    write({ "first/main.tf": first("two") });
    assert.match((await ok(...APPLY, "-all")).stdout, /^\W?named\/got = "two"/m);
  });
});
