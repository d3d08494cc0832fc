/** A plan while it is being made. */
import { blockId, formatModule, formatResource } from "../../base/address.ts";
import type { AddressPattern, InstanceAddress } from "../../base/address.ts";
import { ensure } from "../../base/collections.ts";
import type { RemoteObject } from "../../providers/provider.ts";
import { sameObject } from "../../state/format-instance.ts";
import type { ObjectIndex } from "../../state/object-index.ts";
import type { ChangeIntent, OpenIntent, Recorder } from "../../state/recorder.ts";
import { type InstanceState, putInstance, type StoredObject } from "../../state/state.ts";
import type { RetryInDoubt } from "../in-doubt.ts";
import type { ObjectOrigin } from "../objects/load.ts";
import { withObject } from "../objects/stored.ts";
import { InheritedPaths } from "../inherited.ts";
import {
  type Change,
  type Deferred,
  type PlanDoubt,
  type ActionInvocation,
  isReplacement,
  type PlanMode,
} from "../plan.ts";
import type { ImportRequest } from "../program.ts";
import type { ResourceInstance } from "../run/resource-instance.ts";
import type { Selection, Targeting } from "../run/targeting.ts";
import type { EarlierRound } from "./earlier-rounds.ts";
import type { EarlyRead } from "./refresh.ts";

export interface PlanOptions extends Selection {
  readonly mode?: PlanMode;
  /** With `minimal`, an object is read only if a plan against its stored form would change it. */
  readonly refresh?: boolean | "minimal";
  readonly replace?: readonly InstanceAddress[];
  /** Plan only to run this action. What it needs is refreshed, and not changed. */
  readonly invoke?: AddressPattern;
  /** From the `refresh` command, which leaves the outputs that are no longer declared. */
  readonly keepOutputs?: boolean;
  /** An import block may name a resource that the configuration lacks. */
  readonly generateConfig?: boolean;
  /** From the `import` command. The program's own import blocks are then left alone. */
  readonly import?: Omit<ImportRequest, "range">;
  readonly retryInDoubt?: RetryInDoubt;
  /** Put off what cannot be planned yet, with its dependents, in place of failing. */
  readonly defer?: boolean;
  /** Record what the plan reads and writes, so that it can be applied beside other runs. */
  readonly footprint?: boolean;
  /** Set while other roots have changes to make first. `changes` is true of a text that names one of their objects. */
  readonly upstream?: { readonly changes: (name: string) => boolean };
  readonly earlierRounds?: readonly EarlierRound[];
}

/** Planning reads the state, and writes only to note progress with an interrupted change. */
export type StateSource = Pick<Recorder, "state" | "openIntents" | "isProvisional"> &
  Partial<Pick<Recorder, "checkpoint">>;

export class Draft {
  readonly options: PlanOptions;
  readonly source: StateSource;
  readonly targeting: Targeting;
  /** The state as planning has found it so far. May hold empty instances, which stand for interrupted creates. */
  readonly instances: Map<string, InstanceState>;
  readonly changes: Change[] = [];
  readonly drift: Change[] = [];
  invocations: readonly ActionInvocation[] = [];
  deferred: Deferred | undefined;
  /** It outlasts `startOver`, so that a destroy hides in what it deletes all that an update would. */
  readonly inherited = new InheritedPaths();
  readonly settledIntents: string[] = [];
  readonly doubts: PlanDoubt[] = [];
  /** Open intents that planning has yet to look at, by their address after moves. */
  readonly intents = new Map<string, ChangeIntent<OpenIntent>[]>();
  /** Spares a destroy from upgrading again what its refresh has just read. */
  readonly loaded = new WeakMap<StoredObject, RemoteObject>();
  /** By address: the reads that began before the walk came to them, or null once it has come. */
  readonly earlyReads = new Map<string, EarlyRead | null>();
  /** Of the stored state. Made when recovery first needs it. */
  objectIndex: ObjectIndex | undefined;
  /** See `Plan.revisesState`. */
  revised = false;
  #origins: ReadonlyMap<string, ObjectOrigin>;
  readonly #unindexed: Change[] = [];
  readonly #current = new Map<string, Change>();
  readonly #updatedResources = new Map<string, boolean>();
  readonly #pendingModules = new Map<string, Set<string>>();

  constructor(
    options: PlanOptions,
    source: StateSource,
    targeting: Targeting,
    instances: Map<string, InstanceState>,
    origins: ReadonlyMap<string, ObjectOrigin>,
  ) {
    this.options = options;
    this.source = source;
    this.targeting = targeting;
    this.instances = instances;
    this.#origins = origins;
  }

  /** Makes the refreshed state the starting point of another round of planning, in which nothing has moved. */
  startOver(): void {
    this.changes.length = this.drift.length = 0;
    this.#origins = new Map();
  }

  originOf(address: InstanceAddress): ObjectOrigin | undefined {
    return this.#origins.get(address.text);
  }

  /** Puts an object, or its absence, into the state that the plan starts from. */
  keep(resource: ResourceInstance, object: StoredObject | undefined, deposed?: string): void {
    const { address, providerAddress: provider } = resource;
    const instance = this.instances.get(address.text);
    const old = deposed === undefined ? instance?.current : instance?.deposed?.get(deposed);
    if (address.mode === "data") this.revised ||= Boolean(old ?? object);
    else if (old && object) this.revised ||= !old.createBeforeDestroy !== !object.createBeforeDestroy;
    putInstance(
      this.instances,
      withObject(
        { address, provider, current: instance?.current, deposed: instance?.deposed },
        sameObject(old, object) ? old : object,
        deposed,
      ),
    );
  }

  add(change: Omit<Change, "previousAddress">): void {
    // V8 gives each object a shape of its own if a new member follows a leading spread, which slows every reader.
    const complete = { previousAddress: this.originOf(change.address)?.address, ...change };
    this.inherited.note(change.address.text, change.after);
    this.changes.push(complete);
    this.#unindexed.push(complete);
  }

  changeOf(address: InstanceAddress): Change | undefined {
    this.#index();
    return this.#current.get(address.text);
  }

  /** Whether any instance of the resource is to be updated or replaced. Undefined if it has none. */
  updates(resource: string): boolean | undefined {
    this.#index();
    return this.#updatedResources.get(resource);
  }

  /** The module instances in which a block has something to do. */
  pendingIn(block: string): ReadonlySet<string> | undefined {
    this.#index();
    return this.#pendingModules.get(block);
  }

  /** Done when first needed, since only triggers and data sources ask about other changes. */
  #index(): void {
    for (const change of this.#unindexed.splice(0)) {
      const { address, action } = change;
      if (change.deposed === undefined) this.#current.set(address.text, change);
      const resource = formatResource(address);
      const updates = this.#updatedResources.get(resource) || action === "update" || isReplacement(action);
      this.#updatedResources.set(resource, updates);
      if (action !== "no-op" && address.mode === "managed" && change.deposed === undefined) {
        ensure(this.#pendingModules, blockId(address), () => new Set()).add(formatModule(address.module));
      }
    }
  }
}
