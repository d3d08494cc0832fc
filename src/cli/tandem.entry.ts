/** The process: signals, exit codes, and the last resort for anything thrown. */
import { setMaxListeners } from "node:events";
import { DiagnosticError, error, messageOf } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import { dispatch, enterDirectory, readInvocation } from "./dispatch.ts";
import { processContext } from "./process-context.ts";

const interruption = new AbortController();
setMaxListeners(0, interruption.signal);

function interrupt(): void {
  if (interruption.signal.aborted) {
    process.stderr.write("\nTwo interrupts received. Exiting immediately; the next run recovers from the journal.\n");
    process.exit(1);
  }
  interruption.abort(new DiagnosticError([error("Operation cancelled", "The run was interrupted.")]));
  process.stderr.write("\nInterrupt received. Gracefully shutting down... Interrupt again to exit immediately.\n");
}

function explain(thrown: unknown): readonly Diagnostic[] {
  if (thrown instanceof DiagnosticError) return thrown.diagnostics;
  const trace = process.env.TF_LOG && thrown instanceof Error ? thrown.stack : undefined;
  const detail = trace ?? `${messageOf(thrown)}\n\nIf this looks like a bug in Tandem, TF_LOG=debug shows where it is.`;
  return [error("Unexpected failure", detail)];
}

async function main(): Promise<number> {
  const originalCwd = process.cwd();
  const { signal } = interruption;
  let context = processContext({ cwd: originalCwd, originalCwd, wantsColor: false, signal });
  try {
    const invocation = readInvocation(process.argv.slice(2), process.env, originalCwd);
    context = processContext({ ...invocation, originalCwd, signal });
    enterDirectory(invocation.cwd);
    return await dispatch(context, invocation);
  } catch (thrown) {
    context.report(explain(thrown));
    return 1;
  }
}

for (const name of ["SIGINT", "SIGTERM"]) process.on(name, interrupt);
// A closed terminal may hang up more than once, and that is no request to skip saving the state.
process.on("SIGHUP", () => interruption.signal.aborted || interrupt());
// A reader that goes away, such as `head`, must not take a half-finished apply with it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

// Work that is left waiting for nothing empties the event loop, and that must not pass for success.
process.exitCode = 1;
void main().then((code) => (process.exitCode = code));
