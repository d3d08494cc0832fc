/** The process: signals, exit codes, and the last resort for anything thrown. */
import { setMaxListeners } from "node:events";
import { isatty } from "node:tty";
import { DiagnosticError, error, messageOf } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import { fileError } from "../base/files.ts";
import type { Context } from "./context.ts";
import { dispatch, enterDirectory, readInvocation } from "./dispatch.ts";
import { isLogging } from "./log.ts";
import { processContext } from "./process-context.ts";
import { guardStreams } from "./streams.ts";

/** How long work in flight may take to end after a stray exception, which may have left it waiting for ever. */
const WIND_DOWN_MS = 60_000;

const interruption = new AbortController();
const abandonment = new AbortController();
setMaxListeners(0, interruption.signal);
const signals = { signal: interruption.signal, abandoned: abandonment.signal };
let context: Context = processContext({ cwd: ".", originalCwd: ".", wantsColor: false, ...signals });
let interrupted = false;
let crashed = false;
let failed = false;

function cancel(why: string): void {
  interruption.abort(new DiagnosticError([error("Operation cancelled", why)]));
}

function interrupt(): void {
  if (interrupted) {
    process.stderr.write("\nTwo interrupts received. Exiting immediately; the next run recovers from the journal.\n");
    process.exit(1);
  }
  interrupted = true;
  cancel("The run was interrupted.");
  process.stderr.write("\nInterrupt received. Gracefully shutting down... Interrupt again to exit immediately.\n");
}

function explain(thrown: unknown): readonly Diagnostic[] {
  if (thrown instanceof DiagnosticError) return thrown.diagnostics;
  const trace = isLogging(process.env) && thrown instanceof Error ? thrown.stack : undefined;
  const detail = trace ?? `${messageOf(thrown)}\n\nIf this looks like a bug in Tandem, TF_LOG=debug shows where it is.`;
  return [error("Unexpected failure", detail)];
}

function reportFailure(thrown: unknown): void {
  failed = true;
  process.exitCode = 1;
  context.report(explain(thrown));
}

function abandon(): void {
  const detail = "Work in flight did not end. The next run finds out what became of it, or reports it as in doubt.";
  abandonment.abort(new DiagnosticError([error("Operation abandoned", detail)]));
}

/** Something was thrown or rejected outside any command's own flow. The run winds down as after Ctrl-C. */
function crash(thrown: unknown): void {
  if (crashed) return;
  crashed = true;
  cancel("Tandem stopped after an unexpected failure.");
  reportFailure(thrown);
  setTimeout(abandon, WIND_DOWN_MS).unref();
}

function workingDirectory(): string {
  try {
    return process.cwd();
  } catch (thrown) {
    throw fileError(thrown, "use", "the working directory", "No working directory");
  }
}

async function main(): Promise<void> {
  const originalCwd = workingDirectory();
  const invocation = readInvocation(process.argv.slice(2), process.env, originalCwd);
  context = processContext({ ...invocation, originalCwd, ...signals });
  enterDirectory(invocation.cwd);
  const code = await dispatch(context, invocation);
  if (!failed) process.exitCode = code;
}

function exit(): void {
  // Left to itself, Node would first take its heap apart.
  process.on("beforeExit", () => process.exit());
  // Abandoned work may still hold plugins and sockets open.
  if (abandonment.signal.aborted) process.stdout.write("", () => process.stderr.write("", () => process.exit()));
}

for (const name of ["SIGINT", "SIGTERM"]) process.on(name, interrupt);
// Node forgets at start that `nohup` ignored the signal. What shows is that it left no stream on the terminal, apart from
// the input on macOS.
const outlivesTerminal = !(process.platform === "darwin" ? [1, 2] : [0, 1, 2]).some(isatty);
// A closed terminal may hang up more than once, and that is no request to skip saving the state.
process.on("SIGHUP", () => outlivesTerminal || interruption.signal.aborted || interrupt());
process.on("uncaughtException", crash).on("unhandledRejection", crash);
// With nothing left to wait for, work that has not ended never will.
process.on("beforeExit", abandon);
guardStreams((cause) => reportFailure(fileError(cause, "write", "to standard output", "The output is incomplete")));

// Work that is left waiting for nothing empties the event loop, and that must not pass for success.
process.exitCode = 1;
void main().catch(reportFailure).finally(exit);
