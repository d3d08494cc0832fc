/** A run's hold on a state: results go to the journal at once, and to the stored state on a timer and at the end. */
import { DiagnosticError, error, hasErrors, messageOf, warning } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import type { Json } from "../base/json.ts";
import { failedAs, StoreError } from "./backend.ts";
import { serializeState } from "./format.ts";
import type { FoundJournal, JournalPlace } from "./journal/catalog.ts";
import {
  BEATS_PER_LEASE,
  JournalGuard,
  LOOK_AGAIN_AFTER_MS,
  lookAgain,
  refuseKnownRivals,
  rivalsAmong,
} from "./journal/guard.ts";
import type { Rival } from "./journal/guard.ts";
import { isOwnIntent, onlyKeepsOpen } from "./journal/intents.ts";
import { resultsFingerprint } from "./journal/records.ts";
import type { JournalRecord, Results, StartRecord } from "./journal/records.ts";
import type { Recovery } from "./journal/recover.ts";
import { JournalWriter } from "./journal/writer.ts";
import { thisProcess } from "./lock/process.ts";
import type { EndRun, Intent, IntentMove, OpenIntent } from "./recorder.ts";
import { rescueResults } from "./rescue.ts";
import { explaining } from "./retry.ts";
import { Saver } from "./saver.ts";
import type { SessionParts } from "./session-parts.ts";
import type { StateSession } from "./session.ts";
import type { InstanceState, State } from "./state.ts";
import { type Packer, WorkingState } from "./working-state.ts";

export class OpenSession implements StateSession {
  readonly state: WorkingState;
  readonly openIntents: Map<string, OpenIntent>;
  readonly isProvisional: boolean;
  readonly #parts: SessionParts;
  readonly #saver: Saver;
  /** Only where the lock does not keep every other run away. */
  readonly #guard: JournalGuard | undefined;
  readonly #lost = new AbortController();
  readonly #closing = new AbortController();
  readonly #recovered: boolean;
  readonly #openedAt: number;
  #rivals: readonly Rival[];
  #earlierJournals: readonly JournalPlace[];
  readonly #earlierAreUntidy: boolean;
  /** A run in any directory finds them, and can remove them. */
  readonly #earlierAreShared: boolean;
  #writer?: JournalWriter;
  #admitted: boolean;
  #timers?: Promise<unknown>;
  #touched = false;
  #closed?: Promise<Diagnostic[]>;

  constructor(parts: SessionParts, recovery: Recovery, journals: readonly FoundJournal[]) {
    const { lease, catalog, around, retrier } = parts;
    this.#parts = parts;
    this.#openedAt = around.clock.elapsed();
    this.state = parts.sharing?.state ?? new WorkingState(recovery.state);
    this.openIntents = recovery.intents;
    this.#saver = new Saver(parts, this.state, recovery);
    this.#recovered = recovery.changed;
    this.#earlierJournals = journals;
    this.#earlierAreUntidy = journals.some(({ records }) => !onlyKeepsOpen(records, this.openIntents));
    this.#earlierAreShared = journals.length > 0 && journals.every(({ mayBeCopy }) => !mayBeCopy);
    this.#rivals = rivalsAmong(journals, lease !== undefined);
    this.#admitted = lease !== undefined && this.#rivals.length === 0;
    this.isProvisional = recovery.changed && !this.#admitted;
    if (!this.#admitted) this.#guard = new JournalGuard(catalog, around.clock, retrier.settings.leaseMs, journals);
    const lost = (lease ?? this.#guard)?.lost;
    if (lost?.aborted) this.#halt(lost.reason);
    lost?.addEventListener("abort", () => this.#halt(lost.reason));
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Writes what was recovered at once, since Terraform and OpenTofu cannot read a journal. */
  async settleRecovery(): Promise<void> {
    // Those journals may be a live run's, and a plan's credentials may not allow a write.
    if (!this.#admitted) return;
    if (this.#recovered) await this.#save();
    if (this.#earlierAreUntidy) await this.#retireJournals();
  }

  /** For a session that now waits beside many others: it takes little memory until it is next used. */
  pack(packer: Packer): void {
    this.state.pack(packer);
    this.#parts.snapshots.pack();
  }

  refuseKnownRivals(): void {
    refuseKnownRivals(this.#rivals);
  }

  async begin(intent: Intent): Promise<string> {
    this.lost.throwIfAborted();
    const writer = this.#journal();
    const open = Object.assign({}, intent, { id: `${writer.id}/${writer.count}` });
    this.openIntents.set(open.id, open);
    // An action leaves nothing in the state. The new serial keeps a saved plan from running it a second time.
    if (intent.action === "invoke") this.state.markUnstored();
    try {
      await this.#append({ kind: "begin", intent: open });
      await this.#durable(this.#saver.announce(writer));
    } catch (thrown) {
      // The record may have been stored, but the change will not be asked for.
      this.commit([], [open.id]).catch(() => undefined);
      throw thrown;
    }
    return open.id;
  }

  async checkpoint(id: string, progress: Json): Promise<void> {
    const intent = this.openIntents.get(id);
    if (intent) this.openIntents.set(id, { ...intent, progress });
    if (this.#parts.isReadOnly) return;
    await this.#append({ kind: "checkpoint", id, progress });
    await this.#durable(this.#saver.announce(this.#journal()));
  }

  commit(
    instances: readonly InstanceState[],
    closes: readonly string[] = [],
    moves: readonly IntentMove[] = [],
  ): Promise<void> {
    const changes = this.state.put(instances);
    const amends = !closes.some((id) => this.openIntents.get(id)?.action === "create");
    const closed = closes.filter((id) => this.openIntents.delete(id));
    for (const id of closed) if (!this.#writer || !isOwnIntent(id, this.#writer.id)) this.#saver.settle(id);
    const moved = moves.filter(
      ({ id, address }) => (this.openIntents.get(id)?.address ?? address).text !== address.text,
    );
    for (const { id, address } of moved) this.openIntents.set(id, { ...this.openIntents.get(id)!, address });
    if (changes.length + closed.length + moved.length === 0) return this.#durable(this.#writer?.settled());
    return this.#append({ kind: "commit", changes, closes: closed, moves: moved, amends });
  }

  conclude(results: Results): Promise<void> {
    const was = resultsFingerprint(this.state);
    if (this.state.setResults(results)) return this.#append({ kind: "conclude", results, was });
    // As with Terraform, an apply leaves a state behind even if it is empty.
    if (this.state.lineage === "" || this.#parts.store.writesElsewhere) this.state.markUnstored();
    const hasWork = this.state.needsWriting || (!this.#admitted && this.#earlierAreUntidy);
    return hasWork ? this.#touch() : this.#durable(this.#writer?.settled());
  }

  /** For a run that shares the state. */
  async concludeWith(end: EndRun): Promise<void> {
    await this.#touch();
    await explaining("Failed to save state", this.#save(end));
  }

  async replace(state: State, intents: Iterable<OpenIntent> = []): Promise<void> {
    const sameLineage = state.lineage === this.state.lineage;
    const isSame = sameLineage && state.lineage && serializeState(state).equals(serializeState(this.state));
    if (!isSame || this.state.needsWriting) {
      await this.#touch();
      await explaining("Failed to save state", this.#saver.replace(state));
    }
    const added = [...intents].filter(({ id }) => !this.openIntents.has(id));
    await Promise.all(added.map((intent) => this.begin(intent)));
  }

  async dismissJournals(): Promise<void> {
    this.#rivals = this.#rivals.filter(({ owner, isRunning }) => !owner.locked && !isRunning);
    this.#saver.dismiss();
    await this.#touch();
  }

  close(): Promise<Diagnostic[]> {
    return (this.#closed ??= this.#close());
  }

  #save(end?: EndRun): Promise<void> {
    return this.#parts.sharing?.save(this.#saver, end) ?? this.#saver.save();
  }

  #start(): StartRecord {
    return { kind: "start", lineage: this.state.lineage || this.#saver.lineage, serial: this.#saver.storedSerial };
  }

  #journal(): JournalWriter {
    if (this.#writer) return this.#writer;
    const { catalog, retrier, around, lease, runId, sharing } = this.#parts;
    const process = around.anonymous ? undefined : thisProcess();
    const owner = { locked: lease !== undefined, leaseMs: Math.ceil(retrier.settings.leaseMs), process };
    const start = { ...this.#start(), owner };
    const writer = new JournalWriter(start, catalog, retrier, around.clock, lease, this.#guard, runId);
    // Other runs' journals and writes are no news to one that shares the state.
    if (!sharing) this.#admitted &&= around.clock.elapsed() - this.#openedAt < LOOK_AGAIN_AFTER_MS;
    const admission = this.#admitted ? undefined : writer.open(() => this.#admit(writer));
    const run = (): Promise<unknown> =>
      Promise.all([this.#saveOnTimer(writer), lease ? undefined : this.#beat(writer)]);
    this.#timers = admission ? admission.then(run, (thrown: unknown) => this.#halt(thrown)) : run();
    return (this.#writer = writer);
  }

  async #admit({ id }: JournalWriter): Promise<void> {
    const { snapshots, catalog, around } = this.#parts;
    this.refuseKnownRivals();
    if (this.#rivals.length > 0) {
      around.emit({
        type: "notice",
        message: "Watching the journal of a run without the lock, to see if it is alive.",
      });
    }
    const { signal } = around;
    const isUnchanged = (): Promise<boolean> => snapshots.isUnchanged(signal);
    if (this.#guard) await this.#guard.admit(id, this.#rivals, isUnchanged, signal);
    else await lookAgain(catalog, this.#earlierJournals, isUnchanged, signal);
    this.#admitted = true;
  }

  /** For a run that will write the state and needs no record for it. */
  #touch(): Promise<void> {
    this.#touched = true;
    return this.#durable((this.#admitted ? this.#writer : this.#journal())?.settled());
  }

  #append(record: JournalRecord): Promise<void> {
    this.#touched = true;
    return this.#durable(this.#journal().append(record));
  }

  async #durable(written: Promise<void> | undefined): Promise<void> {
    try {
      await written;
    } catch (thrown) {
      this.#halt(thrown);
    }
    this.lost.throwIfAborted();
  }

  #halt(cause: unknown): void {
    if (this.lost.aborted) return;
    if (!(cause instanceof StoreError)) return this.#lost.abort(cause);
    const summaries = { lost: "The state lock was lost", conflict: "The state was changed by another run" };
    const summary = cause.kind === "lost" || cause.kind === "conflict" ? summaries[cause.kind] : undefined;
    const detail = `${cause.message}\n\nThis run starts no further change.`;
    this.#lost.abort(new DiagnosticError([error(summary ?? "Failed to write the state journal", detail)]));
  }

  /** Resolves to false once the session is closing or lost. */
  async #pause(ms: number): Promise<boolean> {
    const { signal } = this.#closing;
    await this.#parts.around.clock.sleep(ms, signal).catch(() => undefined);
    return !signal.aborted && !this.lost.aborted;
  }

  async #saveOnTimer(writer: JournalWriter): Promise<void> {
    const { around, retrier, sharing } = this.#parts;
    const { signal } = this.#closing;
    while (await this.#pause(Math.max(retrier.settings.snapshotMs, this.#saver.restMs))) {
      try {
        await (sharing?.saveProgress(this.#saver, writer) ?? this.#saver.saveProgress(writer, signal));
      } catch (thrown) {
        // The journal has everything, so the run goes on unless somebody else has the state.
        if (failedAs(thrown, "lost") || failedAs(thrown, "conflict")) this.#halt(thrown);
        else if (!signal.aborted) around.emit({ type: "log", message: `State not saved: ${messageOf(thrown)}` });
        await this.#pause(retrier.settings.retryWaitMaxMs);
      }
    }
  }

  async #beat(writer: JournalWriter): Promise<void> {
    while (await this.#pause(this.#parts.retrier.settings.leaseMs / BEATS_PER_LEASE)) {
      await writer.beat().catch((thrown: unknown) => this.#halt(thrown));
    }
  }

  /** For when the stored state has every result: leaves only the open intents, in a journal of their own. */
  async #retireJournals(): Promise<void> {
    const { catalog, lease, sharing } = this.#parts;
    if (sharing) return sharing.retire(this.#writer?.place, this.openIntents);
    // Another tool's write would drop the state's note of the unmerged results, and leave no record of them.
    if (this.#earlierAreShared && this.#saver.hasUnmerged) return;
    const carried = await catalog.carry(this.#start(), [...this.openIntents.values()], lease);
    await catalog.remove([...this.#earlierJournals, ...(this.#writer ? [this.#writer.place] : [])]);
    this.#earlierJournals = carried;
  }

  /** For a run that was not admitted. It has asked for no change, and its journal is only a start. */
  async #withdraw(): Promise<Diagnostic[]> {
    const own = this.#writer ? [this.#writer.place] : [];
    await this.#parts.catalog.remove(own).catch(() => undefined);
    return [];
  }

  async #saveAtEnd(): Promise<Diagnostic[]> {
    const settle = (): Promise<void> => this.#durable(this.#writer?.settled()).catch(() => undefined);
    await settle();
    this.#closing.abort();
    this.#parts.sharing?.stopProgress();
    await this.#timers;
    await settle();
    if (!this.#touched) return [];
    if (!this.#admitted) return this.#withdraw();
    try {
      // A last write looks at the lock itself.
      if (this.#writer && !this.#saver.needsWriting) await this.#parts.lease?.noticeForceUnlock();
      (this.#parts.lease ?? this.#guard)?.lost.throwIfAborted();
      await this.#save();
    } catch (thrown) {
      this.state.lineage ||= this.#saver.lineage;
      return rescueResults(
        thrown,
        this.state.needsWriting ? this.state : undefined,
        this.#writer,
        this.openIntents.values(),
        this.#parts,
      );
    }
    try {
      await this.#retireJournals();
      return [];
    } catch (thrown) {
      if (!(thrown instanceof StoreError || thrown instanceof DiagnosticError)) throw thrown;
      const detail = `${thrown.message}\n\nThe state was saved. The next run will remove the journal.`;
      if (this.lost.aborted)
        return rescueResults(thrown, undefined, this.#writer, this.openIntents.values(), this.#parts);
      return [warning("Failed to remove the state journal", detail)];
    }
  }

  async #close(): Promise<Diagnostic[]> {
    const { lease, store } = this.#parts;
    const diagnostics: Diagnostic[] = [];
    try {
      diagnostics.push(...(await this.#saveAtEnd()));
    } finally {
      diagnostics.push(...((await lease?.release(this.#touched && !hasErrors(diagnostics))) ?? []));
      await store.close?.();
    }
    return diagnostics;
  }
}
