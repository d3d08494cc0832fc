/** The frame of every command that plans: the project, the locked state, and an engine for the two. */
import { warning } from "../../base/diagnostics.ts";
import type { Engine } from "../../engine/engine.ts";
import type { InstalledProviders } from "../../install/providers/installed.ts";
import { withSession } from "../../state/session.ts";
import type { StateSession } from "../../state/session.ts";
import { chooseBackend, openBackend, statePaths } from "../backend/index.ts";
import type { BackendChoice } from "../backend/index.ts";
import { declaredByBlock } from "../backend/declared.ts";
import { variableInputs } from "../configuration.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { sessionOptions } from "../state-access.ts";
import { loadProject, withEngine } from "./project.ts";
import type { Project } from "./project.ts";

const UNHEEDED_VARIABLES = {
  TF_STATE_PERSIST_INTERVAL: "Tandem journals every change, and writes the whole state as lock.snapshot_interval says.",
  TF_WARN_OUTPUT_ERRORS: "In Tandem, a mistake in an output is always an error.",
};

export interface LockedRun {
  readonly engine: Engine;
  readonly session: StateSession;
  readonly installed: InstalledProviders;
}

export interface RunRequest {
  readonly project: Project;
  readonly backend: BackendChoice;
  /** What the lock says it is held for. */
  readonly operation: string;
}

/** Loads the working directory, asking for any variable that has no value. */
export function askForProject(context: Context, args: Arguments): Promise<Project> {
  return loadProject(context, variableInputs(context, args), {
    prompt: context.mayAsk
      ? ({ name, description, sensitive }) => context.ask({ title: `var.${name}`, description, secret: sensitive })
      : undefined,
  });
}

export function backendOf(context: Context, { configuration }: Project): BackendChoice {
  const { backend } = configuration.root.module;
  return chooseBackend(context, { declared: backend ? declaredByBlock(backend) : null });
}

export async function withLockedRun<T>(
  context: Context,
  args: Arguments,
  { project, backend, operation }: RunRequest,
  work: (run: LockedRun) => Promise<T>,
): Promise<T> {
  // As in Terraform, zero means the default.
  const parallelism = args.wholeNumber("parallelism") || undefined;
  for (const [name, detail] of Object.entries(UNHEEDED_VARIABLES)) {
    if (context.env[name]) context.report([warning(`${name} has no effect`, detail)]);
  }
  const opened = await openBackend(context, { choice: backend, paths: statePaths(args) });
  return withSession(opened, project.workspace, sessionOptions(context, args, operation), (session) =>
    withEngine(
      context,
      project,
      { state: session.state, openIntents: session.openIntents, parallelism },
      (engine, installed) => work({ engine, session, installed }),
    ),
  );
}
