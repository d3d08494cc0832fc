/** Terraform's machine-readable stream: one JSON object a line. Waits, locks and crashes are types of our own. */
import type { Diagnostic } from "../../base/diagnostics.ts";
import { formatDuration } from "../../base/duration.ts";
import type { RunEvent, Step, WaitReason } from "../../base/events.ts";
import { stringifyJson } from "../../base/json.ts";
import type { JsonObject } from "../../base/json.ts";
import { TANDEM_VERSION, TERRAFORM_VERSION } from "../../base/package.ts";
import { isReplacement } from "../../engine/plan.ts";
import type { Change, Plan, Reason } from "../../engine/plan.ts";
import type { StoredOutput } from "../../state/state.ts";
import { actionHook, addressInStream, plannedInStream } from "../actions.ts";
import { diagnosticHeadline, diagnosticToJson } from "../diagnostics.ts";
import { isSensitive } from "../diff/pair.ts";
import { shownOutputs } from "../json/state.ts";
import { describeDeferred } from "../deferral-wording.ts";
import { isWorthShowing } from "../plan.ts";
import { plannedCounts, type RootReport, type RootsStage, rootsSummaryLine, rootToJson } from "../roots.ts";
import { applySummaryLine, countChanges, planSummaryLine } from "../summary.ts";
import type { ApplySummary, Counts } from "../summary.ts";
import { ACTION_WORDS, describeCrash, describeLockWait, describeWait, idSuffix } from "../wording.ts";
import { Batch } from "./batch.ts";
import { Narrator } from "./narrator.ts";
import type { Moment } from "./narrator.ts";
import type { View, ViewOptions } from "./view.ts";

const STAGES = { started: "start", still: "progress", done: "complete", failed: "errored" } as const;

const SHORT_REASONS: Partial<Record<Reason, string>> = {
  replace_because_tainted: "tainted",
  replace_because_cannot_update: "cannot_update",
  replace_by_request: "requested",
  replace_by_triggers: "replace_triggered_by",
};

export class JsonView implements View {
  readonly #options: ViewOptions;
  readonly #batch: Batch;
  readonly #narrator: Narrator;
  /** The root that the messages being sent are about, in a run over many. */
  #root: string | undefined;

  constructor(options: ViewOptions) {
    this.#options = options;
    this.#batch = new Batch((text) => options.stdout.write(text), options.clock);
    this.#narrator = new Narrator(options.clock, (moment) => this.#about(moment.step.root, () => this.#tell(moment)));
    const versions = { terraform: TERRAFORM_VERSION, tandem: TANDEM_VERSION, ui: "1.3" };
    this.send("version", `Terraform ${TERRAFORM_VERSION} (Tandem ${TANDEM_VERSION})`, versions);
  }

  send(type: string, message: string, fields: JsonObject = {}, level = "info"): void {
    const timestamp = new Date(this.#options.clock.now()).toISOString().replace("Z", "000Z");
    const line = { "@level": level, "@message": message, "@module": "terraform.ui", "@timestamp": timestamp };
    this.#batch.write(`${stringifyJson({ ...line, ...fields, root: this.#root, type })}\n`);
  }

  #about(root: string | undefined, send: () => void): void {
    const outer = this.#root;
    this.#root = root ?? outer;
    send();
    this.#root = outer;
  }

  #hook(type: string, { address }: Step, message: string, fields: JsonObject): void {
    this.send(type, `${address.text}: ${message}`, { hook: { resource: addressInStream(address), ...fields } });
  }

  readonly event = (event: RunEvent): void => this.#about(event.root, () => this.#follow(event));

  #follow(event: RunEvent): void {
    this.#narrator.follow(event);
    switch (event.type) {
      case "provisioner-started": {
        const { step, provisioner } = event;
        return this.#hook("provision_start", step, `Provisioning with '${provisioner}'...`, { provisioner });
      }
      case "provisioner-output": {
        const { step, provisioner, line } = event;
        return this.#hook("provision_progress", step, `(${provisioner}): ${line}`, { provisioner, output: line });
      }
      case "provisioner-finished": {
        const { step, provisioner } = event;
        const stage = event.ok ? "complete" : "errored";
        return this.#hook(`provision_${stage}`, step, `(${provisioner}) Provisioning ${stage}`, { provisioner });
      }
      case "action-progress":
        return this.send(...actionHook("progress", event.step, event.message));
      case "action-failed":
        return this.send(...actionHook("errored", event.step, event.cause));
      case "lock-waiting":
        return this.send("state_lock_acquire", describeLockWait(event.holder), { holder: event.holder });
      case "provider-crashed": {
        const { provider, cause } = event;
        return this.send("provider_crashed", describeCrash(provider, cause), { provider, cause }, "warn");
      }
      case "notice":
        return this.send("log", event.message);
      case "diagnostic":
        return this.diagnostics([event.diagnostic]);
      default:
    }
  }

  #tell(moment: Moment): void {
    const { step, objectId } = moment;
    const { action } = step;
    if (moment.kind === "waiting") {
      return this.#hook("step_waiting", step, describeWait(moment.reason), { action, wait: waitToJson(moment.reason) });
    }
    if (action === "invoke") {
      if (moment.kind === "started" || moment.kind === "done") this.send(...actionHook(STAGES[moment.kind], step));
      return;
    }
    if (action === "import" || (action === "refresh" && (moment.kind === "still" || moment.kind === "failed"))) return;

    const showsId = moment.kind === "started" || (moment.kind === "done" && action !== "delete");
    const id = showsId && objectId ? { id_key: "id", id_value: objectId } : {};
    const suffix = idSuffix(id.id_value);
    const stage = STAGES[moment.kind];
    if (action === "refresh") {
      const message = moment.kind === "started" ? "Refreshing state..." : "Refresh complete";
      return this.#hook(`refresh_${stage}`, step, message + suffix, id);
    }

    const type = `${step.address.mode === "ephemeral" ? "ephemeral_op" : "apply"}_${stage}`;
    const { doing, noun } = action === "read" ? { doing: "Refreshing", noun: "Refresh" } : ACTION_WORDS[action];
    if (moment.kind === "started") return this.#hook(type, step, `${doing}...${suffix}`, { action, ...id });
    const took = formatDuration(moment.elapsedMs);
    const message =
      moment.kind === "still"
        ? `Still ${doing.toLowerCase()}... [${took} elapsed]`
        : `${noun} ${stage} after ${took}${suffix}`;
    this.#hook(type, step, message, { action, ...id, elapsed_seconds: Math.round(moment.elapsedMs / 1000) });
  }

  diagnostics(diagnostics: readonly Diagnostic[]): void {
    for (const diagnostic of diagnostics) {
      const level = diagnostic.severity === "error" ? "error" : "warn";
      const fields = { diagnostic: diagnosticToJson(diagnostic) };
      this.#about(diagnostic.root, () => this.send("diagnostic", diagnosticHeadline(diagnostic), fields, level));
    }
  }

  plan(plan: Plan, _schemas?: unknown, _relevance?: unknown, root?: string): void {
    this.#about(root, () => this.#plan(plan));
  }

  savedPlan(plan: Plan, root?: string): void {
    this.#about(root, () => this.#changes(plan));
  }

  roots(roots: readonly RootReport[], stage: RootsStage): void {
    this.send("roots", `Roots: ${roots.length}`, { stage, roots: roots.map(rootToJson) });
    if (stage === "plan") this.#planSummary(rootsSummaryLine(roots), plannedCounts(roots));
  }

  #planSummary(message: string, counts: Counts): void {
    this.send("change_summary", message, {
      changes: { ...counts, actions: undefined, action_invocation: counts.actions ?? 0, operation: "plan" },
    });
  }

  #plan(plan: Plan): void {
    for (const drift of plan.drift) {
      const change = changeToJson(drift);
      this.send("resource_drift", `${drift.address.text}: Drift detected (${actionName(drift)})`, { change });
    }
    this.#changes(plan);
    for (const invocation of plan.invocations ?? []) {
      const message = `planned action invocation: ${invocation.address.text}`;
      this.send("planned_action_invocation", message, { invocation: plannedInStream(invocation) });
    }
    const counts = countChanges(plan);
    this.#planSummary(planSummaryLine(counts), counts);
    if (plan.outputs.length === 0) return;
    const outputs = plan.outputs.map(({ name, action, before, after }) => [
      name,
      { sensitive: isSensitive(action === "delete" ? before : after), action: action.replace("-", "") },
    ]);
    this.send("outputs", `Outputs: ${outputs.length}`, { outputs: Object.fromEntries(outputs) });
  }

  #changes(plan: Plan): void {
    for (const change of plan.changes.filter(isWorthShowing)) {
      this.send("planned_change", `${change.address.text}: Plan to ${actionName(change)}`, {
        change: changeToJson(change),
      });
    }
    for (const deferred of plan.deferred?.changes ?? []) {
      this.send("deferred_change", describeDeferred(deferred), { address: deferred.label, reason: deferred.reason });
    }
  }

  nextStep(): void {
    // Advice is for people.
  }

  applied(summary: ApplySummary | undefined, outputs: ReadonlyMap<string, StoredOutput>): void {
    if (summary)
      this.send("change_summary", applySummaryLine(summary), {
        changes: { ...summary, actions: undefined, action_invocation: summary.actions ?? 0 },
      });
    if (summary?.operation === "destroy") return;
    this.send("outputs", `Outputs: ${outputs.size}`, { outputs: shownOutputs(outputs, { hideSensitive: true }) });
  }

  flush(): void {
    this.#batch.flush();
  }

  close(): void {
    this.#narrator.close();
    this.flush();
  }
}

function actionName({ action, previousAddress, importing }: Change): string {
  if (action === "no-op") return previousAddress ? "move" : importing ? "import" : "noop";
  return isReplacement(action) ? "replace" : action === "forget" ? "remove" : action;
}

function changeToJson(change: Change): JsonObject {
  const { address, previousAddress, reason, importing } = change;
  return {
    resource: addressInStream(address),
    previous_resource: previousAddress && addressInStream(previousAddress),
    action: actionName(change),
    reason: reason && (SHORT_REASONS[reason] ?? reason),
    importing: importing && ("id" in importing ? { id: importing.id } : {}),
  };
}

function waitToJson(reason: WaitReason): JsonObject {
  if (reason.kind !== "retry") return { ...reason };
  const { delayMs, ...rest } = reason;
  return { ...rest, delay_seconds: Math.round(delayMs) / 1000 };
}
