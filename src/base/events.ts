/** What a run tells the terminal, the JSON stream and the report. No event carries a sensitive value. */
import type { InstanceAddress } from "./address.ts";
import type { Diagnostic } from "./diagnostics.ts";
import type { LogLevel } from "./log-levels.ts";

export type StepAction =
  "create" | "update" | "delete" | "read" | "refresh" | "import" | "open" | "renew" | "close" | "invoke";

export const ACTION_EVENTS = [
  "before_create",
  "after_create",
  "before_update",
  "after_update",
  "before_destroy",
  "after_destroy",
] as const;
export type ActionEvent = (typeof ACTION_EVENTS)[number];

/** Why an action is invoked. */
export interface ActionCause {
  readonly resource: InstanceAddress;
  readonly event: ActionEvent;
  /** Which of the resource's `action_trigger` blocks, and which of that block's actions. Both count from 0. */
  readonly block: number;
  readonly position: number;
}

export interface Step {
  /** Unique within a run. */
  readonly id: number;
  /** In a run over many roots, the one that it belongs to. */
  readonly root?: string;
  readonly address: InstanceAddress;
  readonly action: StepAction;
  readonly deposed?: string;
  /** For an invocation that `-invoke` did not ask for. */
  readonly trigger?: ActionCause;
}

export type WaitReason =
  | { readonly kind: "dependency"; readonly on: string }
  | { readonly kind: "slot"; readonly limit: string }
  | { readonly kind: "conflict-key"; readonly key: string; readonly behind: string }
  | {
      readonly kind: "retry";
      readonly why: "conflict" | "throttle" | "crash" | "not-ready";
      readonly attempt: number;
      readonly delayMs: number;
      readonly cause: string;
    }
  | { readonly kind: "operation"; readonly name: string; readonly progress?: string };

/** In a run over many roots, `root` names the one that it comes from. */
export type RunEvent = EventBody & { readonly root?: string };

type EventBody =
  | { readonly type: "phase"; readonly phase: "plan" | "apply" }
  /** The apply will run this step once the steps or barriers in `after` are done. */
  | { readonly type: "step-queued"; readonly step: Step; readonly after: readonly number[] }
  /** A point in the order that does no work: it is done when all of `after` are. Shares its ids with steps. */
  | { readonly type: "barrier"; readonly id: number; readonly label: string; readonly after: readonly number[] }
  /** Holds until the step's next event. */
  | { readonly type: "step-waiting"; readonly step: Step; readonly reason: WaitReason }
  /** `objectId` is the object's `id` attribute, where it has one that is not sensitive. */
  | { readonly type: "step-started"; readonly step: Step; readonly objectId?: string }
  | { readonly type: "step-resumed"; readonly step: Step }
  | {
      readonly type: "step-finished";
      readonly step: Step;
      readonly result: "done" | "failed" | "in-doubt" | "skipped";
      /** The error, for a step that failed. */
      readonly cause?: string;
      readonly objectId?: string;
    }
  /** The step had finished as done. What depends on it is skipped all the same. */
  | { readonly type: "postcondition-failed"; readonly step: Step; readonly cause: string }
  /** An ephemeral resource is not opened, because its configuration is not known yet. */
  | { readonly type: "open-deferred"; readonly address: InstanceAddress }
  | { readonly type: "provisioner-started"; readonly step: Step; readonly provisioner: string }
  | { readonly type: "provisioner-output"; readonly step: Step; readonly provisioner: string; readonly line: string }
  | { readonly type: "provisioner-finished"; readonly step: Step; readonly provisioner: string; readonly ok: boolean }
  | { readonly type: "action-progress"; readonly step: Step; readonly message: string }
  | { readonly type: "action-failed"; readonly step: Step; readonly cause: string }
  | { readonly type: "lock-waiting"; readonly holder: string }
  | { readonly type: "lock-acquired" }
  | { readonly type: "provider-crashed"; readonly provider: string; readonly cause: string }
  /** A warning from outside the planner and applier, which return theirs. */
  | { readonly type: "diagnostic"; readonly diagnostic: Diagnostic }
  /** A line of progress for the user. */
  | { readonly type: "notice"; readonly message: string }
  /** For standard error whatever the view, such as what a TypeScript program printed. Many roots say it only `once`. */
  | { readonly type: "program-output"; readonly text: string; readonly once?: boolean }
  | ({ readonly type: "log" } & LogEntry);

/** Shown only under TF_LOG. */
export interface LogEntry {
  readonly message: string;
  /** By default, debug. */
  readonly level?: LogLevel;
  /** Set when a plugin wrote it. */
  readonly provider?: string;
  readonly fields?: Readonly<Record<string, string>>;
}

/** Listeners note the time themselves. */
export type Emit = (event: RunEvent) => void;
