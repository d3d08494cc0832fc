/** The HCL front end: load a configuration, resolve its variables, and make a program of the two. */
export { describeConfiguration, describeVariables } from "./describe.ts";
export { installedModules, loadConfiguration, loadSnapshot, snapshotOf } from "./load/configuration.ts";
export type { ConfigSnapshot, ResolveModule } from "./load/configuration.ts";
export { filesInMemory, filesOnDisk } from "./load/files.ts";
export type { Configuration, Module, ModuleTree, Variable } from "./load/model.ts";
export { providerRequirements } from "./load/providers.ts";
export { createProgram } from "./program.ts";
export type { HclProgram } from "./program.ts";
export { readVariableInputs } from "./variables/inputs.ts";
export type { VariableArgument, VariableInputs } from "./variables/inputs.ts";
export { resolveVariables, restoreVariables, storableVariables } from "./variables/resolve.ts";
export type { StoredVariables } from "./variables/resolve.ts";
