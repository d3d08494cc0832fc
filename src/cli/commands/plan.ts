import fs from "node:fs";
import path from "node:path";
import { fail } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { hasChanges } from "../../engine/plan.ts";
import type { Plan } from "../../engine/plan.ts";
import { relevanceIn } from "../../ui/relevance.ts";
import type { Schemas } from "../../ui/schemas.ts";
import type { Command } from "../command.ts";
import type { Context } from "../context.ts";
import { PLAN_FLAGS, planOptions } from "../run/flags.ts";
import { askForProject, backendOf, withLockedRun } from "../run/locked.ts";
import { requireFiles } from "../run/project.ts";
import type { Project } from "../run/project.ts";
import { withView } from "../run/view.ts";

async function writeGenerated(
  { cwd }: Context,
  name: string,
  plan: Plan,
  schemas: Schemas,
  { configuration }: Project,
): Promise<void> {
  const { generateConfig } = await import("../../ui/generate-config.ts");
  const text = generateConfig(plan, schemas, configuration.root.module.requiredProviders);
  try {
    if (text) fs.writeFileSync(path.resolve(cwd, name), text, { flag: "wx" });
  } catch (thrown) {
    throw fileError(thrown, "write", name);
  }
}

export const command: Command = {
  description: "Shows what applying the configuration would change, and changes nothing.",
  flags: {
    out: { value: "FILE", help: 'Save the plan for "tandem apply". The file can hold secrets.' },
    "detailed-exitcode": { help: "Exit with 0 for no changes, 1 for an error and 2 for changes." },
    "generate-config-out": {
      value: "FILE",
      help: "Write a resource block to this new file for each import that has none.",
    },
    ...PLAN_FLAGS,
  },
  run: (outer, args) =>
    withView(outer, args, async (context, view) => {
      const out = args.string("out") || undefined;
      const generated = args.string("generate-config-out") || undefined;
      const options = { ...planOptions(args), generateConfig: generated !== undefined };
      if (generated !== undefined && fs.existsSync(path.resolve(context.cwd, generated))) {
        fail("Target generated file already exists", `Choose another name than ${generated}, or remove it.`);
      }
      const project = await askForProject(context, args);
      if (options.mode !== "destroy") requireFiles(project);
      const backend = backendOf(context, project);

      return withLockedRun(context, args, { project, backend, operation: "OperationTypePlan" }, async (run) => {
        const { plan, diagnostics } = await run.engine.plan(run.session, options);
        if (plan && (!plan.errored || hasChanges(plan)))
          view.plan(plan, run.engine.schema, relevanceIn(project.configuration, plan, run.engine.schema));
        view.diagnostics(diagnostics);
        if (plan && generated !== undefined) await writeGenerated(context, generated, plan, run.engine.schema, project);
        if (plan && out) {
          const { encodePlan, writePlanFile } = await import("../run/plan-file.ts");
          writePlanFile(context, out, await encodePlan(plan, project, backend, run.installed));
        }
        if (!plan || plan.errored) return 1;
        if (hasChanges(plan) && !context.env.TF_IN_AUTOMATION) view.nextStep(out);
        // Terraform's exit code counts such a revision, although its plan says "No changes".
        return args.boolean("detailed-exitcode") && (hasChanges(plan) || plan.revisesState) ? 2 : 0;
      });
    }),
};
