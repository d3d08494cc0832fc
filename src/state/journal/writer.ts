import type { Clock } from "../../base/clock.ts";
import { failedAs } from "../backend.ts";
import type { Lease } from "../lock/lease.ts";
import type { OpenIntent } from "../recorder.ts";
import type { Retrier } from "../retry.ts";
import type { JournalGuard } from "./guard.ts";
import { echoOf } from "./intents.ts";
import { encodeRecord } from "./records.ts";
import type { JournalRecord, StartRecord } from "./records.ts";
import type { JournalPlace, JournalCatalog } from "./catalog.ts";

interface Entry {
  readonly number: number;
  readonly kind: JournalRecord["kind"];
  readonly line: string;
}

interface Segment {
  readonly atMs: number;
  readonly batch: readonly Entry[];
}

/** A segment that is stored sooner than this is not worth holding the next one back for. */
const SLOW_SEGMENT_MS = 10;
const MAX_GATHERING_MS = 100;
/** After a pause that did not bring every intent, this many segments go without one. */
const SEGMENTS_AFTER_VAIN_PAUSE = 10;

/** One run's journal. Records that arrive while a segment is being written go together into the next. */
export class JournalWriter {
  readonly id: string;
  readonly #start: StartRecord;
  readonly #catalog: JournalCatalog;
  readonly #retrier: Retrier;
  readonly #clock: Clock;
  readonly #lease: Lease | undefined;
  readonly #guard: JournalGuard | undefined;
  #place?: JournalPlace;
  #segments = 0;
  #count = 0;
  /** How many records were stored while the lock was ours. */
  #confirmed = 0;
  /** The segments stored since the lock was last seen to be ours. After a force-unlock, nobody may have read them. */
  #recent: Segment[] = [];
  #unsaved: Entry[] = [];
  #waiting: Entry[] = [];
  #next?: Promise<void>;
  #last: Promise<void> = Promise.resolve();
  #gathersFromSegment = 0;
  #gathering?: { intents: number; readonly until: number; readonly done: AbortController };

  constructor(
    start: StartRecord,
    catalog: JournalCatalog,
    retrier: Retrier,
    clock: Clock,
    lease: Lease | undefined,
    guard: JournalGuard | undefined,
    runId?: string,
  ) {
    this.id = catalog.newId(runId);
    this.#start = start;
    this.#catalog = catalog;
    this.#retrier = retrier;
    this.#clock = clock;
    this.#lease = lease;
    this.#guard = guard;
  }

  /** How many records there are after the start. */
  get count(): number {
    return this.#count;
  }

  get complete(): boolean {
    return this.#confirmed === this.#count;
  }

  /** Where it is, or may be if the reply to its first segment never came. */
  get place(): JournalPlace {
    return this.#place ?? this.#catalog.placeFor(this.id);
  }

  /** Stores the start alone, and holds back every record until `admit` has resolved. */
  open(admit: () => Promise<void>): Promise<void> {
    return (this.#last = this.#store([]).then(admit));
  }

  /** A record that says nothing, to show that the run is alive. */
  beat(): Promise<void> {
    return this.append({ kind: "checkpoint", id: this.id, progress: null });
  }

  /** Once a segment has failed, every later record fails in the same way, and is kept only for `rescue`. */
  append(record: JournalRecord): Promise<void> {
    const entry = { number: this.#count++, kind: record.kind, line: encodeRecord(record) };
    const isBeat = record.kind === "checkpoint" && record.id === this.id;
    if (record.kind !== "begin" && record.kind !== "saved" && !isBeat) this.#unsaved.push(entry);
    this.#waiting.push(entry);
    if (record.kind === "begin" && this.#gathering && --this.#gathering.intents === 0) this.#gathering.done.abort();
    this.#next ??= this.#last = this.#last.then(() => this.#flush());
    return this.#next;
  }

  /** Resolves when all the records so far are stored. */
  settled(): Promise<void> {
    return this.#last;
  }

  async #flush(): Promise<void> {
    const leftMs = this.#gathering ? Math.ceil(this.#gathering.until - this.#clock.elapsed()) : 0;
    if (leftMs > 0) await this.#clock.sleep(leftMs, this.#gathering!.done.signal).catch(() => {});
    if (this.#gathering && !this.#gathering.done.signal.aborted) {
      this.#gathersFromSegment = this.#segments + SEGMENTS_AFTER_VAIN_PAUSE;
    }
    this.#gathering = undefined;
    await this.#clock.nextTurn();
    const batch = this.#waiting;
    this.#waiting = [];
    this.#next = undefined;
    await this.#store(batch);
  }

  async #store(batch: readonly Entry[]): Promise<void> {
    const segment = this.#segments++;
    const bytes = Buffer.from(
      (segment === 0 ? encodeRecord(this.#start) : "") + batch.map((entry) => entry.line).join(""),
    );
    // A result lost to a power cut still has its intent, so only what precedes a request must reach the disk.
    const sync = batch.some(({ kind }) => kind === "begin" || kind === "checkpoint");
    const send = async (): Promise<void> => {
      if (this.#place) await this.#place.store.append(this.id, segment, bytes, sync);
      else this.#place = await this.#catalog.create(this.id, bytes, sync);
    };
    // When only the look at the lock has failed, a file must not be appended to again.
    let sent: Promise<void> | undefined;
    const write = (): Promise<void> =>
      (sent ??= send().catch((thrown: unknown) => {
        if (failedAs(thrown, "transient")) sent = undefined;
        throw thrown;
      }));
    const started = this.#clock.elapsed();
    await this.#retrier.run(
      "write the journal",
      () => this.#lease?.guard(write) ?? this.#guard?.guard(this.id, write) ?? write(),
    );
    this.#confirmed += batch.length;
    if ((this.#recent[0]?.atMs ?? 0) < (this.#lease?.heldAtMs ?? Infinity)) this.#recent = this.#unseen();
    this.#recent.push({ atMs: this.#clock.elapsed(), batch });
    this.#gatherAfter(batch, this.#clock.elapsed() - started);
  }

  /**
   * On a slow store the workers fall into two groups, each waiting through the other's segment and then its own.
   * Giving those just released a moment to bring their next intents joins the groups, and halves the round trips.
   * That pays only if they come within one round trip. Slower work is better done while the other group waits.
   */
  #gatherAfter(stored: readonly Entry[], tookMs: number): void {
    const isIntent = ({ kind }: Entry): boolean => kind === "begin";
    const intents = stored.filter(isIntent).length;
    const isAlone = intents === 1 && !this.#waiting.some(isIntent);
    if (tookMs < SLOW_SEGMENT_MS || intents === 0 || isAlone || this.#segments < this.#gathersFromSegment) return;
    const until = this.#clock.elapsed() + Math.min(tookMs, MAX_GATHERING_MS);
    this.#gathering = { intents, until, done: new AbortController() };
  }

  #unseen(): Segment[] {
    return this.#recent.filter(({ atMs }) => atMs >= (this.#lease?.heldAtMs ?? Infinity));
  }

  /** Notes that the stored state holds the first `records` records, as of this serial. */
  saved(records: number, serial: number): Promise<void> {
    this.#unsaved = this.#unsaved.filter((entry) => entry.number >= records || entry.number >= this.#confirmed);
    return this.append({ kind: "saved", records, serial });
  }

  /**
   * The text of a journal that can stand in for this one, or undefined if there is no need.
   * A successor has read whatever was confirmed before a force-unlock, and may have changed those instances since.
   * It may also have closed the intents of creates that were still on their way, so those are begun again.
   */
  rescue(lockWasLost: boolean, open: Iterable<OpenIntent>): string | undefined {
    const unseen = lockWasLost && this.#lease?.wasForced ? this.#unseen().flatMap(({ batch }) => batch) : [];
    const entries = [
      ...unseen.filter(({ kind }) => kind !== "saved"),
      ...this.#unsaved.filter((entry) => !lockWasLost || entry.number >= this.#confirmed),
    ];
    const echoes = [...open]
      .filter(({ id, action, progress }) => id.startsWith(this.id) && action === "create" && progress !== undefined)
      .map((intent) => encodeRecord({ kind: "begin", intent: echoOf(intent) }));
    const lines = [...entries.map((entry) => entry.line), ...echoes];
    const repeats = entries.map(({ number }) => number);
    return lines.length === 0
      ? undefined
      : encodeRecord({ ...this.#start, owner: undefined, repeats }) + lines.join("");
  }
}
