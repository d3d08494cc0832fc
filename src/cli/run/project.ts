/** A configuration with its variables settled, and the engine that runs it. */
import { fail, throwIfErrors } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Configuration } from "../../config/load/model.ts";
import { createProgram } from "../../config/program.ts";
import type { HclProgram } from "../../config/program.ts";
import { readSettings } from "../../config/settings/index.ts";
import type { VariableInputs } from "../../config/variables/inputs.ts";
import { resolveVariables } from "../../config/variables/resolve.ts";
import type { ResolveOptions } from "../../config/variables/resolve.ts";
import { Engine } from "../../engine/engine.ts";
import type { InstalledProviders } from "../../install/providers/installed.ts";
import { localExec } from "../../providers/local-exec.ts";
import type { Provisioner } from "../../providers/provisioner.ts";
import type { OpenIntent } from "../../state/recorder.ts";
import type { StateContents } from "../../state/state.ts";
import { Secrets } from "../../values/secrets.ts";
import type { Value } from "../../values/value.ts";
import { currentWorkspace } from "../backend/workspace.ts";
import { readConfiguration } from "../configuration.ts";
import type { Workplace } from "../context.ts";
import { providersFor } from "../provider-needs.ts";
import { providerLookup } from "../providers.ts";

export interface Project {
  readonly configuration: Configuration;
  readonly variables: ReadonlyMap<string, Value>;
  readonly workspace: string;
  readonly program: HclProgram;
}

/** Throws them if any is an error, and otherwise passes the warnings on. */
export function accept({ emit }: Workplace, diagnostics: readonly Diagnostic[]): void {
  throwIfErrors(diagnostics);
  for (const diagnostic of diagnostics) emit({ type: "diagnostic", diagnostic });
}

export function makeProject(
  { cwd, originalCwd, env, clock }: Workplace,
  configuration: Configuration,
  variables: ReadonlyMap<string, Value>,
  workspace: string,
): Project {
  const program = createProgram(configuration, { variables, workspace, cwd, originalCwd, home: env.HOME, clock });
  return { configuration, variables, workspace, program };
}

export async function loadProject(
  workplace: Workplace,
  inputs: VariableInputs,
  options: ResolveOptions = {},
): Promise<Project> {
  const configuration = await readConfiguration(workplace, inputs);
  accept(workplace, configuration.diagnostics);
  const { values, diagnostics } = await resolveVariables(configuration, inputs, options);
  accept(workplace, diagnostics);
  return makeProject(workplace, configuration, values, currentWorkspace(workplace));
}

export function requireFiles({ configuration }: Project): void {
  if (configuration.root.module.fileNames.length > 0) return;
  fail(
    "No configuration files",
    "This folder has no .tf or .tandem.ts files, and planning without any would destroy everything. If that is the aim, use -destroy.",
  );
}

export function provisionersFor(workplace: Workplace): ReadonlyMap<string, Provisioner> {
  return new Map([["local-exec", localExec(workplace)]]);
}

export interface EngineRequest {
  readonly state?: StateContents;
  readonly openIntents?: ReadonlyMap<string, OpenIntent>;
  /** Overrides the setting. */
  readonly parallelism?: number;
}

/** Runs `work` with an engine, whose plugins end when it does. */
export async function withEngine<T>(
  workplace: Workplace,
  { configuration, program }: Project,
  { state, openIntents, parallelism }: EngineRequest,
  work: (engine: Engine, installed: InstalledProviders) => Promise<T>,
): Promise<T> {
  const { engine: settings, coordinator } = readSettings(workplace.cwd, workplace.env);
  const installed = await providersFor(workplace, configuration, state, openIntents);
  const secrets = new Secrets();
  const engine = new Engine({
    ...workplace,
    program,
    providers: await providerLookup(workplace, installed, secrets),
    secrets,
    provisioners: provisionersFor(workplace),
    settings: { ...settings, parallelism: parallelism ?? settings.parallelism },
    coordinator:
      coordinator === undefined
        ? undefined
        : (await import("./coordinator.ts")).coordinatorAt(workplace, coordinator, settings),
  });
  try {
    return await work(engine, installed);
  } finally {
    await engine.close();
  }
}
