import type { InstanceAddress, ProviderAddress } from "../base/address.ts";
import type { Footprint } from "../base/footprint.ts";
import type { Json } from "../base/json.ts";
import type { InstanceState, State, StateContents, StoredObject } from "./state.ts";

/** A change to the cloud that is about to be asked for. It stays open, across runs, until a commit closes it. */
export interface Intent {
  readonly address: InstanceAddress;
  readonly provider: ProviderAddress;
  readonly action: "create" | "update" | "delete" | "invoke";
  /** The deposed object that a delete removes, or the key that a create gives to the object it replaces. */
  readonly deposed?: string;
  /** What a create or update was expected to leave, with null for whatever was unknown. */
  readonly planned?: StoredObject;
}

/** One that is about an object, and not an action. */
export type ChangeIntent<Base extends Intent = Intent> = Base & { readonly action: "create" | "update" | "delete" };

export function changesObject(intent: OpenIntent): intent is ChangeIntent<OpenIntent> {
  return intent.action !== "invoke";
}

export interface OpenIntent extends Intent {
  /** Unique across the runs on one state. */
  readonly id: string;
  /** The last checkpoint. */
  readonly progress?: Json;
  /** This repeats that intent, whose request may have landed only after another run had looked for it and closed it. */
  readonly echoes?: string;
}

/** An open intent's new address, after its instance has moved. */
export interface IntentMove {
  readonly id: string;
  readonly address: InstanceAddress;
}

/** What a run that shares the state stores at its end, beside its commits. */
export interface Ending extends Pick<StateContents, "outputs" | "checkResults"> {
  /** Instances that it has no claim on: data sources, and what refreshing found in objects that nobody has changed. */
  readonly instances: readonly InstanceState[];
}

/** `stored` is the state that is about to be replaced. `others` are the claims granted to the other live runs. */
export type EndRun = (stored: State, others: readonly Footprint[]) => Promise<Ending>;

/**
 * How the engine changes the state while it holds the lock.
 *
 * Records become durable in the order of the calls. Each method changes `state` before it returns, and its
 * promise resolves once the record would survive a kill. A rejection (`DiagnosticError`) means that no further
 * change may start; what was recorded is still kept for the session's last write.
 */
export interface Recorder {
  readonly state: State;
  /** It opened with results that it could not store, so a live run may yet give its serial to other contents. */
  readonly isProvisional?: boolean;
  /** By id: those that earlier runs left, and this run's own. */
  readonly openIntents: ReadonlyMap<string, OpenIntent>;
  /** Aborts, with a `DiagnosticError`, when the lock is lost or the journal cannot be written. */
  readonly lost: AbortSignal;
  /** The gate before each change to the cloud. Gives the intent's id. */
  begin(intent: Intent): Promise<string>;
  checkpoint(intentId: string, progress: Json): Promise<void>;
  /** Stores the instances, and closes or moves the intents, all or nothing. */
  commit(instances: readonly InstanceState[], closes?: readonly string[], moves?: readonly IntentMove[]): Promise<void>;
  /** Sets the outputs and check results. */
  conclude(results: Pick<StateContents, "outputs" | "checkResults">): Promise<void>;
  /**
   * Only where other runs may be changing the state too, and then in place of `conclude` for a plan with a footprint.
   * Stores this run's commits and its ending in one swap, and asks for the ending again if that swap loses.
   */
  concludeShared?(end: EndRun): Promise<void>;
}
