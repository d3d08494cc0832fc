/**
 * Writes a run's whole state, one write at a time, with its notes on journals.
 *
 * Where the journal is private to this directory, the state is all that a run elsewhere can see. So before each change
 * it must either hold that change's intent, or say that the journal is needed. A slow run does the first. A fast one
 * does the second, once, and takes it back as soon as it is quiet.
 */
import { randomUuid } from "../base/clock.ts";
import { serializeState } from "./format.ts";
import { notesFromJson, notesToJson } from "./journal/notes.ts";
import type { AwaitedJournal, RecoveryNotes } from "./journal/notes.ts";
import { notesText } from "./journal/recover.ts";
import type { Recovery } from "./journal/recover.ts";
import type { JournalWriter } from "./journal/writer.ts";
import { ObjectIndex } from "./object-index.ts";
import type { SessionParts } from "./session-parts.ts";
import type { OpenIntent } from "./recorder.ts";
import type { State } from "./state.ts";
import type { WorkingState } from "./working-state.ts";

/** Resting this many times as long as a write cost keeps writes under a tenth of the run, however large the state. */
export const REST_PER_COST = 12;
/** A guess for before the first write. */
const COST_MS_PER_INSTANCE = 0.005;
/** Waiting this long for a server is only its round trips, during which the run goes on. */
const ROUND_TRIPS_MS = 200;
const MIN_QUIET_MS = 150;

export class Saver {
  /** The lineage to give a state that has none yet. */
  readonly lineage: string;
  /** The serial of the last version that is known to be stored. */
  storedSerial: number;
  readonly #parts: SessionParts;
  readonly #state: WorkingState;
  readonly #intents: ReadonlyMap<string, OpenIntent>;
  #notes: RecoveryNotes & { readonly settled: Set<string> };
  readonly #settledHere: string[] = [];
  /** Without what this run has settled or dismissed. */
  #notesAsRead: RecoveryNotes;
  #storedNotes: string;
  #turn: Promise<unknown> = Promise.resolve();
  #costMs: number;
  #writeMs = 0;
  #hasFailed = false;
  /** How many changes have been announced, and how many of them the stored state shows. */
  #announced = 0;
  #shown = 0;
  #announcedAt = -Infinity;
  #shownAt = -Infinity;
  /** The stored state says that no apply may go on without this run's journal. */
  #blocking = false;

  constructor(parts: SessionParts, state: WorkingState, { notes, intents, changed, storedSerial }: Recovery) {
    this.#parts = parts;
    this.#state = state;
    this.#intents = intents;
    this.#notes = { ...notes, settled: new Set(notes.settled) };
    this.#notesAsRead = notes;
    this.#storedNotes = notesText(notes);
    this.#costMs = state.instances.size * COST_MS_PER_INSTANCE;
    this.lineage = parts.sharing?.lineage ?? randomUuid(parts.around.random);
    this.storedSerial = storedSerial;
    if (changed) state.markUnstored();
  }

  /** How long to wait before the next write of a run that is under way. */
  get restMs(): number {
    return REST_PER_COST * this.#costMs;
  }

  /** Whether the last write lacks anything that the run should leave behind. */
  get needsWriting(): boolean {
    return this.#differs(this.#notesWith(undefined));
  }

  /** Whether a dead run's result is still neither imported nor dismissed. */
  get hasUnmerged(): boolean {
    return this.#notesWith(undefined).unmerged.length > 0;
  }

  /** Notes that this run has closed an earlier run's intent, so that no copy of a journal opens it again. */
  settle(intentId: string): void {
    this.#notes.settled.add(intentId);
    this.#settledHere.push(intentId);
  }

  /** A journal that turns up after all is still merged. */
  dismiss(): void {
    const awaited = this.#notes.awaited.map((journal) => ({ ...journal, blocking: false }));
    this.#notes = { ...this.#notes, awaited, unmerged: [] };
  }

  /** Goes on from a version that another run wrote, and keeps that run's notes. */
  rebase({ serial, recovery }: State): void {
    const notes = notesFromJson(recovery, this.#parts.store.location);
    this.#notes = { ...notes, settled: new Set([...notes.settled, ...this.#settledHere]) };
    this.#notesAsRead = notes;
    this.#storedNotes = notesText(notes);
    this.storedSerial = serial;
  }

  /** For when the run's journal is not needed any longer, or there is none. */
  save(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.needsWriting) await this.#write(this.#notesWith(undefined));
    });
  }

  replace(state: State): Promise<void> {
    return this.#inTurn(async () => {
      const serial = Math.max(state.serial, state.lineage === this.#state.lineage ? this.#state.serial + 1 : 0);
      const next = { ...state, lineage: state.lineage || this.lineage, serial };
      const notes = this.#notesWith(undefined, next);
      await this.#parts.snapshots.write(serializeState(next, notesToJson(notes)));
      this.#state.reset(next);
      this.#storedNotes = notesText(notes);
      this.storedSerial = next.serial;
    });
  }

  /** Writes what the run has done so far, if that is news. */
  saveProgress(writer: JournalWriter, signal: AbortSignal): Promise<void> {
    return this.#inTurn(() => this.#writeProgress(writer, this.#blocking && this.#isRecent(this.#announcedAt), signal));
  }

  /** The same under a claim. To the other runs, a doubt that this one has settled stays open until it ends. */
  saveUnfinished(writer: JournalWriter, signal: AbortSignal): Promise<void> {
    return this.#inTurn(async () => {
      const records = writer.count;
      await this.#write(this.#notesAsRead, writer.settled(), signal);
      writer.saved(records, this.storedSerial).catch(() => undefined);
    });
  }

  /** For a change that has just been journalled. Resolves once a run in any directory would learn of it. */
  async announce(writer: JournalWriter): Promise<void> {
    if (!this.#parts.catalog.isPrivate) return;
    const number = ++this.#announced;
    this.#announcedAt = this.#parts.around.clock.elapsed();
    if (this.#blocking) return;
    await this.#inTurn(async () => {
      if (this.#blocking || this.#shown >= number) return;
      await this.#writeProgress(writer, this.#isRecent(this.#shownAt));
      this.#shownAt = this.#parts.around.clock.elapsed();
    });
  }

  #isRecent(time: number): boolean {
    return this.#parts.around.clock.elapsed() - time < Math.max(MIN_QUIET_MS, 2 * this.#writeMs, this.restMs);
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => undefined);
    return done;
  }

  #notesWith(own: AwaitedJournal | undefined, state: State = this.#state): RecoveryNotes {
    const { awaited, intents, unmerged } = this.#notes;
    const showsAll = this.#parts.catalog.isPrivate;
    return {
      ...this.#notes,
      awaited: own ? [...awaited, own] : awaited,
      intents: showsAll ? [...this.#intents.values()] : intents.flatMap(({ id }) => this.#intents.get(id) ?? []),
      unmerged: unmerged.length > 0 ? new ObjectIndex(state.instances).untracked(unmerged) : unmerged,
    };
  }

  #differs(notes: RecoveryNotes): boolean {
    return this.#state.needsWriting || notesText(notes) !== this.#storedNotes;
  }

  async #writeProgress(writer: JournalWriter, isBusy: boolean, signal?: AbortSignal): Promise<void> {
    const { catalog, lockId } = this.#parts;
    // Without a lock, a run elsewhere would take the intents of this live run for a dead one's.
    const blocking = isBusy || lockId === undefined;
    const [records, announced] = [writer.count, this.#announced];
    const own = catalog.isPrivate
      ? { id: writer.id, lock: lockId, description: catalog.describePrivate(lockId !== undefined), blocking }
      : undefined;
    // A longer journal is no reason to write.
    const compared = this.#notesWith(own && { ...own, records: 0 });
    this.#blocking &&= blocking;
    if (this.#differs(compared)) {
      await this.#write(this.#notesWith(own && { ...own, records }), writer.settled(), signal);
      this.#storedNotes = notesText(compared);
      // A failure is met again by the next record.
      writer.saved(records, this.storedSerial).catch(() => undefined);
    }
    this.#blocking = blocking;
    this.#shown = announced;
  }

  /** Waits for `journalled` first, so that the state is never ahead of the journal. */
  async #write(notes: RecoveryNotes, journalled?: Promise<void>, signal?: AbortSignal): Promise<void> {
    const { snapshots, store, around, sharing } = this.#parts;
    const state = this.#state;
    const started = around.clock.elapsed();
    state.lineage ||= this.lineage;
    // Recovery has raised the serial already. A write that failed may have landed, so its serial is not used again.
    if (state.serial === this.storedSerial || this.#hasFailed) state.serial++;
    const isTimed = journalled !== undefined;
    const bytes = sharing?.serialize(notes, isTimed) ?? serializeState(state, notesToJson(notes));
    const encodingMs = around.clock.elapsed() - started;
    state.markStored();
    try {
      await journalled;
      const sent = around.clock.elapsed();
      // A run that reads before it writes is fenced only by its look at the lock.
      await snapshots.write(bytes, signal, isTimed && !sharing);
      this.#writeMs = around.clock.elapsed() - sent;
    } catch (thrown) {
      state.markUnstored();
      this.#hasFailed = true;
      throw thrown;
    }
    const sendingMs = store.isOnThisMachine ? this.#writeMs : encodingMs + Math.max(0, this.#writeMs - ROUND_TRIPS_MS);
    this.#costMs = encodingMs + sendingMs;
    this.#storedNotes = notesText(notes);
    this.storedSerial = state.serial;
    this.#hasFailed = false;
  }
}
