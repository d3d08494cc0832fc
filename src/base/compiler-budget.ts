/**
 * A run of a few thousand steps ends before most of V8's optimised code pays for its compilation, which competes with
 * the run for the processor. So V8 is told to optimise only what is hotter than usual, and to inline less into it.
 *
 * A changed flag voids the code cache of each Node module that is loaded later, so this waits until the work starts.
 */
const FLAGS = "--interrupt-budget=800000 --max-inlined-bytecode-size-cumulative=200";

// Later versions of V8 have dropped the first flag, and complain of it on standard error.
let isDue = process.versions.v8.startsWith("11.3.");

export function limitCompiler(): void {
  if (!isDue) return;
  isDue = false;
  void import("node:v8").then((v8) => v8.setFlagsFromString(FLAGS));
}
