/**
 * From a stored state and the journals that were found, works out the state that a run starts from. It decides how
 * much of each journal the state already holds and how far the journal can be trusted. `replay` merges the rest.
 */
import { stringifyJson } from "../../base/json.ts";
import { sameInstance } from "../format-instance.ts";
import { resultsToJsonText } from "../format.ts";
import { ObjectIndex } from "../object-index.ts";
import type { OpenIntent } from "../recorder.ts";
import type { InstanceState, State } from "../state.ts";
import type { FoundJournal } from "./catalog.ts";
import { begunIn, closedIn, echoOf, isOwnIntent, openIntents } from "./intents.ts";
import { notesFromJson, notesToJson } from "./notes.ts";
import type { AwaitedJournal, RecoveryNotes } from "./notes.ts";
import { fingerprint, RESCUED } from "./records.ts";
import type { JournalRecord, StartRecord } from "./records.ts";
import { replay, resultsIn } from "./replay.ts";
import type { MutableState, Replayed } from "./replay.ts";

export interface Recovery {
  /** If `changed`, with the serial that it will be written with. */
  readonly state: State;
  readonly storedSerial: number;
  readonly notes: RecoveryNotes;
  readonly changed: boolean;
  /** How many instances the journals changed. */
  readonly recovered: number;
  readonly intents: Map<string, OpenIntent>;
}

/** What a run knows of the journals beside the state that it has not seen. */
export type Unseen =
  | "none"
  | "unknown"
  /** It may not look there, and has taken the lock from a run that died while it could change things. */
  | "suspected";

/** A journal, set against the stored state. */
interface Reading {
  readonly journal: FoundJournal;
  readonly start: StartRecord;
  /** How many records there are after the start. */
  readonly length: number;
  /** Those that the state does not hold. */
  readonly pending: readonly JournalRecord[];
  readonly isOfThisState: boolean;
  /** The highest serial that its run is known to have given this state, or 0. */
  readonly lastSerial: number;
  /** The state is just as the journal's run last wrote it. */
  readonly isCurrent: boolean;
  readonly isAwaited: boolean;
  /** The run was killed between writing the state and noting that it had. */
  readonly wasJustSaved: boolean;
}

const UNLISTED_JOURNAL: AwaitedJournal = {
  id: "unlisted",
  description:
    "A run died while it held the lock, and the run after it had credentials that may not list the journals beside " +
    "the state. Run tandem plan with credentials that may.",
  records: 0,
  blocking: true,
};

function holdsAll({ instances }: State, records: readonly JournalRecord[]): boolean {
  return resultsIn(records).every((result) => fingerprint(result) === fingerprint(instances.get(result.address.text)));
}

function read(journal: FoundJournal, stored: State, notes: RecoveryNotes): Reading[] {
  const [start, ...records] = journal.records;
  if (start?.kind !== "start") return [];
  const awaited = notes.awaited.find(({ id }) => id === journal.id);
  // The folder was copied while the run went on. The state has more than this, and waits for the whole journal.
  if (awaited && records.length < awaited.records) return [];

  const saves = records
    .filter((record) => record.kind === "saved")
    .map((saved, index) => ({ ...saved, serial: saved.serial ?? start.serial + index + 1 }));
  // A run that found no state and wrote none has no lineage yet: Terraform may have given the state its own since.
  const hadNoState = start.serial === 0 && (saves.length === 0 || stored.lineage === "");
  const isOfThisState = start.lineage === stored.lineage || hadNoState;
  // The run saved, was killed, and then a backup was restored. A save counts only if the state has reached it.
  // Terraform may since have reached the same serial by another way, which the contents show.
  const isReached = ({ serial, records: count }: (typeof saves)[number]): boolean =>
    serial < stored.serial || (serial === stored.serial && holdsAll(stored, records.slice(0, count)));
  const save = isOfThisState ? saves.findLast(isReached) : undefined;
  // The run lost its lock while a segment was on its way, and rescued it. It had landed, and its successor merged it.
  const mergedOfFirst = notes.merged.get(journal.id.replace(RESCUED, "")) ?? 0;
  const repeated = start.repeats?.filter((place) => place < mergedOfFirst).length ?? 0;
  const held = Math.max(repeated, save?.records ?? 0, awaited?.records ?? 0, notes.merged.get(journal.id) ?? 0);
  const pending = records.slice(held);
  const { serial } = save ?? start;
  const reading = {
    journal,
    start,
    length: records.length,
    pending,
    isOfThisState,
    lastSerial: (isOfThisState && saves.at(-1)?.serial) || 0,
    isCurrent: isOfThisState && stored.serial === serial,
    wasJustSaved: stored.serial === serial + 1 && resultsIn(pending).length > 0 && holdsAll(stored, pending),
    isAwaited: notes.awaited.some(({ id }) => journal.id.startsWith(id)),
  };
  return [reading];
}

/**
 * Journals in a folder are copied with it, and merging removes only one copy. Such a journal is known to be unmerged only
 * if the state waits for it, or has not been written since. One with no results may also lean on its successor's.
 */
function possibleCopies(readings: readonly Reading[]): Set<Reading> {
  const isUnmerged = ({ isAwaited, isCurrent, wasJustSaved }: Reading): boolean =>
    isAwaited || isCurrent || wasJustSaved;
  const inFolder = readings.filter(({ journal }) => journal.mayBeCopy);
  const hasLiveSuccessor = inFolder.some(isUnmerged);
  const isVouchedFor = ({ start, journal }: Reading): boolean =>
    hasLiveSuccessor && !start.owner && resultsIn(journal.records).length === 0;
  return new Set(inFolder.filter((reading) => !isUnmerged(reading) && !isVouchedFor(reading)));
}

function stillOpen(
  records: readonly JournalRecord[],
  trusted: ReadonlySet<string>,
  settled: ReadonlySet<string>,
): Map<string, OpenIntent> {
  const isUnsettled = ({ id }: OpenIntent): boolean => !settled.has(id);
  // A create from a possible copy may have been settled long ago, and its object handed over to somebody else.
  const distrusting = (intent: OpenIntent): OpenIntent | [] => {
    if (trusted.has(intent.id) || intent.echoes !== undefined) return intent;
    return intent.action === "create" ? echoOf(intent) : [];
  };
  const open = openIntents(records).filter(isUnsettled).flatMap(distrusting).filter(isUnsettled);
  const intents = new Map(open.map((intent) => [intent.id, intent]));
  for (const { id, echoes } of open) if (echoes !== undefined && intents.has(echoes)) intents.delete(id);
  return intents;
}

/** The state was put back to before the version that a run began from. What lies between is in no journal. */
function rollback({ journal, start }: Reading, stored: State): AwaitedJournal | [] {
  if (start.lineage !== stored.lineage || start.serial <= stored.serial) return [];
  const description =
    `A run began from serial ${start.serial} of this state, which has since been put back to serial ${stored.serial}. ` +
    "What was made between the two is recorded nowhere. Restore the later version if you can.";
  return { id: `before-${journal.id}`, description, records: 0, blocking: true };
}

function stillAwaited(
  notes: RecoveryNotes,
  readings: readonly Reading[],
  stored: State,
  unseen: Unseen,
): AwaitedJournal[] {
  const found = new Set(readings.map(({ journal }) => journal.id));
  if (unseen === "none") found.add(UNLISTED_JOURNAL.id);
  const awaited = new Map(notes.awaited.filter(({ id }) => !found.has(id)).map((journal) => [journal.id, journal]));
  for (const gap of readings.flatMap((reading) => rollback(reading, stored))) {
    if (!awaited.has(gap.id)) awaited.set(gap.id, gap);
  }
  if (unseen === "suspected") awaited.set(UNLISTED_JOURNAL.id, UNLISTED_JOURNAL);
  return [...awaited.values()];
}

function countChanged(state: State, stored: State, readings: readonly Reading[]): number {
  const addresses = readings.flatMap(({ pending }) => resultsIn(pending).map(({ address }) => address.text));
  return [...new Set(addresses)].filter((at) => !sameInstance(state.instances.get(at), stored.instances.get(at)))
    .length;
}

export function notesText(notes: RecoveryNotes): string {
  return stringifyJson(notesToJson(notes) ?? null);
}

/** `journals` are oldest first. */
export function recoverJournals(
  stored: State,
  name: string,
  journals: readonly FoundJournal[],
  unseen: Unseen,
): Recovery {
  const before = notesFromJson(stored.recovery, name);
  const readings = journals.flatMap((journal) => read(journal, stored, before));
  const copies = possibleCopies(readings);
  const recordsOf = (some: readonly Reading[]): JournalRecord[] => some.flatMap(({ journal }) => journal.records);
  const inState = before.intents.map((intent): JournalRecord => ({ kind: "begin", intent }));
  const trusted = new Set(begunIn([...recordsOf(readings.filter((reading) => !copies.has(reading))), ...inState]));

  const state: MutableState = { ...stored, instances: new Map(stored.instances) };
  const merged = new Map(before.merged);
  const settled = new Set(before.settled);
  const refused: (readonly InstanceState[])[] = [before.unmerged];
  let isAsStored = true;
  for (const reading of readings) {
    const { journal, pending } = reading;
    const later = {
      isUnsettled: (id: string) => trusted.has(id) && !(before.settled.has(id) && isOwnIntent(id, journal.id)),
      mayHaveMerged: copies.has(reading),
    };
    const { accepted, left }: Replayed = reading.isOfThisState
      ? replay(state, pending, reading.isCurrent && isAsStored ? undefined : later)
      : // The run was killed, and the state was then deleted or replaced by another.
        { accepted: 0, left: resultsIn(pending) };
    if (reading.isOfThisState) state.lineage ||= reading.start.lineage;
    if (accepted + left.length > 0) merged.set(journal.id, reading.length);
    isAsStored &&= accepted === 0;
    refused.push(left);
    // The timed writes of a run under a claim leave these out.
    const closed = closedIn(copies.has(reading) ? pending : journal.records);
    for (const id of closed) if (!isOwnIntent(id, journal.id)) settled.add(id);
  }

  const intents = stillOpen([...recordsOf(readings), ...inState], trusted, settled);
  const left = refused.flat();
  const notes = {
    awaited: stillAwaited(before, readings, stored, unseen),
    // Where another tool has dropped the notes, this directory may be the only one that knows of a doubt.
    intents: copies.size > 0 ? [...intents.values()] : before.intents.flatMap(({ id }) => intents.get(id) ?? []),
    unmerged: left.length > 0 ? new ObjectIndex(state.instances).untracked(left) : [],
    merged,
    settled,
  };
  const recovered = countChanged(state, stored, readings);
  const hasOtherResults = readings.length > 0 && resultsToJsonText(state) !== resultsToJsonText(stored);
  const changed = recovered > 0 || hasOtherResults || notesText(notes) !== notesText(before);
  // After a restore, to use a run's serials again would let a copy of its journal take the state for its own.
  const serial = Math.max(stored.serial, ...readings.map(({ lastSerial }) => lastSerial)) + 1;
  return {
    state: changed ? { ...state, serial } : stored,
    storedSerial: stored.serial,
    notes,
    changed,
    recovered,
    intents,
  };
}
