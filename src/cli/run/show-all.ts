/** `show`, for a plan that was saved with `-all`. */
import { type Json, stringifyJson } from "../../base/json.ts";
import { parseRootsFile } from "../../service/roots/saved-plan.ts";
import { withSavedRoots } from "../../service/roots/saved-run.ts";
import { isComplete, isStopped, renderRootPlan, renderRoots, rootToJson } from "../../ui/roots.ts";
import { styleFor } from "../../ui/style.ts";
import type { Context } from "../context.ts";
import { planFileToJson, planFileToText } from "./show-plan.ts";

export async function showAll(context: Context, bytes: Buffer, name: string, json: boolean): Promise<number> {
  const file = parseRootsFile(context, bytes, name);
  const reports = file.roots.map(({ report }) => report);
  if (json) {
    const plans = await withSavedRoots<Json>(context, file, planFileToJson);
    const roots = reports.map((report) => ({ ...rootToJson(report), plan: plans.get(report.name) }));
    const document = {
      roots_format_version: "1.0",
      complete: isComplete(reports),
      errored: reports.some(isStopped),
      roots,
    };
    context.print(stringifyJson(document, { escapeHtml: true }));
  } else {
    const style = styleFor(context.stdout, context.color);
    const plans = await withSavedRoots(context, file, (ofRoot, planFile, root) =>
      planFileToText(ofRoot, planFile, style, (...shown) => renderRootPlan(root, ...shown)),
    );
    context.print([...plans.values(), renderRoots(reports, "plan", style)].join("").trimEnd());
  }
  return 0;
}
