import { diagnosticsOf, hasErrors } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { stringifyJson } from "../../base/json.ts";
import { diagnosticToJson } from "../../ui/diagnostics.ts";
import { currentWorkspace } from "../backend/workspace.ts";
import { VARIABLE_FLAGS } from "../command.ts";
import type { Command } from "../command.ts";
import { readConfiguration, requireWorkingDirectory, variableInputs } from "../configuration.ts";
import type { Workplace } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { accept, makeProject, withEngine } from "../run/project.ts";

async function findProblems(outer: Workplace, args: Arguments): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  const workplace: Workplace = {
    ...outer,
    emit: (event) => (event.type === "diagnostic" ? void found.push(event.diagnostic) : outer.emit(event)),
  };
  try {
    requireWorkingDirectory(workplace, args.operands[0], "validate");
    const configuration = await readConfiguration(workplace, variableInputs(workplace, args));
    accept(workplace, configuration.diagnostics);
    const project = makeProject(workplace, configuration, new Map(), currentWorkspace(workplace));
    const diagnostics = await withEngine(workplace, project, {}, (engine) => engine.validate());
    return [...found, ...diagnostics];
  } catch (thrown) {
    return [...found, ...diagnosticsOf(thrown)];
  }
}

export const command: Command = {
  arity: [0, 1],
  description: "Checks the configuration for any values of its variables. It reads no state and calls no cloud.",
  flags: {
    json: { help: "Print the result as JSON." },
    ...VARIABLE_FLAGS,
    "no-tests": {},
    "test-directory": { value: "DIR" },
    query: { refused: "Tandem does not read query files." },
  },
  async run(context, args) {
    const diagnostics = await findProblems(context, args);
    const valid = !hasErrors(diagnostics);
    if (args.boolean("json")) {
      const errors = diagnostics.filter(({ severity }) => severity === "error").length;
      const counts = { error_count: errors, warning_count: diagnostics.length - errors };
      const document = { format_version: "1.0", valid, ...counts, diagnostics: diagnostics.map(diagnosticToJson) };
      context.print(stringifyJson(document, { indent: 2 }));
    } else {
      context.report(diagnostics);
      const caveat = diagnostics.length > 0 ? ", but there were some validation warnings as shown above" : "";
      if (valid) context.print(`Success! The configuration is valid${caveat}.\n`);
    }
    return valid ? 0 : 1;
  },
};
