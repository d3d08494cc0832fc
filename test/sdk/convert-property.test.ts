// Drawn configurations plan the same before and after they are converted. SEEDS=N draws more.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { drawScenario } from "../differential/scenario.ts";
import { inProcessProject } from "../support/in-process.ts";
import { DECLARATIONS, expressionDraws } from "./draw-expressions.ts";
import { planned, tsc } from "./support.ts";

const seeds = (usual) => Array.from({ length: Number(process.env.SEEDS ?? usual) }, (_, i) => i + 1);

for (const seed of seeds(1)) {
  test(`expressions keep their values, unknowns, secrecy and errors, and compile (seed ${seed})`, async (t) => {
    const draw = expressionDraws(seed);
    const drawn = Array.from({ length: 400 }, draw);
    // A resource's plan shows which parts are unknown and which are sensitive.
    const blocks = drawn.map(
      (text, i) => `resource "terraform_data" "r${i}" {\n  triggers_replace = [try(${text}, "failed")]\n}\n`,
    );
    const project = inProcessProject(t, { "main.tf": DECLARATIONS + blocks.join("") });
    async function results() {
      const { changes } = await planned(project);
      return drawn.map((_, i) => changes.find(({ name }) => name === `r${i}`).change);
    }
    const before = await results();
    const failed = before.filter(({ after }) => after.triggers_replace?.[0] === "failed").length;
    assert.ok(failed > 10 && failed < 200, `${failed} failed`);

    assert.match(await project.ok("convert"), /Nothing stays in HCL/);
    for (const [i, after] of (await results()).entries()) assert.deepEqual(after, before[i], drawn[i]);
    const { code, output } = await tsc(project.dir);
    assert.equal(code, 0, output);
  });
}

for (const seed of seeds(6)) {
  test(`an edited configuration has the same plan on the state of the one before (seed ${seed})`, async (t) => {
    const [first, second] = drawScenario(seed, seed % 3 === 0 ? "tofu" : "terraform");
    const project = inProcessProject(t, first.files);
    await project.ok("init");
    await project.run("apply", "-auto-approve");
    project.write(second.files);
    const before = await planned(project);
    await project.ok("convert");
    assert.deepEqual(await planned(project), before);
    assert.ok(fs.existsSync(path.join(project.dir, "main.tandem.ts")));
  });
}
