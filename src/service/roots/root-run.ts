/** One root's part in a run over many. Between its plan and its apply it keeps no plugin, and its plan is packed. */
import { type Diagnostic, diagnosticsOf, hasErrors } from "../../base/diagnostics.ts";
import type { RunEvent } from "../../base/events.ts";
import type { Configuration } from "../../config/load/model.ts";
import { type FedValue, parseGiven } from "../../config/variables/inputs.ts";
import { withMarksOf } from "../../engine/objects/stored.ts";
import { hasChanges, type Plan } from "../../engine/plan.ts";
import type { PlanOptions } from "../../engine/planning/draft.ts";
import { asWarnings } from "../../engine/run/problems.ts";
import type { StateContents } from "../../state/state.ts";
import { isStopped, NO_COUNTS, type RootReport } from "../../ui/roots.ts";
import { countChanges } from "../../ui/summary.ts";
import { isWhollyKnown } from "../../values/value.ts";
import type { BackendChoice } from "../backend/index.ts";
import type { RunContext } from "../context.ts";
import { makeProject, withEngine } from "../project.ts";
import type { ChangeRequest, RequestOptions } from "../request.ts";
import { Rounds } from "../rounds.ts";
import { type AppliedRun, carryOut, loadFor, type PlannedRun, withPlan } from "../run.ts";
import { readCurrentState } from "../state/access.ts";
import { inRoot, variablesForRoots } from "./context.ts";
import { earlyDeletes, firstPart, leavingTexts, secondPart } from "./early-deletes.ts";
import { confirmOpening, type HeldState, holdState, packState } from "./held-state.ts";
import { type Feeds, Intake, type Surroundings } from "./intake.ts";
import { keepPlan, type KeptPlan } from "./kept-plan.ts";
import { departedOutputs, plannedOffer, storedOffer, vanishedOutputs } from "./offer.ts";
import { RootSteps } from "./root-steps.ts";

export class RootRun {
  readonly name: string;
  readonly feeds: Feeds;
  readonly context: RunContext;
  readonly intake: Intake;
  /** The roots that go first: those that it depends on or, in a destroy, those that depend on it. */
  readonly before: RootRun[] = [];
  status: RootReport["status"] = "deferred";
  because: readonly string[] = [];
  /** The outputs that its apply in this round made other than planned. */
  departed: readonly string[] = [];
  /** The texts in its outputs that name objects which its plan deletes. */
  leaving: readonly string[] = [];
  /** What it has had to say since this was last emptied. */
  readonly diagnostics: Diagnostic[] = [];
  /** The barrier that ends its apply in this round. */
  endId: number | undefined;
  readonly #around: Surroundings;
  readonly #cleanups: (() => void)[] = [];
  #held: HeldState | undefined;
  #kept: KeptPlan | undefined;
  #rounds = new Rounds();
  #planned = { counts: NO_COUNTS, hasChanges: false, partial: false };
  #applied = NO_COUNTS;
  #steps = new RootSteps();
  /** It has failed, but has made all that its outputs name. */
  #onlyDeletesLeft = false;

  constructor({ name, feeds }: Pick<RootRun, "name" | "feeds">, own: RunContext, around: Surroundings) {
    this.name = name;
    this.feeds = feeds;
    this.#around = around;
    this.intake = new Intake(name, around);
    const context: RunContext = {
      ...own,
      shared: around.context.shared,
      // Roots load side by side, and an answer could go to another root's question.
      prompt: undefined,
      // Its outputs are passed on whole, so no other run may change any part of it meanwhile.
      lockSettings: own.lockSettings && { ...own.lockSettings, scope: "state" },
      emit: (event) => this.#pass(event, own),
      atEnd: (cleanup) => void this.#cleanups.push(cleanup),
      serveRemoteState: (...read) => this.intake.server(this.#held?.context ?? context)(...read),
    };
    this.context = context;
  }

  get report(): RootReport {
    const { name, status, because } = this;
    if (status === "planned") return { name, status, because, ...this.#planned };
    return { name, status, because, counts: this.#applied, hasChanges: false, partial: false };
  }

  /** The roots after it are not to run. If it could not delete an object, it may be they that have to let go of it. */
  get stopsOthers(): boolean {
    return isStopped(this.report) && !this.#onlyDeletesLeft;
  }

  get isLocked(): boolean {
    return this.#held !== undefined;
  }

  get held(): HeldState {
    if (!this.#held) throw new Error(`The state of ${this.name} is not held.`);
    return this.#held;
  }

  /** Notes what `work` throws, and the root has then failed. */
  async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (thrown) {
      this.#tell(diagnosticsOf(thrown));
    }
  }

  async lock(options: RequestOptions, saved?: BackendChoice): Promise<void> {
    this.#held = await holdState(this.context, options, saved);
  }

  /** Call it when the root begins to wait. */
  rest(): void {
    if (this.#held) packState(this.#held);
  }

  /** Ends what it holds. It may be called again. */
  async finish(): Promise<void> {
    const held = this.#held;
    this.#held = this.#kept = undefined;
    this.#rounds = new Rounds();
    this.endPrograms();
    if (held) await this.attempt(held.release);
  }

  /** Ends the processes that run its TypeScript. */
  endPrograms(): void {
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }

  skip(stopped: readonly RootRun[]): Promise<void> {
    this.status = "skipped";
    this.because = stopped.map(({ name }) => name);
    return this.finish();
  }

  putOff(awaited: readonly RootRun[]): void {
    this.status = "deferred";
    this.because = awaited.map(({ name }) => name);
    this.#kept = undefined;
  }

  /** Plans under its held lock, or else under one of its own. `inspect` is given the plan before its plugins end. */
  async plan(given: ChangeRequest, inspect: (run: PlannedRun) => Promise<void>): Promise<void> {
    const { offers } = this.#around;
    const earlier = this.before.flatMap(({ name }) => offers.get(name) ?? []);
    const isPending = earlier.some(({ pending }) => pending);
    const upstream: PlanOptions["upstream"] = isPending
      ? { changes: (text) => earlier.some(({ changing }) => changing.has(text)) }
      : undefined;
    this.intake.hasUnknowns = false;
    for (const { intake } of given.mode === "destroy" ? [] : this.before)
      this.intake.masking.note(intake.masking.texts);
    const request = { ...(await this.#requestFor(given, isPending)), upstream };

    const conclude = async (run: PlannedRun): Promise<void> => {
      // Until those before it are applied, it may well have nothing to do but wait.
      const { plan, diagnostics } = isPending || !this.#held ? run : this.#rounds.checked(run);
      if (this.#mustWait(diagnostics, request)) return;
      this.#tell(diagnostics);
      await inspect({ ...run, plan, diagnostics });
      if (!plan || plan.errored) return;
      if (plan.mode !== "destroy") offers.set(this.name, plannedOffer(plan, earlier));
      this.takePlan(plan, this.#held && (await keepPlan(this.context, plan, run)));
    };
    try {
      await (this.#held ? this.#planHeld(request, conclude) : withPlan(this.context, request, conclude));
    } catch (thrown) {
      if (!this.#mustWait(diagnosticsOf(thrown), request)) throw thrown;
    }
  }

  /** None if its state cannot be read, which planning it will report. */
  async storedSecrets(): Promise<readonly string[]> {
    try {
      return storedOffer((await this.#state()).outputs).secrets;
    } catch (thrown) {
      diagnosticsOf(thrown);
      return [];
    }
  }

  /** Takes the plan that it is to apply. */
  takePlan(plan: Plan, kept: KeptPlan | undefined): void {
    this.#kept = kept;
    this.#planned = { counts: countChanges(plan), hasChanges: hasChanges(plan), partial: plan.deferred !== undefined };
    this.leaving = leavingTexts(plan);
    this.status = "planned";
    this.because = [];
  }

  /** Applies the deletes in its plan that must come before those of the objects which `leaving` names. */
  async deleteUsersOf(leaving: readonly string[], options: RequestOptions): Promise<void> {
    const kept = this.#kept!;
    const { plan, configuration } = await kept.open();
    const early = earlyDeletes(plan, leaving);
    if (early.size === 0) return;
    const fed = await this.intake.feed(this.feeds, async () => true, "stored");
    const first = firstPart(plan, early, this.held.session.state);
    const { applied } = await this.#carryOut(first, configuration, fed, options).finally(() => this.#announceEnd());
    if (!applied) return;
    this.#applied = countChanges(this.#rounds.add(applied.done));
    const deleted = new Set(Array.from(early, ({ address }) => address.text));
    const open: KeptPlan["open"] = async () => {
      const whole = await kept.open();
      return { ...whole, plan: secondPart(whole.plan, deleted) };
    };
    this.#kept = { ...kept, open };
  }

  /** Undefined if it failed. The outputs are fit to show. */
  async apply(options: RequestOptions): Promise<AppliedRun | undefined> {
    const { offers, isSaved } = this.#around;
    const { plan, configuration } = await this.#kept!.open();
    const fed = await this.intake.feed(this.feeds, async () => plan.mode === "destroy");
    const steps = this.#steps;
    const { applied, diagnostics } = await this.#carryOut(plan, configuration, fed, options).finally(() => {
      this.#kept = undefined;
      this.#announceEnd();
    });
    const { outputs } = this.held.session.state;
    if (applied) {
      // A saved plan cannot be made again, and most readers do not care whether a null output is there.
      this.departed = [...departedOutputs(plan, outputs), ...(isSaved ? [] : vanishedOutputs(plan, outputs))];
    } else {
      const isWhole = plan.mode === "normal" && !plan.deferred && departedOutputs(plan, outputs).length === 0;
      this.#onlyDeletesLeft = isWhole && steps.failedOnlyToDelete(diagnostics);
    }
    if (plan.mode !== "destroy") offers.set(this.name, storedOffer(outputs, plan));
    if (!applied) return undefined;

    const done = this.#rounds.add(applied.done);
    this.#applied = countChanges(done);
    this.status = done.deferred ? "deferred" : "applied";
    return { done: this.intake.masking.plan(done), outputs: this.intake.masking.outputs(plan, outputs) };
  }

  /** `fed` takes the place of the variables that were not known while planning. */
  async #carryOut(
    plan: Plan,
    configuration: Configuration,
    fed: ReadonlyMap<string, FedValue>,
    options: RequestOptions,
  ): Promise<{ readonly applied?: AppliedRun; readonly diagnostics: readonly Diagnostic[] }> {
    const { context, backend, session } = this.held;
    const kept = this.#kept!;
    const variables = new Map(kept.variables);
    for (const [name, value] of fed) {
      const [variable, planned] = [configuration.root.module.variables.get(name), variables.get(name)];
      if (!variable || !planned) continue;
      if (!isWhollyKnown(planned)) variables.set(name, parseGiven(variable, { from: "root", ...value }));
      // A saved value has lost the marks of secrets.
      else if (value.value) variables.set(name, withMarksOf(planned, value.value));
    }
    const project = makeProject(context, configuration, variables, kept.workspace);
    await configuration.script?.prepare();

    const applying = { ...options, laterRound: this.#rounds.count > 0 };
    let diagnostics: readonly Diagnostic[] = [];
    const report = (told: readonly Diagnostic[]): void => this.#tell((diagnostics = told));
    const applied = await withEngine(context, project, session, (engine, installed) =>
      carryOut(context, { project, backend, session, engine, installed }, plan, applying, report),
    );
    return { applied, diagnostics };
  }

  async #state(): Promise<StateContents> {
    return this.#held?.session.state ?? readCurrentState(this.context);
  }

  async #requestFor(request: ChangeRequest, isPending: boolean): Promise<ChangeRequest> {
    const hasNothingToDestroy = async (): Promise<boolean> =>
      request.mode === "destroy" && (await this.#state()).instances.size === 0;
    const fed = await this.intake.feed(this.feeds, hasNothingToDestroy);
    const variables = [
      ...variablesForRoots(this.#around.context, request.variables),
      ...Array.from(fed, ([text, value]) => ({ kind: "var" as const, text, fed: value })),
    ];
    if (request.mode === "refresh-only") return { ...request, variables };
    return { ...request, variables, defer: request.defer ?? (isPending || (await this.context.settings()).defer) };
  }

  async #planHeld(request: ChangeRequest, conclude: (run: PlannedRun) => Promise<void>): Promise<void> {
    const { context, backend, session } = this.held;
    const project = await loadFor(context, request);
    await confirmOpening(this.held, project.configuration);
    const remaining = this.#rounds.remaining(request) as ChangeRequest;
    await withEngine(context, project, session, async (engine, installed) =>
      conclude({ project, backend, session, engine, installed, ...(await engine.plan(session, remaining)) }),
    );
  }

  /** Some values must be known for there to be a plan at all. The whole root then waits for those that it follows. */
  #mustWait(diagnostics: readonly Diagnostic[], request: ChangeRequest): boolean {
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    const mayWait = request.mode === "normal" && request.defer && this.intake.hasUnknowns;
    if (!mayWait || errors.length === 0 || errors.some(({ code }) => code !== "not-known-yet")) return false;
    this.#tell(asWarnings(diagnostics));
    this.putOff(this.before.filter(({ status }) => status !== "applied"));
    return true;
  }

  #tell(diagnostics: readonly Diagnostic[]): void {
    if (hasErrors(diagnostics)) [this.status, this.because, this.#onlyDeletesLeft] = ["failed", [], false];
    this.diagnostics.push(...inRoot(this.name, diagnostics).map((one) => this.intake.masking.diagnostic(one)));
  }

  /** The run as a whole has the phases, and each root's steps follow the ends of the roots before it. */
  #pass(event: RunEvent, { emit }: RunContext): void {
    if (event.type === "phase") return;
    this.#steps.note(event);
    if (event.type !== "step-queued" && event.type !== "barrier") return emit(this.intake.masking.event(event));
    emit(event.after.length > 0 ? event : { ...event, after: this.#earlierEnds() });
  }

  #earlierEnds(): number[] {
    return this.before.flatMap(({ endId }) => endId ?? []);
  }

  #announceEnd(): void {
    const { emit, shared } = this.#around.context;
    const after = [...this.#earlierEnds(), ...this.#steps.ids];
    this.#steps = new RootSteps();
    this.endId = shared!.nextId();
    emit({ type: "barrier", id: this.endId, label: `root ${this.name}`, after, root: this.name });
  }
}
