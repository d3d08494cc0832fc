/** A configuration with its variables settled, and the engine that runs it. */
import { type Diagnostic, diagnosticsOf } from "../base/diagnostics.ts";
import type { Emit } from "../base/events.ts";
import type { ProgramOptions } from "../config/evaluate/evaluator.ts";
import type { Configuration } from "../config/load/model.ts";
import { createProgram, type HclProgram } from "../config/program.ts";
import type { VariableArgument } from "../config/variables/inputs.ts";
import { type ResolveOptions, resolveVariables } from "../config/variables/resolve.ts";
import { Engine, type EngineOptions } from "../engine/engine.ts";
import { ProviderPool } from "../engine/run/provider-pool.ts";
import { Scheduler } from "../engine/scheduling/scheduler.ts";
import type { InstalledProviders } from "../install/providers/installed.ts";
import { localExec } from "../providers/local-exec.ts";
import { fileProvisioner, remoteExec } from "../providers/ssh/index.ts";
import type { Provisioner } from "../providers/provisioner.ts";
import type { OpenIntent } from "../state/recorder.ts";
import type { StateContents } from "../state/state.ts";
import { Secrets } from "../values/secrets.ts";
import type { Value } from "../values/value.ts";
import { currentWorkspace } from "./backend/workspace.ts";
import { type LoadTests, readConfiguration, variableInputs } from "./configuration.ts";
import { accept, spelledAsEntered, type RunContext } from "./context.ts";
import { withHeadStart } from "./head-start.ts";
import { providersFor } from "./provider-needs.ts";
import { withPool } from "./providers.ts";

export interface Project {
  readonly configuration: Configuration;
  readonly variables: ReadonlyMap<string, Value>;
  readonly workspace: string;
  readonly program: HclProgram;
}

export function makeProject(
  { cwd, originalCwd, env, clock }: RunContext,
  configuration: Configuration,
  variables: ReadonlyMap<string, Value>,
  workspace: string,
  { moduleOutputs }: Pick<ProgramOptions, "moduleOutputs"> = {},
): Project {
  const spellings = { spelledCwd: spelledAsEntered(cwd, env), originalCwd: spelledAsEntered(originalCwd, env) };
  const options = { variables, workspace, cwd, ...spellings, home: env.HOME, clock, moduleOutputs };
  const program = createProgram(configuration, options);
  return { configuration, variables, workspace, program };
}

/** Loads the working directory. A variable that has no value is asked for, unless `missing` says otherwise. */
export async function loadProject(
  context: RunContext,
  variables: readonly VariableArgument[],
  missing?: "unknown",
): Promise<Project> {
  const ask = missing ? undefined : context.prompt;
  const prompt: ResolveOptions["prompt"] =
    ask && (({ name, description, sensitive }) => ask({ title: `var.${name}`, description, secret: sensitive }));
  const inputs = variableInputs(context, variables);
  const configuration = await readConfiguration(context, inputs);
  accept(context, configuration.diagnostics);
  const { values, diagnostics } = await resolveVariables(configuration, inputs, { prompt, missing });
  accept(context, diagnostics);
  return makeProject(context, configuration, values, currentWorkspace(context));
}

export function provisionersFor(context: RunContext): ReadonlyMap<string, Provisioner> {
  return new Map([
    ["local-exec", localExec(context)],
    ["remote-exec", remoteExec(context)],
    ["file", fileProvisioner(context)],
  ]);
}

export interface EngineRequest {
  readonly state?: StateContents;
  readonly openIntents?: ReadonlyMap<string, OpenIntent>;
  /** Overrides the setting. */
  readonly parallelism?: number;
}

/** Runs `work` with an engine over the caller's pool. */
export async function withEngineOn<T>(
  context: RunContext,
  { parallelism, ...given }: Pick<EngineOptions, "program" | "providers" | "secrets"> & { parallelism?: number },
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const { clock, random, emit, signal, shared } = context;
  const { engine: settings, coordinator } = await context.settings();
  const parts = { ...given, provisioners: provisionersFor(context), settings, nextId: shared?.nextId };
  const run = (scheduler: Scheduler) => work(new Engine({ ...parts, scheduler, clock, random, emit, signal }));
  if (shared) return run(shared.scheduler);
  return withScheduler(context, { parallelism: parallelism ?? settings.parallelism, coordinator }, run);
}

export async function withScheduler<T>(
  context: RunContext,
  { parallelism, coordinator: url }: { readonly parallelism?: number; readonly coordinator?: string },
  work: (scheduler: Scheduler) => Promise<T>,
): Promise<T> {
  const { engine: settings } = await context.settings();
  const coordinator =
    url === undefined ? undefined : (await import("./pg-coordinator.ts")).coordinatorAt(context, url, settings);
  return work(new Scheduler({ parallelism, coordinator, clock: context.clock })).finally(() => coordinator?.close());
}

/** Runs `work` with an engine, whose plugins end when it does. */
export async function withEngine<T>(
  context: RunContext,
  { configuration, program }: Project,
  { state, openIntents, parallelism }: EngineRequest,
  work: (engine: Engine, installed: InstalledProviders) => Promise<T>,
): Promise<T> {
  const installed = await providersFor(context, configuration, state, openIntents);
  const secrets = context.shared?.secrets ?? new Secrets();
  const run = (providers: ProviderPool) =>
    withEngineOn(context, { program, providers, secrets, parallelism }, (engine) => work(engine, installed));
  return withPool(context, installed, run, secrets);
}

/** Every problem that the configuration and its tests have for any values of their variables. It reads no state. */
export function validate(
  context: RunContext,
  variables: readonly VariableArgument[],
  loadTests?: LoadTests,
): Promise<Diagnostic[]> {
  return withHeadStart(context, (started) => findProblems(started, variables, loadTests));
}

async function findProblems(
  outer: RunContext,
  variables: readonly VariableArgument[],
  loadTests?: LoadTests,
): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  const emit: Emit = (event) => (event.type === "diagnostic" ? void found.push(event.diagnostic) : outer.emit(event));
  const context = { ...outer, emit };
  try {
    const inputs = variableInputs(context, variables);
    const configuration = await readConfiguration(context, inputs);
    accept(context, configuration.diagnostics);
    const helpers = (await loadTests?.(context, { main: configuration, inputs })) ?? [];
    const { backend } = configuration.root.module;
    if (backend) (await import("./backend/declared.ts")).checkBackendType(backend);
    const diagnostics: Diagnostic[] = [];
    for (const module of [configuration, ...helpers]) {
      const project = makeProject(context, module, new Map(), currentWorkspace(context));
      diagnostics.push(...(await withEngine(context, project, {}, (engine) => engine.validate())));
    }
    return [...found, ...diagnostics];
  } catch (thrown) {
    return [...found, ...diagnosticsOf(thrown)];
  }
}
