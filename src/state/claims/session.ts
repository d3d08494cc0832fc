/**
 * The second kind of session, for `scope = "resources"`. It opens as a view of the state that holds nothing, from which
 * a plan is made. Once that plan's footprint has been claimed, it is an ordinary session on the state as it is then.
 */
import { DiagnosticError, hasErrors, messageOf } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Footprint } from "../../base/footprint.ts";
import type { Json } from "../../base/json.ts";
import { StoreError } from "../backend.ts";
import type { Backend } from "../backend.ts";
import { parseState } from "../format.ts";
import { recoverJournals } from "../journal/recover.ts";
import type { Recovery } from "../journal/recover.ts";
import { LOCK_ERROR } from "../lock/acquire.ts";
import { JOINT_OPERATION } from "../lock/info.ts";
import { HolderWatch } from "../lock/watch.ts";
import { OpenSession } from "../open-session.ts";
import type { EndRun, Intent, IntentMove, OpenIntent } from "../recorder.ts";
import { explained, explaining } from "../retry.ts";
import { LOAD_ERROR, PLAN, reportObstacles } from "../session.ts";
import type { SessionOptions, StateSession } from "../session.ts";
import { Snapshots } from "../snapshots.ts";
import { EMPTY_STATE } from "../state.ts";
import type { InstanceState, State } from "../state.ts";
import { describeClaimed, describeRun, runIn } from "./format.ts";
import { obtainClaim } from "./grant.ts";
import { join } from "./member.ts";
import type { Member } from "./member.ts";
import { mergeJournals } from "./merge-journals.ts";
import { joinQueue } from "./queue.ts";
import { isCarried, journalsLeft, openSharedState } from "./shared-state.ts";
import type { SharedState } from "./shared-state.ts";
import { ClaimedSharing } from "./sharing.ts";
import { readShared, withoutResults } from "./unfinished.ts";
import type { SharedVersion, Version } from "./unfinished.ts";

export { queueForWholeState } from "./grant.ts";

const NEVER = new AbortController().signal;

export class SharedSession implements StateSession {
  readonly #shared: SharedState;
  #view: Pick<Recovery, "state" | "intents"> & Partial<Recovery> = { state: EMPTY_STATE, intents: new Map() };
  /** Saves parsing one version twice. */
  #parsed?: Version;
  #held?: OpenSession;
  #keyToWrite?: Promise<void>;

  constructor(shared: SharedState) {
    this.#shared = shared;
  }

  get state(): State {
    return (this.#held ?? this.#view).state;
  }

  get openIntents(): ReadonlyMap<string, OpenIntent> {
    return this.#held?.openIntents ?? this.#view.intents;
  }

  get isProvisional(): boolean {
    return !this.#held && this.#view.changed === true;
  }

  get lost(): AbortSignal {
    return this.#held?.lost ?? NEVER;
  }

  get #claimed(): OpenSession {
    if (!this.#held) throw new Error("The state was changed before anything was claimed.");
    return this.#held;
  }

  #read(snapshots: Snapshots, haveEnded: readonly string[] = []): Promise<SharedVersion> {
    return readShared(this.#shared, () => this.#parse(snapshots), haveEnded, this.#shared.options.signal);
  }

  async #parse(snapshots: Snapshots): Promise<Version> {
    const { bytes, version } = await snapshots.read(this.#shared.options.signal);
    if (!this.#parsed || this.#parsed.version !== version) {
      this.#parsed = { version, state: parseState(bytes, this.#shared.store.location) };
    }
    return this.#parsed;
  }

  /** Reads the state without the results of active runs. It first merges what dead ones left, if it may. */
  async look(): Promise<void> {
    const shared = this.#shared;
    const { store, retrier, table, watch, catalog, options } = shared;
    const { signal, emit, operation } = options;
    // A plan seldom writes, and may have no right to a new key.
    if (operation !== PLAN) (this.#keyToWrite ??= store.codec?.prepare())?.catch(() => undefined);
    let [journals] = await Promise.all([journalsLeft(shared, [], table.last, signal), table.read(signal)]);
    const judged = await Promise.all(table.last.runs.map((run) => watch.judge(run, signal)));
    const dead = judged.filter(({ verdict }) => verdict === "dead").map(({ run }) => run.info.id);
    if (dead.length > 0) await table.read(signal);
    const isAbandoned = table.last.lock !== undefined && table.last.runs.length === 0;
    let unmerged: readonly string[] = [];
    if (isAbandoned || dead.some((id) => runIn(table.last, id)) || !journals.every(isCarried)) {
      const isRefused = await this.#mergeWhatIsLeft();
      if (isRefused) unmerged = dead;
      journals = await journalsLeft(shared, unmerged, undefined, signal);
      if (!isRefused) journals = journals.filter(isCarried);
    }
    const { state, unfinished } = await this.#read(new Snapshots(store, retrier, undefined), unmerged);
    const recovery = recoverJournals(withoutResults(state, unfinished), store.location, journals, "none");
    // If those runs die, this serial stands for their results too. A plan must not pass for one that saw them.
    this.#view =
      unfinished.length > 0 ? { ...recovery, state: { ...recovery.state, serial: state.serial - 1 } } : recovery;
    await reportObstacles({ store, catalog, isReadOnly: operation === PLAN, around: options }, recovery);
    for (const run of table.last.runs) {
      if (!run.granted || !run.claim?.writes.length || dead.includes(run.info.id)) continue;
      const message = `Another run is changing ${describeClaimed(run.claim.writes)}: ${describeRun(run)}.`;
      emit({ type: "notice", message });
    }
  }

  /** Waits for nobody. True if these credentials may not write, and false also where another run has the whole lock. */
  async #mergeWhatIsLeft(): Promise<boolean> {
    const { lock, retrier, table, watch, options } = this.#shared;
    const { clock, signal, emit } = options;
    let member: Member | undefined;
    try {
      const holder = await retrier.run("read the state lock", () => lock.inspect(), signal);
      const isJoint = holder?.info?.operation === JOINT_OPERATION;
      if (holder && !isJoint && new HolderWatch(lock, clock).judge(holder) !== "dead") return false;
      member = await join(this.#shared, () => ({}), clock.elapsed());
      const others = table.last.runs.filter(({ info }) => info.id !== member?.id);
      const judged = await Promise.all(others.map((run) => watch.judge(run, signal)));
      await mergeJournals(
        member,
        judged.filter(({ verdict }) => verdict === "dead"),
        { signal },
      );
      return false;
    } catch (thrown) {
      if (!(thrown instanceof StoreError || thrown instanceof DiagnosticError)) throw thrown;
      emit({ type: "log", message: `Could not merge the journals of dead runs: ${messageOf(thrown)}` });
      return !(thrown instanceof DiagnosticError && thrown.diagnostics.some(({ code }) => code === "state-locked"));
    } finally {
      await member?.leave();
    }
  }

  async claim(footprint: Footprint): Promise<void> {
    const { store, catalog, options } = this.#shared;
    await this.#release();
    await this.#keyToWrite;
    const deadline = options.clock.elapsed() + (options.lockTimeoutMs ?? 0);
    let member: Member | undefined;
    let summary = LOCK_ERROR;
    try {
      member = await joinQueue(this.#shared, footprint, deadline);
      const journals = await obtainClaim(member, footprint, deadline);
      summary = LOAD_ERROR;
      const { retrier, lease, grant, id: runId } = member;
      const snapshots = new Snapshots(store, retrier, lease, { isShared: true });
      const stored = await this.#read(snapshots);
      await retrier.run("check the state lock", () => lease.confirm(), options.signal);
      const recovery = recoverJournals(
        withoutResults(stored.state, stored.unfinished),
        store.location,
        journals,
        "none",
      );
      const sharing = new ClaimedSharing(member, snapshots, stored, recovery);
      const parts = { store, retrier, lease, snapshots, catalog, around: options, isReadOnly: false };
      await reportObstacles(parts, recovery);
      this.#held = new OpenSession({ ...parts, lockId: grant.info.id, runId, sharing }, recovery, []);
    } catch (thrown) {
      await member?.leave();
      throw explained(thrown, summary);
    }
  }

  async unclaim(): Promise<void> {
    await this.#release();
    await explaining(LOAD_ERROR, this.look());
  }

  /** Stores what is unsaved and gives the claim back. Errors in that are thrown. */
  async #release(): Promise<void> {
    const diagnostics = await this.#end();
    if (hasErrors(diagnostics)) throw new DiagnosticError(diagnostics);
    for (const diagnostic of diagnostics) this.#shared.options.emit({ type: "diagnostic", diagnostic });
  }

  async #end(): Promise<Diagnostic[]> {
    const held = this.#held;
    if (!held) return [];
    const diagnostics = await held.close();
    this.#view = { state: held.state, intents: held.openIntents };
    this.#held = undefined;
    return diagnostics;
  }

  begin(intent: Intent): Promise<string> {
    return this.#claimed.begin(intent);
  }

  async checkpoint(id: string, progress: Json): Promise<void> {
    await this.#held?.checkpoint(id, progress);
  }

  commit(
    instances: readonly InstanceState[],
    closes?: readonly string[],
    moves?: readonly IntentMove[],
  ): Promise<void> {
    return this.#claimed.commit(instances, closes, moves);
  }

  conclude(results: Pick<State, "outputs" | "checkResults">): Promise<void> {
    return this.concludeShared(async () => ({ ...results, instances: [] }));
  }

  concludeShared(end: EndRun): Promise<void> {
    return this.#claimed.concludeWith(end);
  }

  replace(state: State, intents?: Iterable<OpenIntent>): Promise<void> {
    return this.#claimed.replace(state, intents);
  }

  dismissJournals(): Promise<void> {
    return this.#claimed.dismissJournals();
  }

  async close(): Promise<Diagnostic[]> {
    try {
      return await this.#end();
    } finally {
      await this.#shared.store.close?.();
    }
  }
}

export async function openSharedSession(
  backend: Backend,
  workspace: string,
  options: SessionOptions,
): Promise<StateSession> {
  const session = new SharedSession(openSharedState(backend, workspace, options));
  try {
    await session.look();
    return session;
  } catch (thrown) {
    await session.close();
    throw explained(thrown, LOAD_ERROR);
  }
}
