import { canonicalSource, compareAddresses, type InstanceAddress } from "../../base/address.ts";
import { append } from "../../base/collections.ts";
import { type Diagnostic, throwIfErrors } from "../../base/diagnostics.ts";
import { compareStrings } from "../../base/text.ts";
import { contentsFingerprint } from "../../state/journal/records.ts";
import { changesObject } from "../../state/recorder.ts";
import { noteInterruptedAction } from "../actions/doubts.ts";
import { outputAddress } from "../inherited.ts";
import type { Change, OutputChange, Plan } from "../plan.ts";
import type { CheckResult, Conclusion, Outline } from "../program.ts";
import { concludePhase, storedChecks } from "../run/conclusion.ts";
import { Phase, type PhaseOptions } from "../run/phase.ts";
import type { Problems } from "../run/problems.ts";
import type { Runtime } from "../run/runtime.ts";
import { isPartial, Targeting } from "../run/targeting.ts";
import { forgotten, movesOutsideTargets, TARGETING_IN_EFFECT, unmatchedReplacements } from "./advice.ts";
import { planDestroy } from "./destroy.ts";
import { Draft, type PlanOptions, type StateSource } from "./draft.ts";
import { orderRewrites, type Rewrite, stillDeclared, toRewrite } from "./move-rules.ts";
import { applyMoves } from "./moves.ts";
import { outputChanges, withKnownOutputs } from "./outputs.ts";
import { Walk } from "./walk.ts";

const NOTHING_CONCLUDED: Conclusion = { outputs: new Map(), declaredOutputs: new Set(), checks: [], diagnostics: [] };

export async function makePlan(
  runtime: Runtime,
  source: StateSource,
  options: PlanOptions,
  problems: Problems,
): Promise<Plan> {
  const { invoke } = options;
  // What the action needs is only refreshed. Applying that plan as an ordinary one evaluates the action again.
  const asked: PlanOptions = invoke ? { ...options, mode: "refresh-only", targets: [invoke] } : options;
  const { draft, phase, ...made } = await planInMode(runtime, source, asked, problems);
  const plan: Plan = invoke ? { ...made.plan, mode: "normal", changes: [], outputs: [] } : made.plan;
  if (!options.footprint || problems.failed) return plan;
  return (await import("../sharing/record.ts")).withFootprint(plan, draft, phase);
}

async function planInMode(
  runtime: Runtime,
  source: StateSource,
  options: PlanOptions,
  problems: Problems,
): Promise<{ readonly plan: Plan; readonly draft: Draft; readonly phase: Phase }> {
  const { mode = "normal", targets = [], excludes = [] } = options;
  const partial = isPartial(options);
  const { outline } = runtime.graph;
  const { state } = source;
  const rewrites = orderRewrites(outline.moves.map(toRewrite));
  const draft = startDraft(runtime, source, options, rewrites, problems);
  if (partial && !options.import && !options.invoke) problems.add([TARGETING_IN_EFFECT]);
  problems.add(unmatchedReplacements(options.replace ?? [], outline));

  const timestamp = new Date(runtime.clock.now()).toISOString().replace(/\.\d+/, "");
  const phaseOptions: PhaseOptions = {
    phase: "plan",
    state: draft.instances,
    timestamp,
    partial,
    conditionsWarn: mode !== "normal",
    keysFromState: mode === "refresh-only" && !options.import,
    problems,
  };
  const intents = new Map(draft.intents);
  let conclusion = NOTHING_CONCLUDED;
  let discardedData: readonly InstanceAddress[] = [];
  // To OpenTofu, a state that has only outputs is not empty.
  const isEmpty = draft.instances.size === 0 && !(outline.opentofu && state.outputs.size > 0);
  let phase = new Phase(runtime, phaseOptions);
  // A destroy walks the configuration too, to refresh the state and read its data sources.
  if (mode !== "destroy" || (options.refresh !== false && !isEmpty)) {
    conclusion = await walkConfiguration(draft, phase, options.import ? [] : rewrites);
    if (mode === "destroy") draft.startOver();
  }
  if (mode === "destroy") {
    phase = new Phase(runtime, { ...phaseOptions, destroying: true });
    const causes = await problems.deferring(options.defer, async () => {
      if (!problems.failed) discardedData = await planDestroy(draft, phase);
    });
    await noteDeferred(draft, phase, causes);
    if (draft.deferred) discardedData = [];
    await planInvocations(draft, phase);
  }
  for (const [address, open] of draft.intents) {
    for (const { id } of open) draft.doubts.push({ intent: id, address: draft.instances.get(address)!.address });
  }
  if (options.defer) keepOpen(draft, intents);

  const changes = draft.changes.sort(compareChanges);
  problems.add(forgotten(changes));
  const outputs = withKnownOutputs(state.outputs, conclusion.outputs);
  const keepsOutputs = partial || (mode === "destroy" && draft.deferred) || problems.failed || options.keepOutputs;
  const undeclared = [...state.outputs.keys()].filter((name) => !conclusion.declaredOutputs.has(name));
  let changedOutputs: OutputChange[];
  if (mode === "destroy") changedOutputs = outputChanges(outputs, new Map(), keepsOutputs ? [] : [...outputs.keys()]);
  else changedOutputs = outputChanges(state.outputs, conclusion.outputs, keepsOutputs ? [] : undeclared);
  const plan: Plan = {
    mode,
    targets,
    excludes,
    timestamp,
    changes,
    drift: (mode === "normal" ? driftOfProvidersInUse(draft, outline) : draft.drift).sort(compareChanges),
    invocations: draft.invocations.length > 0 ? draft.invocations : undefined,
    ...(draft.deferred && { deferred: draft.deferred }),
    outputs: changedOutputs,
    checks: mode === "destroy" ? conclusion.checks.map(undecided) : conclusion.checks,
    base: {
      lineage: state.lineage,
      serial: state.serial,
      ...(source.isProvisional && { contents: contentsFingerprint(state) }),
    },
    prior: {
      instances: new Map([...draft.instances].filter(([, { current, deposed }]) => current || deposed?.size)),
      outputs,
      checkResults: mode === "refresh-only" && !options.import ? storedChecks(conclusion.checks) : state.checkResults,
    },
    settledIntents: draft.settledIntents,
    doubts: draft.doubts,
    discardedData,
    revisesState: mode === "refresh-only" && draft.revised,
    ...(options.refresh === "minimal" && { minimalRefresh: true }),
    ...inheritedPaths(draft, conclusion),
    errored: problems.failed,
  };
  return { plan, draft, phase };
}

function inheritedPaths({ inherited, deferred, invocations }: Draft, { outputs }: Conclusion): Pick<Plan, "inherited"> {
  for (const { change } of deferred?.changes ?? []) inherited.note(change.address.text, change.after);
  for (const { address, config } of invocations) inherited.note(address.text, config);
  for (const [name, { value }] of outputs) inherited.note(outputAddress(name), value);
  return inherited.forPlan();
}

/** A provider may defer in the middle of a recovery, which then has neither settled its intents nor left them. */
function keepOpen(draft: Draft, intents: Draft["intents"]): void {
  const accounted = new Set([...draft.settledIntents, ...draft.doubts.map(({ intent }) => intent)]);
  for (const [text, open] of intents) {
    for (const { id, address } of open) {
      if (!accounted.has(id)) draft.doubts.push({ intent: id, address: draft.instances.get(text)?.address ?? address });
    }
  }
}

async function noteDeferred(
  draft: Draft,
  phase: Phase,
  causes: readonly Diagnostic[],
  declared?: readonly InstanceAddress[],
): Promise<void> {
  if (causes.length === 0 || phase.problems.failed) return;
  const deferral = await import("./deferral.ts");
  await phase.problems.attempt(() => deferral.noteDeferred(draft, phase, causes, declared));
}

/** What held before a destroy says nothing about what it leaves. Variables are checked all the same. */
function undecided(result: CheckResult): CheckResult {
  return result.kind === "var" ? result : { ...result, status: "unknown", objects: undefined };
}

/** Terraform says nothing of a vanished object whose provider leaves the configuration and the state with it. */
function driftOfProvidersInUse({ drift, instances }: Draft, { sources }: Outline): Change[] {
  if (drift.length === 0) return drift;
  const stored = new Set(Array.from(instances.values(), ({ provider }) => provider.source));
  const inUse = new Set([...sources, ...stored].map(canonicalSource));
  return drift.filter(({ provider }) => inUse.has(canonicalSource(provider.source)));
}

function compareChanges(a: Change, b: Change): number {
  return compareAddresses(a.address, b.address) || compareStrings(a.deposed ?? "", b.deposed ?? "");
}

function startDraft(
  { graph }: Runtime,
  source: StateSource,
  options: PlanOptions,
  rewrites: readonly Rewrite[],
  problems: Problems,
): Draft {
  // An interrupted create holds its address in the state, so that it moves and is orphaned like any object.
  const stored = new Map(source.state.instances);
  for (const { address, provider, action } of source.openIntents.values()) {
    if (action !== "invoke" && !stored.has(address.text)) stored.set(address.text, { address, provider });
  }
  const afterMoves = applyMoves(stored, rewrites, graph);
  // An import leaves moves for the next plan, unless it answers a doubt that was reported at its address after them.
  const origin = options.import && afterMoves.origins.get(options.import.to.text);
  const unmoved = options.import && !(origin && !source.state.instances.has(origin.address.text));
  const { instances, origins, warnings } = unmoved
    ? { instances: stored, origins: new Map<never, never>(), warnings: [] }
    : afterMoves;
  problems.add(warnings);

  const targeting = new Targeting(graph, options, instances.values());
  const moved = Array.from(origins, ([text, origin]) => [instances.get(text)!.address, origin] as const);
  // Only a provider can move an object to another type, and an import asks it about no other object.
  const needVisits = options.import ? moved.filter(([to, { address }]) => to.type !== address.type) : moved;
  throwIfErrors(movesOutsideTargets(needVisits, targeting));

  const draft = new Draft(options, source, targeting, instances, origins);
  const destinations = new Map(moved.map(([to, origin]) => [origin.address.text, to.text]));
  for (const intent of source.openIntents.values()) {
    if (!changesObject(intent)) noteInterruptedAction(draft, intent, problems);
    else append(draft.intents, destinations.get(intent.address.text) ?? intent.address.text, intent);
  }
  return draft;
}

async function planInvocations(draft: Draft, phase: Phase): Promise<void> {
  const { invoke } = draft.options;
  const hasTriggers = [...draft.targeting.blocks].some(({ actionTriggers }) => actionTriggers);
  if (phase.problems.failed || !(invoke || hasTriggers)) return;
  const planner = new (await import("../actions/plan.ts")).InvocationPlanner(phase);
  await phase.problems.attempt(async () => {
    draft.invocations = await (invoke
      ? planner.requested(invoke)
      : planner.triggeredBy(draft.changes.toSorted(compareChanges)));
  });
}

async function walkConfiguration(draft: Draft, phase: Phase, rewrites: readonly Rewrite[]): Promise<Conclusion> {
  const walk = new Walk(draft, phase);
  const { problems, runtime } = phase;
  try {
    const causes = await problems.deferring(draft.options.defer, () => walk.run());
    problems.add(stillDeclared(rewrites, runtime.graph.outline, walk.declared));
    if (phase.signal.aborted) {
      await problems.attempt(async () => phase.signal.throwIfAborted());
      return NOTHING_CONCLUDED;
    }
    // A destroy needs no expansion: it goes by the state.
    const destroying = draft.options.mode === "destroy";
    if (!destroying) {
      await noteDeferred(draft, phase, causes, walk.declared);
      await planInvocations(draft, phase);
    }
    const conclusion = await concludePhase(phase);
    // A module that has only values is first expanded here.
    const late = await problems.deferring(draft.options.defer, async () => problems.add(conclusion.diagnostics));
    if (!destroying && !problems.failed && (draft.deferred || late.length > 0)) {
      const unevaluated = [...conclusion.declaredOutputs].filter((name) => !conclusion.outputs.has(name));
      const outputs = phase.host.partial ? [] : unevaluated.sort(compareStrings);
      draft.deferred = { changes: [], blocks: [], partialBlocks: [], ...draft.deferred, outputs };
    }
    return conclusion;
  } finally {
    await walk.ephemerals.close();
  }
}
