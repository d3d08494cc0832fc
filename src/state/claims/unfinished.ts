/**
 * A run under a claim writes its results on a timer, for the tools that cannot read a journal. Runs that share the state
 * must still see all of an apply or none of it. So each such write notes what the run found at those addresses, and the
 * others put that back in their own view for as long as the run is in the claims.
 */
import type { Json } from "../../base/json.ts";
import { unfinishedFromJson } from "../journal/notes.ts";
import type { UnfinishedRun } from "../journal/notes.ts";
import { putInstance } from "../state.ts";
import type { InstanceState, State } from "../state.ts";
import { runIn } from "./format.ts";
import type { SharedState } from "./shared-state.ts";

export interface Version {
  readonly state: State;
  readonly version: string | undefined;
}

/** A stored state, and the runs at work whose results it has. */
export interface SharedVersion extends Version {
  readonly unfinished: readonly UnfinishedRun[];
}

/** Once a run has left the claims, or is among those that are known to `haveEnded`, its results count. */
export function stillUnfinished(
  { store, table }: SharedState,
  notes: Json | undefined,
  haveEnded: readonly string[],
): { readonly unfinished: UnfinishedRun[]; readonly hasOthers: boolean } {
  const noted = unfinishedFromJson(notes, store.location);
  const unfinished = noted.filter(({ run }) => runIn(table.last, run) && !haveEnded.includes(run));
  return { unfinished, hasOthers: unfinished.length < noted.length };
}

/** A run that the state names and the claims do not has begun since they were read, or ended since it was, or failed. */
export async function readShared(
  shared: SharedState,
  read: () => Promise<Version>,
  haveEnded: readonly string[],
  signal?: AbortSignal,
): Promise<SharedVersion> {
  for (let earlier: Version | undefined; ;) {
    const stored = await read();
    const { recovery } = stored.state;
    const namesStrangers = (): boolean => stillUnfinished(shared, recovery, []).hasOthers;
    const isSettled = earlier !== undefined && earlier.version === stored.version;
    if (!isSettled && namesStrangers()) await shared.table.read(signal);
    if (isSettled || !namesStrangers())
      return { ...stored, unfinished: stillUnfinished(shared, recovery, haveEnded).unfinished };
    earlier = stored;
  }
}

export function withInstances(state: State, changed: readonly InstanceState[]): State {
  if (changed.length === 0) return state;
  const instances = new Map(state.instances);
  for (const instance of changed) putInstance(instances, instance);
  return { ...state, instances };
}

/** The state as if those runs had not begun. */
export function withoutResults(state: State, unfinished: readonly UnfinishedRun[]): State {
  return withInstances(
    state,
    unfinished.flatMap(({ before }) => before),
  );
}

/** What `withoutResults` takes away. */
export function resultsOf({ instances }: State, unfinished: readonly UnfinishedRun[]): InstanceState[] {
  return unfinished
    .flatMap(({ before }) => before)
    .map(({ address, provider }) => instances.get(address.text) ?? { address, provider });
}
