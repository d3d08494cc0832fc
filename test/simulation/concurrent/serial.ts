// Looks for an order in which the runs, one after another, would have done what they did and left what is stored.
import { type Request, SETTINGS, spell } from "./cloud.ts";
import { type Fields, partNameAt, type View } from "./commit.ts";
import { advanceResults, type Leeway, type Results, resultsDiffer } from "./results.ts";
import type { Shown } from "./shown.ts";
import type { Stored } from "./stored.ts";

/** A run that went on to apply, or a peer's turn. */
export interface Turn {
  readonly name: string;
  readonly shown: Shown;
  readonly requests: readonly Request[];
  readonly succeeded: boolean;
  readonly takesWholeState: boolean;
  /** When the command that made its plan started. It comes after every run that had succeeded by then. */
  readonly conceivedAt: number;
  readonly endedAt: number;
}

export interface Model {
  /** The cloud, by id. */
  readonly objects: Map<string, Fields>;
  /** The id of each address's current object. */
  readonly bound: Map<string, string>;
  /** The addresses that have an object whose create was never recorded. */
  readonly doubted: Set<string>;
  results: Results;
}

export interface Ending extends Leeway {
  readonly cloud: ReadonlyMap<string, Fields>;
  readonly stored: Stored;

  /** A run without the setting lost its lock, and its outputs and checks may have been merged after its successor's. */
  readonly hasLateResults: boolean;
}

class Impossible extends Error {}

function demand(holds: unknown, complaint: () => string): asserts holds {
  if (!holds) throw new Impossible(complaint());
}

function viewOf({ objects, bound }: Model): View {
  const view = new Map<string, Fields>();
  for (const [address, id] of bound) if (objects.has(id)) view.set(address, objects.get(id)!);
  return view;
}

function rebind(model: Model, { rebindings }: Shown) {
  for (const { id, from, to } of rebindings) {
    // Another run has made the same move.
    if (to && model.bound.get(to) === id) continue;
    if (from) {
      demand(model.bound.get(from) === id || !model.objects.has(id), () => `${id} is not at ${from}`);
      model.bound.delete(from);
      for (const address of model.doubted) if (partNameAt(address) === partNameAt(from)) model.doubted.delete(address);
    }
    if (!to) continue;
    demand(!model.objects.has(model.bound.get(to)!), () => `${to} is taken`);
    model.bound.set(to, id);
  }
}

/** Each object that it changes is as its plan showed it, at the address that its plan showed. */
function send(
  { objects, bound, doubted }: Model,
  shown: Shown,
  request: Request,
  { unsettled, stored, cloud }: Ending,
) {
  const { changes, prior, mode, isTargeted } = shown;
  const { action, address, id, fields, recorded } = request;
  if (action === "create") {
    const found = objects.get(bound.get(address)!);
    const replaced = changes.find((change) => change.address === address && change.action === "create-delete");
    demand(!found || found.id === replaced?.before?.id, () => `it makes ${address}, which is ${spell(found)} already`);
    demand(!doubted.has(address), () => `it makes ${address}, which is in doubt`);
    objects.set(id, fields!);
    const isUnmerged = stored.unmerged.includes(id) && cloud.has(id) && !stored.objects.has(id);
    if (recorded && !isUnmerged) bound.set(address, id);
    else doubted.add(address);
    return;
  }
  const { before } = changes.find((change) => change.before?.id === id)!;
  const found = objects.get(id);
  // As in Terraform, a targeted destroy does not refresh what goes along with its targets.
  const isUnread = mode === "destroy" && isTargeted && unsettled.has(partNameAt(address));
  demand(
    isUnread || spell(found) === spell(before),
    () => `it would ${action} ${spell(found)}, and showed ${spell(before)}`,
  );
  const isElsewhere = [...bound].some(([other, bare]) => bare === id && other !== address);
  const isLetGo = prior.get(address)?.id === id && !bound.has(address);
  demand(!isElsewhere && !isLetGo, () => `it would ${action} ${id}, which has left ${address}`);
  if (!fields && !isUnread) {
    const isNewUser = ([other, user]) => objects.get(user)?.parent === id && prior.get(other)?.parent !== id;
    const user = [...bound].find(isNewUser);
    demand(!user, () => `it would delete ${id}, and did not know that ${user![0]} uses it`);
  }
  if (fields) objects.set(id, fields);
  else objects.delete(id);
}

/** Whatever decided a change was as the plan saw it, and the change is what the commit asks for at this point. */
function checkDecisions({ shown, requests, succeeded }: Turn, before: View, after: View) {
  const { commit, prior, mode } = shown;
  if (mode !== "normal") return;
  const isAsWanted = (address: string, fields: Fields) => {
    const wanted = commit.wanted(address, after);
    const complaint = () => `it leaves ${address} as ${spell(fields)}, and its commit asks for ${spell(wanted)}`;
    demand(
      SETTINGS.every((name) => fields[name] === wanted[name]),
      complaint,
    );
  };
  for (const { address, fields, region } of requests) {
    const part = commit.partAt(address);
    if (!part) continue;
    for (const read of fields ? commit.reads(address, after) : commit.sizeReads(part)) {
      const [seen, found] = [spell(prior.get(read)), spell(before.get(read))];
      demand(seen === found, () => `${address} reads ${read}, which is ${found} and was planned as ${seen}`);
    }
    if (!fields) continue;
    demand(commit.addresses(part, after).includes(address), () => `its commit has no ${address}`);
    demand(region === commit.region(address, after), () => `the provider of ${address} had the region ${region}`);
    isAsWanted(address, fields);
  }
  if (!succeeded || shown.isTargeted) return;
  // Leaving a reader of its changes alone was a decision too, unless another run has had its say there since.

  for (const address of shown.unchanged) {
    const found = after.get(address);
    if (!found || spell(found) !== spell(prior.get(address)) || !commit.partAt(address)) continue;
    if (spell(commit.wanted(address, before)) !== spell(commit.wanted(address, after))) isAsWanted(address, found);
  }
}

function play(earlier: Model, turn: Turn, rebinds: boolean, ending: Ending): Model {
  const { objects, bound, doubted, results } = earlier;
  const model = { objects: new Map(objects), bound: new Map(bound), doubted: new Set(doubted), results };
  if (rebinds) rebind(model, turn.shown);
  const before = viewOf(model);
  for (const request of turn.requests) send(model, turn.shown, request, ending);
  const after = viewOf(model);
  checkDecisions(turn, before, after);
  model.results = advanceResults(results, turn, [before, after], ending);
  return model;
}

function checkEnding(model: Model, { cloud, stored, hasLateResults }: Ending) {
  for (const id of new Set([...cloud.keys(), ...model.objects.keys()])) {
    const [found, wanted] = [spell(cloud.get(id)), spell(model.objects.get(id))];
    demand(found === wanted, () => `the cloud has ${found}, not ${wanted}`);
  }
  const living = (id?: string) => (cloud.has(id!) ? id : undefined);
  for (const address of new Set([...stored.current.keys(), ...model.bound.keys()])) {
    const [found, wanted] = [living(stored.current.get(address)?.id), living(model.bound.get(address))];
    const isExcused = stored.unmerged.includes(wanted!) || model.doubted.has(address);
    demand(found === wanted || isExcused, () => `the state has ${found} at ${address}, not ${wanted}`);
  }
  const difference = hasLateResults ? undefined : resultsDiffer(model.results, stored.results);
  demand(!difference, () => difference!);
}

const keyOf = (left: readonly Turn[], { objects, bound, results }: Model) =>
  JSON.stringify([
    left.map(({ name }) => name),
    Array.from(objects.values(), spell).sort(),
    Array.from(bound, String).sort(),
    results,
  ]);

/** Undefined if there is such an order. Otherwise, why the one that came closest fails. */
export function whyNotSerial(start: Model, turns: readonly Turn[], ending: Ending) {
  const tried = new Set<string>();
  let closest = { length: -1, text: "" };

  function attempt(order: readonly Turn[], next: Turn | undefined, step: () => boolean) {
    try {
      return step();
    } catch (thrown) {
      if (!(thrown instanceof Impossible)) throw thrown;
      const text = `After [${order.map(({ name }) => name).join(", ")}]${next ? ` comes ${next.name}` : ""}: ${thrown.message}.`;
      if (order.length > closest.length) closest = { length: order.length, text };
      return false;
    }
  }

  function search(model: Model, order: readonly Turn[], left: readonly Turn[]): boolean {
    if (left.length === 0) return attempt(order, undefined, () => (checkEnding(model, ending), true));
    if (closest.length >= 0 && tried.size === tried.add(keyOf(left, model)).size) return false;
    return left.some((turn) => {
      if (left.some((other) => other.succeeded && other.endedAt < turn.conceivedAt)) return false;
      const rest = left.filter((other) => other !== turn);
      // A run that failed before its first request may or may not have stored its moves.
      const isUnsure = !turn.succeeded && turn.requests.length === 0 && turn.shown.rebindings.length > 0;
      return (isUnsure ? [true, false] : [true]).some((rebinds) =>
        attempt(order, turn, () => search(play(model, turn, rebinds, ending), [...order, turn], rest)),
      );
    });
  }

  const byEnd = turns.toSorted((one, other) => one.endedAt - other.endedAt);
  return search(start, [], byEnd) ? undefined : closest.text;
}
