/** Opening a state for `scope = "resources"`, and finding the journals that no active run is writing. */
import { fail } from "../../base/diagnostics.ts";
import type { Backend, JointLock, SharedStore } from "../backend.ts";
import { JournalCatalog } from "../journal/catalog.ts";
import type { FoundJournal } from "../journal/catalog.ts";
import { Retrier } from "../retry.ts";
import type { SessionOptions } from "../session.ts";
import { runIn, runOfJournal } from "./format.ts";
import type { Claims } from "./format.ts";
import { RunWatch } from "./heartbeat.ts";
import { ClaimsTable } from "./table.ts";

export interface SharedState {
  readonly backend: Backend;
  readonly workspace: string;
  readonly store: SharedStore;
  readonly lock: JointLock;
  readonly retrier: Retrier;
  readonly table: ClaimsTable;
  readonly watch: RunWatch;
  readonly catalog: JournalCatalog;
  readonly options: SessionOptions;
}

export function refuseScope(cause: string): never {
  fail(
    'The lock scope "resources" is not available',
    `${cause}\n\nRemove scope from the lock block of tandem.hcl, or set TANDEM_LOCK_SCOPE=state.`,
  );
}

export function openSharedState(backend: Backend, workspace: string, options: SessionOptions): SharedState {
  const store =
    backend.openShared?.(workspace) ??
    refuseScope(
      `Tandem cannot compare and swap in the ${backend.type} backend. It can in s3, gcs, azurerm and pg, and in local except on Windows.`,
    );
  const lock =
    store.lock ??
    refuseScope(`The ${backend.type} backend is not set up for locking, so nothing would keep other tools out.`);
  const retrier = new Retrier(backend, options);
  const table = new ClaimsTable(store, retrier, options);
  const watch = new RunWatch(store, retrier, options);
  const catalog = new JournalCatalog(store, retrier, options, { isShared: true });
  return { backend, workspace, store, lock, retrier, table, watch, catalog, options };
}

/** It has no results, and only keeps doubts open. */
export function isCarried({ records: [start, ...rest] }: FoundJournal): boolean {
  return start?.kind === "start" && !start.owner && rest.length > 0 && rest.every(({ kind }) => kind === "begin");
}

/**
 * The journals of runs that are not in the claims, and of those that are but `haveEnded`. The claims are read between the
 * listing and the journals, since a run is in the claims from before its journal begins until it adds no more to it.
 * `known` claims may be older than the listing, if they account for every journal in it.
 */
export async function journalsLeft(
  { catalog, table }: SharedState,
  haveEnded: readonly string[],
  known: Claims | undefined,
  signal?: AbortSignal,
): Promise<FoundJournal[]> {
  for (let before: string | undefined; ;) {
    const places = await catalog.list(signal);
    const runs = places.flatMap(({ id }) => runOfJournal(id) ?? []);
    const claims = known && runs.every((id) => runIn(known, id)) ? known : await table.read(signal);
    const left = places.filter(({ id }) => {
      const run = runOfJournal(id);
      return run === undefined || haveEnded.includes(run) || !runIn(claims, run);
    });
    const journals = await catalog.read(left, signal);
    // One that has just been removed may have passed its doubts on to one that was not listed.
    const emptied = journals.flatMap(({ id, records }) => (records.length === 0 ? id : [])).join();
    if (emptied === "" || emptied === before) return journals;
    before = emptied;
  }
}
