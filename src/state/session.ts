/** Opening a state: lock it, fence off the last holder, and take in what unfinished runs left in their journals. */
import { randomUuid } from "../base/clock.ts";
import { DiagnosticError, hasErrors } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import type { Emit } from "../base/events.ts";
import type { Footprint } from "../base/footprint.ts";
import { plural } from "../base/text.ts";
import { failedAs, StoreError } from "./backend.ts";
import type { Backend } from "./backend.ts";
import type { Member } from "./claims/member.ts";
import { lacksKey } from "./codec.ts";
import { parseState, serializeState } from "./format.ts";
import { JournalCatalog } from "./journal/catalog.ts";
import type { FoundJournal } from "./journal/catalog.ts";
import { notesFromJson } from "./journal/notes.ts";
import { recoverJournals } from "./journal/recover.ts";
import type { Recovery, Unseen } from "./journal/recover.ts";
import { acquireLock } from "./lock/acquire.ts";
import type { LockGrant, LockRequest } from "./lock/acquire.ts";
import { Lease } from "./lock/lease.ts";
import { asErrors, journalHints, missingJournals, unmergedResults, unmergedStates } from "./obstacles.ts";
import { OpenSession } from "./open-session.ts";
import type { SessionParts } from "./session-parts.ts";
import type { OpenIntent, Recorder } from "./recorder.ts";
import { explained, Retrier } from "./retry.ts";
import type { StoreContext } from "./retry.ts";
import { Snapshots } from "./snapshots.ts";
import { EMPTY_STATE } from "./state.ts";
import type { State } from "./state.ts";

export interface SessionOptions extends LockRequest {
  /** True by default. */
  readonly lock?: boolean;
  /** The caller plans, and then `claim`s what the plan needs, if the lock's scope is "resources". */
  readonly concurrent?: boolean;
  /** It waits for the claims of this process's other runs however long they take, whatever the timeout. */
  readonly waitsForOwnProcess?: boolean;
  /** Makes `withSession` close without waiting for its work any longer. */
  readonly abandoned?: AbortSignal;
}

export interface StateSession extends Recorder {
  /**
   * Stores another state in this one's place, at once, with provider hosts as given. It keeps its lineage, and its
   * serial unless that would not be above the one it replaces. `intents` are those that were open where it came from.
   */
  replace(state: State, intents?: Iterable<OpenIntent>): Promise<void>;
  /** Takes the user's word that nothing is lost with the journals that are missing, or the results that were not merged. */
  dismissJournals(): Promise<void>;
  /**
   * Only where runs share the state. Until this resolves the session holds nothing and may change nothing. Afterwards
   * `state` and `openIntents` are as they are then. An earlier claim is given back first.
   */
  claim?(footprint: Footprint): Promise<void>;
  /** Gives the claim back, and reads the state again for another plan. */
  unclaim?(): Promise<void>;
  /** Saves what is unsaved, or keeps it where the next run will find it, and unlocks. Must always be called. */
  close(): Promise<Diagnostic[]>;
}

export const LOAD_ERROR = "Failed to load state";
const FENCE_ATTEMPTS = 3;
export const PLAN = "OperationTypePlan";
/** These may not go on while results are missing: an apply would repeat them, and a migration would leave them behind. */
const NEED_EVERY_RESULT = ["OperationTypeApply", "init"];

/** Changes the stored version and nothing else, so that a write by the last holder can no longer succeed. */
async function readAndFence(snapshots: Snapshots, location: string, options: SessionOptions): Promise<State> {
  for (let attempt = 1; ; attempt++) {
    const { bytes } = await snapshots.read(options.signal);
    const state = parseState(bytes, location);
    const fenced = state === EMPTY_STATE ? { ...state, lineage: randomUuid(options.random) } : state;
    try {
      await snapshots.write(fenced === state ? Buffer.concat([bytes, Buffer.from("\n")]) : serializeState(fenced));
      return fenced;
    } catch (thrown) {
      if (!failedAs(thrown, "conflict") || attempt === FENCE_ATTEMPTS) throw thrown;
    }
  }
}

function unseenBy(
  catalog: JournalCatalog,
  grant: LockGrant | undefined,
  stored: State,
  journals: readonly FoundJournal[],
): Unseen {
  if (!catalog.isPartial) return "none";
  const deadRunCouldChange = grant?.tookOver && grant.replaced?.info?.operation !== PLAN;
  // A dead run that could not keep its journal beside the state either has left it here, or has named it in the state.
  const lockId = grant?.replaced?.info?.id;
  const isHere = journals.some(({ records: [start] }) => start?.kind === "start" && start.owner !== undefined);
  const isNamed = notesFromJson(stored.recovery, "the state").awaited.some(
    ({ lock }) => lock !== undefined && lock === lockId,
  );
  const isAccountedFor = catalog.forbidden || isHere || isNamed;
  return deadRunCouldChange && !isAccountedFor ? "suspected" : "unknown";
}

type Opened = Pick<SessionParts, "store" | "catalog" | "isReadOnly" | "around">;

async function obstaclesTo({ store, catalog, isReadOnly }: Opened, recovery: Recovery): Promise<Diagnostic[]> {
  const files: string[] = [];
  for (const bytes of isReadOnly ? [] : unmergedStates(recovery))
    files.push(await store.keepCopy("unmerged.tfstate", bytes));
  const unreadable = catalog.forbidden ? [catalog.forbidden] : [];
  return [...unreadable, ...missingJournals(recovery), ...unmergedResults(recovery, files)];
}

/** Fails an operation that needs every result if any is missing, and warns the others. `settle` runs first either way. */
export async function reportObstacles(opened: Opened, recovery: Recovery, settle?: () => Promise<void>): Promise<void> {
  const { emit, operation } = opened.around;
  for (const message of journalHints(recovery)) emit({ type: "notice", message });
  const obstacles = await obstaclesTo(opened, recovery);
  await settle?.();
  if (NEED_EVERY_RESULT.includes(operation) && obstacles.length > 0) throw new DiagnosticError(asErrors(obstacles));
  for (const diagnostic of obstacles) emit({ type: "diagnostic", diagnostic });
}

export function noteRecovered({ recovered }: Recovery, emit: Emit): void {
  if (recovered === 0) return;
  const results = plural(recovered, "resource instance");
  emit({ type: "notice", message: `Recovered ${results} from the journal of a run that did not finish.` });
}

/** Kept, since each `import` waits on the loader, which a simulation's clock does not. */
let claimsModule: Promise<typeof import("./claims/session.ts")> | undefined;

export async function openSession(backend: Backend, workspace: string, options: SessionOptions): Promise<StateSession> {
  if (options.lockSettings?.scope !== "resources" || options.lock === false)
    return openWhole(backend, workspace, options);
  const { openSharedSession, queueForWholeState } = await (claimsModule ??= import("./claims/session.ts"));
  if (options.concurrent) return openSharedSession(backend, workspace, options);
  return openWhole(backend, workspace, options, await queueForWholeState(backend, workspace, options));
}

/** A `member` has been granted the whole state by the runs that share its lock. */
async function openWhole(
  backend: Backend,
  workspace: string,
  options: SessionOptions,
  member?: Member,
): Promise<StateSession> {
  const { emit, signal } = options;
  const store = member?.shared.store ?? backend.open(workspace);
  const retrier = member?.retrier ?? new Retrier(backend, options);
  const lock = options.lock === false || member ? undefined : store.lock;
  let lease = member?.lease;
  let unfenced = false;
  let hasReadJournals = false;
  // It may take a while, so it goes on beside the reading. A plan seldom writes, and may have no right to a new key.
  const keyToWrite = options.operation === PLAN ? undefined : store.codec?.prepare();
  keyToWrite?.catch(() => undefined);
  try {
    const grant = lock && (await acquireLock(lock, store, retrier, options));
    if (grant) {
      lease = new Lease(lock, grant, retrier, options);
      unfenced = grant.tookOver && lock.expiry === "heartbeat";
      await lease.startRenewing(workspace, backend);
    }

    const snapshots = new Snapshots(store, retrier, lease);
    const catalog = new JournalCatalog(store, retrier, options);
    // Journals first: one that is removed meanwhile has by then been written into the state.
    const journals = await catalog.readAll(signal);
    hasReadJournals = true;
    const stored = unfenced
      ? await readAndFence(snapshots, store.location, options)
      : parseState((await snapshots.read(signal)).bytes, store.location);
    const unseen = unseenBy(catalog, grant, stored, journals);
    // The dead lock is the only sign of that run until the state has a note of it.
    unfenced &&= unseen === "suspected";
    // After a pause, what was read may be a mixture of before and after a successor's work.
    if (lease) await retrier.run("check the state lock", lease.confirm.bind(lease), signal);
    const recovery = recoverJournals(stored, store.location, journals, unseen);

    await keyToWrite;

    const isReadOnly = !lease && options.operation === PLAN;
    const lockId = (member?.grant ?? grant)?.info.id;
    const parts = { store, retrier, lease, snapshots, catalog, around: options, isReadOnly, lockId, runId: member?.id };
    const session = new OpenSession(parts, recovery, journals);
    if (NEED_EVERY_RESULT.includes(options.operation)) session.refuseKnownRivals();
    noteRecovered(recovery, emit);
    await reportObstacles(parts, recovery, async () => {
      await session.settleRecovery();
      unfenced = false;
    });
    return session;
  } catch (thrown) {
    // Whoever found the lock free would not know to fence off its last holder. A damaged state is no reason to keep it.
    const isPassing = !hasReadJournals || thrown instanceof StoreError || thrown === signal.reason || lacksKey(thrown);
    if (unfenced && isPassing) lease!.abandon();
    else for (const diagnostic of (await lease?.release()) ?? []) emit({ type: "diagnostic", diagnostic });
    await store.close?.();
    throw explained(thrown, LOAD_ERROR);
  }
}

/** Opens a session, runs `work` and closes it. Errors in closing are thrown, and warnings emitted. */
export async function withSession<T>(
  backend: Backend,
  workspace: string,
  options: SessionOptions,
  work: (session: StateSession) => Promise<T>,
): Promise<T> {
  const session = await openSession(backend, workspace, options);
  const { abandoned } = options;
  const givenUp = new Promise<never>((_, reject) =>
    abandoned?.addEventListener("abort", () => reject(abandoned.reason)),
  );
  const [outcome] = await Promise.allSettled([Promise.race([work(session), givenUp])]);
  const closing = await session.close();
  const failure: unknown = outcome.status === "rejected" ? outcome.reason : undefined;
  if (hasErrors(closing)) {
    throw new DiagnosticError([...(failure instanceof DiagnosticError ? failure.diagnostics : []), ...closing]);
  }
  for (const diagnostic of closing) options.emit({ type: "diagnostic", diagnostic });
  if (outcome.status === "rejected") throw failure;
  return outcome.value;
}

/** The state with what the journals add to it. Takes no lock and writes nothing. */
export async function readState(backend: Backend, workspace: string, around: StoreContext): Promise<State> {
  return (await readStateAndIntents(backend, workspace, around)).state;
}

export async function readStateAndIntents(
  backend: Backend,
  workspace: string,
  around: StoreContext,
): Promise<Recovery> {
  const store = backend.open(workspace);
  const retrier = new Retrier(backend, around);
  try {
    // Journals first: one that is removed meanwhile has by then been written into the state.
    const catalog = new JournalCatalog(store, retrier, around);
    const journals = await catalog.readAll(around.signal);
    const { bytes } = await new Snapshots(store, retrier, undefined).read(around.signal);
    return recoverJournals(
      parseState(bytes, store.location),
      store.location,
      journals,
      catalog.isPartial ? "unknown" : "none",
    );
  } catch (thrown) {
    throw explained(thrown, LOAD_ERROR);
  } finally {
    await store.close?.();
  }
}
