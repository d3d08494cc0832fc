// The lifecycle conformance cases, as text. COMPARE_PLANS=all runs every case, and not only the sample.
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { createProject } from "../support/project.ts";
import { needsTools, ROOT } from "../support/tools.ts";
import { assertSamePlan } from "../ui/compare.ts";

const CASES = path.join(ROOT, "../shared/conformance/lifecycle");
const SAMPLE = ["cbd-failed-create", "drift-refresh", "import-for-each", "moved-chain", "removed-forget"];

const present = fs.existsSync(CASES);
const names = present && process.env.COMPARE_PLANS === "all" ? fs.readdirSync(CASES) : SAMPLE;

function readStep(folder) {
  const paths = fs.readdirSync(folder, { recursive: true, encoding: "utf8" });
  const files = paths.filter((file) => fs.statSync(path.join(folder, file)).isFile());
  const { "step.json": options = "{}", ...configuration } = Object.fromEntries(
    files.map((file) => [file, fs.readFileSync(path.join(folder, file), "utf8")]),
  );
  return { configuration, options: JSON.parse(options) };
}

describe("plans read the same as terraform's", present ? needsTools : { skip: "needs ../shared" }, () => {
  for (const name of names) {
    test(name, async (t) => {
      const project = createProject(t);
      const remove = (file) => fs.rmSync(path.join(project.dir, file), { force: true });
      let written: string[] = [];
      for (let n = 1; fs.existsSync(path.join(CASES, name, `step-${n}`)); n++) {
        const { configuration, options } = readStep(path.join(CASES, name, `step-${n}`));
        if (Object.keys(configuration).length > 0) {
          written.forEach(remove);
          written = Object.keys(configuration);
          project.write(configuration);
          await project.terraform.ok("init");
        }
        for (const [file, content] of Object.entries<string | null>(options.files ?? {})) {
          if (content === null) remove(file);
          else project.write({ [file]: content });
        }
        Object.assign(project.env, options.env);
        for (const command of options.before ?? []) await project.terraform.run(...command);
        const { code } = await assertSamePlan(project, options.args);
        if (code === 0) await project.terraform.run("apply", ...(options.apply_args ?? []), "theirs.plan");
        for (const variable of Object.keys(options.env ?? {})) delete project.env[variable];
      }
    });
  }
});
