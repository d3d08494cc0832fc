// One command in one process, wired together as the service wires it. It notes what it showed and what it did.
import { formatPattern } from "../../../src/base/address.ts";
import { type Diagnostic, diagnosticsOf, fail, hasErrors } from "../../../src/base/diagnostics.ts";
import { Engine } from "../../../src/engine/engine.ts";
import type { Plan } from "../../../src/engine/plan.ts";
import type { PlanOptions } from "../../../src/engine/planning/draft.ts";
import { ProviderPool } from "../../../src/engine/run/provider-pool.ts";
import { Scheduler } from "../../../src/engine/scheduling/scheduler.ts";
import { parseInstanceAddress } from "../../../src/hcl/addresses.ts";
import { claimPlan } from "../../../src/service/claim.ts";
import { withSession } from "../../../src/state/session.ts";
import { DEFAULT_LOCK_SETTINGS } from "../../../src/state/settings.ts";
import { throughFile } from "../team/run.ts";
import type { Machine } from "../world/machine.ts";
import { Process } from "../world/process.ts";
import { type Request, type Sender, tokens } from "./cloud.ts";
import type { Commit } from "./commit.ts";
import type { Estate } from "./estate.ts";
import { checkSavedSoon, checkUnseen } from "./saved.ts";
import { currentIn, type Shown, shownBy, shownByRemoval } from "./shown.ts";
import { programOf } from "./text.ts";

export interface Command extends PlanOptions {
  /** `rm` is `state rm` of `address`, and `dismiss` is `state dismiss-journal`. */
  readonly verb: "plan" | "apply" | "rm" | "dismiss";
  readonly commit: Commit;
  /** The commit's number in the trace. */
  readonly label?: number;
  readonly address?: string;
  /** An earlier run of `plan`, whose result is to be applied. */
  readonly saved?: Run;
  /** It runs without `scope = "resources"`. */
  readonly plain?: boolean;
  readonly lockTimeoutMs?: number;
  readonly stepMs?: number;
  /** How long the user takes to approve. */
  readonly thinksMs?: number;
}

const OPERATIONS = { plan: "OperationTypePlan", apply: "OperationTypeApply", rm: "state-rm", dismiss: "state-dismiss" };
const PATIENT_MS = 600_000;

export function patternOf(text: string) {
  const address = parseInstanceAddress(text);
  return { module: address.module, resource: address };
}

export class Run implements Sender {
  readonly process: Process;
  readonly command: Command;
  readonly stepMs: number;
  readonly diagnostics: Diagnostic[] = [];
  readonly requests: Request[] = [];
  /** When the journal got the result of each. */
  readonly journalledAt = new Map<Request, number>();
  /** Every plan that it made or was given. The last is the one that it applies. */
  readonly plans: Shown[] = [];
  readonly startedAt: number;
  /** When it asked for its claims, and when it went on to apply. */
  askedAt: number | undefined;
  beganAt: number | undefined;
  endedAt = Infinity;
  waited = false;
  /** It has removed its own journal. */
  hasRetired = false;
  #journalId: string | undefined;
  /** A change that it had journalled before a pause reached the cloud after it. */
  wasLate = false;
  #plan: Plan | undefined;
  readonly #estate: Estate;
  readonly #intents = new Map<string, { address: string; action: string; at: number }>();

  constructor(estate: Estate, name: string, machine: Machine, command: Command) {
    this.#estate = estate;
    this.command = command;
    this.stepMs = command.stepMs ?? 20;
    this.startedAt = estate.world.now;
    this.process = new Process(estate.world, name, machine, estate.store.leaseMs);
    this.process.onSegment = (records, id) => {
      if (records[0]?.owner) this.#journalId ??= id;
      this.#journalled(records);
    };
    this.process.onRemove = (id) => (this.hasRetired ||= id === this.#journalId);
  }

  get name() {
    return this.process.name;
  }

  get conceivedAt() {
    return (this.command.saved ?? this).startedAt;
  }

  get shown() {
    return this.plans.at(-1);
  }

  get takesWholeState() {
    return this.command.plain === true || this.command.verb === "rm" || this.command.verb === "dismiss";
  }

  get succeeded() {
    return this.endedAt < Infinity && !this.process.killed && !hasErrors(this.diagnostics);
  }

  /** A pause or an outage may have cost it its lease. */
  get mayHaveLapsed() {
    return this.process.pauses.length > 0 || this.#estate.store.outageUntil > this.startedAt;
  }

  told(pattern: RegExp) {
    return this.diagnostics.some(({ summary, code = "" }) => pattern.test(summary) || pattern.test(code));
  }

  starts() {
    this.#estate.changeStarts(this);
  }

  landed(request: Request) {
    const intent = [...this.#intents.values()].findLast((one) => isFor(one, request));
    this.wasLate ||= this.process.pauses.some((at) => intent !== undefined && at >= intent.at);
    this.requests.push(request);
    if (this.process.alive) for (const check of [checkSavedSoon, checkUnseen]) check(this.#estate, this);
    this.#estate.changeLands(this, request);
  }

  #journalled(records) {
    const at = this.#estate.world.now;
    for (const { kind, id, address, action, closes = [] } of records) {
      if (kind === "saved" && !this.takesWholeState) this.#estate.world.count("timed write");
      if (kind === "begin" && !this.#intents.has(id)) this.#intents.set(id, { address, action, at });
      for (const intent of closes.flatMap((closed) => this.#intents.get(closed) ?? [])) {
        const request = this.requests.find((one) => !one.recorded && isFor(intent, one));
        if (!request) continue;
        Object.assign(request, { recorded: true, isUnconfirmed: this.mayHaveLapsed });
        this.journalledAt.set(request, at);
      }
    }
  }

  /** Resolves when the process has exited or been killed. */
  async finish() {
    const { process } = this;
    process.note(describe(this.command));
    const main = this.#main().catch((thrown) => this.#report(diagnosticsOf(thrown)));
    await Promise.race([main, process.ended]);
    process.end();
    this.endedAt = process.world.now;
    if (process.killed) checkSavedSoon(this.#estate, this);
    if (this.succeeded) for (const request of this.requests) request.recorded = true;
    process.note(process.killed ? "is dead" : `exits ${this.succeeded ? 0 : 1}`);
    return this;
  }

  #report(diagnostics: readonly Diagnostic[]) {
    if (!this.process.alive) return;
    this.diagnostics.push(...diagnostics);
    for (const { severity, summary, detail = "" } of diagnostics) {
      this.process.note(`${severity}: ${summary}${severity === "error" ? `. ${detail.split("\n")[0]}` : ""}`);
    }
  }

  #emit = (event) => {
    if (event.type === "diagnostic") this.#report([event.diagnostic]);
    if (event.type === "notice") this.process.note(`says: ${event.message}`);
    if (event.type !== "lock-waiting") return;
    this.waited = true;
    this.process.note(`waits for ${event.holder}`);
  };

  async #main() {
    const { process, command } = this;
    const { world, store, cloud } = this.#estate;
    const { clock, signal } = process;
    const { leaseMs } = store;
    const around = { clock, random: world.random, emit: this.#emit, signal };
    const scope = command.plain ? "state" : "resources";
    const options = {
      ...around,
      lockSettings: { ...DEFAULT_LOCK_SETTINGS, scope, leaseMs, retryForMs: 3 * leaseMs } as const,
      operation: command.import ? "import" : OPERATIONS[command.verb],
      lockTimeoutMs: command.lockTimeoutMs ?? PATIENT_MS,
      concurrent: command.verb === "plan" || command.verb === "apply",
      anonymous: true,
    };
    await withSession(store.backend(process), "default", options, async (session) => {
      if (!process.alive) return;
      if (command.verb === "dismiss") return session.dismissJournals();
      if (command.verb === "rm") return this.#forget(session);
      const providers = new ProviderPool(() => tokens(cloud, this), signal);
      const engine = new Engine({
        ...around,
        program: await programOf(command.commit, world.clock),
        providers,
        scheduler: new Scheduler({ clock }),
        provisioners: new Map(),
        settings: {} as never,
      });
      await this.#work(engine, session).finally(() => providers.close());
    });
  }

  #forget(session) {
    const instance = session.state.instances.get(this.command.address);
    if (!instance?.current) return undefined;
    this.plans.push(shownByRemoval(this.command, instance.current.attributes, this.startedAt));
    this.#begin();
    return session.commit([{ ...instance, current: undefined }]);
  }

  #begin() {
    this.beganAt = this.#estate.world.now;
    this.process.note("begins");
  }

  async #makePlan(engine: Engine, session) {
    const { command, process } = this;
    if (command.saved) {
      this.plans.push(command.saved.shown!);
      this.#plan = throughFile(command.saved.#plan!);
    } else {
      const [stored, plannedAt] = [currentIn(session.state), process.world.now];
      if (command.import && stored.has(command.import.to.text)) fail("Resource already managed by Terraform");
      if (this.#estate.store.text.includes('"unfinished"')) process.world.count("plan beside a timed write");
      const { plan, diagnostics } = await engine.plan(session, { ...command, footprint: !command.plain });
      this.#report(diagnostics);
      if (!plan || plan.errored || !process.alive) return undefined;
      this.#plan = plan;
      this.plans.push(shownBy(plan, command, stored, plannedAt));
    }
    process.note(`plan: ${this.shown!.text}`);
    if (command.thinksMs) await process.clock.sleep(command.thinksMs);
    this.askedAt ??= process.world.now;
    return this.#plan;
  }

  async #work(engine: Engine, session) {
    const { command } = this;
    const makePlan = () => this.#makePlan(engine, session);
    if (command.verb === "plan") {
      await makePlan();
      return;
    }
    const plan = await claimPlan(session, engine, makePlan, { replans: !command.saved, emit: this.#emit });
    if (!plan || !this.process.alive) return;
    this.#begin();
    this.#report(await engine.apply(plan, session, command));
    if (this.told(/stale/)) this.beganAt = undefined;
  }
}

const isFor = (intent: { address: string; action: string }, { address, action }: Request) =>
  intent.address === address && intent.action === action;

function describe(command: Command) {
  const { verb, address, saved, plain, mode, targets, replace, import: asked, lockTimeoutMs } = command;
  const words = [
    asked ? `import ${asked.to.text}` : verb,
    address,
    mode && `-${mode}`,
    targets && `-target=${formatPattern(targets[0]!)}`,
    replace && `-replace=${replace[0]!.text}`,
    lockTimeoutMs !== undefined && `-lock-timeout=${lockTimeoutMs}ms`,
    saved && `the plan of ${saved.name}`,
    command.label && `of commit ${command.label}`,
    plain && "without the setting",
  ];
  return words.filter(Boolean).join(" ");
}
