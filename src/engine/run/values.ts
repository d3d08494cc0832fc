/** The values that references to resources see during one phase. */
import { blockId, formatResource, instanceAddress } from "../../base/address.ts";
import type { InstanceAddress, InstanceKey, ResourceAddress } from "../../base/address.ts";
import { append, ensure } from "../../base/collections.ts";
import type { StateContents } from "../../state/state.ts";
import { impliedType } from "../../values/block.ts";
import { DYNAMIC } from "../../values/type.ts";
import { nullValue, objectValue, tupleValue, unknownValue, type Value } from "../../values/value.ts";
import { decodeStored } from "../objects/stored.ts";
import type { Change } from "../plan.ts";
import { type Block, takesKeys } from "../program.ts";
import type { Runtime } from "./runtime.ts";

export class ResourceValues {
  readonly #runtime: Pick<Runtime, "providers" | "graph">;
  readonly #state: StateContents["instances"];
  readonly #instances = new Map<string, Value | undefined>();
  readonly #keys = new Map<string, readonly InstanceKey[]>();
  readonly #keySets = new Map<readonly InstanceKey[], ReadonlySet<InstanceKey>>();
  readonly #wholes = new Map<string, Value>();
  #storedKeys: Map<string, InstanceKey[]> | undefined;

  /** An instance that this phase gives no value takes the one in `state`. */
  constructor(runtime: Pick<Runtime, "providers" | "graph">, state: StateContents["instances"]) {
    this.#runtime = runtime;
    this.#state = state;
  }

  /** Until this is said, a resource has the instances that are in the state. */
  setKeys(resource: ResourceAddress, keys: readonly InstanceKey[]): void {
    const text = formatResource(resource);
    this.#keys.set(text, keys);
    this.#wholes.delete(text);
  }

  /** Its resource was expanded, and has no such key. */
  isUndeclared(address: InstanceAddress): boolean {
    const keys = this.#keys.get(formatResource(address));
    return keys !== undefined && !ensure(this.#keySets, keys, () => new Set(keys)).has(address.key);
  }

  /** Undefined says that the instance does not exist, whatever the state holds. */
  set(address: InstanceAddress, value: Value | undefined): void {
    this.#instances.set(address.text, value);
    if (this.#wholes.size > 0) this.#wholes.delete(formatResource(address));
  }

  /** Takes the values that a plan expects. */
  assume(changes: readonly Change[]): void {
    const stored = this.#keysInState();
    for (const { address, deposed, after } of changes) {
      if (deposed) continue;
      this.set(address, after.kind === "null" ? undefined : after);
      if (!this.#state.has(address.text)) append(stored, formatResource(address), address.key);
    }
  }

  instance(address: InstanceAddress): Value | undefined {
    if (this.#instances.has(address.text)) return this.#instances.get(address.text);
    const stored = this.#state.get(address.text);
    if (!stored?.current) return undefined;
    const schema = this.#runtime.providers.schema(stored.provider.source)[address.mode].get(address.type);
    const value = (schema && decodeStored(stored.current, schema)) ?? unknownValue(DYNAMIC);
    this.#instances.set(address.text, value);
    return value;
  }

  resource(address: ResourceAddress): Value {
    const text = formatResource(address);
    let whole = this.#wholes.get(text);
    if (!whole) {
      const block = this.#runtime.graph.outline.blocks.get(blockId(address))!;
      whole = this.#assemble(block, address, this.#keys.get(text) ?? this.#keysInState().get(text) ?? []);
      this.#wholes.set(text, whole);
    }
    return whole;
  }

  #assemble(block: Block, address: ResourceAddress, keys: readonly InstanceKey[]): Value {
    const schema = this.#runtime.providers.schema(block.provider.source)[block.mode].get(block.type);
    const missing = unknownValue(schema ? impliedType(schema.block) : DYNAMIC);
    const valueOf = (key: InstanceKey): Value | undefined => this.instance(instanceAddress(address, key));
    if (block.repetition === "enabled" && !keys.includes(undefined)) return nullValue(missing.type);
    if (!takesKeys(block.repetition)) return valueOf(undefined) ?? unknownValue(DYNAMIC);

    const items: Value[] = [];
    const entries = new Map<string, Value>();
    for (const key of keys) {
      const value = valueOf(key);
      if (value && typeof key === "number") items[key] = value;
      if (value && typeof key === "string") entries.set(key, value);
    }
    return block.repetition === "count"
      ? tupleValue(Array.from(items, (item) => item ?? missing))
      : objectValue(entries);
  }

  #keysInState(): Map<string, InstanceKey[]> {
    if (!this.#storedKeys) {
      this.#storedKeys = new Map();
      for (const { address } of this.#state.values()) append(this.#storedKeys, formatResource(address), address.key);
    }
    return this.#storedKeys;
  }
}
