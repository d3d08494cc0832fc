/**
 * Turns the folder's root module into a TypeScript program.
 *
 * Nothing in the folder changes until the program has run and been validated, together with what stays in HCL. The
 * state is neither read nor written.
 */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import {
  type Diagnostic,
  DiagnosticError,
  diagnosticsOf,
  error,
  fail,
  hasErrors,
  throwIfErrors,
} from "../base/diagnostics.ts";
import { encodeSource } from "../base/files.ts";
import { replaceFile } from "../base/replace-file.ts";
import { loadSnapshot, snapshotOf } from "../config/load/configuration.ts";
import { filesOnDisk, isScriptFile } from "../config/load/files.ts";
import type { Configuration } from "../config/load/model.ts";
import { sourceOf } from "../config/load/providers.ts";
import type { VariableArgument, VariableInputs } from "../config/variables/inputs.ts";
import type { ProviderPool } from "../engine/run/provider-pool.ts";
import { type Conversion, convertModule, type KeptBlock } from "../sdk/convert/index.ts";
import { runScript } from "../sdk/load/script.ts";
import { hasBackendRecord, saveBackend } from "./backend/saved.ts";
import { currentWorkspace } from "./backend/workspace.ts";
import { earlyPlaces, readConfiguration, variableInputs } from "./configuration.ts";
import { accept, type RunContext } from "./context.ts";
import { callerWarnings } from "./convert-callers.ts";
import { BACKUP_SUFFIX, refuseToOverwrite, swapFiles } from "./convert-files.ts";
import { makeProject, withEngineOn } from "./project.ts";
import { providersFor } from "./provider-needs.ts";
import { withPool } from "./providers.ts";
import { copyCompilerSettings, writeBindings } from "./typescript.ts";

const PROGRAM = "main.tandem.ts";

export interface ConvertRequest {
  readonly variables: readonly VariableArgument[];
  /** Changes no file. */
  readonly dryRun?: boolean;
}

export interface Converted {
  /** The program's name and its text. */
  readonly file: string;
  readonly program: string;
  /** How many blocks, local values and settings it declares. */
  readonly converted: number;
  readonly kept: readonly KeptBlock[];
  /** The names under which the files that were changed or removed are kept. */
  readonly originals: readonly string[];
}

function validateOn(
  context: RunContext,
  configuration: Configuration,
  providers: ProviderPool,
): Promise<readonly Diagnostic[]> {
  const { program } = makeProject(context, configuration, new Map(), currentWorkspace(context));
  return withEngineOn(context, { program, providers }, (engine) => engine.validate());
}

/** The configuration as it will be. The program runs in a folder of its own. */
async function loadConverted(
  context: RunContext,
  original: Configuration,
  { program, files }: Conversion,
  inputs: VariableInputs,
): Promise<Configuration> {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "tandem-convert-"));
  try {
    replaceFile(path.join(cwd, PROGRAM), program);
    const script = await runScript({ ...context, cwd, dataDir: undefined }, [PROGRAM], inputs);
    const texts = [...new Map([...original.files, ...files])].filter(
      (file): file is [string, string] => file[1] !== undefined,
    );
    const configuration = await loadSnapshot(
      { ...snapshotOf(original), files: texts },
      {
        ...earlyPlaces(context),
        workspace: () => currentWorkspace(context),
        constant: (variable) => inputs.valueOf(variable),
        script,
      },
    );
    throwIfErrors(configuration.diagnostics);
    return configuration;
  } finally {
    fs.rmSync(cwd, { recursive: true, force: true });
  }
}

function notConverted(context: RunContext, problems: readonly Diagnostic[]): never {
  context.signal.throwIfAborted();
  const detail = "The program that it would become has the errors above, so no file was changed.";
  throw new DiagnosticError([
    ...problems.filter(({ severity }) => severity === "error"),
    error("This configuration cannot be converted", detail),
  ]);
}

function refuseUnconvertible({ cwd }: RunContext): void {
  const program = filesOnDisk(cwd).list(".")?.find(isScriptFile);
  if (program) fail("The directory already has a program", `Converting starts a new one, and ${program} is here.`);
}

export async function convert(context: RunContext, { variables, dryRun }: ConvertRequest): Promise<Converted> {
  const { cwd, dataDir } = context;
  refuseUnconvertible(context);
  const inputs = variableInputs(context, variables);
  const original = await readConfiguration(context, inputs);
  throwIfErrors(original.diagnostics);
  const { module } = original.root;
  if (module.fileNames.length === 0) fail("No configuration files", "There is no .tf file here to convert.");

  return withPool(context, await providersFor(context, original), async (pool) => {
    throwIfErrors(await validateOn(context, original, pool));
    const providers = [...module.requiredProviders.keys(), ...module.providers.map(({ name }) => name)];
    await pool.load(providers.map((name) => sourceOf(module, name)));
    const conversion = await convertModule(original, {
      fileNames: fs.readdirSync(cwd),
      links: new Set(module.fileNames.filter((name) => fs.lstatSync(path.join(cwd, name)).isSymbolicLink())),
      schemaOf: (name) => pool.schema(sourceOf(module, name)),
    });
    const { program, converted, kept, files } = conversion;
    if (converted === 0) {
      const reasons = kept.map(({ address, reason }) => `\n- ${address}: ${reason}`);
      fail("Nothing to convert", `No block here can become TypeScript.${reasons.join("")}`);
    }
    const originals = Array.from(files.keys(), (name) => name + BACKUP_SUFFIX);
    refuseToOverwrite(cwd, [PROGRAM, ...originals]);

    const result = await loadConverted(context, original, conversion, inputs).catch((thrown: unknown) =>
      notConverted(context, diagnosticsOf(thrown)),
    );
    const problems = await validateOn(context, result, pool);
    if (hasErrors(problems)) notConverted(context, problems);
    accept(context, [...conversion.warnings, ...callerWarnings(cwd)]);
    if (!dryRun) {
      await writeBindings(context, result, pool);
      // Commands that do not run the program learn from this record that it has no backend.
      if (!module.backend && !hasBackendRecord(dataDir)) saveBackend(dataDir, undefined);
      context.signal.throwIfAborted();
      const changes = Array.from(files, ([name, text]) => ({
        name,
        before: original.files.get(name) ?? "",
        after: text === undefined ? undefined : encodeSource(text),
      }));
      swapFiles(context, { name: PROGRAM, text: program }, changes);
      copyCompilerSettings(context);
    }
    return { file: PROGRAM, program, converted, kept, originals };
  });
}
