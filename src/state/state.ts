/** What Terraform's state format 4 holds, kept by instance so that changing one costs nothing for the rest. */
import type { InstanceAddress, ProviderAddress } from "../base/address.ts";
import type { Json } from "../base/json.ts";
import type { Value } from "../values/value.ts";

/** Immutable, so that its serialised form can be remembered. */
export interface StoredObject {
  readonly schemaVersion: number;
  /** Null when `flatAttributes` is given. */
  readonly attributes: Json;
  readonly flatAttributes?: Readonly<Record<string, string>>;
  /** `sensitive_attributes` as the file has it. */
  readonly sensitiveAttributes: readonly Json[];
  readonly private?: Uint8Array;
  readonly identity?: Json;
  readonly identitySchemaVersion?: number;
  /** Block ids, transitive and sorted. Instances of one block share the array. */
  readonly dependencies: readonly string[];
  readonly createBeforeDestroy?: boolean;
  /** OpenTofu's record of `destroy = false`. */
  readonly skipDestroy?: boolean;
  readonly tainted?: boolean;
  /** Random. Tells it from the object that it replaced, where nothing else does and saved plans need to. */
  readonly incarnation?: string;
}

/** One with neither a current nor a deposed object stands for "remove this instance". */
export interface InstanceState {
  readonly address: InstanceAddress;
  readonly provider: ProviderAddress;
  readonly current?: StoredObject;
  /** By their eight-character keys. */
  readonly deposed?: ReadonlyMap<string, StoredObject>;
}

export interface StoredOutput {
  /** Without marks. */
  readonly value: Value;
  readonly sensitive: boolean;
}

export interface StateContents {
  /** By `address.text`. */
  readonly instances: ReadonlyMap<string, InstanceState>;
  readonly outputs: ReadonlyMap<string, StoredOutput>;
  /** `check_results` as the file has it. */
  readonly checkResults: Json;
}

export interface State extends StateContents {
  /** Empty, with serial 0, while no state has been written. */
  readonly lineage: string;
  readonly serial: number;
  /** `tandem_recovery` as the file has it. Only a session writes it. */
  readonly recovery?: Json;
}

export const EMPTY_STATE: State = {
  lineage: "",
  serial: 0,
  instances: new Map(),
  outputs: new Map(),
  checkResults: null,
};

export function putInstance(instances: Map<string, InstanceState>, instance: InstanceState): void {
  if (instance.current || instance.deposed?.size) instances.set(instance.address.text, instance);
  else instances.delete(instance.address.text);
}
