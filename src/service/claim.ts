/** From a plan to the right to apply it, where several runs share a state. */
import type { Emit } from "../base/events.ts";
import { type Footprint, isWholeState, WHOLE_STATE } from "../base/footprint.ts";
import type { Engine } from "../engine/engine.ts";
import type { Plan } from "../engine/plan.ts";
import type { StateSession } from "../state/session.ts";

export interface Claiming {
  /** A plan that has gone stale by the time of its grant is made again. Otherwise applying it refuses it. */
  readonly replans: boolean;
  readonly emit: Emit;
}

function covers(held: Footprint, needed: Footprint): boolean {
  const isHeld = (kind: keyof Footprint): boolean => {
    const keys = new Set([...held.writes, ...held[kind]]);
    return needed[kind].every((key) => keys.has(key));
  };
  return isWholeState(held) || (isHeld("reads") && isHeld("writes") && isHeld("alters"));
}

function union(a: Footprint, b: Footprint): Footprint {
  const both = (kind: keyof Footprint): string[] => [...new Set([...a[kind], ...b[kind]])];
  return { reads: both("reads"), writes: both("writes"), alters: both("alters") };
}

/**
 * Gives a plan from `approvedPlan` once the session may apply it, or undefined if there is none.
 *
 * A second plan is made while the first one's claim is held. If it needs more, the run queues again for both, so its
 * claim only grows, and other runs cannot keep it planning for ever.
 */
export async function claimPlan(
  session: StateSession,
  engine: Engine,
  approvedPlan: () => Promise<Plan | undefined>,
  { replans, emit }: Claiming,
): Promise<Plan | undefined> {
  for (let held: Footprint | undefined; ;) {
    const plan = await approvedPlan();
    if (!plan || !session.claim) return plan;
    const needed = plan.footprint ?? WHOLE_STATE;
    if (held && covers(held, needed)) return plan;
    held = held ? union(held, needed) : needed;
    await session.claim(held);
    const stale = replans && (await engine.staleness(plan, session));
    if (!stale) return plan;
    emit({ type: "notice", message: "\nAnother run has changed what that plan relied on. Planning again." });
  }
}
