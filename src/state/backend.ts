/**
 * The primitives that a place to keep state offers. Each makes one attempt and may be repeated: retrying,
 * renewing and fencing are written once, above all of them.
 */
import type { Diagnostic } from "../base/diagnostics.ts";
import type { Expiring } from "../cloud/expiring.ts";
import type { ClientSpec } from "../cloud/settings-reader.ts";
import type { Codec } from "./codec.ts";
import type { GapRequest } from "./lock/gap-request.ts";
import type { LockInfo } from "./lock/info.ts";
import type { LockSettings } from "./settings.ts";

export { failedAs, MAX_OBJECT_BYTES as MAX_STATE_BYTES, StoreError, type StoreFailure } from "../cloud/store.ts";

export const DEFAULT_WORKSPACE = "default";

export interface StoredState {
  /** Empty when there is no state. */
  readonly bytes: Uint8Array;
  /** Undefined when nothing is stored at all. */
  readonly version: string | undefined;
}

export const NOTHING_STORED: StoredState = { bytes: new Uint8Array(), version: undefined };

export interface Holder {
  /** What `force-unlock` takes. Empty if the backend does not say. */
  readonly id: string;
  readonly info?: LockInfo;
  /** Changes with each renewal. */
  readonly beat?: string;
  /** At least this long has passed since the last renewal, by the store's own clock. */
  readonly idleMs?: number;
  /** Given where the backend itself can tell. */
  readonly liveness?: "alive" | "dead";
  /** The lock was changing hands, and is worth another try at once. */
  readonly passing?: boolean;
}

export interface StateLock {
  /**
   * How a dead holder's lock ends: with its `process`, when the `store` expires it, when a waiter sees its
   * `heartbeat` stop, or `never`.
   */
  readonly expiry: "process" | "store" | "heartbeat" | "never";
  /** Undefined when the lock is free. */
  inspect(): Promise<Holder | undefined>;
  /**
   * Gives whoever holds the lock afterwards: one whose `info.id` is ours means that it was granted, now or by an
   * earlier try. With `replacing`, takes the lock from exactly that holder, if it has not renewed since.
   */
  acquire(info: LockInfo, replacing?: Holder): Promise<Holder>;
  /** This and `check` fail as `lost` when the lock is not ours. */
  renew?(info: LockInfo): Promise<void>;
  check?(info: LockInfo): Promise<void>;
  /** For a holder that may not renew: marks its lock as one that never expires. Gives what `force-unlock` then takes. */
  pin?(info: LockInfo): Promise<string>;
  /** A lock that is free, or somebody else's, is left alone. */
  release(info: LockInfo): Promise<void>;
  forceRelease(holder: Holder): Promise<void>;
}

/** Journals, each an ordered list of segments. */
export interface JournalStore {
  /** For messages, where it is a folder. */
  readonly folder?: string;
  list(): Promise<string[]>;
  /** Once it has been read: the earliest that its file or object can have come into being, where the store says. */
  createdMs?(id: string): number | undefined;
  /** The segments joined. Empty for a journal whose removal has begun. */
  read(id: string): Promise<Uint8Array>;
  /** Survives a kill once it resolves, and with `sync` a power cut too. */
  append(id: string, segment: number, bytes: Uint8Array, sync: boolean): Promise<void>;
  /** Gives a warning if the journal is void and yet something of it had to be left. */
  remove(id: string): Promise<Diagnostic | void>;
}

export type Recode = (stored: Uint8Array) => Promise<Uint8Array>;

/** One workspace's state. Made afresh for each session, since it may remember the lock that it holds. */
export interface StateStore {
  /** Names the state in messages and in lock info. Holds no secret. */
  readonly location: string;
  /** The state is a file here, so `localJournals` are beside it, and a write holds up the run. */
  readonly isOnThisMachine?: boolean;
  /** It is read from one place and written to another, or under another key, so an apply writes it even unchanged. */
  readonly writesElsewhere?: boolean;
  /** Undefined where the configuration asks for no locking. */
  readonly lock?: StateLock;
  /** Where the state is encrypted. The store has applied it already to the state, its copies and its journals. */
  readonly codec?: Codec;
  readonly gapRequest?: GapRequest;
  /** Beside the state. */
  readonly journals?: JournalStore;
  /** On this machine, for when the other is missing, forbidden or out of reach. */
  readonly localJournals: JournalStore;
  read(): Promise<StoredState>;
  /**
   * Gives the new version. Fails as `conflict` unless the stored version is `replaces`. A store that keeps a backup
   * passes the earlier state through `recode` first.
   */
  write(bytes: Uint8Array, replaces: string | undefined, recode?: Recode): Promise<string>;
  /** Leaves a copy of a state in the working directory for the user. Gives the file's name. */
  keepCopy(name: string, bytes: Uint8Array): Promise<string>;
  close?(): Promise<void>;
}

/** The ordinary lock, as several runs hold it at once. One of them `acquire`s it, and the last one `release`s it. */
export interface JointLock extends StateLock {
  /**
   * Becomes one of the holders of the lock that was granted to `info`, and renews it. Fails as `lost` if that grant is
   * over. The run that acquired it joins too, if the lock ends with a process.
   */
  join(info: LockInfo): Promise<void>;
  /** It has been acquired on a state that is not stored yet, and can be joined only once that is. */
  readonly needsState?: boolean;
  /** Stops being one of them, where each has a hold of its own. */
  leave?(): Promise<void>;
}

export interface StoredRecord extends StoredState {
  /** At least this long has passed since it was written, by the store's own clock. */
  readonly idleMs?: number;
}

/** Small named objects beside the state, under compare-and-swap. One that is empty may be kept as none. */
export interface RecordStore {
  read(name: string): Promise<StoredRecord>;
  /** Gives the new version, as `read` would. Fails as `conflict` unless the stored version is `replaces`. */
  swap(name: string, bytes: Uint8Array, replaces: string | undefined): Promise<string | undefined>;
  remove(name: string): Promise<void>;
  /** Where a server may ignore conditions: tries them on a record as it is stored, and leaves it the same. */
  heedsConditions?(name: string, stored: StoredState): Promise<boolean>;
}

/** A state that several runs write at once. Its `write` is a true compare-and-swap among them. */
export interface SharedStore extends StateStore {
  readonly lock?: JointLock;
  readonly records: RecordStore;
}

/** All that is needed to make a backend, as data that can be sent to another thread. */
export interface BackendSpec extends ClientSpec {
  readonly dataDir: string;
}

export interface Backend {
  readonly type: string;
  /** If given, locks are renewed from a thread of their own, which a busy main thread cannot hold up. */
  readonly renewalSpec?: BackendSpec;
  /** Lent to that thread, where signing in again could mean asking the user again. */
  readonly credentials?: Expiring<unknown>;
  /** Settings that the backend's own configuration or limits decide. */
  adjust?(settings: LockSettings): LockSettings;
  open(workspace: string): StateStore;
  /** For `scope = "resources"`. Undefined for a backend that cannot compare and swap. */
  readonly openShared?: (workspace: string) => SharedStore;
  /** Fails for a workspace whose plans and applies belong on the backend's own machines. One attempt. */
  requireLocalExecution?(workspace: string): Promise<void>;
  /** Those besides the default one. Undefined for a backend that has no workspaces. */
  readonly workspaces?: {
    /** There is no default one. */
    readonly lacksDefault?: boolean;
    /** The configuration allows this one alone. */
    readonly only?: string;
    list(): Promise<string[]>;
    /** Where a workspace can exist without a state. */
    create?(name: string): Promise<unknown>;
    remove(name: string): Promise<void>;
  };
}

/** For a lock that was refused and then found free: somebody held it just now. */
export const PASSING_HOLDER: Holder = { id: "", passing: true };

/** What `force-unlock` takes for a lock that carries no id. */
export const UNNAMED_LOCK = "unnamed";
