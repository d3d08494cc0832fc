import { stringifyJson } from "../../base/json.ts";
import type { Json } from "../../base/json.ts";
import { EMPTY_STATE } from "../../state/state.ts";
import type { State } from "../../state/state.ts";
import { stateToJson } from "../../ui/json/state.ts";
import { renderState } from "../../ui/state.ts";
import { styleFor } from "../../ui/style.ts";
import { type Command } from "../command.ts";
import type { Context } from "../context.ts";
import { withSchemas } from "../../service/providers.ts";
import { looksLikePlan, parsePlanFile, readFileOperand } from "../../service/plan-file.ts";
import type { PlanFile } from "../../service/plan-file.ts";
import { isRootsPlan } from "../../service/roots/plan-header.ts";
import { planFileToJson, planFileToText } from "../run/show-plan.ts";
import { parseGivenState, readCurrentState } from "../../service/state/access.ts";

const jsonText = (json: Json): string => stringifyJson(json, { escapeHtml: true });

function showPlan(context: Context, file: PlanFile, json: boolean): Promise<string> {
  if (json) return planFileToJson(context, file).then(jsonText);
  return planFileToText(context, file, styleFor(context.stdout, context.color));
}

async function showState(context: Context, state: State, json: boolean): Promise<string> {
  if (!json && state.lineage === EMPTY_STATE.lineage && state.instances.size === 0) return "No state.";
  return withSchemas(context, undefined, state, (schemas) =>
    json ? jsonText(stateToJson(state, schemas)) : renderState(state, schemas, styleFor(context.stdout, context.color)),
  );
}

export const command: Command = {
  operands: "[FILE]",
  arity: [0, 1],
  description: "Shows a saved plan or a state file. With no file, shows the current state.",
  flags: {
    json: { help: "Print Terraform's JSON format, which includes sensitive values." },
  },
  async run(context, args) {
    const name = args.operands[0] || undefined;
    const json = args.boolean("json");
    const bytes = name === undefined ? undefined : readFileOperand(context, name);
    if (bytes && isRootsPlan(bytes)) return (await import("../run/show-all.ts")).showAll(context, bytes, name!, json);
    const text =
      bytes && looksLikePlan(bytes)
        ? await showPlan(context, await parsePlanFile(context, bytes, name!), json)
        : await showState(
            context,
            bytes ? await parseGivenState(context, bytes, name!) : await readCurrentState(context),
            json,
          );
    context.print(text.replace(/\n$/, ""));
    return 0;
  },
};
