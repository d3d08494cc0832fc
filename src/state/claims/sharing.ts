/** What a session does differently under a claim: each write is read, merge, swap, and its doubts join those of others. */
import { DiagnosticError } from "../../base/diagnostics.ts";
import { failedAs } from "../backend.ts";
import { sameInstance } from "../format-instance.ts";
import { parseState, serializeState } from "../format.ts";
import type { JournalPlace } from "../journal/catalog.ts";
import { notesToJson } from "../journal/notes.ts";
import type { RecoveryNotes, UnfinishedRun } from "../journal/notes.ts";
import type { Recovery } from "../journal/recover.ts";
import type { JournalWriter } from "../journal/writer.ts";
import type { Sharing } from "../session-parts.ts";
import type { EndRun, OpenIntent } from "../recorder.ts";
import type { Saver } from "../saver.ts";
import type { Snapshots } from "../snapshots.ts";
import { EMPTY_STATE } from "../state.ts";
import type { InstanceState } from "../state.ts";
import { Contention } from "./contend.ts";
import type { Member } from "./member.ts";
import { beginMerging, endMerging, mergeJournals } from "./merge-journals.ts";
import { MergingState } from "./merging-state.ts";
import { Pace } from "./pace.ts";
import { readShared, resultsOf, withInstances, withoutResults } from "./unfinished.ts";
import type { SharedVersion, Version } from "./unfinished.ts";

/** A timed write that keeps losing waits for its next turn. */
const TIMED_ATTEMPTS = 3;

/** What other runs had stored when this one last looked. */
interface Others {
  readonly unfinished: readonly UnfinishedRun[];
  readonly results: readonly InstanceState[];
  /** This run's own timed writes do not raise it. */
  readonly serial: number;
}

export class ClaimedSharing implements Sharing {
  readonly state: MergingState;
  readonly lineage: string;
  readonly #member: Member;
  readonly #snapshots: Snapshots;
  readonly #inherited: ReadonlyMap<string, OpenIntent>;
  /** Others are at work, so a write that does not look first would probably lose. */
  #isContended: boolean;
  #isMerging = false;
  /** The last that was taken in or written. */
  #version: string | undefined;
  #others: Others;
  readonly #pace: Pace;
  readonly #ending = new AbortController();
  #progress?: Promise<void>;
  /** The stored state may name this run as unfinished. */
  #isNoted = false;

  constructor(member: Member, snapshots: Snapshots, stored: SharedVersion, { state, intents }: Recovery) {
    this.state = new MergingState(state);
    // Runs that begin together on no state at all must agree on it.
    this.lineage = member.grant.info.id;
    this.#member = member;
    this.#snapshots = snapshots;
    this.#inherited = new Map(intents);
    this.#version = stored.version;
    const { unfinished } = stored;
    this.#others = { unfinished, results: resultsOf(stored.state, unfinished), serial: state.serial };
    this.#pace = new Pace(member.shared.options, member.retrier.settings.snapshotMs);
    this.#isContended = member.shared.table.last.runs.length > 1;
  }

  serialize(notes: RecoveryNotes, isUnfinished: boolean): Buffer {
    const { unfinished, results } = this.#others;
    const own = isUnfinished ? [{ run: this.#member.id, before: this.state.replaced }] : [];
    return serializeState(withInstances(this.state, results), notesToJson(notes, [...unfinished, ...own]));
  }

  /** The state is left empty if this run has taken that version in already. */
  async #read(signal?: AbortSignal): Promise<Version> {
    const { bytes, version } = await this.#snapshots.read(signal);
    if (version === this.#version) return { version, state: EMPTY_STATE };
    return { version, state: parseState(bytes, this.#member.shared.store.location) };
  }

  /** Takes in what others have stored. */
  async #look(saver: Saver, signal?: AbortSignal): Promise<void> {
    const { shared, retrier, lease, id } = this.#member;
    try {
      const { state, version, unfinished } = await readShared(shared, () => this.#read(signal), [], signal);
      if (version === this.#version) return;
      this.#isContended = true;
      const others = unfinished.filter(({ run }) => run !== id);
      const mustWrite = this.state.needsWriting;
      this.state.rebase(withoutResults(state, others), saver.storedSerial, shared.store.location);
      saver.rebase(state);
      if (mustWrite) this.state.markUnstored();
      this.#others = { unfinished: others, results: resultsOf(state, others), serial: state.serial };
      this.#version = version;
    } catch (thrown) {
      // The likelier cause is that this run was taken for dead.
      if (failedAs(thrown, "conflict") || thrown instanceof DiagnosticError)
        await retrier.run("check the state lock", () => lease.check());
      throw thrown;
    }
  }

  /** Also if a version was read and could not be taken in: no write may replace that. */
  get #mustLook(): boolean {
    return this.#isContended || this.#snapshots.version !== this.#version;
  }

  /** False if another write came first. */
  async #swap(write: Promise<void>): Promise<boolean> {
    try {
      await write;
      this.#version = this.#snapshots.version;
      return true;
    } catch (thrown) {
      if (!failedAs(thrown, "conflict")) throw thrown;
      return false;
    }
  }

  saveProgress(saver: Saver, writer: JournalWriter): Promise<void> {
    const { signal } = this.#ending;
    if (signal.aborted) return Promise.resolve();
    return (this.#progress = this.#saveIfDue(saver, writer, signal).catch((thrown: unknown) => {
      if (!signal.aborted) throw thrown;
    }));
  }

  stopProgress(): void {
    this.#ending.abort();
  }

  async #saveIfDue(saver: Saver, writer: JournalWriter, signal: AbortSignal): Promise<void> {
    const { shared, retrier } = this.#member;
    const { table, store, options } = shared;
    if (!this.state.needsWriting || !this.#pace.isDue(table.last.runs.length)) return;
    this.#member.requireListed(await table.read(signal));
    const runs = table.last.runs.length;
    if (!this.#pace.isDue(runs)) return;
    this.#isContended ||= runs > 1;
    const contention = new Contention(store.location, retrier, options);
    for (let attempt = 1; !signal.aborted; attempt++) {
      const started = options.clock.elapsed();
      if (attempt > 1 || this.#mustLook) await this.#look(saver, signal);
      if (signal.aborted) return;
      this.#isNoted = true;
      const hasWon = await this.#swap(saver.saveUnfinished(writer, signal));
      // Alone, it has only the rest that any run has.
      if (hasWon || attempt === TIMED_ATTEMPTS)
        return this.#pace.rest(runs > 1 ? options.clock.elapsed() - started : 0);
      await contention.pause(runs);
    }
  }

  async save(saver: Saver, end?: EndRun): Promise<void> {
    const { shared, retrier } = this.#member;
    this.stopProgress();
    await this.#progress?.catch(() => undefined);
    if (this.#isNoted) this.state.markUnstored();
    if (!end && !saver.needsWriting) return;
    const contention = new Contention(shared.store.location, retrier, shared.options);
    // With nothing to write, no lost swap would show that the ending was made from an old version.
    for (let looks = this.#mustLook || !saver.needsWriting; ; looks = true) {
      if (looks) await this.#look(saver);
      if (end) await this.#end(end);
      if (await this.#swap(saver.save())) break;
      await contention.pause(shared.table.last.runs.length);
    }
    this.#isNoted = false;
    if (this.#isMerging) await endMerging(this.#member);
    this.#isMerging = false;
  }

  /**
   * What a refresh found may be stored only while no run has claimed it. So a run that has any of that to store first
   * becomes the one that merges, which stops further grants.
   */
  async #end(end: EndRun): Promise<void> {
    const member = this.#member;
    const { table, store } = member.shared;
    if (this.#isContended && !this.#isMerging) member.requireListed(await table.read());
    // As with Terraform, an apply leaves a state behind even if it is empty.
    if (this.state.lineage === "" || store.writesElsewhere) this.state.markUnstored();
    for (;;) {
      const others = table.last.runs.flatMap(
        ({ info, claim, granted }) => (granted && info.id !== member.id && claim) || [],
      );
      const { lineage, instances, outputs, checkResults } = this.state;
      const ending = await end({ lineage, serial: this.#others.serial, instances, outputs, checkResults }, others);
      const revises = ending.instances.some(
        (instance) =>
          instance.address.mode === "managed" &&
          !sameInstance(instance, this.state.instances.get(instance.address.text)),
      );
      if (!revises || this.#isMerging) return this.state.end(ending);
      await beginMerging(member);
      this.#isMerging = true;
    }
  }

  async retire(journal: JournalPlace | undefined, open: ReadonlyMap<string, OpenIntent>): Promise<void> {
    const ids = new Set([...this.#inherited.keys(), ...open.keys()]);
    const changed = [...ids].filter((id) => open.get(id) !== this.#inherited.get(id));
    if (changed.length === 0) return this.#member.shared.catalog.remove(journal ? [journal] : []);
    await mergeJournals(this.#member, [], {
      own: { journal, intents: new Map(changed.map((id) => [id, open.get(id)])) },
    });
  }
}
