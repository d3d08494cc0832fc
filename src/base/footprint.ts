/**
 * What a run needs of a state, so that runs that need different things can go on together.
 *
 * Only the engine gives the keys a meaning. To whatever grants claims they are opaque, and a footprint is plain JSON.
 */
import type { InstanceAddress } from "./address.ts";

export interface Footprint {
  /** Shared with other readers. */
  readonly reads: readonly string[];
  /** Exclusive. */
  readonly writes: readonly string[];
  /** Sets whose members it changes. Shared with others who do that, and not with those who read the set. */
  readonly alters: readonly string[];
}

const EVERYTHING = "*";

/** Conflicts with every footprint, an empty one too. */
export const WHOLE_STATE: Footprint = { reads: [], writes: [EVERYTHING], alters: [] };

export function isWholeState({ writes }: Footprint): boolean {
  return writes.includes(EVERYTHING);
}

export function instanceKey(address: InstanceAddress): string {
  return address.text;
}

/** The keys over which two runs cannot go on together. Empty if they can. */
export function conflicts(a: Footprint, b: Footprint): string[] {
  if (isWholeState(a) || isWholeState(b)) return [EVERYTHING];
  const [reads, writes, alters] = [new Set(b.reads), new Set(b.writes), new Set(b.alters)];
  const found = new Set([
    ...a.writes.filter((key) => writes.has(key) || reads.has(key) || alters.has(key)),
    ...a.reads.filter((key) => writes.has(key) || alters.has(key)),
    ...a.alters.filter((key) => writes.has(key) || reads.has(key)),
  ]);
  return [...found];
}

/** For users: `a.b, a.c[0] and 3 more`. */
export function describeKeys(keys: readonly string[], most: number = 5): string {
  const names = keys.slice(0, most).map((key) => (key === EVERYTHING ? "the whole state" : key));
  if (keys.length > most) names.push(`${keys.length - most} more`);
  return names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names.join("");
}
