/** Loads the configuration in the working directory. */
import path from "node:path";
import { fail } from "../base/diagnostics.ts";
import { shellQuote } from "../base/text.ts";
import { filesOnDisk, isScriptFile } from "../config/load/files.ts";
import { installedModules, loadConfiguration, type ResolveModule } from "../config/load/configuration.ts";
import type { Configuration, Script } from "../config/load/model.ts";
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

/** A few of Terraform's commands can load a configuration from elsewhere. Tandem's cannot. */
export function requireWorkingDirectory({ cwd }: Workplace, dir: string | undefined, command: string): void {
  if (path.resolve(cwd, dir ?? ".") === cwd) return;
  fail(
    `Another folder is not supported for ${command}`,
    `Tandem loads the configuration from its working directory. To change that, begin with: tandem -chdir=${shellQuote(dir!)}`,
  );
}

async function runTypeScript(workplace: Workplace): Promise<Script | undefined> {
  const names = filesOnDisk(workplace.cwd).list(".")?.filter(isScriptFile).sort() ?? [];
  return names.length > 0 ? (await import("../sdk/load/script.ts")).runScript(workplace, names) : undefined;
}

/**
 * The caller checks its `diagnostics`. By default, remote modules are those that `init` installed.
 * A command that loads twice passes the first result's `script`, so that the TypeScript runs once.
 */
export async function readConfiguration(
  workplace: Workplace,
  inputs: VariableInputs,
  resolveModule: ResolveModule = installedModules(readModuleManifest(workplace.dataDir)),
  script?: Script,
): Promise<Configuration> {
  const { cwd } = workplace;
  script ??= await runTypeScript(workplace);
  return loadConfiguration({ cwd, files: filesOnDisk(cwd), resolveModule, constant: inputs.valueOf, script });
}
