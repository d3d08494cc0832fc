import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { inProcessProject } from "../support/in-process.ts";
import { startProcess } from "../support/project.ts";
import { needsTools, ROOT } from "../support/tools.ts";
import { createStack, failure, program, values } from "./support.ts";

const stored = (read) => Object.fromEntries(JSON.parse(read("terraform.tfstate")).resources.map((r) => [r.name, r]));

test("components keep their names and providers apart, and are depended on, repeated and moved whole", async (t) => {
  const source = (name, more = "") => `
    const pair = () => { terraform.provider({}); terraform.data("hidden", {}); return terraform.data("db", {}); };
    const web = component("${name}", pair, { preventDestroy: true });
    ${more}
    component("web_api", () => terraform.data("db", {}));
    const other = terraform.provider({}, { alias: "other" });
    component("example.com", () => component("in", () => terraform.data("db", {})), { provider: other, dependsOn: [{ web }] });
    const zone = each({ a: 1, b: 2 }), copy = count(2);
    const chain = (input) => () => {
      const first = terraform.data("first", { input });
      return { out: terraform.data("second", { input: text\`<\${first.output}>\` }, { dependsOn: [first] }).output };
    };
    export const zones = component("zone", chain(zone.value), { repeat: zone });
    export const copies = component("copy", chain(copy.index), { repeat: copy });`;
  const { stack, read, write } = createStack(t, source("web", 'scope("old", () => terraform.data("x", {}));'));
  assert.deepEqual(values(await stack.apply()), {
    zones: { a: { out: "<1>" }, b: { out: "<2>" } },
    copies: [{ out: "<0>" }, { out: "<1>" }],
  });
  const state = stored(read);
  assert.match(state["web--db"].provider, /\]\.web--default$/);
  assert.match(state["web_api--db"].provider, /\]$/);
  const inner = state["example_com-a379a6f6--in--db"];
  assert.match(inner.provider, /\]\.other$/);
  assert.deepEqual(inner.instances[0].dependencies, ["terraform_data.web--db", "terraform_data.web--hidden"]);

  const moves = `moved({ component: "web" }, web);
    moved({ scope: "old" }, component("new", () => void terraform.data("x", {})));`;
  write(program(source("site", moves)));
  const { counts } = await stack.apply();
  assert.deepEqual([counts.add, counts.change, counts.remove], [0, 0, 0]);
  assert.equal(stored(read)["site--db"].instances[0].attributes.id, state["web--db"].instances[0].attributes.id);
  assert.equal((await failure(stack.destroy())).summary, "Instance cannot be destroyed");
});

test("a repeated component holds blocks that are repeated or enabled themselves", async (t) => {
  const source = (teams) => `
    const team = each(${JSON.stringify(teams)}), copy = count(2);
    export const teams = component("team", () => {
      const [member, disk] = [each(team.value.members), count(team.value.disks)];
      const people = terraform.data("member", { input: text\`\${member.key} of \${team.key}\` }, { repeat: member });
      const badges = hclModule("badge", { source: "./badge", inputs: { id: at(people, member.value).output }, repeat: member });
      const disks = terraform.data("disk", { input: [disk.index, team.value.disks] }, { repeat: disk, dependsOn: [people] });
      const pager = terraform.data("pager", { input: team.value.disks }, { enabled: team.value.paged });
      return derive([badges, disks, pager], ([b, d, p]) => [b, d.map(({ output }) => output), p && p.output]);
    }, { repeat: team });
    component("copy", () => { const port = each({ web: 80 }); terraform.data("port", { input: [copy.index, port.value] }, { repeat: port }); }, { repeat: copy });`;
  const [red, blue] = [
    { members: ["al", "bo"], disks: 2, paged: true },
    { members: [], disks: 0, paged: false },
  ];
  const badge = { "badge/main.tf": 'variable "id" {}\noutput "text" { value = var.id }' };
  const { stack, write } = createStack(t, source({ red, blue }), badge);
  const applied = await stack.apply();
  assert.deepEqual(values(applied).teams, {
    red: [
      { al: { text: "al of red" }, bo: { text: "bo of red" } },
      [
        [0, 2],
        [1, 2],
      ],
      2,
    ],
    blue: [{}, [], null],
  });
  assert.deepEqual(
    applied.changes.map(({ address }) => address.replace("terraform_data.", "")).sort(),
    'copy--port["0/web"] copy--port["1/web"] team--disk["red/0"] team--disk["red/1"] team--member["red/al"] team--member["red/bo"] team--pager["red"]'.split(
      " ",
    ),
  );

  write(program(source({ red: { ...red, members: ["bo"] }, blue: { ...blue, paged: true } })));
  assert.deepEqual((await stack.plan()).changes.map(({ action, address }) => `${action} ${address}`).sort(), [
    'create terraform_data.team--pager["blue"]',
    'delete terraform_data.team--member["red/al"]',
  ]);

  for (const [wrong, pattern] of [
    [
      source({ "a/b": { ...blue, members: ["c"] }, a: { ...blue, members: ["b/c"] } }),
      /Two items produced the key "a\/b\/c"/,
    ],
    [source({ a: { ...blue, disks: -1 } }), /whole number/],
    ['component("c", () => terraform.data("a", {}, { enabled: true }), { repeat: count(2) });', /can have no gaps/],
    ['terraform.data("a", {}, { repeat: each(each({ a: [] }).value) });', /Only inside a repeated component/],
  ] as const) {
    write(program(wrong));
    assert.match((await failure(stack.plan())).detail!, pattern);
  }
});

test("an error names the instance and the call that made it", async (t) => {
  const { stack, write } = createStack(t, "");
  async function messageFor(wrapper, body, first = '"good", {}') {
    write(
      program(
        `const make = (name, args) => ${wrapper}(name, () => ${body});\nmake(${first});\nmake("bad", { nope: 1 });`,
      ),
    );
    return (await failure(stack.plan())).message.replace(/\s+/g, " ");
  }
  const bad = /line 2, in "bad" \(made at main\.tandem\.ts:2, called from main\.tandem\.ts:4\)/;
  assert.match(await messageFor("scope", 'terraform.data("p", args)'), bad);
  assert.match(await messageFor("component", 'terraform.data("p", {}, args)'), bad);
  const twice = await messageFor("scope", 'terraform.provider({}, { alias: "cluster" })');
  assert.match(twice, /Duplicate provider configuration.*in "bad" .*:4\).*in "good" .*:3\)/);

  write(program('scope("a", () => terraform.provider({}));\ncomponent("c", () => terraform.data("outside", {}));'));
  assert.match((await failure(stack.plan())).detail!, /outside that scope/);
});

test("provisioners, postconditions, checks, actions and repeated providers", needsTools, async (t) => {
  const source = (limit) => `import local from "./.tandem/local.js";
    const zone = each(["a"]);
    const zonal = terraform.provider({}, { alias: "zonal", repeat: zone });
    const log = local.action.command("log", { command: "sh", arguments: ["-c", "echo action >> log"] });
    const made = terraform.data("made", { input: "x" }, {
      repeat: zone,
      provider: at(zonal, zone.key),
      provisioners: (self) => [
        { type: "local-exec", command: text\`echo made \${self.output} \${zone.key} >> log\` },
        { type: "local-exec", command: "exit 1", onFailure: "continue" },
        { type: "local-exec", when: "destroy", command: text\`echo gone \${self.output} >> log\` },
      ],
      postconditions: (self) => [{ condition: derive(self.output, (o) => o.length < ${limit}), message: "Too long." }],
      actionTriggers: [{ events: ["after_create"], actions: [log] }],
    });
    check("named", [{ condition: derive(made.a.output, (o) => o === "y"), message: "It is not y." }]);`;
  const { ok, run, read, write } = inProcessProject(t, program(source(2)));
  await ok("init");
  assert.match(await ok("apply", "-auto-approve"), /Check block assertion failed[^]*It is not y/);
  assert.match(stored(read).made.instances[0].provider, /\.zonal\["a"\]$/);
  await ok("destroy", "-auto-approve");
  assert.equal(read("log"), "made x a\naction\ngone x\n");
  write(program(source(1)));
  assert.match((await run("apply", "-auto-approve")).stderr, /postcondition failed[^]*Too long/);
});

test("the example of components passes its own test", needsTools, async (t) => {
  const files = ["main.tandem.ts", "site.test.mjs"].map((name) => [
    name,
    fs.readFileSync(path.join(ROOT, "examples/components", name), "utf8"),
  ]);
  const { ok, dir, env } = inProcessProject(t, Object.fromEntries(files));
  fs.mkdirSync(path.join(dir, "node_modules"));
  fs.symlinkSync(ROOT, path.join(dir, "node_modules/tandem-iac"));
  await ok("init");
  const { code, output } = await startProcess(process.execPath, ["--test-reporter=tap", "site.test.mjs"], {
    cwd: dir,
    env,
  }).done;
  assert.equal(code, 0, output);
  assert.match(output, /^# pass 1$/m);
});
