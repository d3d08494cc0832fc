/** What `tandem-iac` exports: the vocabulary of a `*.tandem.ts` program. */
export { dynamic, groupsOf, listOf, mapOf, objectOf, splat } from "./collections.ts";
export { component } from "./components.ts";
export type { ComponentOptions } from "./components.ts";
export {
  backend,
  check,
  forget,
  imported,
  local,
  moved,
  output,
  providerMeta,
  removed,
  requireProvider,
  requireVersion,
  scope,
  valueOf,
  variable,
} from "./declarations.ts";
export type { OutputOptions, VariableOptions } from "./declarations.ts";
export { encryption } from "./encryption.ts";
export type { EncryptionOptions, EncryptionTarget, KeyProviderOptions, MethodOptions } from "./encryption.ts";
export { fn, spread } from "./functions.ts";
export * from "./operators.ts";
export { hclProvider } from "./providers.ts";
export { count, each } from "./repetition.ts";
export { bindings, hclModule } from "./resources.ts";
export type { ModuleCall } from "./resources.ts";
export type * from "./types.ts";
export { at, call, decimal, derive, json, loose, reference, secret, text, untyped } from "./values.ts";
