import fs from "node:fs";
import path from "node:path";
import { fail } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { plural } from "../../base/text.ts";
import { failsOverDoubts, openDoubts } from "../../engine/in-doubt.ts";
import { hasChanges, type Plan } from "../../engine/plan.ts";
import { type PlannedRun, withPlan } from "../../service/run.ts";
import type { Command } from "../command.ts";
import type { Context } from "../context.ts";
import { ROOT_FLAGS, rootFilter, SINGLE_ROOT_FLAGS } from "../root-flags.ts";
import { PLAN_FLAGS, planRequest } from "../run/flags.ts";
import { showPlan, withView } from "../run/view.ts";

/** Shows the run's diagnostics too, since those about a generated block point into the new file. */
async function writeGenerated({ cwd, report }: Context, name: string, plan: Plan, run: PlannedRun): Promise<void> {
  const { generateConfig, locateInGenerated } = await import("../../ui/generate-config.ts");
  const text = generateConfig(plan, run.engine.schema, run.project.configuration.root.module.requiredProviders);
  report(locateInGenerated(run.diagnostics, { name, text }));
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
    ...ROOT_FLAGS,
  },
  run: (outer, args) =>
    withView(outer, args, async (context, view) => {
      const filter = rootFilter(args, SINGLE_ROOT_FLAGS);
      if (filter) return (await import("../run/all.ts")).planAll(context, view, args, filter);
      const out = args.string("out") || undefined;
      const generated = args.string("generate-config-out") || undefined;
      const request = planRequest(args);
      if (generated !== undefined && fs.existsSync(path.resolve(context.cwd, generated))) {
        fail("Target generated file already exists", `Choose another name than ${generated}, or remove it.`);
      }
      return withPlan(context, request, async (run) => {
        const { plan, diagnostics } = run;
        showPlan(view, run);
        if (plan && generated !== undefined) await writeGenerated(context, generated, plan, run);
        else view.diagnostics(diagnostics);
        if (plan && out) {
          const { encodePlan, writePlanFile } = await import("../../service/plan-file.ts");
          writePlanFile(context, out, await encodePlan(plan, run));
        }
        if (!plan || plan.errored) return 1;
        if (failsOverDoubts(plan)) {
          const saved = out ? ` The plan was saved, and "tandem apply" takes -retry-in-doubt with it too.` : "";
          const doubts = openDoubts(plan);
          const noun = doubts.some(({ address }) => address.mode === "action") ? "change" : "create";
          fail(
            `${plural(doubts.length, noun)} in doubt`,
            `No apply or destroy succeeds until that is settled.${saved}`,
          );
        }
        if (hasChanges(plan) && !context.env.TF_IN_AUTOMATION) view.nextStep(out);
        // Terraform's exit code counts such a revision, although its plan says "No changes".
        return args.boolean("detailed-exitcode") && (hasChanges(plan) || plan.revisesState || plan.deferred) ? 2 : 0;
      });
    }),
};
