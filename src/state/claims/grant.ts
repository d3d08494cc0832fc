/** From a footprint to a granted claim that no unmerged journal touches. */
import { WHOLE_STATE } from "../../base/footprint.ts";
import type { Footprint } from "../../base/footprint.ts";
import type { Backend } from "../backend.ts";
import type { FoundJournal } from "../journal/catalog.ts";
import { refuseKnownRivals, rivalsAmong } from "../journal/guard.ts";
import { LOCK_ERROR } from "../lock/acquire.ts";
import { explained } from "../retry.ts";
import type { SessionOptions } from "../session.ts";
import { describeRun } from "./format.ts";
import type { Member } from "./member.ts";
import { mergeJournals, touches } from "./merge-journals.ts";
import { awaitGrant, joinQueue, refusal, suspendGrant } from "./queue.ts";
import { isCarried, journalsLeft, openSharedState, refuseScope } from "./shared-state.ts";

function refuseRivals(journals: readonly FoundJournal[]): void {
  const rivals = rivalsAmong(journals, true);
  refuseKnownRivals(rivals);
  if (!rivals[0]) return;
  refuseScope(
    `Journal ${rivals[0].id} is from a run without the lock, so an apply with the whole lock must come first.`,
  );
}

/** One pause behind the runs that keep these journals from being merged. */
async function waitBehind(member: Member, journals: readonly FoundJournal[], deadline: number): Promise<void> {
  const { table, watch, options, retrier } = member.shared;
  const { clock, signal } = options;
  const inTheWay = table.last.runs.filter(({ claim, granted }) => granted && claim && touches(journals, claim));
  const judged = await Promise.all(inTheWay.map((run) => watch.judge(run, signal)));
  const dead = judged.filter(({ verdict }) => verdict === "dead");
  if (dead.length > 0) {
    await mergeJournals(member, dead, { signal });
    return;
  }
  const alive = judged.find(({ verdict }) => verdict === "alive");
  if (!alive) return clock.sleep(retrier.settings.retryWaitMinMs, signal);
  const holder = `${describeRun(alive.run)}, which must end before an earlier run's results can be merged`;
  if (clock.elapsed() >= deadline) throw refusal([holder]);
  options.emit({ type: "lock-waiting", holder });
  await clock.sleep(Math.min(retrier.settings.pollMs, deadline - clock.elapsed()), signal);
}

/** Gives the journals that the run starts from: those that keep doubts open, or results that do not fit the state. */
export async function obtainClaim(member: Member, claim: Footprint, deadline: number): Promise<FoundJournal[]> {
  const { shared } = member;
  const { signal } = shared.options;
  const merged = new Set<string>();
  const putOff = new Set<string>();
  for (;;) {
    await awaitGrant(member, claim, deadline);
    const journals = await journalsLeft(shared, [], shared.table.last, signal);
    refuseRivals(journals);
    const unmerged = journals.filter((journal) => !isCarried(journal) && !merged.has(journal.id));
    if (unmerged.every(({ id }) => putOff.has(id)) && !touches(unmerged, claim)) {
      return journals.filter((journal) => !unmerged.includes(journal));
    }
    // Otherwise two runs that had both been granted part of one journal would each wait for the other.
    await suspendGrant(member);
    for (;;) {
      const outcome = await mergeJournals(member, [], { signal });
      for (const { id } of outcome.merged) merged.add(id);
      for (const { id } of outcome.putOff) putOff.add(id);
      if (!touches(outcome.putOff, claim)) break;
      await waitBehind(member, outcome.putOff, deadline);
    }
  }
}

/**
 * For a command that needs the whole state and may wait. While other runs share the state it takes a place in their
 * queue, since at the ordinary lock later ones could keep it out for ever. Undefined if none does.
 */
export async function queueForWholeState(
  backend: Backend,
  workspace: string,
  options: SessionOptions,
): Promise<Member | undefined> {
  if (!options.lockTimeoutMs || !backend.openShared?.(workspace).lock) return undefined;
  const shared = openSharedState(backend, workspace, options);
  const deadline = options.clock.elapsed() + options.lockTimeoutMs;
  let member: Member | undefined;
  try {
    if ((await shared.table.read(options.signal)).lock) {
      member = await joinQueue(shared, WHOLE_STATE, deadline);
      await awaitGrant(member, WHOLE_STATE, deadline);
      return member;
    }
  } catch (thrown) {
    await member?.leave();
    await shared.store.close?.();
    throw explained(thrown, LOCK_ERROR);
  }
  await shared.store.close?.();
  return undefined;
}
