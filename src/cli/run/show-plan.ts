/** A saved plan as `show` gives it. */
import type { Json } from "../../base/json.ts";
import { describeConfiguration, describeVariables } from "../../config/describe.ts";
import { relevanceIn } from "../../config/relevance.ts";
import { doubtWarning, openDoubts } from "../../engine/in-doubt.ts";
import type { RunContext } from "../../service/context.ts";
import type { PlanFile } from "../../service/plan-file.ts";
import { provisionersFor } from "../../service/project.ts";
import { withSchemas } from "../../service/providers.ts";
import { renderDiagnostic } from "../../ui/diagnostics.ts";
import { planToJson } from "../../ui/json/plan.ts";
import { renderPlan } from "../../ui/plan.ts";
import type { Style } from "../../ui/style.ts";

export function planFileToText(
  context: RunContext,
  { plan, configuration }: PlanFile,
  style: Style,
  render = renderPlan,
): Promise<string> {
  return withSchemas(context, configuration, plan.prior, (schemas) => {
    const doubts = openDoubts(plan).map((doubt) => renderDiagnostic(doubtWarning(doubt), style));
    return render(plan, schemas, style, relevanceIn(configuration, plan, schemas)) + doubts.join("");
  });
}

export function planFileToJson(context: RunContext, { plan, configuration, variables }: PlanFile): Promise<Json> {
  const provisioners = provisionersFor(context);
  return withSchemas(context, configuration, plan.prior, (schemas) =>
    planToJson(plan, {
      schemas,
      relevance: relevanceIn(configuration, plan, schemas),
      variables: describeVariables(configuration, variables.values),
      configuration: describeConfiguration(configuration, {
        schema: schemas,
        provisionerSchema: (type) => provisioners.get(type)?.schema,
      }),
    }),
  );
}
