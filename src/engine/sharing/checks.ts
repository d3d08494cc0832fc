/** Merges one run's check results into those that other runs have stored, check by check. */
import { isJsonArray, type Json, type JsonObject, sameJson } from "../../base/json.ts";
import { compareStrings } from "../../base/text.ts";

type Checked = JsonObject & { readonly object_addr: string; readonly status: string };
type Entry = JsonObject & {
  readonly config_addr: string;
  readonly status: string;
  readonly objects?: readonly Checked[] | null;
};

/** Each as state's `check_results` has them. */
export interface CheckVersions {
  /** Stored when the plan was made. */
  readonly base: Json;
  /** Stored now. */
  readonly stored: Json;
  readonly planned: Json;
  /** What this run would store if it were alone. */
  readonly own: Json;
  /** This run's configuration on the merged state, without and with this run's changes. */
  readonly before: Json;
  readonly after: Json;
  /** The instances that this run has removed or moved away. */
  readonly vacated: ReadonlySet<string>;
}

const WORST_FIRST = ["error", "fail", "unknown"];

function entriesOf(results: Json): Map<string, Entry> {
  // Through text, so that a member that is undefined equals one that is absent.
  const entries = isJsonArray(results) ? (JSON.parse(JSON.stringify(results)) as Entry[]) : [];
  return new Map(entries.map((entry) => [entry.config_addr, entry]));
}

function objectsOf(entry: Entry | undefined): Map<string, Checked> {
  return new Map(entry?.objects?.map((object) => [object.object_addr, object]));
}

function withObjects(entry: Entry, objects: readonly Checked[]): Entry {
  const sorted = objects.toSorted((a, b) => compareStrings(a.object_addr, b.object_addr));
  const status = WORST_FIRST.find((worst) => sorted.some((object) => object.status === worst)) ?? "pass";
  return { ...entry, status, objects: sorted.length > 0 ? sorted : null };
}

/** The verdicts that this run reached, judged again on the merged state, over the objects that there now are. */
function judgedAgain(own: Entry, ...versions: [after?: Entry, base?: Entry, stored?: Entry]): Entry {
  if (!own.objects && own.status === "unknown") return own;
  const [after, base, stored] = [objectsOf(versions[0]), objectsOf(versions[1]), objectsOf(versions[2])];
  const objects = objectsOf(own);
  for (const [address, { status }] of objects) {
    const again = after.get(address);
    if (again && again.status !== "unknown" && status !== "unknown") objects.set(address, again);
    else if (versions[2]?.objects && base.has(address) && !stored.has(address)) objects.delete(address);
  }
  for (const [address, object] of stored) if (!base.has(address) && !objects.has(address)) objects.set(address, object);
  return withObjects(own, [...objects.values()]);
}

export function mergeChecks(versions: CheckVersions): Json {
  const [base, planned, own] = [entriesOf(versions.base), entriesOf(versions.planned), entriesOf(versions.own)];
  const [before, after, merged] = [entriesOf(versions.before), entriesOf(versions.after), entriesOf(versions.stored)];
  for (const [address, now] of merged) {
    if (own.has(address)) continue;
    // Another configuration may still have the check, though not for an object that has gone.
    const left = now.objects?.filter(({ object_addr }) => !versions.vacated.has(object_addr)) ?? [];
    if (sameJson(now, base.get(address))) merged.delete(address);
    else if (now.objects && left.length < now.objects.length) merged.set(address, withObjects(now, left));
  }
  for (const [address, entry] of own) {
    const [was, now] = [base.get(address), merged.get(address)];
    // Another configuration has dropped the check.
    if (was && !now) continue;
    const isOwnNews = !sameJson(planned.get(address), was) || !sameJson(entry, was);
    const isOwnDefinition = sameJson(now, was) || sameJson(now, before.get(address));
    if (isOwnNews || now?.status === "unknown" || isOwnDefinition)
      merged.set(address, judgedAgain(entry, after.get(address), was, now));
  }
  const entries = [...merged.values()].sort((a, b) => compareStrings(a.config_addr, b.config_addr));
  return entries.length > 0 ? entries : null;
}
