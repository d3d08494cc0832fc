import fs from "node:fs";
import path from "node:path";
import { limitCompiler } from "../../base/compiler-budget.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { textReport } from "../../testing/report/text.ts";
import type { SuiteResult, Tell } from "../../testing/results.ts";
import { runTests } from "../../testing/suite-run.ts";
import { styleFor } from "../../ui/style.ts";
import { type Command, TEST_DIRECTORY_FLAG, VARIABLE_FLAGS, variablesOf } from "../command.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";

async function writeJunit({ cwd }: Context, name: string, result: SuiteResult): Promise<void> {
  const { junitXml } = await import("../../testing/report/junit.ts");
  try {
    fs.writeFileSync(path.resolve(cwd, name), junitXml(result));
  } catch (thrown) {
    throw fileError(thrown, "write", name, "Failed to write the JUnit file");
  }
}

async function test(context: Context, args: Arguments, tell: Tell): Promise<number> {
  const request = {
    variables: variablesOf(args),
    directory: args.string("test-directory"),
    filter: args.has("filter") ? args.strings("filter") : undefined,
    parallelism: args.wholeNumber("parallelism") || undefined,
  };
  const emit: Context["emit"] = (event) => {
    if (event.type === "phase") limitCompiler();
    context.emit(event);
  };
  const result = await runTests({ ...context, emit }, request, tell);
  const junitFile = args.string("junit-xml");
  if (junitFile) await writeJunit(context, junitFile, result);
  return result.status === "pass" ? 0 : 1;
}

async function testAsJson(context: Context, args: Arguments): Promise<number> {
  const { JsonView } = await import("../../ui/view/json.ts");
  const { jsonReport } = await import("../../testing/report/json.ts");
  const view = new JsonView({ ...context, style: styleFor(context.stdout, false) });
  const emit: Context["emit"] = (event) =>
    event.type === "notice" || event.type === "diagnostic" ? view.event(event) : context.emit(event);
  try {
    return await test({ ...context, emit }, args, jsonReport(view.send.bind(view), args.boolean("verbose")));
  } catch (thrown) {
    view.diagnostics(diagnosticsOf(thrown));
    return 1;
  } finally {
    view.close();
  }
}

export const command: Command = {
  description: "Runs the module's test files, and destroys what they make. Without mocks, they make real objects.",
  flags: {
    filter: { value: "FILE", help: "Run only this test file. May be repeated." },
    json: { help: "Print a stream of JSON messages." },
    "junit-xml": { value: "FILE", help: "Also write the results to this file, as JUnit XML." },
    parallelism: { value: "N", help: "How many changes a run makes at once." },
    ...TEST_DIRECTORY_FLAG,
    ...VARIABLE_FLAGS,
    verbose: { help: "Print each run's plan or state." },
    "cloud-run": { value: "SOURCE", refused: "Tandem runs tests only on this machine." },
  },
  run(context, args) {
    if (args.boolean("json")) return testAsJson(context, args);
    return test(context, args, textReport(context, styleFor(context.stdout, context.color), args.boolean("verbose")));
  },
};
