/** The applier's view of the state. Where other runs share that, it commits only at the addresses that it claimed. */
import { canonicalSource } from "../../base/address.ts";
import type { InstanceAddress, ProviderAddress, ProviderSource } from "../../base/address.ts";
import { instanceKey } from "../../base/footprint.ts";
import { sameInstance } from "../../state/format-instance.ts";
import type { Recorder } from "../../state/recorder.ts";
import type { InstanceState } from "../../state/state.ts";
import { withObject } from "../objects/stored.ts";
import type { Plan } from "../plan.ts";
import { sharesState } from "./staleness.ts";

export class StateWriter {
  readonly recorder: Recorder;
  /** Data sources that were read or dropped without a claim. They wait for the run's end. */
  readonly unclaimed = new Map<string, InstanceState>();
  readonly #plan: Plan;
  /** Undefined if the run has the whole state. */
  readonly #claimed: ReadonlySet<string> | undefined;
  /** The state may spell a provider with the other default registry's host, and keeps that spelling. */
  readonly #spellings = new Map<ProviderSource, ProviderSource>();

  constructor(recorder: Recorder, plan: Plan) {
    this.recorder = recorder;
    this.#plan = plan;
    this.#claimed = sharesState(plan, recorder) ? new Set(plan.footprint.writes) : undefined;
    const sources = new Set(Array.from(recorder.state.instances.values(), ({ provider }) => provider.source));
    for (const source of sources) this.#spellings.set(canonicalSource(source), source);
  }

  spell(provider: ProviderAddress): ProviderAddress {
    const source = this.#spellings.get(canonicalSource(provider.source)) ?? provider.source;
    return source === provider.source ? provider : { ...provider, source };
  }

  /** What the state has at this address now, which may be nothing, under the given provider. */
  instance(address: InstanceAddress, provider: ProviderAddress): InstanceState {
    const stored = this.recorder.state.instances.get(address.text);
    return { address, provider: this.spell(provider), current: stored?.current, deposed: stored?.deposed };
  }

  /** Whether the plan is of the kind that stays fresh for as long as the objects that it touches look the same. */
  get hasFootprint(): boolean {
    return this.#plan.footprint !== undefined;
  }

  isOpen(intent: string): boolean {
    return this.recorder.openIntents.has(intent);
  }

  /** For a data source, or an object that is let go. */
  async put(instance: InstanceState): Promise<void> {
    if (this.#owns(instance.address)) await this.recorder.commit([instance]);
    else this.unclaimed.set(instance.address.text, instance);
  }

  async drop(address: InstanceAddress, deposed?: string): Promise<void> {
    const instances = this.#owns(address) ? this.recorder.state.instances : this.#plan.prior.instances;
    const instance = instances.get(address.text);
    if (instance) await this.put(withObject(instance, undefined, deposed));
  }

  /** Stores what planning found: moves, and refreshed and imported objects. */
  async adopt(closes: readonly string[]): Promise<void> {
    const { instances } = this.recorder.state;
    const { prior, doubts } = this.#plan;
    const differs = (instance: InstanceState): boolean => !sameInstance(instance, instances.get(instance.address.text));
    // One that differed only in how its provider was spelt is no change after all.
    const changed = [...prior.instances.values()]
      .filter((instance) => this.#owns(instance.address) && differs(instance))
      .map((instance) => ({ ...instance, provider: this.spell(instance.provider) }))
      .filter(differs);
    for (const { address, provider } of instances.values())
      if (!prior.instances.has(address.text) && this.#owns(address)) changed.push({ address, provider });
    // An intent left at the old address would hold that place, and so stop the same move in the next run.
    const moves = doubts
      .filter(({ intent, address }) => this.#owns(address) && this.isOpen(intent))
      .map(({ intent, address }) => ({ id: intent, address }));
    const open = closes.filter((intent) => this.isOpen(intent));
    await this.recorder.commit(changed, open, moves);
  }

  #owns(address: InstanceAddress): boolean {
    return this.#claimed?.has(instanceKey(address)) ?? true;
  }
}
