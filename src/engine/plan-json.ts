/** A plan as JSON, for saving. Values keep their unknowns as MessagePack, and each distinct type is written once. */
import { formatPattern, formatProvider } from "../base/address.ts";
import { ensure } from "../base/collections.ts";
import type { ActionCause } from "../base/events.ts";
import { parseJson, stringifyJson } from "../base/json.ts";
import { parseInstanceAddress, parsePattern, parseProviderAddress } from "../hcl/addresses.ts";
import { sameInstance } from "../state/format-instance.ts";
import { parseState, serializeState } from "../state/format.ts";
import type { StateContents } from "../state/state.ts";
import { typeFromJson, typeToJson } from "../values/json-codec.ts";
import { decodeMsgpack, encodeMsgpack } from "../values/msgpack.ts";
import { markedPaths, markPaths, type Path } from "../values/path.ts";
import type { Type } from "../values/type.ts";
import { SENSITIVE, unmarkDeep, type Value } from "../values/value.ts";
import type { Change, Deferred, DeferredChange, PlanDoubt, ActionInvocation, OutputChange, Plan } from "./plan.ts";

export type SavedValue = readonly [type: number, msgpack: string, ...sensitive: Path[]];

type Replacing<T, R> = Omit<T, keyof R> & R;

type SavedChange = Replacing<
  Change,
  {
    address: string;
    previousAddress?: string;
    provider: string;
    before: SavedValue;
    after: SavedValue;
    beforeIdentity?: SavedValue;
    afterIdentity?: SavedValue;
    private?: string;
    importing?: { id: string } | { identity: SavedValue };
  }
>;

type SavedInvocation = Replacing<
  ActionInvocation,
  { address: string; provider: string; config: SavedValue; trigger?: Replacing<ActionCause, { resource: string }> }
>;

export type SavedPlan = Replacing<
  Plan,
  {
    targets: string[];
    excludes?: string[];
    changes: SavedChange[];
    drift: SavedChange[];
    invocations?: SavedInvocation[];
    deferred?: Replacing<Deferred, { changes: Replacing<DeferredChange, { change: SavedChange }>[] }>;
    outputs: Replacing<OutputChange, { before: SavedValue; after: SavedValue }>[];
    /** A state file's text. */
    prior: string;
    /** Where it differs from `prior`: a state file's text, and the addresses that it lacks. */
    stored?: { differing: string; absent: string[] };
    doubts: Replacing<PlanDoubt, { address: string }>[];
    discardedData: string[];
  }
>;

const base64 = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");

export class ValueWriter {
  readonly #byText = new Map<string, number>();
  readonly #byIdentity = new Map<Type, number>();

  /** What a `ValueReader` needs, once every value has been written. */
  get types(): string[] {
    return [...this.#byText.keys()];
  }

  readonly write = (value: Value): SavedValue => {
    const { type } = value;
    const index = ensure(this.#byIdentity, type, () =>
      ensure(this.#byText, stringifyJson(typeToJson(type)), () => this.#byText.size),
    );
    return [index, base64(encodeMsgpack(unmarkDeep(value), type)), ...markedPaths(value, SENSITIVE)];
  };
}

export type ValueReader = (saved: SavedValue) => Value;

export function valueReader(typeTexts: readonly string[]): ValueReader {
  const types = typeTexts.map((text) => typeFromJson(parseJson(text)));
  return ([type, bytes, ...sensitive]) =>
    markPaths(decodeMsgpack(Buffer.from(bytes, "base64"), types[type]!), sensitive, SENSITIVE);
}

function saveStored({ stored, prior, base }: Plan): SavedPlan["stored"] {
  if (!stored) return undefined;
  const differing = [...stored.instances].filter(([text, one]) => !sameInstance(one, prior.instances.get(text)));
  return {
    differing: serializeState({ ...stored, ...base, instances: new Map(differing) }).toString(),
    absent: [...prior.instances.keys()].filter((text) => !stored.instances.has(text)),
  };
}

function restoreStored({ differing, absent }: NonNullable<SavedPlan["stored"]>, prior: StateContents): StateContents {
  const { outputs, checkResults, ...state } = parseState(differing, "the saved plan");
  const instances = new Map([...prior.instances, ...state.instances]);
  for (const text of absent) instances.delete(text);
  return { instances, outputs, checkResults };
}

export function savePlan(plan: Plan, { write }: Pick<ValueWriter, "write">): SavedPlan {
  const saveChange = (change: Change): SavedChange => ({
    ...change,
    address: change.address.text,
    previousAddress: change.previousAddress?.text,
    provider: formatProvider(change.provider),
    before: write(change.before),
    after: write(change.after),
    beforeIdentity: change.beforeIdentity && write(change.beforeIdentity),
    afterIdentity: change.afterIdentity && write(change.afterIdentity),
    private: change.private && base64(change.private),
    importing:
      change.importing &&
      ("id" in change.importing ? change.importing : { identity: write(change.importing.identity) }),
  });
  return {
    ...plan,
    targets: plan.targets.map(formatPattern),
    excludes: plan.excludes?.map(formatPattern),
    changes: plan.changes.map(saveChange),
    drift: plan.drift.map(saveChange),
    deferred: plan.deferred && {
      ...plan.deferred,
      changes: plan.deferred.changes.map((one) => ({ ...one, change: saveChange(one.change) })),
    },
    invocations: plan.invocations?.map(({ address, provider, config, trigger, onFailure }) => ({
      address: address.text,
      provider: formatProvider(provider),
      config: write(config),
      trigger: trigger && { ...trigger, resource: trigger.resource.text },
      onFailure,
    })),
    outputs: plan.outputs.map((output) => ({ ...output, before: write(output.before), after: write(output.after) })),
    prior: serializeState({ ...plan.prior, ...plan.base }).toString(),
    stored: saveStored(plan),
    doubts: plan.doubts.map((doubt) => ({ ...doubt, address: doubt.address.text })),
    discardedData: plan.discardedData.map(({ text }) => text),
  };
}

export function restorePlan(saved: SavedPlan, read: ValueReader): Plan {
  const providers = new Map<string, Change["provider"]>();
  const restoreChange = (change: SavedChange): Change => ({
    ...change,
    address: parseInstanceAddress(change.address),
    previousAddress: change.previousAddress === undefined ? undefined : parseInstanceAddress(change.previousAddress),
    provider: ensure(providers, change.provider, () => parseProviderAddress(change.provider)),
    before: read(change.before),
    after: read(change.after),
    beforeIdentity: change.beforeIdentity && read(change.beforeIdentity),
    afterIdentity: change.afterIdentity && read(change.afterIdentity),
    private: change.private === undefined ? undefined : Buffer.from(change.private, "base64"),
    importing:
      change.importing && ("id" in change.importing ? change.importing : { identity: read(change.importing.identity) }),
  });
  const restoreInvocation = ({ address, provider, config, trigger, onFailure }: SavedInvocation): ActionInvocation => ({
    address: parseInstanceAddress(address),
    provider: parseProviderAddress(provider),
    config: read(config),
    trigger: trigger && { ...trigger, resource: parseInstanceAddress(trigger.resource) },
    onFailure,
  });
  const creating = (): string[] =>
    saved.changes.flatMap(({ action, address }) => (action.includes("create") ? address : []));
  const toCreate = new Set(saved.doubts.length > 0 ? creating() : []);
  const restoreDoubt = ({ address, ...doubt }: SavedPlan["doubts"][number]): PlanDoubt => ({
    // Plans of 0.1.0 hold no evidence.
    ...(toCreate.has(address) && !doubt.repeated && { evidence: { values: {} } }),
    ...doubt,
    address: parseInstanceAddress(address),
  });
  const prior = parseState(saved.prior, "the saved plan");
  return {
    ...saved,
    targets: saved.targets.map((text) => parsePattern(text)),
    excludes: saved.excludes?.map((text) => parsePattern(text)),
    changes: saved.changes.map(restoreChange),
    drift: saved.drift.map(restoreChange),
    deferred: saved.deferred && {
      ...saved.deferred,
      changes: saved.deferred.changes.map((one) => ({ ...one, change: restoreChange(one.change) })),
    },
    invocations: saved.invocations?.map(restoreInvocation),
    outputs: saved.outputs.map((output) => ({ ...output, before: read(output.before), after: read(output.after) })),
    prior,
    stored: saved.stored && restoreStored(saved.stored, prior),
    doubts: saved.doubts.map(restoreDoubt),
    discardedData: saved.discardedData.map((text) => parseInstanceAddress(text)),
  };
}
