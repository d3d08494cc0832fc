import type { InstanceAddress, ProviderAddress, ProviderSource } from "../base/address.ts";
import { fail } from "../base/diagnostics.ts";
import type { ProviderSchema, ResourceSchema } from "../values/schema.ts";

/** Must know every provider in the plan or state that is being shown. */
export type Schemas = (source: ProviderSource) => ProviderSchema;

export function schemaOf(
  schemas: Schemas,
  { address, provider }: { readonly address: InstanceAddress; readonly provider: ProviderAddress },
): ResourceSchema {
  return (
    schemas(provider.source)[address.mode].get(address.type) ??
    fail(`Cannot show ${address.text}`, `The installed provider ${provider.source} has no type "${address.type}".`)
  );
}
