import type { Readable, Writable } from "node:stream";
import type { Clock, Random } from "../base/clock.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import type { Emit } from "../base/events.ts";
import type { Environment } from "../base/package.ts";
import type { LockSettings } from "../state/settings.ts";

export interface Input extends Readable {
  readonly isTTY?: boolean;
}

export interface Output extends Writable {
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
}

/** Where a command runs: all that the parts below the CLI are told about the process. */
export interface Workplace {
  /** Absolute, after `-chdir`. */
  readonly cwd: string;
  /** Before `-chdir`: the value of `path.cwd`. */
  readonly originalCwd: string;
  /** Absolute: `.terraform`, or TF_DATA_DIR. */
  readonly dataDir: string;
  readonly env: Environment;
  readonly clock: Clock;
  readonly random: Random;
  /** Aborts at the first Ctrl-C. */
  readonly signal: AbortSignal;
  /** Aborts when work that a bug has left waiting is given up, so that the state is still saved and unlocked. */
  readonly abandoned?: AbortSignal;
  /** By default, prints notices, warnings, lock waits and, under TF_LOG, logs. */
  readonly emit: Emit;
  /** Takes what must be ended with the command, where the process goes on after it. */
  readonly atEnd?: (cleanup: () => void) => void;
  /** From `tandem.hcl` and TANDEM_LOCK_*. Undefined means the defaults. */
  readonly lockSettings?: LockSettings;
}

export interface Question {
  readonly title: string;
  readonly description?: string;
  readonly secret?: boolean;
}

export interface Context extends Workplace {
  readonly stdin: () => Input;
  readonly stdout: Output;
  readonly stderr: Output;
  readonly color: boolean;
  /** Whether to ask for a missing value. False under `-input=false` or TF_INPUT=0. */
  readonly mayAsk: boolean;
  /** Writes a line to standard output. */
  readonly print: (line?: string) => void;
  /** Prints errors to standard error and warnings to standard output, as Terraform does. */
  readonly report: (diagnostics: readonly Diagnostic[]) => void;
  /** Prompts with `Enter a value:`. Throws `DiagnosticError` at the end of input. */
  readonly ask: (question: Question) => Promise<string>;
}
