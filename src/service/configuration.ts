/** Loads the configuration in the working directory. */
import { throwIfErrors } from "../base/diagnostics.ts";
import {
  installedModules,
  loadConfiguration,
  type LoadOptions,
  type ResolveModule,
} from "../config/load/configuration.ts";
import type { Dialect } from "../config/load/dialect.ts";
import { type EarlyInputs, EarlyScope } from "../config/load/early.ts";
import { filesOnDisk, isScriptFile } from "../config/load/files.ts";
import type { Configuration, Script } from "../config/load/model.ts";
import { loadModule } from "../config/load/module.ts";
import {
  readVariableInputs,
  type VariableArgument,
  type VariableInputs,
  withoutExcerpt,
} from "../config/variables/inputs.ts";
import { readModuleManifest } from "../install/module-manifest.ts";
import { currentWorkspace } from "./backend/workspace.ts";
import { type RunContext, spelledAsEntered } from "./context.ts";

/** `given` is in order of rising precedence, above the environment and the automatic files. */
export function variableInputs({ cwd, env }: RunContext, given: readonly VariableArgument[]): VariableInputs {
  return readVariableInputs({ files: filesOnDisk(cwd), env, args: given });
}

export function earlyPlaces({ cwd, originalCwd, env }: RunContext): Pick<EarlyInputs, "cwd" | "originalCwd" | "home"> {
  return { cwd, originalCwd: spelledAsEntered(originalCwd, env), home: env.HOME };
}

function earlyInputs(context: RunContext, inputs: VariableInputs): EarlyInputs {
  return {
    ...earlyPlaces(context),
    workspace: () => currentWorkspace(context),
    constant(variable) {
      // A default must not stand in for a value in a file that could not be read.
      throwIfErrors(inputs.diagnostics.map((found) => (found.subject ? withoutExcerpt(found) : found)));
      return inputs.valueOf(variable);
    },
  };
}

/** A mistake elsewhere in the root module is left for the commands that plan. */
export function readRootScope(context: RunContext, dialect: Dialect | undefined): EarlyScope {
  const { module } = loadModule(".", filesOnDisk(context.cwd), { dialect });
  const inputs = variableInputs(context, context.variables ?? []);
  return new EarlyScope({ path: [], module, children: new Map() }, earlyInputs(context, inputs));
}

async function runTypeScript(context: RunContext, inputs: VariableInputs): Promise<Script | undefined> {
  const names = filesOnDisk(context.cwd).list(".")?.filter(isScriptFile).sort() ?? [];
  return names.length > 0 ? (await import("../sdk/load/script.ts")).runScript(context, names, inputs) : undefined;
}

/**
 * The caller checks its `diagnostics`. By default, remote modules are those that `init` installed.
 * A command that loads twice passes the first result's `script`, so that the TypeScript runs once.
 */
export async function readConfiguration(
  context: RunContext,
  inputs: VariableInputs,
  resolveModule: ResolveModule = installedModules(readModuleManifest(context.dataDir)),
  script?: Script,
  { leavesOut }: Pick<LoadOptions, "leavesOut"> = {},
): Promise<Configuration> {
  const { dialect } = await context.settings();
  script ??= await runTypeScript(context, inputs);
  return loadConfiguration({
    ...earlyInputs(context, inputs),
    files: filesOnDisk(context.cwd),
    dialect,
    resolveModule,
    script,
    leavesOut,
  });
}

/** Loads another folder as a root module, as a test does with its helpers. */
export function readModuleAsRoot(
  context: RunContext,
  inputs: VariableInputs,
  options: Pick<LoadOptions, "dir" | "dialect" | "resolveModule">,
): Promise<Configuration> {
  return loadConfiguration({ ...earlyInputs(context, inputs), files: filesOnDisk(context.cwd), ...options });
}

export interface ModuleUnderTest {
  readonly main: Configuration;
  readonly inputs: VariableInputs;
  /** By default, remote modules are those that `init` installed. */
  readonly resolveModule?: ResolveModule;
}

/** Reads the test files, throws their errors, and gives their helper modules. */
export type LoadTests = (context: RunContext, module: ModuleUnderTest) => Promise<readonly Configuration[]>;
