/** The roots of one run: which go first, how many go at once, and what one's failure or delay means for the rest. */
import { setMaxListeners } from "node:events";
import { append } from "../../base/collections.ts";
import { type Diagnostic, diagnosticsOf } from "../../base/diagnostics.ts";
import { Semaphore } from "../../base/semaphore.ts";
import { compareStrings } from "../../base/text.ts";
import { inParallel } from "../../install/parallel.ts";
import type { RootReport } from "../../ui/roots.ts";
import type { RunContext } from "../context.ts";
import type { ChangeRequest, RequestOptions } from "../request.ts";
import { type AppliedRun, type PlannedRun, warnOfUnheededVariables } from "../run.ts";
import { rootContext } from "./context.ts";
import type { Feeds, Surroundings } from "./intake.ts";
import { RootRun } from "./root-run.ts";
import { endRound, type SharedParts, withSharedParts } from "./shared.ts";

export interface Member {
  readonly name: string;
  readonly dir: string;
  readonly feeds: Feeds;
  /** The names of the roots that go first. Each is earlier in the list. */
  readonly before: readonly string[];
}

export class RootGroup {
  /** In the order in which they run. */
  readonly roots: readonly RootRun[];
  readonly #context: RunContext;
  readonly #shared: SharedParts;
  #toldOfInterrupt = false;

  constructor(context: RunContext, shared: SharedParts, roots: readonly RootRun[]) {
    this.#context = context;
    this.#shared = shared;
    this.roots = roots;
  }

  get reports(): RootReport[] {
    return this.roots.map(({ report }) => report);
  }

  /** Two runs that want the same states meet at the first, so neither can hold what the other waits for. */
  get inLockOrder(): RootRun[] {
    return this.roots.toSorted((a, b) => compareStrings(a.name, b.name));
  }

  /** What the roots have had to say since the last call. An interrupt is told once, and not by each. */
  takeDiagnostics(roots = this.roots): Diagnostic[] {
    const all = roots.flatMap(({ diagnostics }) => diagnostics.splice(0));
    const { signal } = this.#context;
    if (!signal.aborted) return all;
    const interrupt = diagnosticsOf(signal.reason);
    const others = all.filter(({ summary }) => interrupt.every((one) => one.summary !== summary));
    const untold = this.#toldOfInterrupt ? [] : interrupt;
    this.#toldOfInterrupt = true;
    return [...others, ...untold];
  }

  /** Plans each root that is not done. */
  async plan(request: ChangeRequest, inspect: (root: RootRun, run: PlannedRun) => Promise<void>): Promise<void> {
    this.#context.emit({ type: "phase", phase: "plan" });
    if (request.mode === "destroy") await this.#handSecretsDown();
    await this.#inOrder(
      ({ report }) => report.status === "deferred" || report.partial,
      async (root) => {
        await root.plan(request, (run) => inspect(root, run));
        if (!root.isLocked) await root.finish();
      },
    );
  }

  /** Applies each root that is planned, and lets go of those that are then done. */
  async apply(options: RequestOptions, told: (root: RootRun, applied: AppliedRun | undefined) => void): Promise<void> {
    this.#context.emit({ type: "phase", phase: "apply" });
    await this.#deleteUsersFirst(options);
    await this.#inOrder(
      ({ status, departed }) => status === "deferred" || departed.length > 0,
      async (root) => {
        if (root.status !== "planned") return;
        let applied: AppliedRun | undefined;
        await root.attempt(async () => void (applied = await root.apply(options)));
        if (root.report.status !== "deferred") await root.finish();
        told(root, applied);
      },
    );
  }

  async endRound(): Promise<void> {
    for (const root of this.roots) [root.departed, root.endId] = [[], undefined];
    await endRound(this.#shared);
  }

  /** A destroy plans the readers first, and a root in between may have passed a secret on as an ordinary output. */
  async #handSecretsDown(): Promise<void> {
    const distant = this.roots.filter(({ before }) => before.some((reader) => reader.before.length > 0));
    const secrets = new Map(await inParallel(distant, async (root) => [root, await root.storedSecrets()] as const));
    for (const root of this.roots.toReversed()) {
      const texts = [...(secrets.get(root) ?? []), ...root.intake.masking.texts];
      for (const reader of root.before) reader.intake.masking.note(texts);
    }
  }

  /** See `early-deletes.ts`. If such a delete fails, the roots that would delete what it uses do not run. */
  async #deleteUsersFirst(options: RequestOptions): Promise<void> {
    const deletersBefore = new Map<RootRun, RootRun[]>();
    const followers = new Map<RootRun, RootRun[]>();
    const deletes = ({ status, leaving }: RootRun): boolean => status === "planned" && leaving.length > 0;
    for (const root of this.roots) {
      const deleters = root.before.flatMap((earlier) => [earlier, ...(deletersBefore.get(earlier) ?? [])]);
      deletersBefore.set(root, [...new Set(deleters.filter(deletes))]);
      for (const earlier of root.before) append(followers, earlier, root);
    }
    const followersOf = (root: RootRun): RootRun[] => followers.get(root) ?? [];
    await this.#walk(this.roots.toReversed(), followersOf, async (root) => {
      const deleters = deletersBefore.get(root) ?? [];
      const leaving = [...new Set(deleters.flatMap((one) => one.leaving))];
      const hasDeletes = root.status === "planned" && root.report.counts.remove > 0;
      if (!hasDeletes || leaving.length === 0 || this.#context.signal.aborted) return;
      await root.attempt(() => root.deleteUsersOf(leaving, options));
      if (root.stopsOthers) for (const deleter of deleters) await deleter.skip([root]);
    });
  }

  #inOrder(holdsUp: (earlier: RootRun) => boolean, work: (root: RootRun) => Promise<void>): Promise<void> {
    return this.#walk(
      this.roots,
      ({ before }) => before,
      async (root) => {
        const stopped = root.before.filter(({ stopsOthers }) => stopsOthers);
        const awaited = root.before.filter(holdsUp);
        if (this.#context.signal.aborted) await root.skip([]);
        else if (stopped.length > 0) await root.skip(stopped);
        else if (awaited.length > 0) root.putOff(awaited);
        else await root.attempt(() => work(root));
      },
    );
  }

  /** Visits each root that is not done, after those that go `first`, which are earlier in the list. */
  async #walk(
    roots: readonly RootRun[],
    first: (root: RootRun) => readonly RootRun[],
    work: (root: RootRun) => Promise<void>,
  ): Promise<void> {
    const room = new Semaphore(() => this.#shared.rootsAtOnce);
    const ends = new Map<RootRun, Promise<void>>();
    async function visit(root: RootRun): Promise<void> {
      await Promise.all(first(root).flatMap((earlier) => ends.get(earlier) ?? []));
      if (root.status !== "planned" && root.status !== "deferred") return;
      await room.enter();
      try {
        await work(root);
        root.rest();
      } finally {
        room.leave();
      }
    }
    for (const root of roots) ends.set(root, visit(root));
    // After a bug in one, the others still record what they have in flight.
    await Promise.allSettled(ends.values());
    await Promise.all(ends.values());
  }
}

export interface GroupOptions extends Pick<Surroundings, "graph" | "isSaved"> {
  readonly members: readonly Member[];
  readonly parallelism?: number;
  /** Is told what is left to say once every state is closed. */
  readonly report: (diagnostics: readonly Diagnostic[]) => void;
}

/** Gives how the roots stand once `work` has ended and their states are saved and unlocked. */
export async function withGroup(
  outer: RunContext,
  { members, graph, isSaved, parallelism, report }: GroupOptions,
  work: (group: RootGroup) => Promise<void>,
): Promise<RootReport[]> {
  warnOfUnheededVariables(outer);
  const { abandoned } = outer;
  setMaxListeners(0, outer.signal, abandoned ?? outer.signal);
  const givenUp = new Promise<never>((_, reject) =>
    abandoned?.addEventListener("abort", () => reject(abandoned.reason)),
  );
  givenUp.catch(() => {});
  const contexts = await Promise.all(members.map((member) => rootContext(outer, member)));

  return withSharedParts(outer, contexts, parallelism, async (shared) => {
    const around = { context: { ...outer, shared }, offers: new Map(), graph, isSaved };
    const roots = new Map<string, RootRun>();
    for (const [at, member] of members.entries()) {
      const root = new RootRun(member, contexts[at]!, around);
      root.before.push(...member.before.flatMap((name) => roots.get(name) ?? []));
      roots.set(member.name, root);
    }
    const group = new RootGroup(outer, shared, [...roots.values()]);
    try {
      await Promise.race([work(group), givenUp]);
    } finally {
      await Promise.all(group.roots.map((root) => root.finish()));
      report(group.takeDiagnostics());
    }
    return group.reports;
  });
}
