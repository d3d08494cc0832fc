import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { createProject } from "../support/project.ts";

const output = (expression) => `output "o" { value = ${expression} }`;

/** Locals, each made from the one before. */
function chain(length, next) {
  const lines = Array.from({ length }, (_, index) => `l${index + 1} = ${next(`local.l${index}`)}`);
  return `locals {\nl0 = "x"\n${lines.join("\n")}\n}\n${output(`local.l${length}`)}`;
}

const CUBE = "[for a in range(999) : [for b in range(999) : [for c in range(999) : c]]]";
const BLOW_UPS: Record<string, [string, RegExp]> = {
  "a huge count": ['resource "terraform_data" "a" { count = 1e12 }', /at most 1000000 instances/],
  "a module that calls itself twice": ['module "a" { source = "./" }\nmodule "b" { source = "./" }', /itself/],
  "a huge argument to a function": [
    output('[range(1e9), format("%999999999d", 1), setproduct(range(999), range(999), range(999))]'),
    /1024 values[^]*width[^]*5000000/,
  ],
  "nested loops, even inside try": [output(`try(${CUBE}, null)`), /loops that make more than 5000000/],
  "a file with no end": [output('file("/dev/zero")'), /limit of 256 MiB/],
  "a list that doubles": [chain(60, (last) => `[${last}, ${last}]`), /written out/],
  "a string that doubles": [chain(60, (last) => `"\${${last}}\${${last}}"`), /Value too large/],
  "a value too deep for the state": [chain(201, (last) => `[${last}]`), /nested more than 200 deep/],
  "an expression too deep to parse": [output("[".repeat(100_000)), /256/],
};

for (const [name, [text, cause]] of Object.entries(BLOW_UPS)) {
  test(`${name} is refused at its line, within 1 GiB`, async (t) => {
    const { tandem } = createProject(t, { "main.tf": text }, { NODE_OPTIONS: "--max-old-space-size=1024" });
    const { code, stderr } = await tandem.run("plan");
    assert.equal(code, 1, stderr);
    assert.match(stderr, /on main\.tf line \d+/);
    assert.match(stderr.replace(/\s+/g, " "), cause);
  });
}

test("counts that multiply through modules are refused before the instances are made", async (t) => {
  const call = 'module "m" {\n source = "./m"\n count = 5000\n}';
  const files = { "main.tf": call, "m/main.tf": call, "m/m/main.tf": 'resource "terraform_data" "a" {}' };
  const { tandem } = createProject(t, files, { NODE_OPTIONS: "--max-old-space-size=256" });
  const { code, stderr } = await tandem.run("plan");
  assert.equal(code, 1, stderr);
  assert.equal(stderr.match(/Error: Too many instances/g)?.length, 1);
});

test("a value at the limit of depth survives a saved plan and the state", async (t) => {
  const deep = chain(198, (last) => `{ a = ${last} }`);
  const { tandem } = createProject(t, { "main.tf": `${deep}\nresource "terraform_data" "a" { input = [local.l198] }` });
  await tandem.ok("plan", "-out=plan");
  await tandem.ok("apply", "plan");
  await tandem.ok("plan", "-detailed-exitcode");
});

test("a plan past the limit of size is neither saved nor read", async (t) => {
  const { tandem, exists } = createProject(t, {
    "main.tf": `
      locals { text = sensitive(join("", [for i in range(8) : format("%1000000d", i)])) }
      resource "terraform_data" "a" {
        count            = 50
        triggers_replace = local.text
      }`,
    packed: Buffer.concat([Buffer.from("tandem-plan 1\n"), ...Array(501).fill(gzipSync(Buffer.alloc(2 ** 20)))]),
  });
  assert.match((await tandem.run("plan", "-out=saved")).stderr, /too large to save[^]*500 MiB/);
  assert.equal(exists("saved"), false);
  assert.match((await tandem.run("apply", "packed")).stderr, /limit of 500 MiB/);
});
