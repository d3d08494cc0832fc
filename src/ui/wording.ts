/** The words for steps and waits, shared by every view and the report. */
import { formatDuration } from "../base/duration.ts";
import type { Step, StepAction, WaitReason } from "../base/events.ts";

export const ACTION_WORDS: Readonly<Record<StepAction, { readonly doing: string; readonly noun: string }>> = {
  create: { doing: "Creating", noun: "Creation" },
  update: { doing: "Modifying", noun: "Modifications" },
  delete: { doing: "Destroying", noun: "Destruction" },
  read: { doing: "Reading", noun: "Read" },
  refresh: { doing: "Refreshing state", noun: "Refresh" },
  import: { doing: "Importing", noun: "Import" },
  open: { doing: "Opening", noun: "Opening" },
  renew: { doing: "Renewing", noun: "Renewal" },
  close: { doing: "Closing", noun: "Closing" },
  invoke: { doing: "Invoking", noun: "Action" },
};

export const RETRY_WORDS = {
  conflict: "a conflict",
  throttle: "throttling",
  crash: "a plugin crash",
  "not-ready": "a not-ready reply",
} as const;

/** Goes before what is said of one root among many. */
export function rootPrefix({ root }: { readonly root?: string }): string {
  return root === undefined ? "" : `[${root}] `;
}

export function stepAddress(step: Step): string {
  return rootPrefix(step) + step.address.text;
}

export function stepName(step: Step): string {
  return step.deposed ? `${stepAddress(step)} (deposed object ${step.deposed})` : stepAddress(step);
}

/** Like `formatDuration`, but tells apart times under ten seconds. */
export function preciseDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  return ms < 9950 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms);
}

export function describeWait(reason: WaitReason): string {
  switch (reason.kind) {
    case "dependency":
      return `Waiting for ${reason.on}`;
    case "slot":
      return `Waiting for room under ${reason.limit}`;
    case "conflict-key":
      return `Waiting for its turn on ${reason.key}, behind ${reason.behind}`;
    case "retry":
      return `Retrying in ${preciseDuration(reason.delayMs)} after ${RETRY_WORDS[reason.why]} (attempt ${reason.attempt}): ${reason.cause}`;
    case "operation":
      return `Waiting for operation ${reason.name}${reason.progress ? ` (${reason.progress})` : ""}`;
  }
}

export function describeLockWait(holder: string): string {
  return `Waiting for the state lock, held by ${holder}`;
}

export function describeCrash(provider: string, cause: string): string {
  return `The plugin for ${provider} crashed: ${cause}`;
}

export function idSuffix(objectId: string | undefined): string {
  return objectId ? ` [id=${objectId}]` : "";
}

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
