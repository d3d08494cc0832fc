/** Work that is ordered by "runs after" edges. Nothing here recurses, so a chain may be any length. */
import type { Clock } from "../base/clock.ts";

/**
 * How much work starts in one turn of the event loop. Quick work then ends, and is collected cheaply, before more
 * begins; and signals and timers are heard meanwhile. It is no limit on how much may be running.
 */
const STARTS_PER_TURN = 200;

export interface GraphNode {
  readonly id: number;
  readonly label: string;
  /** Resolves to false if it failed. A node without work is a barrier. */
  readonly work?: () => Promise<boolean>;
  /** Called instead of `work` when something before it failed. */
  readonly skip?: () => void;
  after: GraphNode[];
}

/** These nodes and all that they run after, however indirectly. */
export function withPredecessors(nodes: Iterable<GraphNode>): Set<GraphNode> {
  const reached = new Set(nodes);
  for (const node of reached) for (const before of node.after) reached.add(before);
  return reached;
}

/** The groups of nodes that wait for each other in a ring (Tarjan's algorithm). */
export function findCycles<T>(nodes: Iterable<T>, edgesOf: (node: T) => readonly T[]): T[][] {
  interface Visit {
    readonly node: T;
    readonly index: number;
    readonly edges: readonly T[];
    next: number;
    low: number;
    open: boolean;
  }
  const visits = new Map<T, Visit>();
  const unassigned: Visit[] = [];
  const path: Visit[] = [];
  const cycles: T[][] = [];

  function enter(node: T): void {
    const visit = { node, index: visits.size, edges: edgesOf(node), next: 0, low: visits.size, open: true };
    visits.set(node, visit);
    unassigned.push(visit);
    path.push(visit);
  }

  function leave(visit: Visit): void {
    path.pop();
    const parent = path.at(-1);
    if (parent) parent.low = Math.min(parent.low, visit.low);
    if (visit.low !== visit.index) return;
    const group = unassigned.splice(unassigned.lastIndexOf(visit));
    for (const member of group) member.open = false;
    if (group.length > 1 || visit.edges.includes(visit.node)) cycles.push(group.map((member) => member.node));
  }

  for (const root of nodes) {
    if (!visits.has(root)) enter(root);
    for (let visit = path.at(-1); visit; visit = path.at(-1)) {
      if (visit.next === visit.edges.length) {
        leave(visit);
        continue;
      }
      const target = visit.edges[visit.next++]!;
      const seen = visits.get(target);
      if (!seen) enter(target);
      else if (seen.open) visit.low = Math.min(visit.low, seen.index);
    }
  }
  return cycles;
}

/** Runs each node of an acyclic graph once all before it have succeeded. A bug is thrown when the rest have ended. */
export async function runGraph(nodes: readonly GraphNode[], clock: Clock): Promise<void> {
  interface Progress {
    readonly node: GraphNode;
    readonly followers: Progress[];
    waitingFor: number;
    blocked: boolean;
  }
  const progress = new Map<GraphNode, Progress>();
  for (const node of nodes) progress.set(node, { node, followers: [], waitingFor: node.after.length, blocked: false });
  for (const entry of progress.values()) {
    for (const before of entry.node.after) progress.get(before)!.followers.push(entry);
  }

  const bugs: unknown[] = [];
  await new Promise<void>((resolve) => {
    const ready = [...progress.values()].filter((entry) => entry.waitingFor === 0);
    let next = 0;
    let running = 0;
    let allowance = STARTS_PER_TURN;
    let paused = false;

    function finish(entry: Progress, ok: boolean): void {
      for (const follower of entry.followers) {
        follower.blocked ||= !ok;
        if (--follower.waitingFor === 0) ready.push(follower);
      }
    }

    function settle(entry: Progress, ok: boolean): void {
      running--;
      finish(entry, ok);
      advance();
    }

    function resume(): void {
      paused = false;
      allowance = STARTS_PER_TURN;
      advance();
    }

    function advance(): void {
      // Barriers finish at once and add to the list that is being walked.
      while (!paused && next < ready.length) {
        if (allowance-- === 0) {
          paused = true;
          void clock.nextTurn().then(resume);
          return;
        }
        const entry = ready[next++]!;
        if (entry.blocked) entry.node.skip?.();
        if (entry.blocked || !entry.node.work) {
          finish(entry, !entry.blocked);
          continue;
        }
        running++;
        entry.node.work().then(
          (ok) => settle(entry, ok),
          (thrown: unknown) => {
            bugs.push(thrown);
            settle(entry, false);
          },
        );
      }
      if (running === 0 && !paused) resolve();
    }

    advance();
  });
  if (bugs.length > 0) throw bugs[0];
}

/** Like `Promise.all` over a check of each item, but never leaves work running behind a rejection. */
export async function allSucceed<T>(
  items: readonly T[],
  clock: Clock,
  work: (item: T) => Promise<boolean>,
): Promise<boolean> {
  const slices: Promise<PromiseSettledResult<boolean>[]>[] = [];
  for (let start = 0; start < items.length; start += STARTS_PER_TURN) {
    if (start > 0) await clock.nextTurn();
    slices.push(Promise.allSettled(items.slice(start, start + STARTS_PER_TURN).map(work)));
  }
  let ok = true;
  for (const slice of await Promise.all(slices)) {
    for (const result of slice) {
      if (result.status === "rejected") throw result.reason;
      ok &&= result.value;
    }
  }
  return ok;
}
