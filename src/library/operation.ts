/** One call of the library: a context of its own in place of the process's, and one way of ending. */
import { setMaxListeners } from "node:events";
import { type Diagnostic, DiagnosticError, diagnosticsOf, error } from "../base/diagnostics.ts";
import type { Emit } from "../base/events.ts";
import { positionAt } from "../base/source.ts";
import { openContext, readLockSettings, type RunContext } from "../service/context.ts";
import { renderDiagnostic } from "../ui/diagnostics.ts";
import { PLAIN } from "../ui/style.ts";
import { DeploymentError, type Problem, type RunOptions } from "./api.ts";

export type WorkingDirectory = Pick<RunContext, "cwd" | "env" | "variables">;

export interface LibraryCall {
  readonly context: RunContext;
  /** Those so far. */
  readonly warnings: () => Problem[];
}

export function problemOf({ severity, summary, detail, code, root, address, subject }: Diagnostic): Problem {
  const line = subject && positionAt(subject.source, subject.start).line;
  const problem = { severity, summary, detail, code, address, file: subject?.source.name, line };
  return root === undefined ? problem : { ...problem, root };
}

export function deploymentError(
  diagnostics: readonly Diagnostic[],
  earlier: readonly Diagnostic[] = [],
  cause?: unknown,
) {
  const message = diagnostics.map((diagnostic) => renderDiagnostic(diagnostic, PLAIN).trim()).join("\n\n");
  return new DeploymentError(message, [...earlier, ...diagnostics].map(problemOf), cause);
}

/** Unless it `usesState`, a mistake in the settings is left for `work` to find. */
export async function operate<T>(
  place: WorkingDirectory,
  { signal, onEvent }: RunOptions,
  work: (operation: LibraryCall) => Promise<T>,
  { usesState = true } = {},
): Promise<T> {
  const interruption = new AbortController();
  setMaxListeners(0, interruption.signal);
  let stopped: { readonly reason: unknown } | undefined;
  function stop(reason: unknown): void {
    stopped ??= { reason };
    interruption.abort(new DiagnosticError([error("Operation cancelled", "The run was interrupted.")]));
  }
  const abort = (): void => stop(signal!.reason);
  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();

  const warnings: Diagnostic[] = [];
  const emit: Emit = (event) => {
    if (event.type === "diagnostic") warnings.push(event.diagnostic);
    try {
      onEvent?.(event);
    } catch (thrown) {
      // Thrown on, it would unwind the engine between a change and its record.
      stop(thrown);
    }
  };
  const cleanups: (() => void)[] = [];
  try {
    interruption.signal.throwIfAborted();
    const atEnd = (cleanup: () => void): void => void cleanups.push(cleanup);
    const opened = openContext({ ...place, originalCwd: place.cwd, signal: interruption.signal, emit, atEnd });
    const context = { ...opened, lockSettings: usesState ? await readLockSettings(opened) : undefined };
    const result = await work({ context, warnings: () => warnings.map(problemOf) });
    if (!signal?.aborted) interruption.signal.throwIfAborted();
    return result;
  } catch (thrown) {
    // An interrupted run can have more to say than that, such as a create that is now in doubt.
    throw deploymentError(diagnosticsOf(thrown), warnings, stopped?.reason);
  } finally {
    signal?.removeEventListener("abort", abort);
    for (const cleanup of cleanups) cleanup();
  }
}
