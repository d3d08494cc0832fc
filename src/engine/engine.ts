/** Validates, plans and applies one program. The pool and the scheduler are the caller's, and may outlive it. */
import type { ProviderSource } from "../base/address.ts";
import type { Clock, Random } from "../base/clock.ts";
import { type Diagnostic, fail } from "../base/diagnostics.ts";
import type { Emit, Step } from "../base/events.ts";
import type { Provisioner } from "../providers/provisioner.ts";
import type { Recorder } from "../state/recorder.ts";
import type { StateContents } from "../state/state.ts";
import type { ProviderSchema } from "../values/schema.ts";
import type { Secrets } from "../values/secrets.ts";
import { type ApplyOptions, applyPlan } from "./applying/applier.ts";
import { staleness } from "./applying/staleness.ts";
import { checkOrder, stepOrder, stepsLeftOut } from "./applying/step-order.ts";
import type { Change, Plan } from "./plan.ts";
import type { PlanOptions, StateSource } from "./planning/draft.ts";
import { makePlan } from "./planning/planner.ts";
import type { Host, Program } from "./program.ts";
import { DEFAULT_RETRY, type EngineSettings } from "./rules/rule.ts";
import { Rulebook } from "./rules/rulebook.ts";
import { BlockGraph } from "./run/block-graph.ts";
import { Phase } from "./run/phase.ts";
import { Problems } from "./run/problems.ts";
import type { ProviderPool } from "./run/provider-pool.ts";
import type { Runtime } from "./run/runtime.ts";
import type { Scheduler } from "./scheduling/scheduler.ts";
import { validate } from "./validate.ts";

export interface EngineOptions {
  readonly program: Program;
  readonly providers: ProviderPool;
  readonly scheduler: Scheduler;
  readonly provisioners: ReadonlyMap<string, Provisioner>;
  readonly settings: EngineSettings;
  readonly clock: Clock;
  readonly random: Random;
  readonly emit: Emit;
  /** Once it aborts, nothing new starts. What is in flight is still recorded. */
  readonly signal: AbortSignal;
  /** Is told of each marked value before a provider is given it. */
  readonly secrets?: Secrets;
  /** For engines whose steps go to one view. */
  readonly nextId?: () => number;
}

export interface Planned {
  /** Absent when planning could not begin. */
  readonly plan?: Plan;
  readonly diagnostics: readonly Diagnostic[];
}

export class Engine {
  readonly #runtime: Runtime;

  constructor(options: EngineOptions) {
    const { program, providers, provisioners, settings, scheduler, clock, random, emit, signal, secrets } = options;
    let lastId = 0;
    this.#runtime = {
      program,
      graph: new BlockGraph(program.outline),
      providers,
      provisioners,
      scheduler,
      rules: new Rulebook(settings),
      retry: { ...DEFAULT_RETRY, ...settings.retry },
      clock,
      random,
      emit,
      signal,
      secrets,
      nextId: options.nextId ?? (() => ++lastId),
    };
  }

  /** For a provider of the program, or of a state that has been planned from or loaded. */
  readonly schema = (source: ProviderSource): ProviderSchema => this.#runtime.providers.schema(source);

  /** Loads the schemas of the program's providers and the state's. */
  async load(...states: readonly StateContents[]): Promise<void> {
    const stored = states.flatMap(({ instances }) => Array.from(instances.values(), ({ provider }) => provider.source));
    await this.#runtime.providers.load(new Set([...this.#runtime.program.outline.sources, ...stored]));
  }

  async validate(): Promise<readonly Diagnostic[]> {
    const problems = new Problems();
    await problems.attempt(() => this.#validate(problems));
    return problems.list;
  }

  async plan(source: StateSource, options: PlanOptions = {}): Promise<Planned> {
    const runtime = this.#runtime;
    const problems = new Problems();
    let plan: Plan | undefined;
    await problems.attempt(async () => {
      runtime.emit({ type: "phase", phase: "plan" });
      await this.load(source.state);
      await runtime.providers.load(Array.from(source.openIntents.values(), ({ provider }) => provider.source));
      await this.#validate(problems);
      if (!problems.failed) plan = await makePlan(runtime, source, options, problems);
      if (plan && !problems.failed) problems.add(checkOrder(runtime, plan));
    });
    return { plan: plan && { ...plan, errored: problems.failed }, diagnostics: problems.list };
  }

  async apply(plan: Plan, recorder: Recorder, options: ApplyOptions = {}): Promise<readonly Diagnostic[]> {
    const problems = new Problems();
    await problems.attempt(async () => {
      if (plan.errored)
        fail("Cannot apply incomplete plan", "Planning ended in an error, so this plan can only be shown.");
      this.#runtime.emit({ type: "phase", phase: "apply" });
      await this.load(plan.prior);
      await applyPlan(this.#runtime, plan, recorder, options, problems);
    });
    return problems.list;
  }

  /** Why `apply` would refuse the plan as out of date. Undefined if it would not. */
  async staleness(plan: Plan, recorder: Recorder): Promise<Diagnostic | undefined> {
    await this.load(plan.prior);
    return staleness(this.#runtime, plan, recorder);
  }

  /** The steps that apply a plan, each with the nearest ones that it waits for. */
  order(plan: Plan): Map<Step, Step[]> {
    return stepOrder(this.#runtime, plan);
  }

  /** The steps of a targeted plan that applying it leaves out, because no target waits for them. */
  leftOut(plan: Plan): Step[] {
    return stepsLeftOut(this.#runtime, plan);
  }

  /** A host whose values are those in the state after `changes`, for evaluating expressions outside any run. */
  async stateHost(state: StateContents, changes: readonly Change[] = []): Promise<Host> {
    await this.load(state);
    const timestamp = new Date(this.#runtime.clock.now()).toISOString();
    const phase = new Phase(this.#runtime, { phase: "apply", state: state.instances, timestamp });
    for (const block of this.#runtime.program.outline.blocks.values()) phase.settle(block);
    phase.values.assume(changes);
    return phase.host;
  }

  async #validate(problems: Problems): Promise<void> {
    this.#runtime.graph.refuseCycles();
    await this.load();
    await validate(this.#runtime, problems);
  }
}
