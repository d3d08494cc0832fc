import { type Diagnostic, diagnosticsOf, hasErrors } from "../../base/diagnostics.ts";
import { stringifyJson } from "../../base/json.ts";
import { plural } from "../../base/text.ts";
import { validate } from "../../service/project.ts";
import { testLoader } from "../../testing/files/loader.ts";
import { diagnosticToJson } from "../../ui/diagnostics.ts";
import { type Command, requireWorkingDirectory, TEST_DIRECTORY_FLAG, VARIABLE_FLAGS, variablesOf } from "../command.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { ROOT_FLAGS, rootFilter } from "../root-flags.ts";

interface Findings {
  /** Only with `-all`. */
  readonly roots?: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

async function findProblems(context: Context, args: Arguments): Promise<Findings> {
  try {
    requireWorkingDirectory(context, args.operands[0], "validate");
    const loadTests = args.boolean("no-tests") ? undefined : testLoader(args.string("test-directory"));
    const filter = rootFilter(args);
    if (!filter) return { diagnostics: await validate(context, variablesOf(args), loadTests) };
    return await (await import("../../service/roots/each.ts")).validateAll(context, filter, loadTests);
  } catch (thrown) {
    return { diagnostics: diagnosticsOf(thrown) };
  }
}

export const command: Command = {
  arity: [0, 1],
  description: "Checks the configuration for any values of its variables. It reads no state and calls no cloud.",
  flags: {
    json: { help: "Print the result as JSON." },
    ...VARIABLE_FLAGS,
    "no-tests": { help: "Leave the test files out." },
    ...TEST_DIRECTORY_FLAG,
    ...ROOT_FLAGS,
    query: { refused: "Tandem does not read query files." },
  },
  async run(context, args) {
    const { roots, diagnostics } = await findProblems(context, args);
    const valid = !hasErrors(diagnostics);
    if (args.boolean("json")) {
      const errors = diagnostics.filter(({ severity }) => severity === "error").length;
      const counts = { error_count: errors, warning_count: diagnostics.length - errors };
      const document = {
        format_version: "1.0",
        valid,
        ...counts,
        roots,
        diagnostics: diagnostics.map(diagnosticToJson),
      };
      context.print(stringifyJson(document, { indent: 2 }));
    } else {
      context.report(diagnostics);
      const caveat = diagnostics.length > 0 ? ", but there were some validation warnings as shown above" : "";
      const subject = roots ? `The configuration of ${plural(roots.length, "root")}` : "The configuration";
      if (valid) context.print(`Success! ${subject} is valid${caveat}.\n`);
    }
    return valid ? 0 : 1;
  },
};
