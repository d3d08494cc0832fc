/** How each root of a run stands, and the table that says so. */
import type { JsonObject } from "../base/json.ts";
import { plural } from "../base/text.ts";
import type { Relevance } from "../config/relevance.ts";
import { hasChanges, type Plan } from "../engine/plan.ts";
import { renderPlan } from "./plan.ts";
import type { Schemas } from "./schemas.ts";
import { horizontalRule, oneLine, paint, type Style } from "./style.ts";
import type { Counts } from "./summary.ts";

export interface RootReport {
  readonly name: string;
  /** A root that is `deferred` has no plan yet, or has some of its changes still to come after an apply. */
  readonly status: "planned" | "applied" | "deferred" | "failed" | "skipped";
  /** The roots that it waits for, or whose failure stopped it. */
  readonly because: readonly string[];
  /** While it is `planned`, of that plan. Otherwise of all that was applied. */
  readonly counts: Counts;
  readonly hasChanges: boolean;
  /** Its plan leaves something to a later round. */
  readonly partial: boolean;
}

export type RootsStage = "plan" | "apply";

export const NO_COUNTS: Counts = { add: 0, change: 0, remove: 0, import: 0 };

export function totalCounts(roots: readonly RootReport[]): Counts {
  const sum = (key: keyof Counts): number => roots.reduce((total, { counts }) => total + (counts[key] ?? 0), 0);
  const counts = { add: sum("add"), change: sum("change"), remove: sum("remove"), import: sum("import") };
  return sum("actions") > 0 ? { ...counts, actions: sum("actions") } : counts;
}

export function isStopped({ status }: RootReport): boolean {
  return status === "failed" || status === "skipped";
}

/** Nothing is left for a later round. */
export function isComplete(roots: readonly RootReport[]): boolean {
  return roots.every(({ status, partial }) => !partial && (status === "planned" || status === "applied"));
}

/** Those of the plans that are waiting for approval. */
export function plannedCounts(roots: readonly RootReport[]): Counts {
  return totalCounts(roots.filter(({ status }) => status === "planned"));
}

function toDo(counts: Counts): string {
  const imports = counts.import > 0 ? `${counts.import} to import, ` : "";
  const actions = counts.actions ? `, ${plural(counts.actions, "action")} to invoke` : "";
  return `${imports}${counts.add} to add, ${counts.change} to change, ${counts.remove} to destroy${actions}`;
}

export function describeRoot({ status, because, counts, partial, ...root }: RootReport): string {
  const others = because.join(", ");
  switch (status) {
    case "planned":
      if (!root.hasChanges) return partial ? "partly deferred, with no changes so far" : "no changes";
      return toDo(counts) + (partial ? ", and more deferred" : "");
    case "applied":
      return `${counts.add} added, ${counts.change} changed, ${counts.remove} destroyed`;
    case "deferred":
      return others ? `deferred: it cannot be planned until ${others} is applied` : "partly deferred";
    case "failed":
      return "failed";
    case "skipped": {
      const skipped = counts.remove > 0 ? `${counts.remove} destroyed, and the rest skipped` : "skipped";
      return others ? `${skipped}, because ${others} did not succeed` : skipped;
    }
  }
}

export function rootToJson({ name, status, because, counts, hasChanges: changes, partial }: RootReport): JsonObject {
  return { name, status, because: [...because], changes: { ...counts }, has_changes: changes, partial };
}

export function rootsSummaryLine(roots: readonly RootReport[]): string {
  const count = (test: (root: RootReport) => boolean, what: string): string => {
    const found = roots.filter(test).length;
    return found > 0 ? ` ${plural(found, "root")} ${what}.` : "";
  };
  return (
    `Plan for ${plural(roots.length, "root")}: ${toDo(plannedCounts(roots))}.` +
    count(({ status, partial }) => status === "deferred" || partial, "deferred in whole or in part") +
    count(({ status }) => status === "failed", "failed") +
    count(({ status }) => status === "skipped", "skipped")
  );
}

/** Empty for a plan with nothing to show, which its row in the table says well enough. */
export function renderRootPlan(
  name: string,
  plan: Plan,
  schemas: Schemas,
  style: Style,
  relevance?: Relevance,
): string {
  if (!hasChanges(plan) && !plan.deferred && !plan.minimalRefresh) return "";
  const heading = `${horizontalRule(style)}\n${paint(style, `Root ${oneLine(name)}`, "bold", "cyan")}\n`;
  return heading + renderPlan(plan, schemas, style, relevance);
}

export function renderRoots(roots: readonly RootReport[], stage: RootsStage, style: Style): string {
  const width = roots.reduce((widest, { name }) => Math.max(widest, oneLine(name).length), 0);
  const rows = roots.map((root) => {
    const text = oneLine(describeRoot(root));
    return `  ${oneLine(root.name).padEnd(width)}  ${root.status === "failed" ? paint(style, text, "red") : text}\n`;
  });
  const total = stage === "plan" ? `\n${paint(style, rootsSummaryLine(roots), "bold")}\n` : "";
  return `\n${paint(style, "Roots:", "bold")}\n${rows.join("")}${total}`;
}
