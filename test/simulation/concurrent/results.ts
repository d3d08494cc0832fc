// What the outputs and checks may be after each turn of a serial order.
import { type Commit, isCheck, partNameAt, type Result, type View } from "./commit.ts";
import type { Turn } from "./serial.ts";

const ABSENT = "(absent)";
const ANYTHING = "(anything)";

interface Entry {
  readonly allowed: readonly string[];
  /** What it was last declared as. */
  readonly definition: string;
  /** When the run that changed that ended. */
  readonly redefinedAt?: number;
}

type Views = readonly [before: View, after: View];

export type Results = Readonly<Record<string, Entry>>;

const definitionOf = (result?: Result) => JSON.stringify(result ?? null);
const UNDECLARED: Entry = { allowed: [ABSENT], definition: definitionOf() };

export function startingResults(commit: Commit, stored: ReadonlyMap<string, string>): Results {
  const entry = (name: string) =>
    stored.has(name) ? { allowed: [stored.get(name)!], definition: definitionOf(commit.result(name)) } : UNDECLARED;
  return Object.fromEntries(commit.allResults.map(({ name }) => [name, entry(name)]));
}

/** The parts that a result cannot be held to. */
export interface Leeway {
  /** The state may rightly differ from the cloud there, for a while or for good. */
  readonly unsettled: ReadonlySet<string>;
  /** By result: changed by a run that did not read that result's data sources again. */
  readonly unread: (name: string) => ReadonlySet<string>;
}

const sourcesOf = (commit: Commit, result: Result | undefined, view: View) =>
  result?.reads.flatMap((reference) => commit.referenceReads(reference, view)) ?? [];

/** Where another commit has changed how many instances a block has, either number will do. */
function outcomes(commit: Commit, result: Result | undefined, view: View, { unsettled, unread }: Leeway) {
  if (!result) return [ABSENT];
  if (sourcesOf(commit, result, view).some((address) => unsettled.has(partNameAt(address)))) return [ANYTHING];
  if (result.reads.some(({ to, through }) => through === "data" && unread(result.name).has(to))) return [ANYTHING];
  return [false, true].map((asStored) => commit.outcome(result, view, asStored) ?? ANYTHING);
}

function advance(name: string, entry: Entry, turn: Turn, [before, view]: Views, leeway: Leeway): Entry {
  const { commit, mode, isTargeted, changes, outputs, plannedAt } = turn.shown;
  if (mode === "state") return entry;
  const result = commit.result(name);
  const definition = definitionOf(result);
  const isAsDeclared = definition === entry.definition;
  const evaluated = outputs.get(name) === "delete" ? [ABSENT] : outcomes(commit, result, view, leeway);
  const isComplete = mode === "normal" && !isTargeted;
  const changed = new Set(turn.requests.map(({ address }) => address));
  const readsItsChanges = sourcesOf(commit, result, view).some((address) => changed.has(address));
  const keptOr = (...others: string[]) => ({
    ...entry,
    allowed: [...new Set([...entry.allowed, ...others])],
    definition: isAsDeclared ? definition : "",
  });
  // As in Terraform, a run that does not cover everything leaves the other checks unknown, and a destroy leaves none.
  const unjudged = isCheck(name) && !(isComplete && turn.succeeded) ? ["unknown", ABSENT] : [];

  // As in Terraform, a run that fails, leaves steps out or destroys a target may store the values that it planned with.
  const isCutShort = !turn.succeeded || (isTargeted && changes.some(({ address }) => !changed.has(address)));
  if (isCutShort && outputs.has(name)) return keptOr(ANYTHING);
  if (mode === "destroy" && isTargeted && !isCheck(name)) return keptOr(ANYTHING);
  if (!turn.succeeded) return keptOr(...evaluated, ...unjudged);
  if (outputs.has(name) && mode === "refresh-only") return keptOr(...evaluated, ABSENT);
  if (outputs.has(name) || (isComplete && turn.takesWholeState))
    return { allowed: evaluated, definition, redefinedAt: isAsDeclared ? entry.redefinedAt : turn.endedAt };
  // Its plan said nothing of an output that a later commit has declared anew, so it must leave that alone.
  if (!isCheck(name) && !isAsDeclared && entry.redefinedAt! > plannedAt) return entry;
  if (isComplete && isAsDeclared && readsItsChanges) {
    // The state holds no definitions, so a value that a partial run has left out of date looks like another commit's.
    const current = [ANYTHING, ...outcomes(commit, result, before, leeway)];
    const outdated = isCheck(name) ? [] : entry.allowed.filter((value) => !current.includes(value));
    return { ...entry, allowed: [...evaluated, ...outdated] };
  }
  return keptOr(...evaluated, ...unjudged);
}

export function advanceResults(results: Results, turn: Turn, views: Views, leeway: Leeway): Results {
  const advanced = Object.entries(results).map(([name, entry]) => [name, advance(name, entry, turn, views, leeway)]);
  return Object.fromEntries(advanced);
}

export function unreadAmong(turns: readonly Turn[]): Leeway["unread"] {
  const lookUps = ({ shown }: Turn, name: string) => definitionOf(shown.commit.result(name));
  return (name) => {
    const agree = turns.every((turn) => lookUps(turn, name) === lookUps(turns[0]!, name));
    const partial = turns.filter(({ shown }) => !agree || shown.isTargeted || shown.mode !== "normal");
    return new Set(partial.flatMap(({ requests }) => requests.map(({ address }) => partNameAt(address))));
  };
}

export function resultsDiffer(results: Results, stored: ReadonlyMap<string, string>) {
  for (const [name, { allowed }] of Object.entries(results)) {
    const found = stored.get(name) ?? ABSENT;
    if (!allowed.includes(found) && !allowed.includes(ANYTHING))
      return `${name} is ${found}, not ${[...new Set(allowed)].join(" or ")}`;
  }
  return undefined;
}
