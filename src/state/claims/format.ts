/** The claims object: which runs share a state, and what each may touch. docs/concurrent-applies.md describes it. */
import { fail } from "../../base/diagnostics.ts";
import { describeKeys } from "../../base/footprint.ts";
import type { Footprint } from "../../base/footprint.ts";
import { parseJson } from "../../base/json.ts";
import type { Json } from "../../base/json.ts";
import { isBareEnvelope, refuseEncrypted } from "../codec.ts";
import { formatLockInfo, parseLockInfo } from "../lock/info.ts";
import type { LockInfo } from "../lock/info.ts";
import { describeHolder } from "../lock/watch.ts";
import { asCount, asRecord, asString, causeOfDamage, expectList, ShapeError } from "../shape.ts";

const CLAIMS_VERSION = 1;
/** An ordinary run's journal ends in fewer. */
export const RUN_ID_DIGITS = 16;
const RUN_ID = new RegExp(`^[0-9a-f]{${RUN_ID_DIGITS}}$`);

export interface Run {
  /** Its `id` names the run's heartbeat, and ends the id of its journal. */
  readonly info: LockInfo;
  /** Absent for a run that does not wait, or has come only to merge journals. */
  readonly claim?: Footprint;
  readonly granted?: boolean;
}

export interface Claims {
  /** The ordinary lock, which the runs hold jointly. */
  readonly lock?: LockInfo;
  /** In order of arrival. */
  readonly runs: readonly Run[];
  /** The one run that may be storing what it has no claim on. Nothing is granted meanwhile. */
  readonly merging?: string;
  /** An earlier holder of the lock may only be paused. Nothing is granted until the state has been written. */
  readonly unfenced?: boolean;
}

export const NO_CLAIMS: Claims = { runs: [] };

export function runIn({ runs }: Claims, id: string | undefined): Run | undefined {
  return runs.find(({ info }) => info.id === id);
}

export function describeRun({ info }: Run): string {
  return describeHolder({ id: info.id, info }, "run");
}

/** Keys come from other people's configurations, and are shown on a terminal. */
export function describeClaimed(keys: readonly string[], most?: number): string {
  return describeKeys(keys, most).replace(/\p{Cc}/gu, " ");
}

export function withoutRuns(claims: Claims, ids: readonly string[]): Claims {
  const runs = claims.runs.filter(({ info }) => !ids.includes(info.id));
  return { ...claims, runs, merging: ids.find((id) => id === claims.merging) ? undefined : claims.merging };
}

/** Undefined for the journal of a run that had the whole lock, or of none. */
export function runOfJournal(journalId: string): string | undefined {
  const id = journalId.split("-")[1] ?? "";
  return RUN_ID.test(id) ? id : undefined;
}

/** `nonce` keeps a store whose versions are hashes from giving one version twice. */
export function encodeClaims({ lock, runs, merging, unfenced }: Claims, nonce: string): Buffer {
  const listed = runs.map(({ info, claim, granted }) => ({ info: formatLockInfo(info), claim, granted }));
  const head = { tandem_claims: CLAIMS_VERSION, nonce, lock: lock && formatLockInfo(lock) };
  return Buffer.from(JSON.stringify({ ...head, runs: listed, merging, unfenced }));
}

function infoFromJson(json: Json | undefined, what: string): LockInfo {
  const info = parseLockInfo(asString(json, what));
  if (!info) throw new ShapeError(`${what} must be lock info`);
  return info;
}

function claimFromJson(json: Json): Footprint {
  const fields = asRecord(json, "claim");
  const keys = (name: string): string[] => expectList(fields[name], name).map((key) => asString(key, "each key"));
  return { reads: keys("reads"), writes: keys("writes"), alters: keys("alters") };
}

function runFromJson(json: Json): Run {
  const fields = asRecord(json, "each of runs");
  const info = infoFromJson(fields.info, "info");
  // It becomes part of a file's name.
  if (!RUN_ID.test(info.id)) throw new ShapeError(`a run's id must be ${RUN_ID_DIGITS} hexadecimal digits`);
  const claim = fields.claim === undefined ? undefined : claimFromJson(fields.claim);
  return { info, claim, granted: fields.granted === true };
}

export function decodeClaims(bytes: Uint8Array, name: string): Claims {
  const buffer = Buffer.from(bytes);
  if (isBareEnvelope(buffer)) refuseEncrypted(name);
  try {
    const { tandem_claims: version, lock, runs, merging, unfenced } = asRecord(parseJson(buffer.toString()), "it");
    if (asCount(version, "tandem_claims") !== CLAIMS_VERSION) {
      throw new ShapeError("a newer Tandem wrote it: upgrade to go on");
    }
    return {
      lock: infoFromJson(lock, "lock"),
      runs: expectList(runs, "runs").map(runFromJson),
      merging: merging === undefined ? undefined : asString(merging, "merging"),
      unfenced: unfenced === true,
    };
  } catch (thrown) {
    fail(
      "Unreadable claims",
      `Nothing was changed, because ${name} cannot be read: ${causeOfDamage(thrown)}.\n\n` +
        "It holds no results. If no run is active, delete it.",
    );
  }
}
