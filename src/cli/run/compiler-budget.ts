/**
 * A run of a few thousand steps ends before most of V8's optimised code pays for its compilation, which competes with
 * the run for the processor. So once a run proves large, V8 is told to optimise only what is hotter than usual.
 *
 * This waits because a changed flag voids the code cache of each Node module that is loaded later, which a small run
 * would only pay for.
 */
const EVENTS_OF_A_LARGE_RUN = 100;
const INTERRUPT_BUDGET_BYTES = 400_000;

// Later versions of V8 have dropped the flag, and complain of it on standard error.
const hasFlag = process.versions.v8.startsWith("11.3.");
let events = 0;

export function countEvent(): void {
  if (++events !== EVENTS_OF_A_LARGE_RUN || !hasFlag) return;
  void import("node:v8").then((v8) => v8.setFlagsFromString(`--interrupt-budget=${INTERRUPT_BUDGET_BYTES}`));
}
