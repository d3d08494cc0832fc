/**
 * A saved plan of many roots: a line that names the format, then gzipped JSON that lists the roots. Each root's own saved
 * plan is in it whole, with notes on what it took from other states, and both are encrypted as that root's plans are.
 */
import path from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { fail } from "../../base/diagnostics.ts";
import { type JsonObject, parseJson, stringifyJson } from "../../base/json.ts";
import { TANDEM_VERSION } from "../../base/package.ts";
import type { Plan, PlanMode } from "../../engine/plan.ts";
import type { RootReport } from "../../ui/roots.ts";
import type { RunContext } from "../context.ts";
import { encryptionOf } from "../encryption.ts";
import { MAX_PLAN_BYTES, MAX_PLAN_MIB, refusePlanFile, unpackPlan } from "../plan-document.ts";
import { encodePlan } from "../plan-file.ts";
import type { LockedRun } from "../run.ts";
import type { Member } from "./group.ts";
import type { Intake, StoredRead } from "./intake.ts";
import { readHeader } from "./plan-header.ts";

const FORMAT_VERSION = 1;

/** Both are in base 64. */
export interface SavedPart {
  readonly plan: string;
  readonly notes: string;
}

interface Document {
  readonly tandemVersion: string;
  readonly mode: PlanMode;
  /** In the order in which they run. */
  readonly roots: readonly {
    readonly report: RootReport;
    readonly before: readonly string[];
    readonly feeds: readonly (readonly [variable: string, root: string, output: string])[];
    readonly part?: SavedPart;
  }[];
}

export interface Notes {
  readonly reads: readonly StoredRead[];
  /** The texts that its plan hides when it is shown. */
  readonly secrets: readonly string[];
}

export interface SavedRoot extends Member {
  readonly report: RootReport;
  readonly part?: SavedPart;
}

export interface RootsFile {
  readonly name: string;
  readonly mode: PlanMode;
  readonly roots: readonly SavedRoot[];
}

export async function savePart({ reads, masking }: Intake, plan: Plan, run: LockedRun): Promise<SavedPart> {
  // A backend's settings are JSON text, since their numbers must keep every digit.
  const plain = reads.map((read) => ("place" in read ? { ...read, place: stringifyJson({ ...read.place }) } : read));
  const notes = gzipSync(JSON.stringify({ reads: plain, secrets: [...masking.texts] }));
  return {
    plan: Buffer.from(await encodePlan(plan, run)).toString("base64"),
    notes: Buffer.from((await run.planCodec?.encode(notes)) ?? notes).toString("base64"),
  };
}

/** Call it once the root's plan has opened, which says whether its keys are right. */
export async function readNotes(context: RunContext, part: SavedPart, name: string): Promise<Notes> {
  const stored = Buffer.from(part.notes, "base64");
  const decoded = await (await encryptionOf(context))?.plan?.decode(stored, name);
  const text = gunzipSync(decoded?.bytes ?? stored, { maxOutputLength: MAX_PLAN_BYTES }).toString();
  const revive = (key: string, value: unknown): unknown =>
    key === "place" ? (parseJson(String(value)) as JsonObject) : value;
  return JSON.parse(text, revive) as Notes;
}

export function encodeRoots(
  mode: PlanMode,
  members: readonly Member[],
  reports: readonly RootReport[],
  parts: ReadonlyMap<string, SavedPart>,
): Uint8Array {
  const size = [...parts.values()].reduce((sum, { plan, notes }) => sum + plan.length + notes.length, 0);
  if (size > MAX_PLAN_BYTES * 0.95)
    fail(
      "The plan is too large to save",
      `It passes the limit of ${MAX_PLAN_MIB} MiB. Plan fewer roots at a time, with -root.`,
    );
  const roots = members.map(({ name, before, feeds }, at) => ({
    report: reports[at]!,
    before,
    feeds: Array.from(feeds, ([variable, { root, output }]) => [variable, root, output] as const),
    part: parts.get(name),
  }));
  const document: Document = { tandemVersion: TANDEM_VERSION, mode, roots };
  return Buffer.concat([
    Buffer.from(`tandem-roots ${FORMAT_VERSION}\n`),
    gzipSync(JSON.stringify(document), { level: 1 }),
  ]);
}

export function parseRootsFile({ cwd }: RunContext, bytes: Buffer, name: string): RootsFile {
  const header = readHeader(bytes) ?? refusePlanFile(name, "It is not a plan that was saved with -all.");
  const document = unpackPlan(bytes, name, header, FORMAT_VERSION) as Document;
  const roots = document.roots.map(({ feeds, ...root }) => ({
    ...root,
    name: root.report.name,
    dir: path.resolve(cwd, root.report.name),
    feeds: new Map(feeds.map(([variable, from, output]) => [variable, { root: from, output }])),
  }));
  return { name, mode: document.mode, roots };
}
