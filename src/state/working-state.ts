import { canonicalSource } from "../base/address.ts";
import type { ProviderSource } from "../base/address.ts";
import { sameInstance } from "./format-instance.ts";
import { resultsToJsonText } from "./format.ts";
import { fingerprint } from "./journal/records.ts";
import type { InstanceWrite, Results } from "./journal/records.ts";
import { putInstance } from "./state.ts";
import type { InstanceState, State } from "./state.ts";

/** Makes a small copy of a state, and gives what reads that back. */
export type Packer = (state: State) => () => State;

/** The state during a run. It changes in place, and knows whether it differs from what was last stored. */
export class WorkingState implements State {
  lineage = "";
  serial = 0;
  readonly instances = new Map<string, InstanceState>();
  outputs: State["outputs"] = new Map();
  checkResults: State["checkResults"] = null;
  /** What the store has at each address that has changed since. */
  readonly #stored = new Map<string, InstanceState | undefined>();
  #mustWrite = false;
  /** Each provider's host as the state spells it. A peer fails on the other's host. */
  readonly #spellings = new Map<ProviderSource, ProviderSource>();

  constructor(state: State) {
    this.reset(state);
  }

  reset({ lineage, serial, instances, outputs, checkResults }: State): void {
    Object.assign(this, { lineage, serial, outputs, checkResults });
    const given = [...instances.values()];
    this.instances.clear();
    this.#spellings.clear();
    for (const instance of given) {
      this.instances.set(instance.address.text, instance);
      this.#spellings.set(canonicalSource(instance.provider.source), instance.provider.source);
    }
    this.markStored();
  }

  /** Gives those that changed anything. */
  put(instances: readonly InstanceState[]): InstanceWrite[] {
    const changes: InstanceWrite[] = [];
    for (const given of instances) {
      const source = this.#spellings.get(canonicalSource(given.provider.source)) ?? given.provider.source;
      const instance = source === given.provider.source ? given : { ...given, provider: { ...given.provider, source } };
      const { text } = instance.address;
      const previous = this.instances.get(text);
      putInstance(this.instances, instance);
      if (sameInstance(previous, instance)) continue;
      if (!this.#stored.has(text)) this.#stored.set(text, previous);
      changes.push({ instance, was: fingerprint(previous) });
    }
    return changes;
  }

  /** Says whether they changed anything. */
  setResults({ outputs, checkResults }: Results): boolean {
    const changed = resultsToJsonText(this) !== resultsToJsonText({ outputs, checkResults });
    Object.assign(this, { outputs, checkResults });
    this.#mustWrite ||= changed;
    return changed;
  }

  /** Keeps the instances compressed until they are next asked for. Only what is as stored can be read back alike. */
  pack(packer: Packer): void {
    const isPacked = Object.getOwnPropertyDescriptor(this, "instances")?.get !== undefined;
    if (isPacked || this.needsWriting || this.instances.size === 0) return;
    const unpack = packer(this);
    // A property of its own, so that no way of reading the state, a spread included, can find it empty.
    Object.defineProperty(this, "instances", {
      get: () => {
        const value = new Map(unpack().instances);
        Object.defineProperty(this, "instances", { value });
        return value;
      },
    });
    this.markStored();
  }

  get needsWriting(): boolean {
    if (this.#mustWrite) return true;
    for (const [text, stored] of this.#stored) if (!sameInstance(stored, this.instances.get(text))) return true;
    return false;
  }

  markStored(): void {
    this.#stored.clear();
    this.#mustWrite = false;
  }

  markUnstored(): void {
    this.#mustWrite = true;
  }
}
