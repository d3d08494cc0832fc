import { throwIfErrors } from "../../base/diagnostics.ts";
import { savedCloudHost } from "../../service/backend/cloud-host.ts";
import { variableInputs } from "../../service/configuration.ts";
import { installModules, installTestModules } from "../../service/modules.ts";
import { testLoader } from "../../testing/files/loader.ts";
import { type Command, TEST_DIRECTORY_FLAG, VARIABLE_FLAGS, variablesOf } from "../command.ts";

export const command: Command = {
  description: 'Installs the modules that the configuration calls. "tandem init" does this too.',
  flags: {
    update: { help: "Fetch them again, at the newest versions allowed." },
    ...VARIABLE_FLAGS,
    ...TEST_DIRECTORY_FLAG,
  },
  async run(outer, args) {
    const context = { ...outer, cloudHost: () => savedCloudHost(outer) };
    const [variables, upgrade] = [variablesOf(args), args.boolean("update")];
    const main = await installModules(context, variables, upgrade);
    throwIfErrors(main.diagnostics);
    context.report(main.diagnostics);
    const module = { main, inputs: variableInputs(context, variables) };
    await installTestModules(context, testLoader(args.string("test-directory")), module, upgrade);
    return 0;
  },
};
