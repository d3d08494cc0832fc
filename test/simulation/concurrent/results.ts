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

export type Results = Readonly<Record<string, Entry>>;

const definitionOf = (result?: Result) => JSON.stringify(result ?? null);
const UNDECLARED: Entry = { allowed: [ABSENT], definition: definitionOf() };

export function startingResults(commit: Commit, stored: ReadonlyMap<string, string>): Results {
  const entry = (name: string) =>
    stored.has(name) ? { allowed: [stored.get(name)!], definition: definitionOf(commit.result(name)) } : UNDECLARED;
  return Object.fromEntries(commit.allResults.map(({ name }) => [name, entry(name)]));
}

/** Where another commit has changed how many instances a block has, either number will do. */
function outcomes(commit: Commit, result: Result | undefined, view: View, unsettled: ReadonlySet<string>) {
  if (!result) return [ABSENT];
  const sources = result.reads.flatMap((reference) => commit.referenceReads(reference, view));
  if (sources.some((address) => unsettled.has(partNameAt(address)))) return [ANYTHING];
  return [false, true].map((asStored) => commit.outcome(result, view, asStored) ?? ANYTHING);
}

function advance(name: string, entry: Entry, turn: Turn, view: View, unsettled: ReadonlySet<string>): Entry {
  const { commit, mode, isTargeted, outputs, plannedAt } = turn.shown;
  if (mode === "state") return entry;
  const result = commit.result(name);
  const definition = definitionOf(result);
  const evaluated = outputs.get(name) === "delete" ? [ABSENT] : outcomes(commit, result, view, unsettled);
  const isComplete = mode === "normal" && !isTargeted;
  const redefinedAt = definition === entry.definition ? entry.redefinedAt : turn.endedAt;
  const kept = (...others: string[]) => ({ ...entry, allowed: [...new Set([...entry.allowed, ...others])] });

  // As in Terraform, a run that fails may have stored the values that it planned.
  if (!turn.succeeded && outputs.has(name)) return { ...kept(ANYTHING), definition: "" };
  if (!turn.succeeded) return kept(...evaluated, ...(isCheck(name) ? ["unknown", ABSENT] : []));
  if (outputs.has(name) && mode === "refresh-only") return { ...kept(...evaluated, ABSENT), definition: "" };
  if (outputs.has(name) || (isComplete && turn.takesWholeState)) return { allowed: evaluated, definition, redefinedAt };
  // Its plan said nothing of an output that a later commit has declared anew, so it must leave that alone.
  if (!isCheck(name) && definition !== entry.definition && entry.redefinedAt! > plannedAt) return entry;

  const changed = new Set(turn.requests.map(({ address }) => address));
  const sources = result?.reads.flatMap((reference) => commit.referenceReads(reference, view)) ?? [];
  const isDue = isComplete && definition === entry.definition && sources.some((address) => changed.has(address));
  if (isDue) return { ...entry, allowed: evaluated };
  // As in Terraform, a run that does not cover everything leaves the other checks unknown, and a destroy leaves none.
  const unjudged = isCheck(name) && !isComplete ? ["unknown", ABSENT] : [];
  return { ...kept(...evaluated, ...unjudged), definition: definition === entry.definition ? definition : "" };
}

export function advanceResults(results: Results, turn: Turn, view: View, unsettled: ReadonlySet<string>): Results {
  const advanced = Object.entries(results).map(([name, entry]) => [name, advance(name, entry, turn, view, unsettled)]);
  return Object.fromEntries(advanced);
}

export function resultsDiffer(results: Results, stored: ReadonlyMap<string, string>) {
  for (const [name, { allowed }] of Object.entries(results)) {
    const found = stored.get(name) ?? ABSENT;
    if (!allowed.includes(found) && !allowed.includes(ANYTHING))
      return `${name} is ${found}, not ${[...new Set(allowed)].join(" or ")}`;
  }
  return undefined;
}
