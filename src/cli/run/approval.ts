import { fail } from "../../base/diagnostics.ts";
import type { PlanMode } from "../../engine/plan.ts";
import type { Question } from "../../service/context.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";

/** Wrappers watch for these words. */
function approvalQuestion(mode: PlanMode, where: string): Question {
  if (mode === "destroy") {
    return {
      title: `\nDo you really want to destroy all resources${where}?`,
      description:
        "Terraform will destroy all your managed infrastructure, as shown above.\nThere is no undo. Only 'yes' will be accepted to confirm.",
    };
  }
  if (mode === "refresh-only") {
    return {
      title: `\nWould you like to update the Terraform state${where} to reflect these detected changes?`,
      description:
        "Tandem will write these changes to the state and touch no real object.\nThere is no undo. Only 'yes' will be accepted to confirm.",
    };
  }
  return {
    title: `\nDo you want to perform these actions${where}?`,
    description: "Terraform will perform the actions described above.\nOnly 'yes' will be accepted to approve.",
  };
}

/** As in Terraform, `-input=false` does not stop this question. `where` is empty, or starts with a space. */
export async function isApproved(context: Context, mode: PlanMode, where: string): Promise<boolean> {
  if ((await context.ask(approvalQuestion(mode, where))).trim() === "yes") return true;
  context.print(mode === "destroy" ? "Destroy cancelled." : "Apply cancelled.");
  return false;
}

export function isAutoApproved(args: Arguments): boolean {
  const approved = args.boolean("auto-approve");
  if (!approved && args.boolean("json"))
    fail("Plan file or auto-approve required", "With -json there is no way to ask for approval.");
  return approved;
}
