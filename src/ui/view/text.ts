/** A line for each thing that happens, in Terraform's words. For pipes and logs. */
import type { Diagnostic } from "../../base/diagnostics.ts";
import { formatDuration } from "../../base/duration.ts";
import type { RunEvent, WaitReason } from "../../base/events.ts";
import { shellQuote } from "../../base/text.ts";
import type { Plan } from "../../engine/plan.ts";
import type { StoredOutput } from "../../state/state.ts";
import { invocationName } from "../actions.ts";
import { writeDiagnostics } from "../diagnostics.ts";
import type { Relevance } from "../../config/relevance.ts";
import { renderPlan } from "../plan.ts";
import { renderRootPlan, renderRoots, type RootReport, type RootsStage } from "../roots.ts";
import type { Schemas } from "../schemas.ts";
import { horizontalRule, oneLine, paint, paragraph, printable } from "../style.ts";
import { applySummaryLine } from "../summary.ts";
import type { ApplySummary } from "../summary.ts";
import { formatOutputs } from "../values.ts";
import {
  ACTION_WORDS,
  describeCrash,
  describeLockWait,
  describeWait,
  idSuffix,
  rootPrefix,
  stepAddress,
  stepName,
} from "../wording.ts";
import { Batch } from "./batch.ts";
import { Narrator } from "./narrator.ts";
import type { Moment } from "./narrator.ts";
import type { View, ViewOptions } from "./view.ts";

export class TextView implements View {
  protected readonly options: ViewOptions;
  readonly #batch: Batch;
  readonly #narrator: Narrator;
  /** The steps of one batch share each retry, and one line says it for them all. */
  readonly #toldRetries = new WeakSet<WaitReason>();
  /** Warnings come as events one at a time, and only those that are written together can be folded. */
  readonly #heldWarnings: Diagnostic[] = [];
  /** By root. They are made in any order, and shown in one. */
  readonly #heldPlans = new Map<string, string>();
  #planning = true;
  #lockHolder: string | undefined;

  constructor(options: ViewOptions) {
    this.options = options;
    this.#batch = new Batch((text) => this.write(text), options.clock);
    this.#narrator = new Narrator(options.clock, (moment) => this.tell(moment));
  }

  readonly event = (event: RunEvent): void => this.follow(event);

  protected follow(event: RunEvent): void {
    if (event.type !== "diagnostic" && this.#heldWarnings.length > 0) this.diagnostics([]);
    this.#narrator.follow(event);
    switch (event.type) {
      case "phase":
        this.#planning = event.phase === "plan";
        break;
      case "open-deferred":
        return this.#progress(`${rootPrefix(event)}${event.address.text}: Configuration unknown, deferring...`);
      case "provisioner-started":
        return this.#progress(`${stepAddress(event.step)}: Provisioning with '${event.provisioner}'...`);
      case "provisioner-output": {
        const prefix = paint(this.options.style, oneLine(`${stepAddress(event.step)} (${event.provisioner}):`), "bold");
        const lines = event.line.split(/[\r\n]+/).filter((line) => line.trim());
        return this.#batch.write(lines.map((line) => `${prefix} ${printable(line).trimEnd()}\n`).join(""));
      }
      case "action-progress":
        return this.#batch.write(
          `${oneLine(rootPrefix(event))}Action ${oneLine(invocationName(event.step))}: ${printable(event.message)}\n`,
        );
      case "action-failed":
        return this.#batch.write(
          `${oneLine(rootPrefix(event))}Action failed: ${oneLine(invocationName(event.step))} - ${printable(event.cause)}\n`,
        );
      case "lock-waiting":
        if (event.holder !== this.#lockHolder) this.#progress(rootPrefix(event) + describeLockWait(event.holder));
        this.#lockHolder = event.holder;
        break;
      case "provider-crashed":
        return this.#progress(rootPrefix(event) + describeCrash(event.provider, event.cause));
      case "notice":
        return this.#batch.write(`${printable(rootPrefix(event) + event.message)}\n`);
      case "diagnostic":
        if (this.#heldWarnings.push(event.diagnostic) > 1) break;
        void this.options.clock.nextTurn().then(() => this.#heldWarnings.length > 0 && this.diagnostics([]));
        break;
      default:
    }
  }

  protected write(text: string): void {
    this.options.stdout.write(text);
  }

  protected tell(moment: Moment): void {
    if (moment.kind === "waiting" && moment.reason.kind === "retry") {
      if (this.#toldRetries.has(moment.reason)) return;
      this.#toldRetries.add(moment.reason);
    }
    const line = progressLine(moment, this.#planning);
    if (line) this.#progress(line);
  }

  #progress(line: string): void {
    this.#batch.write(`${this.emphasise(oneLine(line))}\n`);
  }

  protected emphasise(line: string): string {
    return paint(this.options.style, line, "bold");
  }

  #print(text: string): void {
    this.flush();
    this.options.stdout.write(text);
  }

  diagnostics(diagnostics: readonly Diagnostic[]): void {
    const all = [...this.#heldWarnings.splice(0), ...diagnostics];
    this.flush();
    writeDiagnostics(all, this.options, this.options.style, this.options.compactWarnings);
  }

  plan(plan: Plan, schemas: Schemas, relevance?: Relevance, root?: string): void {
    const { style } = this.options;
    if (root === undefined) this.#print(renderPlan(plan, schemas, style, relevance));
    else this.#heldPlans.set(root, renderRootPlan(root, plan, schemas, style, relevance));
  }

  roots(roots: readonly RootReport[], stage: RootsStage): void {
    const plans = roots.map(({ name }) => this.#heldPlans.get(name) ?? "");
    this.#heldPlans.clear();
    this.#print(plans.join("") + renderRoots(roots, stage, this.options.style));
  }

  savedPlan(): void {
    // It was read when it was made.
  }

  nextStep(planFile: string | undefined): void {
    const { style } = this.options;
    const advice =
      planFile === undefined
        ? paragraph(
            'Note: You didn\'t use the -out option to save this plan, so "tandem apply" will plan again and may differ.',
            style,
          )
        : `\nSaved the plan to: ${oneLine(planFile)}\n\nTo perform exactly these actions, run the following command to apply:\n    tandem apply ${oneLine(shellQuote(planFile))}\n`;
    this.#print(horizontalRule(style) + advice);
  }

  applied(summary: ApplySummary | undefined, outputs: ReadonlyMap<string, StoredOutput>): void {
    const heading = (text: string): string => `\n${paint(this.options.style, text, "bold", "green")}\n`;
    const values = outputs.size > 0 ? `${heading("Outputs:")}\n${formatOutputs(outputs)}` : "";
    this.#print((summary ? heading(applySummaryLine(summary)) : "") + values);
  }

  flush(): void {
    if (this.#heldWarnings.length > 0) this.diagnostics([]);
    this.#batch.flush();
  }

  close(): void {
    this.#narrator.close();
    this.flush();
  }
}

function progressLine(moment: Moment, planning: boolean): string | undefined {
  const { step, objectId } = moment;
  const { doing, noun } = ACTION_WORDS[step.action];
  if (step.action === "invoke" && moment.kind === "started")
    return `${rootPrefix(step)}Action started: ${invocationName(step)}`;
  if (step.action === "invoke" && moment.kind === "done")
    return `${rootPrefix(step)}Action complete: ${invocationName(step)}`;
  const preparing = step.action === "import" && planning;
  switch (moment.kind) {
    case "started":
      return `${stepName(step)}: ${preparing ? "Preparing import" : doing}...${idSuffix(objectId)}`;
    case "waiting":
      return `${stepName(step)}: ${describeWait(moment.reason)}`;
    case "still": {
      const seconds = Math.round(moment.elapsedMs / 1000);
      const [minutes, rest] = [Math.floor(seconds / 60), seconds % 60].map((part) => String(part).padStart(2, "0"));
      const id = objectId ? `id=${shortId(objectId)}, ` : "";
      return `${stepName(step)}: Still ${doing.toLowerCase()}... [${id}${minutes}m${rest}s elapsed]`;
    }
    case "done": {
      if (step.action === "refresh" || preparing) return undefined;
      const took = step.action === "import" ? "" : ` after ${formatDuration(moment.elapsedMs)}`;
      return `${stepAddress(step)}: ${noun} complete${took}${step.action === "delete" ? "" : idSuffix(objectId)}`;
    }
    case "failed":
      return undefined;
  }
}

function shortId(id: string): string {
  return id.length <= 80 ? id : `${id.slice(0, 39)}...${id.slice(-38)}`;
}
