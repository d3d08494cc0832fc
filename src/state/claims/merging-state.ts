import { StoreError } from "../backend.ts";
import { fingerprint } from "../journal/records.ts";
import type { InstanceWrite } from "../journal/records.ts";
import type { Ending } from "../recorder.ts";
import type { InstanceState, State } from "../state.ts";
import { WorkingState } from "../working-state.ts";

interface OwnChange {
  /** What the run found at the address, which may be an instance with no object. */
  readonly first: InstanceState;
  readonly last: InstanceState;
  /** The fingerprints of all that this run has found or put at the address. */
  readonly seen: Set<string>;
}

/** The state of a run that shares it: the last stored version that the run has seen, with its own commits on top. */
export class MergingState extends WorkingState {
  readonly #own = new Map<string, OwnChange>();

  override put(instances: readonly InstanceState[]): InstanceWrite[] {
    const found = new Map(instances.map(({ address: { text } }) => [text, this.instances.get(text)]));
    const changes = super.put(instances);
    for (const { instance, was } of changes) {
      const { address, provider } = instance;
      const { first, seen } = this.#own.get(address.text) ?? {
        first: found.get(address.text) ?? { address, provider },
        seen: new Set<string>(),
      };
      this.#own.set(address.text, { first, last: instance, seen: seen.add(was).add(fingerprint(instance)) });
    }
    return changes;
  }

  /** What this run's commits have replaced. */
  get replaced(): InstanceState[] {
    return Array.from(this.#own.values(), ({ first }) => first);
  }

  /** An ending holds only for the version that it was made from, so `rebase` drops it. */
  end(ending: Ending): void {
    super.put(ending.instances);
    this.setResults(ending);
  }

  /** Fails as `conflict` if that version was not written by runs that heed the claims. */
  rebase(stored: State, storedSerial: number, location: string): void {
    const isSameHistory = storedSerial === 0 || (stored.lineage === this.lineage && stored.serial >= storedSerial);
    if (!isSameHistory) throw new StoreError("conflict", `Something else replaced ${location} during this run.`);
    for (const [address, { last, seen }] of this.#own) {
      if (last.address.mode !== "managed" || seen.has(fingerprint(stored.instances.get(address)))) continue;
      throw new StoreError("conflict", `Something else changed ${address} in ${location}, which this run had claimed.`);
    }
    this.reset(stored);
    super.put(Array.from(this.#own.values(), ({ last }) => last));
  }
}
