// Random configurations, whole and cut into roots, and the checks that -all treats the two alike.
import assert from "node:assert/strict";
import { assertNoneMadeAgain, gated, killOneChange } from "./deferring-kills.ts";
import { contentsOf } from "./deferring.ts";
import { inProcessProject } from "./in-process.ts";
import { seededRandom } from "./virtual-clock.ts";

const SECRET = "hush-hush";
const MAX_ROUNDS = 12;

/** Later versions change values and keys, add blocks, and take blocks away. */
const VERSIONS = [
  { version: 1, leftOut: 2 },
  { version: 2, leftOut: 0 },
  { version: 3, leftOut: 3 },
];

const READER = `variable "root" {}
data "terraform_remote_state" "it" {
  backend = "local"
  config  = { path = "../\${var.root}/terraform.tfstate" }
}
output "outputs" { value = data.terraform_remote_state.it.outputs }
`;

/** The ways for a root to get the list `name` from the root `from`. */
const LINKS = [
  (name, from) => ({
    text: `data "terraform_remote_state" "${name}" {
      backend = "local"
      config  = { path = "../${from}/terraform.tfstate" }
    }
    locals { ${name} = data.terraform_remote_state.${name}.outputs.${name} }\n`,
  }),
  (name, from) => ({
    text: `module "${name}" {
      source   = "../modules/reader"
      for_each = toset(["${from}"])
      root     = each.key
    }
    locals { ${name} = module.${name}["${from}"].outputs.${name} }\n`,
  }),
  (name, from) => ({
    text: `variable "${name}" {}\nlocals { ${name} = var.${name} }\n`,
    input: `input "${name}" { root = "${from}" }\n`,
  }),
];

/** Block `bN` gives the list `lN`, which later blocks use for their instances, their values and their triggers. */
function randomBlocks(seed: number, version: number) {
  const random = seededRandom(seed);
  const below = (bound: number) => Math.floor(random() * bound);
  let root = 0;
  return Array.from({ length: 7 + below(3) }, (_, n) => {
    // The first four blocks are in every version, and reach every root that there is.
    if (n > 0 && n < 4 && below(3) > 0) root++;
    const uses = n === 0 ? [] : [n - 1 - below(Math.min(n, 2)), below(n)];
    const [source, other] =
      n === 0 ? ['["first"]', '["first"]'] : uses.map((used) => `nonsensitive(sensitive(local.l${used}))`);
    const digest = `substr(md5(join("", ${other})), 0, 3)`;
    const own = below(2) ? version : 0;
    const repetition = [
      "",
      `count = parseint(substr(md5(join("", ${source})), 0, 1), 16) % 3`,
      `for_each = toset([for i, v in ${source} : "\${i}\${substr(md5(v), 0, 2)}" if i < 2])`,
    ][below(3)];
    const instances = repetition ? `terraform_data.b${n}` : `[terraform_data.b${n}]`;
    // An input is known as soon as what it is made of is, and an output only after the apply.
    const attribute = below(3) ? "output" : "input";
    const isSecret = below(4) === 0;
    // Terraform too finds a cycle if such a block is removed while what it uses is replaced.
    const createsFirst = below(4) === 0 && n < 4;
    const list = `concat([for one in ${instances} : "\${one.${attribute}}${isSecret ? SECRET : ""}"], ["end"])`;
    const text = `resource "terraform_data" "b${n}" {
        ${repetition}
        input            = "\${${digest}}${"x".repeat(own)}"
        triggers_replace = ${["0", own, digest][below(3)]}
        lifecycle { create_before_destroy = ${createsFirst} }
      }
      locals { l${n} = ${isSecret ? `sensitive(${list})` : list} }
      output "l${n}" {
        value     = local.l${n}
        sensitive = ${isSecret}
      }\n`;
    return { root: n < 4 ? root : below(root + 1), uses, text, link: LINKS[below(LINKS.length)] };
  });
}

function configurations(seed: number, { version, leftOut }) {
  const blocks = randomBlocks(seed, version).slice(0, -leftOut || undefined);
  const texts: string[] = [];
  const inputs: string[] = [];
  const linked = new Set<string>();
  for (const block of blocks) {
    // A block goes no earlier than those that it uses.
    block.root = Math.max(block.root, ...block.uses.map((used) => blocks[used].root));
    texts[block.root] = (texts[block.root] ?? "") + block.text;
    for (const used of block.uses) {
      if (blocks[used].root === block.root || linked.has(`${block.root} ${used}`)) continue;
      linked.add(`${block.root} ${used}`);
      const { text, input = "" } = block.link(`l${used}`, `r${blocks[used].root}`);
      texts[block.root] += text;
      inputs[block.root] = (inputs[block.root] ?? "") + input;
    }
  }
  // Only a root with inputs is named, so that the others have to be found.
  const settings = inputs.map((text, root) => (text ? `root "r${root}" {\n${text}}\n` : "")).join("");
  return {
    roots: texts.map((_, root) => `r${root}`),
    whole: { "main.tf": blocks.map(({ text }) => text).join("") },
    cut: {
      ...Object.fromEntries(texts.map((text, root) => [`r${root}/main.tf`, text])),
      "modules/reader/main.tf": READER,
      "tandem.hcl": settings,
    },
  };
}

function statesOf({ read, exists }, roots: string[]) {
  const states = roots.map((root) => {
    const file = `${root}/terraform.tfstate`;
    const { resources = [], outputs = {} } = JSON.parse((exists(file) && read(file)) || "{}");
    return { root, resources: resources.filter(({ mode }) => mode === "managed"), outputs };
  });
  const objects = new Map<string, { root: string; attributes }>();
  for (const { root, resources } of states) {
    for (const { name, instances } of resources) {
      for (const { index_key: key, attributes, deposed } of instances) {
        const address = `terraform_data.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`;
        if (!deposed) objects.set(address, { root, attributes });
      }
    }
  }
  const outputs = Object.fromEntries(
    states.flatMap((state) => Object.entries(state.outputs)).sort(([a], [b]) => a.localeCompare(b)),
  );
  const merged = { resources: states.flatMap(({ resources }) => resources), outputs };
  return { objects, contents: contentsOf(JSON.stringify(merged)) };
}

/** In the words of a plan. */
function whatHappened(before, after): string | undefined {
  if (!before || !after) return before ? "will be destroyed" : "will be created";
  if (before.attributes.id !== after.attributes.id) return "must be replaced";
  return JSON.stringify(before.attributes) === JSON.stringify(after.attributes) ? undefined : "will be updated";
}

/** Gives how many changes there were. With `mayBeDeferred`, the apply was free to go on to what the plan put off. */
function assertForetold(plan: string, before, after, mayBeDeferred: boolean): number {
  let changes = 0;
  for (const address of new Set<string>([...before.keys(), ...after.keys()])) {
    const happened = whatHappened(before.get(address), after.get(address));
    if (!happened) continue;
    changes++;
    const { root } = before.get(address) ?? after.get(address);
    const [block] = address.split("[");
    const deferred = new RegExp(`# (the delete of )?${block}\\b.* is deferred|^  ${root} +deferred`, "m");
    const isForetold = plan.includes(`# ${address} ${happened}`) || (mayBeDeferred && deferred.test(plan));
    assert.ok(isForetold, `The plan did not say that ${address} ${happened}:\n${plan}`);
  }
  return changes;
}

/** Odd seeds apply in one command, and even ones through saved plans. Gives what the seed came across. */
export async function checkCutIntoRoots(t, seed: number) {
  const [whole, cut] = [inProcessProject(t), inProcessProject(t)];
  const seen = { changes: 0, deferrals: 0, roots: 0 };
  let roots: string[] = [];

  async function command(...args: string[]) {
    const printed = await cut.ok(...args);
    assert.ok(!printed.includes(SECRET), `A sensitive output was shown:\n${printed}`);
    return printed;
  }

  async function converge(...mode: string[]) {
    for (let round = 1; round <= MAX_ROUNDS; round++) {
      const before = statesOf(cut, roots).objects;
      const isSaved = seed % 2 === 0;
      const plan = await command("plan", "-all", "-defer", ...mode, ...(isSaved ? ["-out=saved"] : []));
      await command("apply", ...(isSaved ? ["saved"] : ["-all", "-defer", "-auto-approve", ...mode]));
      seen.changes += assertForetold(plan, before, statesOf(cut, roots).objects, !isSaved);
      if (plan.includes("deferred")) seen.deferrals++;
      if (!isSaved || !plan.includes("deferred")) return;
    }
    assert.fail("The saved plans never came to an end.");
  }

  try {
    for (const step of VERSIONS) {
      const files = configurations(seed, step);
      roots = files.roots;
      whole.write(files.whole);
      cut.write(files.cut);
      await whole.apply("-defer");
      await cut.ok("init", "-all");
      await converge();
      assert.deepEqual(statesOf(cut, roots).contents, statesOf(whole, ["."]).contents, `version ${step.version}`);
      await command("plan", "-all", "-detailed-exitcode");
    }
    // Each root still stands alone, unless it needs a variable.
    for (const root of roots.filter((name) => !cut.read("tandem.hcl").includes(`root "${name}"`)))
      await cut.ok(`-chdir=${root}`, "plan", "-detailed-exitcode");
    await converge("-destroy");
    assert.deepEqual(statesOf(cut, roots).contents, { objects: [], outputs: [] });
    await command("destroy", "-all", "-auto-approve");
  } catch (thrown) {
    throw new Error(`Seed ${seed}`, { cause: thrown });
  }
  return { ...seen, roots: roots.length };
}

/** An apply of all the roots that is killed, and then repeated, ends as one that is left in peace. */
export async function checkKillsAcrossRoots(t, seed: number) {
  const random = seededRandom(seed * 7919);
  const [calm, struck] = [inProcessProject(t), inProcessProject(t)];
  for (const step of VERSIONS) {
    const { roots, cut } = configurations(seed, step);
    for (const project of [calm, struck]) project.write(gated(cut, ".."));
    await calm.apply("-all", "-defer");
    const printed = await killOneChange(calm, struck, random, "-all");
    await struck.apply("-all", "-defer");
    const where = `seed ${seed}, version ${step.version}`;
    const { contents, objects } = statesOf(struck, roots);
    assert.deepEqual(contents, statesOf(calm, roots).contents, where);
    assertNoneMadeAgain(printed, JSON.stringify([...objects]), where);
    await struck.ok("plan", "-all", "-detailed-exitcode");
  }
}
