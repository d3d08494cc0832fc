import { randomHex } from "../../base/clock.ts";
import { messageOf, warning } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { failedAs } from "../backend.ts";
import type { JournalStore, StateStore } from "../backend.ts";
import type { Lease } from "../lock/lease.ts";
import { thisUser } from "../lock/process.ts";
import { unreadableJournal } from "../obstacles.ts";
import type { OpenIntent } from "../recorder.ts";
import type { Retrier, StoreContext } from "../retry.ts";
import { decodeJournal, encodeRecord, RESCUED } from "./records.ts";
import type { JournalRecord, StartRecord } from "./records.ts";

export interface JournalPlace {
  readonly id: string;
  readonly store: JournalStore;
}

export interface FoundJournal extends JournalPlace {
  readonly records: readonly JournalRecord[];
  /** It is in this working directory and the state is elsewhere, or it is younger than its run. */
  readonly mayBeCopy: boolean;
}

/** A journal's file is made as soon as it has its id. */
const CREATED_WITHIN_MS = 250;

function timeOf(id: string): number {
  return Date.parse(id.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d)(\d{3}Z).*/, "$1-$2-$3:$4:$5.$6")) || 0;
}

function oldestFirst(a: JournalPlace, b: JournalPlace): number {
  return a.id < b.id ? -1 : 1;
}

/** All the journals of one state: those beside it and those on this machine. */
export class JournalCatalog {
  readonly #store: StateStore;
  readonly #retrier: Retrier;
  readonly #around: StoreContext;
  /** Other runs must be able to merge this one's journal, so it goes beside the state or nowhere. */
  readonly #isShared: boolean;
  #beside: JournalStore | undefined;
  #latestMs = 0;
  #warnedOfRemains = false;
  #forbidden?: Diagnostic;

  constructor(store: StateStore, retrier: Retrier, around: StoreContext, { isShared = false } = {}) {
    this.#isShared = isShared;
    this.#store = store;
    this.#retrier = retrier;
    this.#around = around;
    this.#beside = store.journals;
  }

  /** Set if `readAll` saw a journal that it was not allowed to read, and went on without those beside the state. */
  get forbidden(): Diagnostic | undefined {
    return this.#forbidden;
  }

  /** Whether this run's journal is kept where a run in another directory cannot find it. */
  get isPrivate(): boolean {
    return !this.#beside && !this.#store.isOnThisMachine;
  }

  /** Whether there may be journals beside the state that `readAll` has not given. */
  get isPartial(): boolean {
    return this.#beside !== this.#store.journals;
  }

  /** Tells a run elsewhere how to get at a private journal. */
  describePrivate(isLocked: boolean): string {
    const command = isLocked ? "tandem plan" : "tandem apply -refresh-only";
    const { folder } = this.#store.localJournals;
    const place = folder === undefined ? "its own directory" : `another directory, ${folder} of ${thisUser()}`;
    return `A Tandem run that has not finished keeps its journal in ${place}. Once it has ended, run ${command} where it ran.`;
  }

  /**
   * Sorts after every journal seen so far, even one from a machine whose clock is ahead: replay goes by this order.
   * The journal of a run that holds a claim ends in that run's id.
   */
  newId(runId?: string): string {
    const { clock, random } = this.#around;
    this.#latestMs = Math.max(clock.now(), this.#latestMs + 1);
    return `${new Date(this.#latestMs).toISOString().replace(/\W/g, "")}-${runId ?? randomHex(random, 8)}`;
  }

  placeFor(id: string): JournalPlace {
    return { id, store: this.#beside ?? this.#store.localJournals };
  }

  /** Oldest first. */
  async readAll(signal?: AbortSignal): Promise<FoundJournal[]> {
    const found = await this.read(await this.#listIn(this.#store.localJournals, signal), signal);
    try {
      if (this.#beside) found.push(...(await this.read(await this.#listIn(this.#beside, signal), signal)));
    } catch (thrown) {
      if (!failedAs(thrown, "denied")) throw thrown;
      this.#beside = undefined;
    }
    return found.sort(oldestFirst);
  }

  /** Oldest first. Unlike `readAll`, it needs the right to look beside the state. */
  async list(signal?: AbortSignal): Promise<JournalPlace[]> {
    const places = await this.#listIn(this.#store.localJournals, signal);
    if (this.#beside) places.push(...(await this.#listIn(this.#beside, signal)));
    return places.sort(oldestFirst);
  }

  async #listIn(store: JournalStore, signal: AbortSignal | undefined): Promise<JournalPlace[]> {
    const ids = await this.#retrier.run("look for journals", () => store.list(), signal);
    for (const id of ids) this.#latestMs = Math.max(this.#latestMs, timeOf(id));
    return ids.map((id) => ({ id, store }));
  }

  async read(places: readonly JournalPlace[], signal?: AbortSignal): Promise<FoundJournal[]> {
    const found: FoundJournal[] = [];
    for (const { id, store } of places) {
      const isPrivate = store !== this.#store.journals && !this.#store.isOnThisMachine;
      const name = `journal ${id} of ${this.#store.location}`;
      try {
        const bytes = await this.#retrier.run("read a journal", () => store.read(id), signal);
        const isYounger = !id.endsWith(RESCUED) && (store.createdMs?.(id) ?? 0) > timeOf(id) + CREATED_WITHIN_MS;
        found.push({ id, store, records: decodeJournal(bytes, name), mayBeCopy: isPrivate || isYounger });
      } catch (thrown) {
        if (failedAs(thrown, "denied")) this.#forbidden = unreadableJournal(name, messageOf(thrown));
        throw thrown;
      }
    }
    return found;
  }

  /** Keeps intents open in a journal of their own, if there are any. Gives the journals that it wrote. */
  async carry(start: StartRecord, intents: readonly OpenIntent[], lease: Lease | undefined): Promise<JournalPlace[]> {
    if (intents.length === 0) return [];
    const carried: JournalPlace[] = [];
    const begins = intents.map((intent) => encodeRecord({ kind: "begin", intent }));
    const [id, bytes] = [this.newId(), Buffer.from(encodeRecord(start) + begins.join(""))];
    const write = async (): Promise<void> => void (carried[0] = await this.create(id, bytes, true));
    await this.#retrier.run("write the journal", () => lease?.guard(write) ?? write());
    return carried;
  }

  /** Writes a journal's first segment, on this machine if it may not go beside the state. One attempt. */
  async create(id: string, bytes: Uint8Array, sync: boolean): Promise<JournalPlace> {
    try {
      await this.#beside?.append(id, 0, bytes, sync);
      if (this.#beside) return { id, store: this.#beside };
    } catch (thrown) {
      if (!failedAs(thrown, "denied") || this.#isShared) throw thrown;
      this.#beside = undefined;
    }
    if (this.#store.journals) {
      const diagnostic = warning(
        "The state journal is kept on this machine",
        `These credentials may not keep a journal beside ${this.#store.location}. If this run is killed, only a run ` +
          "in this directory can read it.",
      );
      this.#around.emit({ type: "diagnostic", diagnostic });
    }
    return this.createLocally(id, bytes, sync);
  }

  async createLocally(id: string, bytes: Uint8Array, sync: boolean): Promise<JournalPlace> {
    await this.#store.localJournals.append(id, 0, bytes, sync);
    return { id, store: this.#store.localJournals };
  }

  /** In order: a later journal may close the intents of an earlier one, so it must outlast it. */
  async remove(journals: readonly JournalPlace[]): Promise<void> {
    for (const { id, store } of journals) {
      const diagnostic = await this.#retrier.run("remove a journal", () => store.remove(id));
      if (!diagnostic || this.#warnedOfRemains) continue;
      this.#warnedOfRemains = true;
      this.#around.emit({ type: "diagnostic", diagnostic });
    }
  }
}
