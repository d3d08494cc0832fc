/** What an open session is made of. */
import type { StateStore } from "./backend.ts";
import type { JournalCatalog, JournalPlace } from "./journal/catalog.ts";
import type { RecoveryNotes } from "./journal/notes.ts";
import type { JournalWriter } from "./journal/writer.ts";
import type { Lease } from "./lock/lease.ts";
import type { EndRun, OpenIntent } from "./recorder.ts";
import type { Retrier } from "./retry.ts";
import type { Saver } from "./saver.ts";
import type { SessionOptions } from "./session.ts";
import type { Snapshots } from "./snapshots.ts";
import type { WorkingState } from "./working-state.ts";

/** What a session leaves to `claims/` while other runs change the state too. */
export interface Sharing {
  readonly state: WorkingState;
  /** For a state that has none yet. */
  readonly lineage: string;
  /** With the results so far of other runs, which `state` leaves out. */
  serialize(notes: RecoveryNotes, isUnfinished: boolean): Buffer;
  /** Writes the results so far, if there are new ones and it is time. */
  saveProgress(saver: Saver, writer: JournalWriter): Promise<void>;
  /** Gives up any such write that is being retried, and starts no more. */
  stopProgress(): void;
  /** Saves on top of whatever others have stored meanwhile, with the ending if one is given. */
  save(saver: Saver, end?: EndRun): Promise<void>;
  /** For when the stored state has every result: removes the run's journal, and passes on what is still `open`. */
  retire(journal: JournalPlace | undefined, open: ReadonlyMap<string, OpenIntent>): Promise<void>;
}

export interface SessionParts {
  readonly store: StateStore;
  readonly retrier: Retrier;
  readonly lease: Lease | undefined;
  readonly lockId: string | undefined;
  readonly snapshots: Snapshots;
  readonly catalog: JournalCatalog;
  readonly around: SessionOptions;
  /** It is a plan without the lock, and stores nothing. */
  readonly isReadOnly: boolean;
  /** Where the run is listed in the claims. */
  readonly runId?: string;
  readonly sharing?: Sharing;
}
