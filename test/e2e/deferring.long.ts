import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { checkKills } from "../support/deferring-kills.ts";
import { contentsOf, randomConfiguration } from "../support/deferring.ts";
import { inProcessProject } from "../support/in-process.ts";
import { startKubernetes } from "../support/kubernetes.ts";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const SEEDS = Number(process.env.SEEDS ?? 8);

const cluster = ({ port, certificate, token }) => `
resource "terraform_data" "cluster" { input = "https://127.0.0.1:${port}" }
provider "kubernetes" {
  host                   = terraform_data.cluster.output
  token                  = "${token}"
  cluster_ca_certificate = file("${certificate.file}")
}
resource "kubernetes_manifest" "definition" {
  manifest = {
    apiVersion = "apiextensions.k8s.io/v1"
    kind       = "CustomResourceDefinition"
    metadata   = { name = "widgets.example.com" }
    spec = {
      group = "example.com"
      scope = "Cluster"
      names = { plural = "widgets", kind = "Widget" }
      versions = [{
        name    = "v1"
        served  = true
        storage = true
        schema  = { openAPIV3Schema = { type = "object", properties = { size = { type = "integer" } } } }
      }]
    }
  }
  wait {
    condition {
      type   = "Established"
      status = "True"
    }
  }
}
resource "kubernetes_manifest" "widget" {
  manifest   = { apiVersion = "example.com/v1", kind = "Widget", metadata = { name = "one" }, size = 3 }
  depends_on = [kubernetes_manifest.definition]
}
`;

test("one apply configures a provider from a resource, and makes a CRD and its object", needsTools, async (t) => {
  const server = await startKubernetes(t, { controllers: false });
  const { tandem, terraform } = createProject(t, { "main.tf": cluster(server) });
  await terraform.ok("init");
  await tandem.ok("init");
  assert.equal((await tandem.run("plan")).code, 1);

  const { output } = await tandem.ok("apply", "-auto-approve", "-defer");
  assert.match(
    output,
    /definition is deferred: its provider's configuration[^]*Round 2[^]*widget is deferred: its provider/,
  );
  assert.match(output, /Round 3[^]*3 added, 0 changed, 0 destroyed/);
  assert.equal((await server.api("GET", "/apis/example.com/v1/widgets/one")).size, 3);
  await terraform.ok("plan", "-detailed-exitcode");

  assert.match((await tandem.ok("destroy", "-auto-approve", "-defer")).output, /3 destroyed/);
  assert.equal(await server.api("GET", "/apis/example.com/v1/widgets/one"), undefined);
});

test("rounds end in the state that staged terraform apply -target gives", needsTools, async (t) => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const [ours, theirs] = [inProcessProject(t), createProject(t)];
    for (const version of [1, 2]) {
      const { files, stages } = randomConfiguration(seed, version);
      for (const project of [ours, theirs]) project.write(files);
      await ours.ok("init");
      await ours.apply("-defer");
      await theirs.terraform.ok("init");
      for (const stage of [...stages, []])
        await theirs.terraform.ok("apply", "-auto-approve", ...stage.map((address) => `-target=${address}`));
      const [got, wanted] = [ours, theirs].map(({ read }) => contentsOf(read("terraform.tfstate")));
      assert.deepEqual(got, wanted, `seed ${seed}, version ${version}`);
    }
  }
});

test("a kill in any round is recovered, and no object is made twice", async (t) => {
  const link = (n: number) => `resource "terraform_data" "r${n}" {
    count = ${n === 1 ? 1 : `length(terraform_data.r${n - 1}[0].output)`}
    input = "x"
    provisioner "local-exec" { command = "while [ -e hold${n} ]; do echo held; sleep 0.1; done" }
  }
  output "o${n}" { value = terraform_data.r${n}[0].id }\n`;
  for (const round of [1, 2, 3]) {
    const project = inProcessProject(t, { "main.tf": [1, 2, 3].map(link).join(""), [`hold${round}`]: "" });
    const killed = project.tandem.start("apply", "-auto-approve", "-defer");
    const output = await killed.printed(/\(local-exec\): held/);
    killed.child.kill("SIGKILL");
    fs.rmSync(path.join(project.dir, `hold${round}`));
    await killed.done;

    await project.apply("-defer");
    const { outputs } = JSON.parse(project.read("terraform.tfstate"));
    for (let n = 1; n < round; n++) assert.ok(output.includes(outputs[`o${n}`].value), `r${n} was made again`);
    assert.equal(Object.keys(outputs).length, 3);
    await project.ok("plan", "-detailed-exitcode");
  }
});

test("a kill at a random change of a random configuration is recovered", async (t) => {
  const rounds = new Set<number>();
  for (let seed = 2; seed <= 1 + 3 * SEEDS; seed++) for (const round of await checkKills(t, seed)) rounds.add(round);
  assert.ok(
    [1, 2, 3].every((round) => rounds.has(round)),
    `the kills were in rounds ${[...rounds].join()}`,
  );
});
