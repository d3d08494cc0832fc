/** The journal's format: one JSON record a line. docs/state.md describes it. */
import { createHash } from "node:crypto";
import { formatProvider } from "../../base/address.ts";
import { fail } from "../../base/diagnostics.ts";
import { isJsonArray, isJsonObject, parseJson, stringifyJson } from "../../base/json.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import { parseInstanceAddress, parseProviderAddress } from "../../hcl/addresses.ts";
import { isBareEnvelope, refuseEncrypted } from "../codec.ts";
import { instanceFromJson, instanceToJson, objectFromJson, objectToJson } from "../format-instance.ts";
import { outputsFromJson, resultsToJsonText } from "../format.ts";
import type { ProcessName } from "../lock/process.ts";
import type { IntentMove, OpenIntent } from "../recorder.ts";
import { expectList, asCount, asRecord, asString, causeOfDamage, ShapeError } from "../shape.ts";
import type { InstanceState, StateContents } from "../state.ts";

const JOURNAL_VERSION = 1;
/** Ends the id of a journal that holds what its run could not add to its own. */
export const RESCUED = "-rescued";
const NEWLINE = 0x0a;

export type Results = Pick<StateContents, "outputs" | "checkResults">;

export interface InstanceWrite {
  readonly instance: InstanceState;
  /** The fingerprint of what it replaced. */
  readonly was: string;
}

export interface JournalOwner {
  /** Whether the run holds the state lock. */
  readonly locked: boolean;
  /** Without the lock, it adds a record several times in this long. */
  readonly leaseMs: number;
  readonly process?: ProcessName;
}

export interface StartRecord {
  readonly kind: "start";
  /** `serial` is 0 if there was no state yet; `lineage` is then the one that the run would give it. */
  readonly lineage: string;
  readonly serial: number;
  /** Absent from a journal that is written whole, by a run that has ended. */
  readonly owner?: JournalOwner;
  /** In the rescued rest of a journal: the place that each of its first records has there. */
  readonly repeats?: readonly number[];
}

export type JournalRecord =
  | StartRecord
  | { readonly kind: "begin"; readonly intent: OpenIntent }
  | { readonly kind: "checkpoint"; readonly id: string; readonly progress: Json }
  | {
      readonly kind: "commit";
      readonly changes: readonly InstanceWrite[];
      readonly closes: readonly string[];
      readonly moves?: readonly IntentMove[];
      /** None of the intents that it closes is a create's. */
      readonly amends?: boolean;
    }
  | { readonly kind: "conclude"; readonly results: Results; readonly was: string }
  /** From this serial on, the stored state holds the first `records` records after the start. */
  | { readonly kind: "saved"; readonly records: number; readonly serial?: number };

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 24);
}

/** JSON objects have no order, and not every tool or server keeps the one it was given. */
function withSortedKeys(json: Json | undefined): Json {
  if (typeof json !== "object") return json ?? null;
  if (isJsonArray(json)) return json.map(withSortedKeys);
  if (!isJsonObject(json)) return json;
  return {
    members: Object.keys(json)
      .sort()
      .map((key) => [key, withSortedKeys(json[key])]),
  };
}

/** Covers only what the peers keep when they rewrite a state. Empty for an instance that is not there. */
export function fingerprint(instance: InstanceState | undefined): string {
  if (!instance) return "";
  const objects = [...(instance.deposed ?? [])].sort(([a], [b]) => (a < b ? -1 : 1));
  if (instance.current) objects.push(["", instance.current]);
  if (objects.length === 0) return "";
  return digest(
    stringifyJson(objects.map(([key, object]) => [key, withSortedKeys(object.flatAttributes ?? object.attributes)])),
  );
}

/** Tells apart two states that have one serial. */
export function contentsFingerprint(state: StateContents): string {
  const lines = Array.from(
    state.instances,
    ([address, instance]) => `${address} ${fingerprint(instance)} ${instance.current?.tainted === true}`,
  );
  return digest(lines.sort().join("\n") + resultsFingerprint(state));
}

export function resultsFingerprint({ outputs }: Results): string {
  return digest(resultsToJsonText({ outputs, checkResults: null }));
}

export function intentToJson(intent: OpenIntent): JsonObject {
  const { id, address, provider, action, deposed, progress, planned, echoes } = intent;
  return {
    id,
    address: address.text,
    provider: formatProvider(provider),
    action,
    deposed,
    echoes,
    progress,
    planned: planned && objectToJson(planned),
  };
}

export function encodeRecord(record: JournalRecord): string {
  switch (record.kind) {
    case "start":
      return `${JSON.stringify({ tandem_journal: JOURNAL_VERSION, ...record })}\n`;
    case "begin":
      return `${stringifyJson({ kind: "begin", ...intentToJson(record.intent) })}\n`;
    case "commit": {
      const changes = record.changes.map(({ instance, was }) => stringifyJson({ was, now: instanceToJson(instance) }));
      const moves = record.moves?.length
        ? record.moves.map(({ id, address }) => ({ id, address: address.text }))
        : undefined;
      const intents = JSON.stringify({ closes: record.closes, moves, amends: record.amends || undefined }).slice(1);
      return `{"kind":"commit","changes":[${changes.join(",")}],${intents}\n`;
    }
    case "conclude":
      return `{"kind":"conclude","was":"${record.was}","results":${resultsToJsonText(record.results)}}\n`;
    case "checkpoint":
    case "saved":
      return `${stringifyJson(record)}\n`;
  }
}

export function intentFromJson(json: Json): OpenIntent {
  const { id, address, provider, action, deposed, planned, progress, echoes } = asRecord(json, "the record");
  if (action !== "create" && action !== "update" && action !== "delete" && action !== "invoke")
    throw new ShapeError("its action is unknown");
  return {
    id: asString(id, "id"),
    address: parseInstanceAddress(asString(address, "address")),
    provider: parseProviderAddress(asString(provider, "provider")),
    action,
    deposed: deposed === undefined ? undefined : asString(deposed, "deposed"),
    planned: planned === undefined ? undefined : objectFromJson(asRecord(planned, "planned")),
    progress,
    echoes: echoes === undefined ? undefined : asString(echoes, "echoes"),
  };
}

function processFromJson(json: Json): ProcessName {
  const { pid, started, table } = asRecord(json, "process");
  return { pid: asCount(pid, "pid"), started: asString(started, "started"), table: asString(table, "table") };
}

function ownerFromJson(json: Json): JournalOwner {
  const { locked, leaseMs, process } = asRecord(json, "owner");
  return {
    locked: locked === true,
    leaseMs: asCount(leaseMs, "leaseMs"),
    process: process ? processFromJson(process) : undefined,
  };
}

function decodeRecord(json: Json): JournalRecord {
  const fields = asRecord(json, "the record");
  const { kind } = fields;
  switch (kind) {
    case "start":
      if (fields.tandem_journal !== JOURNAL_VERSION) throw new ShapeError("a newer Tandem wrote it: upgrade to go on");
      return {
        kind,
        lineage: asString(fields.lineage, "lineage"),
        serial: asCount(fields.serial, "serial"),
        ...(fields.owner !== undefined && { owner: ownerFromJson(fields.owner) }),
        ...(fields.repeats !== undefined && {
          repeats: expectList(fields.repeats, "repeats").map((place) => asCount(place, "each of repeats")),
        }),
      };
    case "begin":
      return { kind, intent: intentFromJson(json) };
    case "checkpoint":
      return { kind, id: asString(fields.id, "id"), progress: fields.progress ?? null };
    case "commit": {
      const changes = expectList(fields.changes, "changes").map((change) => {
        const { was, now } = asRecord(change, "a change");
        return { was: asString(was, "was"), instance: instanceFromJson(now) };
      });
      const moves = expectList(fields.moves, "moves").map((move) => {
        const { id, address } = asRecord(move, "a move");
        return { id: asString(id, "id"), address: parseInstanceAddress(asString(address, "address")) };
      });
      const closes = expectList(fields.closes, "closes").map((id) => asString(id, "closes"));
      return {
        kind,
        changes,
        closes,
        ...(moves.length > 0 && { moves }),
        ...(fields.amends === true && { amends: true }),
      };
    }
    case "conclude": {
      const { outputs, check_results } = asRecord(fields.results, "results");
      const results = { outputs: outputsFromJson(outputs), checkResults: check_results ?? null };
      return { kind, results, was: asString(fields.was, "was") };
    }
    case "saved":
      return {
        kind,
        records: asCount(fields.records, "records"),
        ...(fields.serial !== undefined && { serial: asCount(fields.serial, "serial") }),
      };
    default:
      throw new ShapeError("its kind is unknown");
  }
}

/** A last line without its newline was being written when the run ended. Nothing relied on it, so it is dropped. */
export function decodeJournal(bytes: Uint8Array, name: string): JournalRecord[] {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const records: JournalRecord[] = [];
  if (isBareEnvelope(buffer) && buffer.includes(NEWLINE)) refuseEncrypted(name);
  for (let start = 0, end = buffer.indexOf(NEWLINE); end >= 0; start = end + 1, end = buffer.indexOf(NEWLINE, start)) {
    try {
      const record = decodeRecord(parseJson(buffer.toString("utf8", start, end)));
      if ((record.kind === "start") !== (start === 0))
        throw new ShapeError("a journal has one start, on its first line");
      records.push(record);
    } catch (thrown) {
      fail(
        "Unreadable state journal",
        `Line ${records.length + 1} of ${name} cannot be read: ${causeOfDamage(thrown)}.\n\n` +
          "The journal may name resources that are not in the state yet, so nothing was changed. Repair that line, " +
          "or check the journal's resources by hand and then delete it.",
      );
    }
  }
  return records;
}
