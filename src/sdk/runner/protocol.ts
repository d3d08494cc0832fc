/** The messages between Tandem and the process that runs a program. Each request gets one reply. */
import type { Recording, RecordedPosition, Term, Within } from "../recording.ts";
import type { Instrumented } from "./insertions.ts";

/** In `dist/`. */
export const RUNNER_FILE = "program-runner.cjs";

/** The name that the bundle has in stack traces. */
export const BUNDLE_NAME = "tandem-program";

/** In the bundle these stand for the program's folder and for the SDK, so that a saved plan can be moved. */
export const FOLDER_URL = "tandem-folder:/";
export const SDK_URL = "tandem-sdk:";

/** The global that stands for `import.meta` in the file at this position of `files`. */
export const metaName = (position: number): string => `__tandemMeta${position}`;

/** The globals through which the bundle reaches the guards, and hands over what its files export. */
export const GUARDS = "__tandemGuards";
export const EXPORTS = "__tandemExports";

/** A socket on which the program asks for a variable and blocks: a line of JSON each way. */
export const VARIABLES_FD = 4;
export type VariableReply = { readonly json: string } | { readonly error: string };

export interface Runnable {
  readonly code: string;
  /** Follows `FOLDER_URL` and `SDK_URL` in the code, so that no text of the program is taken for one. */
  readonly marker?: string;
  /** Those that ask where they are, relative to the program's folder. */
  readonly files: readonly string[];
}

/** One for each callback: a hash of all that it has captured, or null if that cannot be told. */
export type Fingerprints = readonly (string | null)[];

export interface Exchanges {
  run: {
    request: Runnable & { readonly instrumented?: Instrumented; readonly replay?: Omit<Recording, "declarations"> };
    reply: Recording;
  };
  /** `input` is JSON. */
  call: { request: { readonly callback: number; readonly input: string; readonly sensitive: boolean }; reply: Term };
  fingerprint: { request: object; reply: Fingerprints };
}

export type RunnerRequest = {
  [Kind in keyof Exchanges]: { readonly id: number; readonly kind: Kind } & Exchanges[Kind]["request"];
}[keyof Exchanges];

export interface RunnerFailure {
  readonly message: string;
  readonly site?: RecordedPosition;
  readonly within?: Within;
}

export type RunnerReply =
  | { readonly id: number; readonly result: unknown }
  /** Without an id, nothing caught it, and every open request has failed. */
  | { readonly id?: number; readonly failure: RunnerFailure };
