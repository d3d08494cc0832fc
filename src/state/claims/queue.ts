/**
 * Waiting for a claim. A run asks for all that it needs at once, and holds nothing while it waits, so there is no
 * deadlock. It waits for every earlier run that conflicts with it, granted or not, so no later one can starve it.
 */
import { DiagnosticError } from "../../base/diagnostics.ts";
import { conflicts, isWholeState } from "../../base/footprint.ts";
import type { Footprint } from "../../base/footprint.ts";
import { LOCK_ERROR } from "../lock/acquire.ts";
import { holderProcessExists, tandemHolder } from "../lock/info.ts";
import { pollDelayMs, QueuePlace } from "../lock/queue.ts";
import { describeClaimed, describeRun, runIn } from "./format.ts";
import type { Claims, Run } from "./format.ts";
import type { JudgedRun } from "./heartbeat.ts";
import { join } from "./member.ts";
import type { Member } from "./member.ts";
import { mergeJournals } from "./merge-journals.ts";
import type { SharedState } from "./shared-state.ts";

/** The rest are looked at when they come to the front. */
const MOST_WATCHED = 4;

function describeConflict(run: Run, claim: Footprint): string {
  const theirs = run.claim ?? claim;
  const keys = describeClaimed(isWholeState(claim) ? [...theirs.writes, ...theirs.reads] : conflicts(claim, theirs));
  return `${describeRun(run)}, which ${run.granted ? "has claimed" : "is waiting for"} ${keys || "a share of the state"}`;
}

/** A run that has no place in the queue comes last. */
function runsAhead({ runs }: Claims, claim: Footprint, own?: Run): Run[] {
  const earlier = own?.claim ? runs.slice(0, runs.indexOf(own)) : runs;
  return earlier.filter((run) => run.claim && conflicts(claim, run.claim).length > 0);
}

function isFree(claims: Claims, claim: Footprint, own?: Run): boolean {
  return !claims.unfenced && claims.merging === undefined && runsAhead(claims, claim, own).length === 0;
}

function granting(claims: Claims, claim: Footprint, own: Run): Claims {
  const granted = { ...own, claim, granted: true };
  if (own.claim) return { ...claims, runs: claims.runs.map((run) => (run === own ? granted : run)) };
  return { ...claims, runs: [...claims.runs.filter((run) => run !== own), granted] };
}

/** Each line describes a run that is in the way. */
export function refusal(lines: readonly string[]): DiagnosticError {
  const listed = lines.slice(0, MOST_WATCHED).map((line) => `  ${line}`);
  if (lines.length > MOST_WATCHED) listed.push(`  and ${lines.length - MOST_WATCHED} more`);
  const detail =
    `This run conflicts with:\n${listed.join("\n")}\n\n` +
    "It has changed nothing. Run again later, or wait with -lock-timeout.";
  return new DiagnosticError([{ severity: "error", code: "state-locked", summary: LOCK_ERROR, detail }]);
}

/** Within a lease period it will have renewed or expired, and its process cannot be seen from here. */
function isInDoubt({ run, verdict }: JudgedRun): boolean {
  return verdict === "undecided" && holderProcessExists(run.info) === undefined;
}

function areOwnProcess({ options }: SharedState, runs: readonly Run[]): boolean {
  const isOwn = ({ info }: Run): boolean =>
    tandemHolder(info)?.process?.pid === process.pid && holderProcessExists(info) === true;
  return options.waitsForOwnProcess === true && runs.every(isOwn);
}

/** Takes a place in the queue only if it may wait, so that a run which is about to fail holds nobody up. */
export function joinQueue(shared: SharedState, claim: Footprint, deadline: number): Promise<Member> {
  const arrival = (claims: Claims): Omit<Run, "info"> => {
    if (isFree(claims, claim)) return { claim, granted: true };
    const mayWait = shared.options.clock.elapsed() < deadline || areOwnProcess(shared, runsAhead(claims, claim));
    return mayWait ? { claim } : {};
  };
  return join(shared, arrival, deadline);
}

/** As at the ordinary lock, a run that is in the way is watched until it renews or expires, even past the deadline. */
export async function awaitGrant(member: Member, claim: Footprint, deadline: number): Promise<void> {
  const { table, watch, options } = member.shared;
  const { clock, random, emit, signal } = options;
  const { pollMs, leaseMs } = member.retrier.settings;
  const place = new QueuePlace(clock, random, Math.min(pollMs, leaseMs / 2), 0, undefined);
  let announced: string | undefined;
  let watchedLate: readonly string[] | undefined;
  let lateLooks = 0;

  for (;;) {
    signal.throwIfAborted();
    member.lease.lost.throwIfAborted();
    await member.update((claims, own) =>
      !own.granted && isFree(claims, claim, own) ? granting(claims, claim, own) : undefined,
    );
    const claims = table.last;
    const own = member.requireListed(claims);
    if (own.granted) return announced === undefined ? undefined : emit({ type: "lock-acquired" });

    const ahead = runsAhead(claims, claim, own);
    const merger = runIn(claims, claims.merging);
    const watched = ahead.length === 0 && merger ? [merger] : ahead.slice(0, MOST_WATCHED);
    const judged = await Promise.all(watched.map((run) => watch.judge(run, signal)));
    const dead = judged.filter(({ verdict }) => verdict === "dead");
    // A run that has just left has no heartbeat either.
    if (dead.length > 0) await table.read(signal);
    const stillListed = dead.filter(({ run }) => runIn(table.last, run.info.id));
    if (stillListed.length > 0 || (claims.unfenced && !merger)) await mergeJournals(member, stillListed, { signal });
    if (dead.length > 0 || (claims.unfenced && !merger)) continue;

    const [first] = ahead;
    const leftMs = deadline - clock.elapsed();
    if (first && leftMs <= 0 && !areOwnProcess(member.shared, ahead)) {
      // Only those that were in the way at the deadline get more time, or a busy state could hold this run for ever.
      const late = (watchedLate ??= ahead.map(({ info }) => info.id));
      if (!judged.every((one) => isInDoubt(one) && late.includes(one.run.info.id))) {
        throw refusal(ahead.map((run) => describeConflict(run, claim)));
      }
    }
    if (first && announced !== first.info.id) {
      emit({ type: "lock-waiting", holder: describeConflict(first, claim) });
      announced = first.info.id;
      await place.noteHolder({ id: announced }, false);
    }
    const pauseMs = leftMs > 0 ? Math.min(place.pauseMs(false), leftMs) : pollDelayMs(pollMs, ++lateLooks, random);
    await clock.sleep(pauseMs, signal);
    await table.read(signal);
  }
}

/** Gives the claim back, and keeps the place in the queue. */
export async function suspendGrant(member: Member): Promise<void> {
  await member.update((claims, own) => ({
    ...claims,
    runs: claims.runs.map((run) => (run === own ? { ...run, granted: false } : run)),
  }));
}
