/** The frame of every command that plans: the project, the locked state, and an engine for the two. */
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

export interface LockedRun {
  readonly engine: Engine;
  readonly session: StateSession;
  readonly installed: InstalledProviders;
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
  {
    project,
    backend,
    operation,
  }: { readonly project: Project; readonly backend: BackendChoice; readonly operation: string },
  work: (run: LockedRun) => Promise<T>,
): Promise<T> {
  const parallelism = args.positiveInteger("parallelism");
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
