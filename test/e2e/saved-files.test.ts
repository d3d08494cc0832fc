import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const FILES = {
  "main.tf": `variable "a" {}
variable "b" {}
resource "terraform_data" "é" {
  input = <<-TEXT
  café \${var.a}
  TEXT
}
output "all" { value = [terraform_data.é.input, var.b, local.c] }
`,
  "more.tf.json": json({ locals: { c: "né" } }),
  "terraform.tfvars": 'a = "Zoë"\n',
  "b.auto.tfvars.json": json({ b: "über" }),
  "tandem.hcl": "# réglages\nparallelism = 3\n",
  ".terraform.lock.hcl": "# généré\n",
  "terraform.tfstate": json({ version: 4, serial: 7, lineage: "été", outputs: {}, resources: [] }),
};
const CLEAN = ["café Zoë\n", "über", "né"];
const APPLY = ["apply", "-auto-approve"];

const saved = (change, only = /./) =>
  Object.fromEntries(Object.entries(FILES).map(([name, text]) => [name, only.test(name) ? change(text) : text]));

async function applied(t, files, engine = "tandem") {
  const project = createProject(t, files);
  await project[engine].ok(...APPLY);
  const { lineage, outputs } = JSON.parse(project.read("terraform.tfstate"));
  assert.equal(lineage, "été");
  return outputs.all.value;
}

test("a byte order mark, tabs, a missing final newline and editors' litter change nothing", async (t) => {
  const litter = { "._main.tf": "\0\x05", ".#main.tf": "{", "#main.tf#": "{", "main.tf~": "{" };
  const files = saved((text) => `\ufeff${text.replaceAll("  ", "\t").trimEnd()}`);
  assert.deepEqual(await applied(t, { ...files, ...litter }), CLEAN);
});

test("CRLF, decomposed accents and Windows-1252 in JSON give what Terraform gives", needsTools, async (t) => {
  const windows = saved((text) => text.replaceAll("\n", "\r\n"));
  const others = {
    ...saved((text) => Buffer.from(text, "latin1"), /\.json$|\.hcl$/),
    "terraform.tfvars": FILES["terraform.tfvars"].normalize("NFD"),
  };
  for (const files of [windows, others])
    assert.deepEqual(await applied(t, files), await applied(t, files, "terraform"));
});

test("a file in UTF-16 is refused by name, and the state is left as it was", async (t) => {
  for (const [name, text] of Object.entries(FILES)) {
    const project = createProject(t, { ...FILES, [name]: Buffer.from(`\ufeff${text}`, "utf16le") });
    const before = project.read("terraform.tfstate");
    const { code, stderr } = await project.tandem.run(...APPLY);
    assert.equal(code, 1);
    assert.ok(stderr.includes(`${name} is encoded as UTF-16`), stderr);
    assert.equal(project.read("terraform.tfstate"), before);
  }
});

test(
  "a real plugin runs where every folder has spaces and accents, under a lock file from Windows",
  needsTools,
  async (t) => {
    const work = "Mes projets/l'été (2)";
    const project = createProject(t, {
      [`${work}/main.tf`]: 'module "m" { source = "./modèle à part" }',
      [`${work}/modèle à part/main.tf`]: `resource "local_file" "f" {
      filename = "\${path.module}/reçu.txt"
      content  = "ok"
      provisioner "local-exec" { command = "pwd > where" }
    }`,
    });
    const folder = path.join(project.dir, work);
    Object.assign(project.env, { HOME: folder, TMPDIR: folder, TF_DATA_DIR: "données locales" });
    await project.tandem.ok(`-chdir=${work}`, "init");
    const lock = `${work}/.terraform.lock.hcl`;
    project.write({ [lock]: `\ufeff${project.read(lock).replaceAll("\n", "\r\n")}` });
    await project.tandem.ok(`-chdir=${work}`, "plan", "-out=le plan");
    await project.tandem.ok(`-chdir=${work}`, "apply", "le plan");
    assert.equal(project.read(`${work}/modèle à part/reçu.txt`), "ok");
    assert.equal(project.read(`${work}/where`).trim(), fs.realpathSync(folder));
  },
);
