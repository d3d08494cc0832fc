import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const UNTIDY = `variable   region {
type="string"
    default = "\${ "europe" }" # where
}
variable "zones" { type = list }

locals {
\ta= - 1 # first
  größe =[ - 1, ! x, 1 - - 2, f( y ... )]   // second
  b = {for k,v in[1]:k=>-v... if v>0}
 nested = [{
 c = a . b [ 0 ] . * . c
 }]
  d = "\${
  e ?
  1 : 2
  }"
  text = <<-E
     keep   \${ this } %{ if ! x ~} as it is %{ endif }
  E
  g = provider :: p :: f ( "x\${{a=1}}" )
}
`;

test("fmt writes the same bytes as tofu fmt", needsTools, async (t) => {
  const files = {
    "lf.tf": UNTIDY,
    "old.tf": Buffer.from("a=1 # café\n", "latin1"),
    "crlf.tf": UNTIDY.replaceAll("\n", "\r\n"),
    "sub dir/é.tfvars": "\ufeffa=1\nbcd=2",
  };
  const [ours, theirs] = [createProject(t, files), createProject(t, files)];

  const listed = await ours.tandem.ok("fmt", "-recursive");
  await theirs.tofu.ok("fmt", "-recursive");

  assert.equal(listed.stdout, "crlf.tf\nlf.tf\nold.tf\nsub dir/é.tfvars\n");
  for (const name of Object.keys(files)) {
    const [actual, expected] = [ours, theirs].map(({ dir }) => fs.readFileSync(path.join(dir, name), "latin1"));
    assert.equal(actual, expected);
  }
  await ours.tandem.ok("fmt", "-check", "-recursive");
});

test("fmt -check -diff shows the change, exits with 3 and writes nothing", async (t) => {
  const project = createProject(t, { "a.tf": "a=1\n", ".hidden.tf": "a=1\n", "sub/b.tf": "a=1\n" });
  const { code, stdout } = await project.tandem.run("fmt", "-check", "-diff");
  assert.equal(stdout, "a.tf\n--- old/a.tf\n+++ new/a.tf\n@@ -1 +1 @@\n-a=1\n+a = 1\n");
  assert.deepEqual([code, project.read("a.tf")], [3, "a=1\n"]);
});

test("fmt leaves a broken file alone, formats the rest and keeps their modes", async (t) => {
  const risky = 'a = "${(b)\n+ (c)}"\n';
  const project = createProject(t, { "a.tf": "a=[\n", "b.tfvars": "a    =    1\n", "c.tf": risky });
  fs.chmodSync(path.join(project.dir, "b.tfvars"), 0o600);
  const { code, stderr } = await project.tandem.run("fmt");
  assert.match(stderr, /Error: Missing expression/);
  assert.deepEqual([code, ...["a.tf", "b.tfvars", "c.tf"].map(project.read)], [2, "a=[\n", "a = 1\n", risky]);
  assert.equal(fs.statSync(path.join(project.dir, "b.tfvars")).mode & 0o777, 0o600);
});

test("fmt - formats standard input", async (t) => {
  const { child, done } = createProject(t).tandem.start("fmt", "-");
  child.stdin.end("a=1\n");
  assert.equal((await done).stdout, "a = 1\n");
});
