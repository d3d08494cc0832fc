/**
 * What a state says about journals, in its field `tandem_recovery`. docs/state.md describes it.
 *
 * A journal can be out of reach, or be a copy, so only the state can say which ones it still needs and which it has
 * had. The field is absent until there is something to say. Other tools ignore it, and drop it when they write.
 */
import { fail } from "../../base/diagnostics.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import { instanceFromJson, instanceToJson } from "../format-instance.ts";
import type { OpenIntent } from "../recorder.ts";
import { asCount, expectList, asRecord, asString, causeOfDamage, ShapeError } from "../shape.ts";
import type { InstanceState } from "../state.ts";
import { intentFromJson, intentToJson } from "./records.ts";

const NOTES_VERSION = 1;
/** Of each kind of note that only guards against a copy. The oldest go first. */
const MAX_REMEMBERED = 100;

export interface AwaitedJournal {
  readonly id: string;
  /** A sentence for the user: whose it is, and where. */
  readonly description: string;
  /** The id of the lock that its run held. */
  readonly lock?: string;
  /** The state holds this many of its records. */
  readonly records: number;
  /** It may name changes of which the state knows nothing, so no apply may go on without it. */
  readonly blocking: boolean;
}

export interface RecoveryNotes {
  /** Journals that have not been merged, and that not every run can reach. */
  readonly awaited: readonly AwaitedJournal[];
  /** The open intents of such journals. */
  readonly intents: readonly OpenIntent[];
  /** Results that could not be merged, until the user has dealt with them. */
  readonly unmerged: readonly InstanceState[];
  /** How many records of each journal have been merged. */
  readonly merged: ReadonlyMap<string, number>;
  /** The intents that a run other than their own has closed. */
  readonly settled: ReadonlySet<string>;
}

/** A run under a claim whose results so far are in the state. A writer that has the whole state drops these. */
export interface UnfinishedRun {
  readonly run: string;
  /** What it found at each address that it has changed. */
  readonly before: readonly InstanceState[];
}

const NO_NOTES: RecoveryNotes = { awaited: [], intents: [], unmerged: [], merged: new Map(), settled: new Set() };

/** Undefined if there is nothing to say. */
export function notesToJson(notes: RecoveryNotes, unfinished: readonly UnfinishedRun[] = []): Json | undefined {
  const forgotten = new Set(notes.awaited.filter(({ blocking }) => !blocking).slice(0, -MAX_REMEMBERED));
  const lists: Record<string, Json[]> = {
    awaited: notes.awaited
      .filter((journal) => !forgotten.has(journal))
      .map(({ id, lock, description, records, blocking }) => ({ id, lock, description, records, blocking })),
    intents: notes.intents.map(intentToJson),
    unmerged: notes.unmerged.map(instanceToJson),
    merged: [...notes.merged].slice(-MAX_REMEMBERED).map(([id, records]) => ({ id, records })),
    settled: [...notes.settled].slice(-MAX_REMEMBERED),
    unfinished: unfinished.map(({ run, before }) => ({ run, before: before.map(instanceToJson) })),
  };
  const filled = Object.entries(lists).filter(([, list]) => list.length > 0);
  return filled.length === 0 ? undefined : { version: NOTES_VERSION, ...Object.fromEntries(filled) };
}

function awaitedFromJson(json: Json): AwaitedJournal {
  const { id, lock, description, records, blocking } = asRecord(json, "each of awaited");
  return {
    id: asString(id, "id"),
    lock: lock === undefined ? undefined : asString(lock, "lock"),
    // It is shown on a terminal.
    description: asString(description, "description").replace(/\p{Cc}/gu, " "),
    records: asCount(records, "records"),
    blocking: blocking !== false,
  };
}

function mergedFromJson(json: Json): [string, number] {
  const { id, records } = asRecord(json, "each of merged");
  return [asString(id, "id"), asCount(records, "records")];
}

function readNotes<T>(json: Json, stateName: string, read: (fields: JsonObject) => T): T {
  try {
    const fields = asRecord(json, "it");
    if (fields.version !== NOTES_VERSION) throw new ShapeError("a newer Tandem wrote it: upgrade to go on");
    return read(fields);
  } catch (thrown) {
    fail("Invalid state file", `The field tandem_recovery of ${stateName} cannot be read: ${causeOfDamage(thrown)}.`);
  }
}

export function notesFromJson(json: Json | undefined, stateName: string): RecoveryNotes {
  if (json === undefined) return NO_NOTES;
  return readNotes(json, stateName, (fields) => ({
    awaited: expectList(fields.awaited, "awaited").map(awaitedFromJson),
    intents: expectList(fields.intents, "intents").map(intentFromJson),
    unmerged: expectList(fields.unmerged, "unmerged").map((instance) => instanceFromJson(instance)),
    merged: new Map(expectList(fields.merged, "merged").map(mergedFromJson)),
    settled: new Set(expectList(fields.settled, "settled").map((id) => asString(id, "each of settled"))),
  }));
}

function unfinishedRunFromJson(json: Json): UnfinishedRun {
  const { run, before } = asRecord(json, "each of unfinished");
  return {
    run: asString(run, "run"),
    before: expectList(before, "before").map((instance) => instanceFromJson(instance)),
  };
}

export function unfinishedFromJson(json: Json | undefined, stateName: string): UnfinishedRun[] {
  if (json === undefined) return [];
  return readNotes(json, stateName, ({ unfinished }) =>
    expectList(unfinished, "unfinished").map(unfinishedRunFromJson),
  );
}
