/**
 * Works out a plan's footprint.
 *
 * It writes the instances that it changes, moves, imports, recovers or finds gone. It reads whatever those depend on,
 * however indirectly. It also reads the inputs of each decision that its changes could have tipped: where `c` stays as
 * it is although it uses an attribute of `a` that changes, another run must not change `c`'s other input `b` as well.
 */
import { blockId, type InstanceAddress } from "../../base/address.ts";
import { append, ensure, groupBy } from "../../base/collections.ts";
import { type Footprint, instanceKey } from "../../base/footprint.ts";
import { sameInstance } from "../../state/format-instance.ts";
import type { StateContents } from "../../state/state.ts";
import { identical } from "../../values/equality.ts";
import type { Change, Plan } from "../plan.ts";
import type { Draft } from "../planning/draft.ts";
import type { Phase } from "../run/phase.ts";
import { changedAttributes, schemaOf } from "./compare.ts";
import { Doomed } from "./dependents.ts";
import { collectionKey, collectionsOf, deletesKey, objectsOf, usedResource } from "./keys.ts";
import type { Input, Traced, Tracer, Use } from "./trace.ts";

/** An instance's attributes that change, or `all` if it comes or goes. */
type Changed = "all" | ReadonlySet<string>;

/** `phase` is the one that planned the changes. */
export async function withFootprint(plan: Plan, draft: Draft, phase: Phase): Promise<Plan> {
  const { instances, outputs, checkResults } = draft.source.state;
  const stored = { instances: new Map(instances), outputs, checkResults };
  const recording = new Recording(plan, stored, phase, await phase.evaluation.trace());
  return { ...plan, stored, footprint: await recording.footprint(draft), pairedBlocks: await recording.pairedBlocks() };
}

function changedBy({ action, before, after }: Change): Changed {
  if (before.kind !== "object" || after.kind !== "object" || action === "read") return "all";
  const names = [...after.entries].filter(([name, value]) => {
    const old = before.entries.get(name);
    return !old || !identical(old, value);
  });
  return new Set(names.map(([name]) => name));
}

function isTouched(use: Use, changed: Changed): boolean {
  if (typeof use === "string") return use === "value";
  return changed === "all" || use.some((name) => changed.has(name));
}

class Recording {
  readonly #plan: Plan;
  readonly #stored: StateContents;
  readonly #phase: Phase;
  readonly #tracer: Tracer;
  readonly #doomed: Doomed;
  readonly #writes = new Map<string, InstanceAddress>();
  readonly #alters = new Set<string>();
  readonly #inputs = new Map<Traced, readonly Input[]>();

  constructor(plan: Plan, stored: StateContents, phase: Phase, tracer: Tracer) {
    this.#plan = plan;
    this.#stored = stored;
    this.#phase = phase;
    this.#tracer = tracer;
    this.#doomed = new Doomed(plan);
  }

  async footprint(draft: Draft): Promise<Footprint> {
    const tracer = this.#tracer;
    const { changes, invocations = [] } = this.#plan;
    this.#noteWrites(draft);
    const roots: (Traced | undefined)[] = invocations.map(({ address }) => tracer.instance(address));
    for (const { address, action, provider, importing } of changes) {
      if (!this.#writes.has(address.text)) continue;
      if (action !== "no-op" && this.#plan.mode === "normal") roots.push(tracer.instance(address));
      roots.push(tracer.provider(provider), ...(importing ? tracer.imports(address) : []));
    }
    const tipped = this.#plan.mode === "normal" ? await this.#tipped(draft) : [];
    const reads = this.#keysOf(await this.#explore([...roots.filter((root) => root !== undefined), ...tipped]));

    for (const resource of this.#doomed.resources.keys()) this.#alters.add(deletesKey(resource));
    for (const key of this.#formerUses()) if (!this.#alters.has(key)) reads.add(key);
    return {
      reads: [...reads].filter((key) => !this.#writes.has(key)).sort(),
      writes: [...this.#writes.keys()].sort(),
      alters: [...this.#alters].sort(),
    };
  }

  /** The blocks in which no instance that has a twin to depend on depends on anything doomed. */
  async pairedBlocks(): Promise<string[]> {
    const doomed = this.#doomed;
    const { blocks } = this.#phase.runtime.graph.outline;
    const twinned = [...this.#stored.instances.values()]
      .filter((instance) => doomed.usedBy(instance).length > 0 && doomed.hasTwins(instance, this.#stored))
      .map(({ address }) => address)
      .filter((address) => blocks.has(blockId(address)));
    const all = await this.#explore(twinned.map((address) => this.#tracer.instance(address)));
    const users = this.#usersIn(all);
    const isDoomed = ({ instance, collection, block }: Traced): boolean => {
      if (instance) return doomed.addresses.has(instance.text);
      return collection
        ? this.#alters.has(collectionKey(collection))
        : block !== undefined && doomed.resources.has(block);
    };
    const later = new Set([...all].filter(isDoomed));
    for (const traced of later) for (const { user } of users.get(traced) ?? []) later.add(user);
    return [...groupBy(twinned, blockId)]
      .filter(([, addresses]) => !addresses.some((address) => later.has(this.#tracer.instance(address))))
      .map(([id]) => id);
  }

  #usersIn(explored: Iterable<Traced>): Map<Traced, { readonly user: Traced; readonly use: Use }[]> {
    const users = new Map<Traced, { readonly user: Traced; readonly use: Use }[]>();
    for (const user of explored)
      for (const { source, use } of this.#inputs.get(user)!) append(users, source, { user, use });
    return users;
  }

  #write(address: InstanceAddress, comesOrGoes: boolean = false): void {
    this.#writes.set(instanceKey(address), address);
    if (comesOrGoes) for (const key of collectionsOf(address)) this.#alters.add(key);
  }

  #noteWrites({ source }: Draft): void {
    const { changes, prior, invocations = [], settledIntents, doubts, drift, mode } = this.#plan;
    for (const { address, action, deposed, importing } of changes) {
      if (address.mode !== "managed" || (action === "no-op" && !importing)) continue;
      this.#write(address, deposed === undefined && ["create", "delete", "forget"].includes(action));
    }
    // Drift is all that a refresh shows.
    if (mode === "refresh-only") for (const { address } of drift) this.#write(address);
    for (const { address } of [...this.#stored.instances.values(), ...prior.instances.values()]) {
      const [before, after] = [this.#stored.instances.get(address.text), prior.instances.get(address.text)];
      if (sameInstance(before, after)) continue;
      if (address.mode === "data") {
        if (this.#asksAnew(address)) this.#write(address);
      } else if (!before?.current !== !after?.current) this.#write(address, true);
      else if (objectsOf(before).length !== objectsOf(after).length) this.#write(address);
    }
    // One object may take another's place in a chain of moves.
    for (const { address, previousAddress } of [...changes, ...drift]) {
      if (previousAddress) for (const end of [address, previousAddress]) this.#write(end);
    }
    for (const id of settledIntents) {
      const intent = source.openIntents.get(id);
      if (intent) this.#write(intent.address);
    }
    for (const { intent, address } of doubts) {
      const was = source.openIntents.get(intent)?.address ?? address;
      if (was.text !== address.text) for (const end of [was, address]) this.#write(end);
    }
    for (const { address, trigger } of invocations) if (!trigger) this.#write(address);
  }

  /** A data source that only gives a new answer is nobody's own. One with new arguments is. */
  #asksAnew({ text }: InstanceAddress): boolean {
    const [before, after] = [this.#stored.instances.get(text), this.#plan.prior.instances.get(text)];
    if (!before || !after) return false;
    const schema = schemaOf(this.#phase.runtime, after);
    return changedAttributes(before, after).some((name) => !schema?.attributes.get(name)?.computed);
  }

  /** These, and all that they depend on. */
  async #explore(roots: readonly Traced[]): Promise<Set<Traced>> {
    const reached = new Set(roots);
    for (const traced of reached) {
      const inputs = this.#inputs.get(traced) ?? (await traced.inputs());
      this.#inputs.set(traced, inputs);
      for (const { source } of inputs) reached.add(source);
    }
    return reached;
  }

  /** The decisions that use something which the plan changes. The data sources among them become writes. */
  async #tipped({ targeting }: Draft): Promise<Traced[]> {
    if (this.#writes.size === 0) return [];
    const tracer = this.#tracer;
    const { changes, prior } = this.#plan;
    const { blocks } = this.#phase.runtime.graph.outline;
    const answered = Array.from(prior.instances.values(), ({ address }) => address).filter((address) => {
      const block = address.mode === "data" ? blocks.get(blockId(address)) : undefined;
      return block && targeting.blocks.has(block) && targeting.includes(block, address);
    });
    const instances = [...changes.map(({ address }) => address), ...answered];
    const decisions = new Set([...instances.map((address) => tracer.instance(address)), ...tracer.guards()]);
    const all = await this.#explore([...decisions]);
    const users = this.#usersIn(all);

    const later = new Set(Array.from(this.#writes.values(), (address) => tracer.instance(address)));
    const changed = new Map<Traced, Changed>();
    for (const traced of later) if (traced.instance?.mode === "data") changed.set(traced, "all");
    for (const traced of later) for (const { user } of users.get(traced) ?? []) later.add(user);
    for (const change of changes) {
      const traced = tracer.instance(change.address);
      if (change.action !== "no-op" && !change.deposed && later.has(traced)) changed.set(traced, changedBy(change));
    }
    for (const traced of all) {
      if (traced.collection && this.#alters.has(collectionKey(traced.collection))) changed.set(traced, "all");
    }

    const tipped = new Set([...changed.keys()].filter(({ instance }) => instance?.mode === "data"));
    for (const [source, what] of changed) {
      for (const { user, use } of users.get(source) ?? []) {
        if (!isTouched(use, what)) continue;
        if (decisions.has(user)) tipped.add(user);
        // An object that stays as it is passes no change on.
        if (user.instance?.mode !== "managed") changed.set(user, "all");
      }
    }
    for (const { instance } of tipped) if (instance?.mode === "data") this.#write(instance);
    return [...tipped];
  }

  #keysOf(reached: ReadonlySet<Traced>): Set<string> {
    const keys = new Set<string>();
    let byBlock: Map<string, InstanceAddress[]> | undefined;
    for (const { instance, collection, block } of reached) {
      if (instance?.mode === "managed" || instance?.mode === "data") keys.add(instanceKey(instance));
      if (collection) keys.add(collectionKey(collection));
      if (!block) continue;
      byBlock ??= groupBy(
        Array.from(this.#stored.instances.values(), ({ address }) => address),
        blockId,
      );
      keys.add(block).add(collectionKey(block));
      for (const address of byBlock.get(block) ?? []) keys.add(instanceKey(address));
    }
    return keys;
  }

  /** What the changed objects use now, and will not afterwards. */
  #formerUses(): Set<string> {
    const { graph } = this.#phase.runtime;
    const keys = new Set<string>();
    const kept = new Map<string, ReadonlySet<string>>();
    for (const { address, action } of this.#plan.changes) {
      if (action === "no-op") continue;
      const id = blockId(address);
      const block = action === "delete" ? undefined : graph.outline.blocks.get(id);
      const stillUsed = block && ensure(kept, id, () => new Set(graph.ancestors(block)));
      for (const { dependencies } of objectsOf(this.#plan.prior.instances.get(address.text))) {
        for (const used of dependencies) if (!stillUsed?.has(used)) keys.add(deletesKey(usedResource(address, used)));
      }
    }
    return keys;
  }
}
