/** How the commands that read or change the state by hand reach it. */
import fs from "node:fs";
import path from "node:path";
import { fail } from "../base/diagnostics.ts";
import type { Backend } from "../state/backend.ts";
import type { StatePaths } from "../state/backends/local/index.ts";
import { readState, type SessionOptions, type StateSession, withSession } from "../state/session.ts";
import type { State } from "../state/state.ts";
import { currentWorkspace, DEFAULT_BACKEND, lockOptions, openBackend, statePaths } from "./backend/index.ts";
import { LOCK_FLAGS, STATE_PATH_FLAGS, UNUSED_VARIABLE_FLAGS } from "./command.ts";
import type { Context } from "./context.ts";
import type { Arguments, Flags } from "./flags.ts";

export const STATE_FLAG: Flags = { state: STATE_PATH_FLAGS.state! };

export const EDIT_FLAGS: Flags = {
  ...LOCK_FLAGS,
  ...STATE_FLAG,
  backup: STATE_PATH_FLAGS.backup!,
  ...UNUSED_VARIABLE_FLAGS,
  "ignore-remote-version": {},
};

export function sessionOptions(context: Context, args: Arguments, operation: string): SessionOptions {
  return { ...context, ...lockOptions(args), operation };
}

/** As in Terraform, `-state` names a local file here whatever the backend. */
function backendAt(context: Context, paths: StatePaths): Promise<Backend> {
  return openBackend(context, { paths, choice: paths.state ? DEFAULT_BACKEND : undefined });
}

export async function readCurrentState(context: Context, args: Arguments): Promise<State> {
  return readState(await backendAt(context, statePaths(args)), currentWorkspace(context), context);
}

export function requireState<T extends State>(state: T): T {
  if (state.lineage || state.instances.size > 0) return state;
  fail("No state file was found!", "Run this command where Tandem has applied, or name a state file with -state.");
}

/** Runs `work` under the lock. A local state is first copied to a backup with the time in its name. */
export async function editState<T>(
  context: Context,
  args: Arguments,
  { operation, paths }: { readonly operation: string; readonly paths?: StatePaths },
  work: (session: StateSession, localFile: string | undefined) => Promise<T>,
): Promise<T> {
  const workspace = currentWorkspace(context);
  paths ??= statePaths(args);
  let backend = await backendAt(context, paths);
  const file = backend.type === "local" ? path.resolve(context.cwd, backend.open(workspace).location) : undefined;
  if (file && !paths.backup) {
    let seconds = Math.floor(context.clock.now() / 1000);
    while (fs.existsSync(`${file}.${seconds}.backup`)) seconds++;
    backend = await backendAt(context, { ...paths, backup: `${file}.${seconds}.backup` });
  }
  return withSession(backend, workspace, sessionOptions(context, args, operation), (session) => work(session, file));
}
