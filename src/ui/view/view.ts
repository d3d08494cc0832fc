/** What the commands that plan and apply tell their user through. */
import type { Clock } from "../../base/clock.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Emit } from "../../base/events.ts";
import type { Plan } from "../../engine/plan.ts";
import type { StoredOutput } from "../../state/state.ts";
import type { Streams } from "../diagnostics.ts";
import type { Relevance } from "../../config/relevance.ts";
import type { RootReport, RootsStage } from "../roots.ts";
import type { Schemas } from "../schemas.ts";
import type { Style } from "../style.ts";
import type { ApplySummary } from "../summary.ts";

/** Plain lines, the live view or the JSON stream. Each ignores `log` events. */
export interface View {
  readonly event: Emit;
  diagnostics(diagnostics: readonly Diagnostic[]): void;
  /** The plan that was just made. That of one `root` among many may be held back until `roots` is called. */
  plan(plan: Plan, schemas: Schemas, relevance?: Relevance, root?: string): void;
  /** A saved plan that is about to be applied. */
  savedPlan(plan: Plan, root?: string): void;
  /** How each of many roots stands, once all are planned or the apply has ended. */
  roots(roots: readonly RootReport[], stage: RootsStage): void;
  /** What follows `plan`: how to apply the file, or that nothing was saved. Leave it out under TF_IN_AUTOMATION. */
  nextStep(planFile: string | undefined): void;
  /** After a successful run. `refresh` has no summary, and `destroy` no outputs. */
  applied(summary: ApplySummary | undefined, outputs: ReadonlyMap<string, StoredOutput>): void;
  /** Writes what is held back and clears any live display. Call it before asking a question. */
  flush(): void;
  /** Must be called, however the command ends. */
  close(): void;
}

export interface ViewOptions extends Streams {
  readonly style: Style;
  readonly clock: Clock;
  readonly compactWarnings?: boolean;
}
