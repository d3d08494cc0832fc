/** A root's plan while it waits for approval and for its turn. */
import type { Configuration } from "../../config/load/model.ts";
import type { Plan } from "../../engine/plan.ts";
import type { RunContext } from "../context.ts";
import { encodePlan, parsePlanFile } from "../plan-file.ts";
import type { Project } from "../project.ts";
import type { LockedRun } from "../run.ts";

export interface KeptPlan extends Pick<Project, "variables" | "workspace"> {
  readonly open: () => Promise<{ readonly plan: Plan; readonly configuration: Configuration }>;
}

/** A function of its own, so that it holds on to nothing else. */
export function packed(context: RunContext, bytes: Uint8Array, name: string): KeptPlan["open"] {
  return () => parsePlanFile(context, Buffer.from(bytes), name);
}

export async function keepPlan(context: RunContext, plan: Plan, run: LockedRun): Promise<KeptPlan> {
  const { configuration, variables, workspace } = run.project;
  // A program's callbacks may use what no saved plan can bring back.
  if (configuration.script) return { variables, workspace, open: async () => ({ plan, configuration }) };
  const bytes = await encodePlan(plan, { ...run, planCodec: undefined });
  return { variables, workspace, open: packed({ ...context, encryption: null }, bytes, "the plan") };
}
