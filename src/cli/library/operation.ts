/** One call of the library: a context of its own in place of the process's, and one way of ending. */
import { setMaxListeners } from "node:events";
import path from "node:path";
import { Readable, Writable } from "node:stream";
import { systemClock } from "../../base/clock.ts";
import { DiagnosticError, diagnosticsOf, error, fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Emit } from "../../base/events.ts";
import { positionAt } from "../../base/source.ts";
import { renderDiagnostic } from "../../ui/diagnostics.ts";
import { PLAIN } from "../../ui/style.ts";
import type { Context } from "../context.ts";
import { readLockSettings } from "../lock-settings.ts";
import { DeploymentError } from "./api.ts";
import type { Problem, RunOptions } from "./api.ts";

export type Place = Pick<Context, "cwd" | "env">;

export interface Operation {
  readonly context: Context;
  /** Those so far. */
  readonly warnings: () => Problem[];
}

function problemOf({ severity, summary, detail, code, address, subject }: Diagnostic): Problem {
  const line = subject && positionAt(subject.source, subject.start).line;
  return { severity, summary, detail, code, address, file: subject?.source.name, line };
}

function contextFor({ cwd, env }: Place, signal: AbortSignal, emit: Emit, atEnd: Context["atEnd"]): Context {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  return {
    cwd,
    originalCwd: cwd,
    dataDir: path.resolve(cwd, env.TF_DATA_DIR || ".terraform"),
    env,
    clock: systemClock,
    random: Math.random,
    signal,
    emit,
    atEnd,
    stdin: () => Readable.from([]),
    stdout: nowhere,
    stderr: nowhere,
    color: false,
    mayAsk: false,
    print: (message = "") => emit({ type: "notice", message }),
    report: (diagnostics) => diagnostics.forEach((diagnostic) => emit({ type: "diagnostic", diagnostic })),
    ask: ({ title }) => fail("An answer is needed", `The library cannot ask: ${title}`),
  };
}

export async function operate<T>(
  place: Place,
  { signal, onEvent }: RunOptions,
  work: (operation: Operation) => Promise<T>,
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
    const context = {
      ...contextFor(place, interruption.signal, emit, (cleanup) => void cleanups.push(cleanup)),
      lockSettings: await readLockSettings(place),
    };
    const result = await work({ context, warnings: () => warnings.map(problemOf) });
    if (!signal?.aborted) interruption.signal.throwIfAborted();
    return result;
  } catch (thrown) {
    // An interrupted run can have more to say than that, such as a create that is now in doubt.
    const diagnostics = diagnosticsOf(thrown);
    const message = diagnostics.map((diagnostic) => renderDiagnostic(diagnostic, PLAIN).trim()).join("\n\n");
    throw new DeploymentError(message, [...warnings, ...diagnostics].map(problemOf), stopped?.reason);
  } finally {
    signal?.removeEventListener("abort", abort);
    for (const cleanup of cleanups) cleanup();
  }
}
