import { hasErrors, throwIfErrors } from "../../base/diagnostics.ts";
import type { Configuration, Script } from "../../config/load/model.ts";
import { ModuleInstaller } from "../../install/modules/installer.ts";
import { type Command, VARIABLE_FLAGS } from "../command.ts";
import { readConfiguration, variableInputs } from "../configuration.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";

/** Loads the configuration, installing each module as it is reached. */
export async function installModules(
  context: Context,
  args: Arguments,
  upgrade: boolean,
  script?: Script,
): Promise<Configuration> {
  const installer = new ModuleInstaller(context, { upgrade });
  const configuration = await readConfiguration(
    context,
    variableInputs(context, args),
    ({ key, source, version, call }) =>
      installer.install({ key, source, constraints: version?.constraints, subject: call.range }),
    script,
  );
  const { modules, diagnostics } = configuration;
  for (const { caller, module } of modules) {
    if (caller && caller.source.kind !== "local") continue;
    installer.noteLocal({ key: caller?.key ?? "", source: caller?.source.text ?? "", dir: module.dir });
  }
  installer.save(hasErrors(diagnostics) ? undefined : new Set(modules.map(({ caller }) => caller?.key ?? "")));
  return configuration;
}

export const command: Command = {
  description: 'Installs the modules that the configuration calls. "tandem init" does this too.',
  flags: {
    update: { help: "Fetch them again, at the newest versions allowed." },
    ...VARIABLE_FLAGS,
    "test-directory": { value: "DIR" },
  },
  async run(context, args) {
    const { diagnostics } = await installModules(context, args, args.boolean("update"));
    throwIfErrors(diagnostics);
    context.report(diagnostics);
    return 0;
  },
};
