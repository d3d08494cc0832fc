/** Where an operation runs: all that the service is told about its caller's process. */
import { existsSync, realpathSync } from "node:fs";
import path from "node:path";
import { type Clock, type Random, systemClock } from "../base/clock.ts";
import { type Diagnostic, throwIfErrors } from "../base/diagnostics.ts";
import type { Emit } from "../base/events.ts";
import type { Environment } from "../base/package.ts";
import type { Encryption } from "../config/encryption/index.ts";
import type { Settings } from "../config/settings/index.ts";
import type { VariableArgument } from "../config/variables/inputs.ts";
import type { HeadStart } from "../providers/plugin/head-start.ts";
import type { LockSettings } from "../state/settings.ts";
import type { ServeRemoteState } from "./backend/remote-state.ts";
import type { SharedParts } from "./roots/shared.ts";

export interface Question {
  readonly title: string;
  readonly description?: string;
  readonly secret?: boolean;
}

export interface RunContext {
  /** The configuration's folder. Absolute, and with no link in it, so that `..` leads where the system takes it. */
  readonly cwd: string;
  /** The value of `path.cwd`. */
  readonly originalCwd: string;
  /** Absolute: `.terraform`, or TF_DATA_DIR. */
  readonly dataDir: string;
  readonly env: Environment;
  readonly clock: Clock;
  readonly random: Random;
  readonly signal: AbortSignal;
  /** Aborts when work that a bug has left waiting is given up, so that the state is still saved and unlocked. */
  readonly abandoned?: AbortSignal;
  readonly emit: Emit;
  /** Asks for a missing value. Absent when there is nobody to ask. */
  readonly prompt?: (question: Question) => Promise<string>;
  /** Takes what must be ended with the operation, where the process goes on after it. */
  readonly atEnd?: (cleanup: () => void) => void;
  /** `tandem.hcl` and the TANDEM_ variables, read at the first call. */
  readonly settings: () => Promise<Settings>;
  /** For an operation that loads no configuration, and may yet need variables to find its state. */
  readonly variables?: readonly VariableArgument[];
  /** Once the configuration has settled it. Null means that there is none. */
  readonly encryption?: Encryption | null;
  /** For installing: what `localterraform.com` stands for, if anything. */
  readonly cloudHost?: () => string | undefined;
  /** Plugins that are already starting. */
  readonly headStart?: HeadStart;
  /** What a root has in common with the others of its run. */
  readonly shared?: SharedParts;
  /** Answers `terraform_remote_state` for such a root. */
  readonly serveRemoteState?: ServeRemoteState;
  /** Undefined means the defaults. */
  readonly lockSettings?: LockSettings;
}

function realFolder(dir: string): string {
  return existsSync(dir) ? realpathSync(dir) : dir;
}

/** A shell that entered the folder through a link says so in PWD. Terraform keeps that spelling, and states hold it. */
export function spelledAsEntered(dir: string, { PWD }: Environment): string {
  return PWD && path.isAbsolute(PWD) && realFolder(PWD) === realFolder(dir) ? path.resolve(PWD) : dir;
}

export function openContext(given: Omit<RunContext, "dataDir" | "clock" | "random" | "settings">): RunContext {
  const { env } = given;
  const cwd = realFolder(given.cwd);
  let read: Promise<Settings> | undefined;
  const settings = () => (read ??= import("../config/settings/index.ts").then((it) => it.readSettings(cwd, env)));
  const dataDir = path.resolve(cwd, env.TF_DATA_DIR || ".terraform");
  return { ...given, cwd, dataDir, clock: systemClock, random: Math.random, settings };
}

/** Reading settings needs the HCL parser, which most operations that have none to read can do without. */
export async function readLockSettings({ cwd, env, settings }: RunContext): Promise<LockSettings | undefined> {
  const inEnvironment = Object.keys(env).some((name) => name.startsWith("TANDEM_LOCK_"));
  return inEnvironment || existsSync(path.join(cwd, "tandem.hcl")) ? (await settings()).lock : undefined;
}

/** Throws them if any is an error, and otherwise passes the warnings on. */
export function accept({ emit }: Pick<RunContext, "emit">, diagnostics: readonly Diagnostic[]): void {
  throwIfErrors(diagnostics);
  for (const diagnostic of diagnostics) emit({ type: "diagnostic", diagnostic });
}
