/** The provider service's methods, by their names in protocol 6. */
import type { Protocol } from "../process/handshake.ts";

export interface Method {
  readonly name: string;
  readonly paths: Readonly<Record<Protocol, string>>;
  /** The reply's fields that hold diagnostics and a request to defer; 0 where it has none. */
  readonly diagnostics: number;
  readonly deferred: number;
}

function method(name: string, diagnostics: number, { in5 = name, deferred = 0 } = {}): Method {
  return { name, paths: { 5: `/tfplugin5.Provider/${in5}`, 6: `/tfplugin6.Provider/${name}` }, diagnostics, deferred };
}

export const METHODS = {
  schema: method("GetProviderSchema", 4, { in5: "GetSchema" }),
  identitySchemas: method("GetResourceIdentitySchemas", 2),
  validateConfig: method("ValidateProviderConfig", 2, { in5: "PrepareProviderConfig" }),
  configure: method("ConfigureProvider", 1, { in5: "Configure" }),
  validate: {
    managed: method("ValidateResourceConfig", 1, { in5: "ValidateResourceTypeConfig" }),
    data: method("ValidateDataResourceConfig", 1, { in5: "ValidateDataSourceConfig" }),
    ephemeral: method("ValidateEphemeralResourceConfig", 1),
  },
  upgrade: method("UpgradeResourceState", 2),
  upgradeIdentity: method("UpgradeResourceIdentity", 2),
  read: method("ReadResource", 2, { deferred: 4 }),
  plan: method("PlanResourceChange", 4, { deferred: 6 }),
  apply: method("ApplyResourceChange", 3),
  import: method("ImportResourceState", 2, { deferred: 3 }),
  move: method("MoveResourceState", 2),
  readData: method("ReadDataSource", 2, { deferred: 3 }),
  callFunction: method("CallFunction", 0),
  openEphemeral: method("OpenEphemeralResource", 1, { deferred: 5 }),
  renewEphemeral: method("RenewEphemeralResource", 1),
  closeEphemeral: method("CloseEphemeralResource", 1),
  stop: method("StopProvider", 0, { in5: "Stop" }),
} as const;
