/** Loads the configuration in the working directory. */
import { filesOnDisk } from "../config/load/files.ts";
import { installedModules, loadConfiguration, type ResolveModule } from "../config/load/configuration.ts";
import type { Configuration } from "../config/load/model.ts";
import { readVariableInputs, type VariableArgument, type VariableInputs } from "../config/variables/inputs.ts";
import { readModuleManifest } from "../install/module-manifest.ts";
import type { Workplace } from "./context.ts";
import type { Arguments } from "./flags.ts";

export function variableInputs({ cwd, env }: Workplace, args: Arguments): VariableInputs {
  const given = args.given.flatMap(({ name, value: text }): VariableArgument[] =>
    name === "var" || name === "var-file" ? [{ kind: name === "var" ? "var" : "file", text }] : [],
  );
  return readVariableInputs({ files: filesOnDisk(cwd), env, args: given });
}

/** The caller checks its `diagnostics`. By default, remote modules are those that `init` installed. */
export function readConfiguration(
  { cwd, dataDir }: Workplace,
  inputs: VariableInputs,
  resolveModule: ResolveModule = installedModules(readModuleManifest(dataDir)),
): Promise<Configuration> {
  return loadConfiguration({ cwd, files: filesOnDisk(cwd), resolveModule, constant: inputs.valueOf });
}
