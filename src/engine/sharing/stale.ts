/** Finds what has changed, since a plan was made, among the things that it read or writes. */
import { groupBy } from "../../base/collections.ts";
import { throwIfErrors } from "../../base/diagnostics.ts";
import { instanceKey } from "../../base/footprint.ts";
import type { Recorder } from "../../state/recorder.ts";
import type { InstanceState, StateContents } from "../../state/state.ts";
import { identical } from "../../values/equality.ts";
import { valueAt } from "../../values/path.ts";
import type { Change, SharedPlan } from "../plan.ts";
import { Problems } from "../run/problems.ts";
import type { Runtime } from "../run/runtime.ts";
import { changedAttributes, looksAlike, restlessAttributes, sameNotes, sameOutput } from "./compare.ts";
import { Doomed } from "./dependents.ts";
import { refutedDrift } from "./drift.ts";
import { collectionsOf, objectsOf, originsOf } from "./keys.ts";
import { stillPaired } from "./pairs.ts";
import { reevaluate } from "./reevaluate.ts";

type Current = Pick<Recorder, "state" | "openIntents">;

/** One line for each, ready to show. */
export async function changesSince(runtime: Runtime, plan: SharedPlan, current: Current): Promise<string[]> {
  const comparison = new Comparison(runtime, plan, current.state);
  const found = new Set([
    ...(await comparison.instances()),
    ...comparison.moves(),
    ...comparison.intents(current.openIntents),
  ]);
  if (found.size > 0) return [...found].sort();
  const outputs = await redefinedOutputs(runtime, plan, current.state);
  return outputs.length > 0 || current.state.serial === plan.base.serial
    ? outputs
    : vanishedDrift(runtime, plan, current);
}

async function vanishedDrift(runtime: Runtime, plan: SharedPlan, { openIntents }: Current): Promise<string[]> {
  const { reads, writes } = plan.footprint;
  // There the plan has what recovery found, which no read of the stored object would give.
  const interrupted = new Set(Array.from(openIntents.values(), ({ address }) => address.text));
  const claimed = [...reads, ...writes].filter((text) => !interrupted.has(text));
  const problems = new Problems();
  const refuted = await refutedDrift(runtime, plan, claimed, { problems });
  throwIfErrors(problems.list);
  return Array.from(refuted, (text) => `${text} has changed since the plan read it`);
}

function happened(then: InstanceState | undefined, now: InstanceState | undefined): string {
  if (!then) return "was added";
  return now ? "has changed" : "was removed";
}

function leavesAlone({ action, before, after }: Change, attribute: string): boolean {
  const [old, planned] = [valueAt(before, [attribute]), valueAt(after, [attribute])];
  return action === "update" && old !== undefined && planned !== undefined && identical(old, planned);
}

class Comparison {
  readonly #runtime: Runtime;
  readonly #plan: SharedPlan;
  readonly #state: StateContents;
  readonly #claimed: ReadonlySet<string>;
  /** By address: what the apply is to do there. */
  readonly #steps: ReadonlyMap<string, readonly Change[]>;
  readonly #doomed: Doomed;

  constructor(runtime: Runtime, plan: SharedPlan, state: StateContents) {
    this.#runtime = runtime;
    this.#plan = plan;
    this.#state = state;
    this.#claimed = new Set([...plan.footprint.reads, ...plan.footprint.writes]);
    const steps = plan.changes.filter(({ action }) => action !== "no-op");
    this.#steps = groupBy(steps, ({ address }) => address.text);
    this.#doomed = new Doomed(plan);
  }

  async instances(): Promise<string[]> {
    const found: string[] = [];
    const paired = await stillPaired(this.#runtime, this.#plan, this.#state, this.#doomed);
    const { stored, prior, footprint } = this.#plan;
    const written = new Set(footprint.writes);
    for (const text of new Set([...stored.instances.keys(), ...this.#state.instances.keys()])) {
      const [then, now] = [stored.instances.get(text), this.#state.instances.get(text)];
      if (then === now) continue;
      const { address } = (now ?? then)!;
      const isClaimed = this.#claimed.has(instanceKey(address));
      const [used] = paired.has(text) ? [] : this.#doomed.usedBy(now);
      const isRead = isClaimed || (!then !== !now && collectionsOf(address).some((key) => this.#claimed.has(key)));
      if (!isRead && !used) continue;
      const refreshed = prior.instances.get(text);
      // Writing it would put back the dependencies and lifecycle that another configuration has changed.
      const losesNotes =
        address.mode === "managed" && written.has(text) && !sameNotes(now, then) && !sameNotes(now, refreshed);
      const isUnchanged = !losesNotes && this.#isUnchanged(then, now, refreshed);
      const isNewUse = used && [then, refreshed].every((seen) => this.#doomed.usedBy(seen).length === 0);
      if (isUnchanged && !isNewUse) continue;
      const what = happened(then, now);
      found.push(used && !isRead ? `${text} ${what}, and depends on ${used}` : `${text} ${what}`);
    }
    return found;
  }

  /** Another run may have made the same moves. An object that has left its old address in any other way must stay away. */
  *moves(): Iterable<string> {
    const { stored, prior, footprint } = this.#plan;
    const ends = new Set([...originsOf(this.#plan)].flat());
    const places = footprint.writes
      .map((text) => ({
        text,
        then: stored.instances.get(text),
        now: this.#state.instances.get(text),
        planned: prior.instances.get(text),
      }))
      .filter(
        ({ text, then, planned }) =>
          ends.has(text) || (!then !== !planned && (then ?? planned)?.address.mode === "managed"),
      );
    if (!places.some(({ then, now, planned }) => planned && looksAlike(then, now))) return;
    for (const { text, then, now } of places) if (!looksAlike(then, now)) yield `${text} ${happened(then, now)}`;
  }

  *intents(open: Current["openIntents"]): Iterable<string> {
    const { settledIntents, doubts, invocations = [] } = this.#plan;
    const known = new Set([...settledIntents, ...doubts.map(({ intent }) => intent)]);
    const invoked = new Set(invocations.map(({ address }) => address.text));
    for (const { id, address, provider, planned } of open.values()) {
      const matters =
        this.#claimed.has(instanceKey(address)) ||
        invoked.has(address.text) ||
        this.#doomed.usedBy({ address, provider, current: planned }).length > 0;
      if (matters && !known.has(id)) yield `${address.text} has a change that was interrupted`;
    }
    for (const { intent, address } of doubts) {
      if (!open.has(intent) && this.#steps.has(address.text)) yield `${address.text} is no longer in doubt`;
    }
  }

  /** Any run stores what its refresh found, and that is no news to a plan whose own refresh found the same. */
  #isUnchanged(then?: InstanceState, now?: InstanceState, refreshed?: InstanceState): boolean {
    if (looksAlike(then, now)) return true;
    const { address } = (now ?? then)!;
    // A data source is only compared with an answer that the plan used and could have expected to stay.
    if (address.mode === "data" && !(then && now && refreshed)) return true;
    const drifted = then && refreshed ? changedAttributes(then, refreshed) : [];
    const restless = then && refreshed ? restlessAttributes(this.#runtime, then, refreshed) : [];
    if (looksAlike(then, now, restless)) return true;
    if (!looksAlike(refreshed, now, restless)) return false;
    const steps = address.mode === "data" ? [] : (this.#steps.get(address.text) ?? []);
    if (steps.length === 0) return true;
    // What looked like drift may have been another run's change on its way, which the plan must not undo.
    const deliberate = drifted.filter((name) => !restless.includes(name));
    const keepsObjects = objectsOf(then).length === objectsOf(now).length;
    return keepsObjects && steps.every((step) => deliberate.every((name) => leavesAlone(step, name)));
  }
}

/**
 * An output that the plan changes may have followed other runs' resources meanwhile. If this configuration does not
 * give the value that is stored now, another one wrote it, and applying would undo that.
 */
async function redefinedOutputs(runtime: Runtime, plan: SharedPlan, state: StateContents): Promise<string[]> {
  const shown = plan.outputs.filter(({ action }) => action !== "no-op");
  if (shown.length === 0) return [];
  const removed = [...plan.stored.instances].filter(([text]) => !state.instances.has(text));
  const isChanged = (name: string): boolean => !sameOutput(state.outputs.get(name), plan.stored.outputs.get(name));
  if (removed.length === 0 && !shown.some(({ name }) => isChanged(name))) return [];

  const { outputs } = await reevaluate(runtime, plan, state.instances);
  // Moving a resource can leave an output's value as it was, and this configuration without what gave it.
  const restored = removed.length > 0 && (await reevaluate(runtime, plan, new Map([...state.instances, ...removed])));
  const unexplained = shown.filter(
    ({ name }) => !outputs.has(name) || !sameOutput(outputs.get(name), state.outputs.get(name)),
  );
  const foreseen = unexplained.length > 0 && (await reevaluate(runtime, plan, state.instances, { phase: "plan" }));
  return unexplained.flatMap(({ name, action }) => {
    const now = state.outputs.get(name);
    // One that has a new value at every apply, such as the time, says nothing about who wrote it.
    if (now && foreseen && !sameOutput(foreseen.outputs.get(name), outputs.get(name))) return [];
    if (!isChanged(name)) {
      const lostInput = action !== "delete" && restored && !sameOutput(restored.outputs.get(name), outputs.get(name));
      return lostInput ? `output.${name} uses something that was removed` : [];
    }
    const isAsPlanned = sameOutput(now, action === "delete" ? undefined : plan.prior.outputs.get(name));
    return isAsPlanned ? [] : `output.${name} has changed`;
  });
}
