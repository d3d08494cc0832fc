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
  test(`expressions keep their values, types, secrecy and errors, and compile (seed ${seed})`, async (t) => {
    const draw = expressionDraws(seed);
    const outputs = Array.from({ length: 400 }, (_, i) => {
      const body = `value = [for v in [try(${draw()}, "failed")] : [v, try(issensitive(v), 0)]]\n  sensitive = true`;
      return `output "o${i}" {\n  ${body}\n}\n`;
    });
    const project = inProcessProject(t, { "main.tf": DECLARATIONS + outputs.join("") });
    const before = await planned(project);
    const failed = Object.values<{ value?: string[][] }>(before.outputs).filter(
      ({ value }) => value?.[0][0] === "failed",
    ).length;
    assert.ok(failed > 10 && failed < 200, `${failed} failed`);

    assert.match(await project.ok("convert"), /Nothing stays in HCL/);
    const after = await planned(project);
    for (const [i, source] of outputs.entries()) {
      const pick = ({ outputs: values, outputChanges }) => [values[`o${i}`], outputChanges[`o${i}`]];
      assert.deepEqual(pick(after), pick(before), source);
    }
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
