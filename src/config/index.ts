/** The HCL front end: load a configuration, resolve its variables, and make a program of the two. */
export { describeConfiguration, describeVariables } from "./describe.ts";
export type { ProgramOptions } from "./evaluate/evaluator.ts";
export { installedModules, loadConfiguration, loadSnapshot, snapshotOf } from "./load/configuration.ts";
export type { ConfigSnapshot, LoadOptions, ResolveModule } from "./load/configuration.ts";
export { filesInMemory, filesOnDisk } from "./load/files.ts";
export type { ConfigFiles } from "./load/files.ts";
export type { BackendBlock, Configuration, Module, ModuleRequest, ModuleTree, Variable } from "./load/model.ts";
export { loadModule } from "./load/module.ts";
export { providerRequirements } from "./load/providers.ts";
export type { ProviderRequirement } from "./load/providers.ts";
export { createProgram } from "./program.ts";
export type { HclProgram } from "./program.ts";
export { readVariableInputs } from "./variables/inputs.ts";
export type { VariableArgument, VariableInputs } from "./variables/inputs.ts";
export { resolveVariables, restoreVariables, storableVariables } from "./variables/resolve.ts";
export type { RootVariables, StoredVariables } from "./variables/resolve.ts";
