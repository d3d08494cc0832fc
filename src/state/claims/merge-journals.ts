/**
 * Merges the journals that ended runs have left, while other runs go on.
 *
 * A dead run keeps its claims until its results are in the state and its doubts in a journal of their own, so nobody can
 * change what it was changing without seeing all that it did. One run merges at a time.
 */
import { conflicts, instanceKey } from "../../base/footprint.ts";
import type { Footprint } from "../../base/footprint.ts";
import { failedAs } from "../backend.ts";
import { parseState, serializeState } from "../format.ts";
import type { FoundJournal, JournalPlace } from "../journal/catalog.ts";
import { rivalsAmong } from "../journal/guard.ts";
import { openIntents } from "../journal/intents.ts";
import { notesToJson } from "../journal/notes.ts";
import { recoverJournals } from "../journal/recover.ts";
import type { Recovery } from "../journal/recover.ts";
import { resultsIn } from "../journal/replay.ts";
import { pollDelayMs } from "../lock/queue.ts";
import type { OpenIntent } from "../recorder.ts";
import { noteRecovered } from "../session.ts";
import { Snapshots } from "../snapshots.ts";
import { Contention } from "./contend.ts";
import { describeRun, runIn, runOfJournal, withoutRuns } from "./format.ts";
import type { Run } from "./format.ts";
import type { JudgedRun } from "./heartbeat.ts";
import type { Member } from "./member.ts";
import { isCarried, journalsLeft } from "./shared-state.ts";
import { stillUnfinished } from "./unfinished.ts";

/** What a run that has stored all its results still has to pass on. */
export interface OwnDoubts {
  readonly journal: JournalPlace | undefined;
  /** By id, the intents that it has begun or changed, and undefined for those that it has closed. */
  readonly intents: ReadonlyMap<string, OpenIntent | undefined>;
}

/** Whether merging these journals could change anything that the claim covers. */
export function touches(journals: readonly FoundJournal[], claim: Footprint): boolean {
  const changes = journals.flatMap(({ records }) => [...resultsIn(records), ...openIntents(records)]);
  const writes = changes.map(({ address }) => instanceKey(address));
  return writes.length > 0 && conflicts({ reads: [], writes, alters: [] }, claim).length > 0;
}

/** Waits to be the one run that merges. Gives the dead runs that it evicted on the way. */
export async function beginMerging(member: Member, signal?: AbortSignal): Promise<Run[]> {
  const { table, watch, options } = member.shared;
  const evicted: Run[] = [];
  for (let looks = 1; ; looks++) {
    const isFree = (id: string | undefined): boolean =>
      id === undefined || id === member.id || evicted.some(({ info }) => info.id === id);
    if (await member.update((claims) => (isFree(claims.merging) ? { ...claims, merging: member.id } : undefined))) {
      return evicted;
    }
    const holder = runIn(table.last, table.last.merging);
    const judged = holder && (await watch.judge(holder, signal));
    if (judged?.verdict === "dead" && (await watch.evict(judged))) evicted.push(judged.run);
    else await options.clock.sleep(pollDelayMs(member.retrier.settings.pollMs, looks, options.random), signal);
    await table.read(signal);
  }
}

export async function endMerging(member: Member): Promise<void> {
  await member.update((claims) => (claims.merging === member.id ? { ...claims, merging: undefined } : undefined));
}

/**
 * A journal with no claims behind it comes from a run that woke after it had been evicted, or that had the whole lock.
 * Merging it must wait while another run is at work on the same resources. A run without the lock may be alive.
 */
function sortOut(member: Member, journals: readonly FoundJournal[], evicted: readonly string[]): MergeOutcome {
  const rivals = new Set(rivalsAmong(journals, true).map(({ id }) => id));
  const isClaimed = ({ id }: FoundJournal): boolean => evicted.includes(runOfJournal(id) ?? "");
  const ended = journals
    .filter(({ id }) => !rivals.has(id))
    .map((journal) =>
      isClaimed(journal) && member.shared.store.isOnThisMachine ? { ...journal, mayBeCopy: false } : journal,
    );
  const unclaimed = ended.filter((journal) => !isClaimed(journal) && !isCarried(journal));
  const mustWait = member.shared.table.last.runs.some(
    ({ info, claim, granted }) =>
      granted && claim && info.id !== member.id && !evicted.includes(info.id) && touches(unclaimed, claim),
  );
  const putOff = mustWait ? unclaimed : [];
  return { merged: ended.filter((journal) => !putOff.includes(journal)), putOff };
}

/** With `fences` it writes even an unchanged state, so that a write by a run that was only paused cannot succeed. */
async function store(member: Member, journals: readonly FoundJournal[], fences: boolean): Promise<Recovery> {
  const { shared, retrier, lease, grant } = member;
  const { location } = shared.store;
  const snapshots = new Snapshots(shared.store, retrier, lease, { isShared: true });
  const ended = journals.flatMap(({ id }) => runOfJournal(id) ?? []);
  const contention = new Contention(location, retrier, shared.options);
  for (;;) {
    const stored = parseState((await snapshots.read()).bytes, location);
    const recovery = recoverJournals(stored, location, journals, "none");
    const { unfinished, hasOthers } = stillUnfinished(shared, stored.recovery, ended);
    if (!recovery.changed && !fences && !hasOthers) return recovery;
    const serial = Math.max(recovery.state.serial, stored.serial + 1);
    const state = { ...recovery.state, serial, lineage: recovery.state.lineage || grant.info.id };
    try {
      await snapshots.write(serializeState(state, notesToJson(recovery.notes, unfinished)));
      return { ...recovery, state };
    } catch (thrown) {
      if (!failedAs(thrown, "conflict")) throw thrown;
    }
    await contention.pause(shared.table.last.runs.length);
  }
}

export interface MergeOutcome {
  readonly merged: readonly FoundJournal[];
  readonly putOff: readonly FoundJournal[];
}

/** Evicts the runs that were judged `dead`, and merges what can be. */
export async function mergeJournals(
  member: Member,
  dead: readonly JudgedRun[],
  { own, signal }: { readonly own?: OwnDoubts; readonly signal?: AbortSignal } = {},
): Promise<MergeOutcome> {
  const { shared, lease, retrier } = member;
  const { catalog, table, watch, options } = shared;
  const evicted: Run[] = [];
  for (const judged of dead) if (await watch.evict(judged)) evicted.push(judged.run);
  if (dead.length > 0 && evicted.length === 0) return { merged: [], putOff: [] };
  evicted.push(...(await beginMerging(member, signal)));

  // Another run may have dealt with them meanwhile.
  const listed = table.last.runs.filter((run) => evicted.some(({ info }) => info.id === run.info.id));
  const ids = listed.map(({ info }) => info.id);
  const fences = table.last.unfenced === true || listed.some(({ granted }) => granted);
  const { merged: journals, putOff } = sortOut(member, await journalsLeft(shared, ids, table.last, signal), ids);
  const recovery = await store(member, journals, fences);
  const { state, intents, notes } = recovery;
  // After a pause, what was read may be a mixture of before and after a successor's work.
  await retrier.run("check the state lock", () => lease.confirm());
  for (const [id, intent] of own?.intents ?? []) {
    if (intent) intents.set(id, intent);
    else intents.delete(id);
  }
  // Another tool's write would drop the state's note of the unmerged results, and leave no record of them.
  if (notes.unmerged.length === 0 && (own || !journals.every(isCarried))) {
    const start = { kind: "start", lineage: state.lineage || member.grant.info.id, serial: state.serial } as const;
    await catalog.carry(start, [...intents.values()], lease);
    await catalog.remove([...journals, ...(own?.journal ? [own.journal] : [])]);
  }
  await member.update((claims) => ({ ...withoutRuns(claims, ids), merging: undefined, unfenced: undefined }));
  await member.forget(ids);

  for (const run of listed.filter(({ granted }) => granted)) {
    options.emit({ type: "notice", message: `Took over the claims of a dead run: ${describeRun(run)}.` });
  }
  noteRecovered(recovery, options.emit);
  return { merged: journals, putOff };
}

/** For a run that is leaving, so that dead runs do not keep the lock from other tools. */
export async function mergeIfAllDead(member: Member): Promise<void> {
  const { table, watch } = member.shared;
  if (!runIn(table.last, member.id) || member.lease.lost.aborted) return;
  const dead: JudgedRun[] = [];
  for (const run of table.last.runs.filter(({ info }) => info.id !== member.id)) {
    const judged = await watch.judge(run);
    if (judged.verdict !== "dead") return;
    dead.push(judged);
  }
  if (dead.length > 0) await mergeJournals(member, dead);
}
