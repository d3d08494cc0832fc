/**
 * The end of a run that shares the state: what it stores beyond the instances that it claimed.
 *
 * Runs take effect in the order in which they end, so each evaluates its outputs and checks from the state as it then
 * is. All that it stores is a difference from what its plan saw, and gives way to whatever another run has stored since.
 */
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Footprint } from "../../base/footprint.ts";
import { sameInstance } from "../../state/format-instance.ts";
import { resultsToJsonText } from "../../state/format.ts";
import type { Results } from "../../state/journal/records.ts";
import type { Ending } from "../../state/recorder.ts";
import {
  type InstanceState,
  putInstance,
  type State,
  type StateContents,
  type StoredOutput,
} from "../../state/state.ts";
import type { StateWriter } from "../applying/state-writer.ts";
import type { SharedPlan } from "../plan.ts";
import { storedChecks } from "../run/conclusion.ts";
import type { Phase } from "../run/phase.ts";
import { Problems } from "../run/problems.ts";
import type { Runtime } from "../run/runtime.ts";
import { isPartial } from "../run/targeting.ts";
import { mergeChecks } from "./checks.ts";
import { sameOutput } from "./compare.ts";
import { refutedDrift } from "./drift.ts";
import { originsOf } from "./keys.ts";
import { reevaluate, type Reevaluated } from "./reevaluate.ts";

/** What a run found from its own plan and changes alone. */
export interface OwnResults extends Results {
  /** The outputs that it evaluated. */
  readonly evaluated: readonly string[];
  readonly phase?: Phase;
}

export interface MergedEnding extends Ending {
  /** The failed `check` blocks, if they were evaluated again. */
  readonly assertions?: readonly Diagnostic[];
}

export interface Ended {
  readonly runtime: Runtime;
  readonly plan: SharedPlan;
  readonly writer: StateWriter;
  readonly own: OwnResults;
}

type Instances = StateContents["instances"];

export async function endingOf(run: Ended, stored: State, others: readonly Footprint[]): Promise<MergedEnding> {
  const { runtime, plan, writer, own } = run;
  const base = plan.stored;
  const claimed = new Set(plan.footprint.writes);
  const theirs = new Set(
    [...base.instances.keys(), ...stored.instances.keys()].filter(
      (text) => !claimed.has(text) && !sameInstance(base.instances.get(text), stored.instances.get(text)),
    ),
  );
  const busy = new Set(others.flatMap(({ writes }) => writes));
  for (const { address } of writer.recorder.openIntents.values()) busy.add(address.text);
  const found = findings(run, claimed);
  const free = found.filter(({ address: { text } }) => !theirs.has(text) && !busy.has(text));
  const instances = stored.serial === plan.base.serial ? free : await confirmed(run, free);
  const isAlone = theirs.size === 0 && instances.length === found.length;
  if (isAlone && resultsToJsonText(stored) === resultsToJsonText(base))
    return { instances, outputs: own.outputs, checkResults: own.checkResults };

  const without = overlaid(stored.instances, claimed, base.instances);
  // This configuration knows a moved object only by its new address.
  for (const [text, origin] of originsOf(plan)) {
    const [old, moved] = [base.instances.get(origin), plan.prior.instances.get(text)];
    if (old && moved) without.set(text, { ...old, address: moved.address });
  }
  const merged = overlaid(stored.instances, claimed, writer.recorder.state.instances);
  for (const instance of instances) putInstance(merged, instance);
  // As in its own evaluation, an object that has left the configuration counts for nothing while it waits to be deleted.
  for (const [text, { address }] of merged) {
    if (base.instances.has(text) && own.phase?.values.isUndeclared(address)) merged.delete(text);
  }
  const before = await reevaluate(runtime, plan, without);
  const after = await reevaluate(runtime, plan, merged, { failedChecks: own.phase?.failedChecks });
  return {
    instances,
    outputs: await mergeOutputs(run, stored, before.outputs, after.outputs),
    checkResults:
      plan.mode === "destroy" && isPartial(plan)
        ? stored.checkResults
        : mergeChecks({
            base: base.checkResults,
            stored: stored.checkResults,
            planned: storedChecks(plan.checks),
            own: own.checkResults,
            before: storedChecks(before.checks),
            after: storedChecks(after.checks),
            vacated: new Set([...claimed].filter((text) => !writer.recorder.state.instances.has(text))),
          }),
    assertions: after.diagnostics.filter(({ code }) => code === "check-assertion"),
  };
}

/** What refreshing, upgrading and reading data sources found at addresses that the run has no claim on. */
function findings({ plan, writer }: Ended, claimed: ReadonlySet<string>): InstanceState[] {
  const latest = new Map<string, InstanceState>();
  for (const [text, { address, provider }] of plan.stored.instances) latest.set(text, { address, provider });
  for (const [text, instance] of [...plan.prior.instances, ...writer.unclaimed]) latest.set(text, instance);
  const differs = (instance: InstanceState): boolean =>
    !sameInstance(instance, plan.stored.instances.get(instance.address.text));
  return [...latest.values()]
    .filter((instance) => !claimed.has(instance.address.text) && differs(instance))
    .map((instance) => ({ ...instance, provider: writer.spell(instance.provider) }))
    .filter(differs);
}

/** What cannot be read again is left for the next plan to find. */
async function confirmed({ runtime, plan, own }: Ended, found: InstanceState[]): Promise<InstanceState[]> {
  const addresses = found.map(({ address }) => address.text);
  const refuted = await refutedDrift(runtime, plan, addresses, { problems: new Problems(), applied: own.phase });
  if (refuted.size === 0) return found;
  // A data source may have seen the same passing change.
  return found.filter(({ address, current }) => (address.mode === "data" ? !current : !refuted.has(address.text)));
}

function overlaid(instances: Instances, addresses: Iterable<string>, source: Instances): Map<string, InstanceState> {
  const result = new Map(instances);
  for (const text of addresses) {
    const instance = source.get(text);
    if (instance) result.set(text, instance);
    else result.delete(text);
  }
  return result;
}

/** Whether an output comes from something that the run wrote, and from nothing that another run has taken away. */
async function followsOwnWrites({ plan, own }: Ended, name: string, { instances }: StateContents): Promise<boolean> {
  const output = (await own.phase?.evaluation.trace())?.output(name);
  const reached = new Set(output ? [output] : []);
  for (const traced of reached) for (const { source } of await traced.inputs()) reached.add(source);
  const sources = [...reached].flatMap(({ instance }) => instance?.text ?? []);
  const written = new Set(plan.footprint.writes);
  const isRemoved = (text: string): boolean => plan.stored.instances.has(text) && !instances.has(text);
  return sources.some((text) => written.has(text)) && !sources.some(isRemoved);
}

async function mergeOutputs(
  run: Ended,
  state: StateContents,
  before: Reevaluated["outputs"],
  after: Reevaluated["outputs"],
): Promise<Map<string, StoredOutput>> {
  const { plan, own } = run;
  const stored = state.outputs;
  const base = plan.stored.outputs;
  const shown = new Set(plan.outputs.flatMap(({ name, action }) => (action === "no-op" ? [] : name)));
  const merged = new Map(stored);
  const put = (name: string, output: StoredOutput | undefined): unknown =>
    output ? merged.set(name, output) : merged.delete(name);
  const evaluated = new Set(own.evaluated);
  for (const name of new Set([...base.keys(), ...own.outputs.keys(), ...evaluated])) {
    const [alone, now] = [own.outputs.get(name), stored.get(name)];
    const isOwnChange = !sameOutput(alone, base.get(name));
    const isUntouched = sameOutput(now, base.get(name));
    if (!evaluated.has(name) || !after.has(name)) {
      if (isOwnChange && (isUntouched || !alone)) put(name, alone);
      continue;
    }
    // Two changes may tip an output that neither would alone. It is left if another configuration has defined it anew.
    const isTipped = !sameOutput(before.get(name), after.get(name));
    const isOwnDefinition = isUntouched || (before.has(name) && sameOutput(now, before.get(name)));
    if (isOwnChange || shown.has(name) || (isTipped && isOwnDefinition)) put(name, after.get(name));
    // A targeted run has changed its other input, and left it out of date.
    else if (isUntouched && !sameOutput(now, after.get(name)) && (await followsOwnWrites(run, name, state)))
      put(name, after.get(name));
  }
  return merged;
}
