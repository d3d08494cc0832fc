/** Loads one folder as a root, and keeps only what placing it among the others needs. */
import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, diagnosticsOf, hasErrors } from "../../base/diagnostics.ts";
import type { Configuration } from "../../config/load/model.ts";
import type { VariableInputs } from "../../config/variables/inputs.ts";
import { placeOf, type StatePlace } from "../../state/backends/place.ts";
import { DYNAMIC } from "../../values/type.ts";
import { unknownValue } from "../../values/value.ts";
import {
  type BackendOverride,
  declaredByBlock,
  settingsToJson,
  withoutNulls,
  withOverrides,
} from "../backend/declared.ts";
import { type BackendChoice, chooseBackend, currentWorkspace, DEFAULT_BACKEND } from "../backend/index.ts";
import { readSavedBackend } from "../backend/saved.ts";
import { readConfiguration, variableInputs } from "../configuration.ts";
import type { RunContext } from "../context.ts";
import type { Glance } from "./folders.ts";
import { type ForeseenRead, foreseeReads } from "./reads.ts";

const SIGN_OF_USE = /^(terraform\.tfstate(\.d)?|tandem\.hcl|terraform\.tfvars(\.json)?|.*\.auto\.tfvars(\.json)?)$/;

export interface OwnState {
  /** Undefined if its settings are incomplete. */
  readonly place?: StatePlace;
  /** Why it needs `init`. Until then, `place` goes by the backend block alone, which may be partial. */
  readonly uninitialized?: readonly Diagnostic[];
}

export interface Examined extends OwnState {
  readonly name: string;
  readonly context: RunContext;
  /** What kept it from being loaded whole, so that it may have more reads than are listed. */
  readonly errors: readonly Diagnostic[];
  readonly reads: readonly ForeseenRead[];
  /** Absolute: the folders of the modules that it calls. */
  readonly modules: readonly string[];
  /** Absolute: the other files and folders that it is made from. */
  readonly files: readonly string[];
  readonly variables: ReadonlySet<string>;
  readonly outputs: ReadonlySet<string>;
  readonly hasBackend: boolean;
  /** It has something that a called module has no use for, such as a backend, a provider block or a state. */
  readonly looksLikeRoot: boolean;
  /** A required variable that nothing gives a value. */
  readonly unsetVariable?: string;
}

export interface Examination {
  readonly glance: (dir: string) => Glance;
  /** The variables that other roots feed. */
  readonly fed: ReadonlySet<string>;
  /** What an `init` that follows will add to the backend block. */
  readonly overrides?: readonly BackendOverride[];
}

async function placeOfChoice(context: RunContext, choice: () => BackendChoice): Promise<StatePlace | undefined> {
  try {
    const { type, config } = choice();
    const { cwd, env } = context;
    return await placeOf({ type, config: withoutNulls(config), cwd, env }, currentWorkspace(context));
  } catch (thrown) {
    diagnosticsOf(thrown);
    return undefined;
  }
}

async function ownState(
  context: RunContext,
  configuration: Configuration | undefined,
  overrides: Examination["overrides"],
): Promise<OwnState> {
  const block = configuration?.root.module.backend;
  if (!configuration || (!block && hasErrors(configuration.diagnostics)))
    return { place: await placeOfChoice(context, () => readSavedBackend(context.dataDir) ?? DEFAULT_BACKEND) };
  const declared = (): BackendChoice => {
    if (!block) return DEFAULT_BACKEND;
    const backend = withOverrides(declaredByBlock(block, configuration.early), overrides ?? [], context.cwd);
    return { type: backend.type, config: settingsToJson(backend) };
  };
  if (overrides) return { place: await placeOfChoice(context, declared) };
  try {
    const choice = await chooseBackend(context, configuration);
    return { place: await placeOfChoice(context, () => choice) };
  } catch (thrown) {
    return { uninitialized: diagnosticsOf(thrown), place: await placeOfChoice(context, declared) };
  }
}

interface Loaded {
  readonly configuration: Configuration;
  readonly reads: readonly ForeseenRead[];
  readonly modules: ReadonlySet<string>;
}

/** A module that neither reads a state nor calls another is not parsed, unless its outputs may name a state. */
async function load(context: RunContext, inputs: VariableInputs, { glance, fed }: Examination): Promise<Loaded> {
  const modules = new Set<string>();
  let leftOut = false;
  function leavesOut(written: string): boolean {
    const dir = path.resolve(context.cwd, written);
    modules.add(dir);
    const { callsModules, readsState } = glance(dir);
    leftOut ||= !callsModules && !readsState;
    return !callsModules && !readsState;
  }
  const readsOf = (configuration: Configuration): Promise<ForeseenRead[]> =>
    foreseeReads(context, configuration, (variable) =>
      fed.has(variable.name) ? unknownValue(DYNAMIC) : inputs.valueOf(variable),
    );
  const configuration = await readConfiguration(context, inputs, undefined, undefined, { leavesOut });
  const reads = await readsOf(configuration);
  if (!leftOut || reads.every(({ certain }) => certain)) return { configuration, reads, modules };
  const whole = await readConfiguration(context, inputs, undefined, configuration.script);
  return { configuration, reads: await readsOf(whole), modules };
}

function filesOf({ cwd }: RunContext, { configuration, modules }: Loaded, { glance }: Examination): string[] {
  const written = [cwd, ...modules].map(glance).flatMap(({ files, rootFiles }) => [...files, ...rootFiles]);
  return [...written, ...(configuration.script?.imported?.() ?? [])].map((file) => path.resolve(cwd, file));
}

/** It reports nothing: whatever is wrong with a root is found again when it runs. */
export async function examine(name: string, context: RunContext, examination: Examination): Promise<Examined> {
  const cleanups: (() => void)[] = [];
  const quiet = { ...context, emit: () => {}, atEnd: (cleanup: () => void) => void cleanups.push(cleanup) };
  const isUsed = fs.readdirSync(context.cwd).some((file) => SIGN_OF_USE.test(file));
  try {
    const inputs = variableInputs(context, context.variables ?? []);
    const loaded = await load(quiet, inputs, examination);
    const { configuration, reads, modules } = loaded;
    const { variables, outputs, backend, providers } = configuration.root.module;
    const isSet = (variable: string): boolean => inputs.given.has(variable) || examination.fed.has(variable);
    return {
      name,
      context,
      ...(await ownState(context, configuration, examination.overrides)),
      errors: configuration.diagnostics.filter(({ severity }) => severity === "error"),
      reads,
      modules: [...modules],
      files: filesOf(context, loaded, examination),
      variables: new Set(variables.keys()),
      outputs: new Set(outputs.keys()),
      hasBackend: backend !== undefined,
      looksLikeRoot: isUsed || Boolean(backend ?? configuration.script) || providers.length > 0,
      unsetVariable: [...variables.values()].find((variable) => !variable.default && !isSet(variable.name))?.name,
    };
  } catch (thrown) {
    context.signal.throwIfAborted();
    const nothing = { reads: [], modules: [], files: [], variables: new Set<string>(), outputs: new Set<string>() };
    const state = await ownState(context, undefined, undefined);
    return {
      name,
      context,
      ...state,
      ...nothing,
      errors: diagnosticsOf(thrown),
      hasBackend: false,
      looksLikeRoot: true,
    };
  } finally {
    for (const cleanup of cleanups) cleanup();
  }
}
