// One command in one process: the real session, engine and providers, wired together as the CLI wires them.
import { formatPattern } from "../../../src/base/address.ts";
import { BUILT_INS } from "../../../src/base/built-ins.ts";
import { type Diagnostic, diagnosticsOf, hasErrors } from "../../../src/base/diagnostics.ts";
import { Engine } from "../../../src/engine/engine.ts";
import { restorePlan, savePlan, valueReader, ValueWriter } from "../../../src/engine/plan-json.ts";
import type { Change, Plan } from "../../../src/engine/plan.ts";
import type { PlanOptions } from "../../../src/engine/planning/draft.ts";
import { ProviderPool } from "../../../src/engine/run/provider-pool.ts";
import { Scheduler } from "../../../src/engine/scheduling/scheduler.ts";
import { withSession } from "../../../src/state/session.ts";
import { DEFAULT_LOCK_SETTINGS } from "../../../src/state/settings.ts";
import { valueToJson } from "../../../src/values/json-codec.ts";
import { attributeOf, isWhollyKnown, stringAttribute } from "../../../src/values/value.ts";
import { type Approval, type Caller, idOf } from "../world/cloud.ts";
import type { Situation } from "../world/faults.ts";
import { GOOGLE_SOURCE } from "../world/google.ts";
import type { Machine } from "../world/machine.ts";
import { SIM_RULES, SIM_SOURCE, simPlugin, simProvisioner } from "../world/plugin.ts";
import { Process } from "../world/process.ts";
import {
  checkPlanAccountsForAll,
  checkRecordsNameAll,
  checkRemoval,
  checkSavedSoon,
  checkStateHoldsAll,
} from "./audit.ts";
import type { Deployment } from "./deployment.ts";
import type { Design } from "./design.ts";

export interface Command extends PlanOptions {
  /** `rm` is `state rm` of any one token, and `dismiss` is `state dismiss-journal`. */
  readonly verb: "plan" | "apply" | "rm" | "dismiss";
  readonly lock?: boolean;
  /** An earlier run of `plan`, whose result is to be applied. */
  readonly saved?: Run;
}

const MISSING_RESULTS = ["journal-missing", "results-unmerged"];
const OPERATIONS = { plan: "OperationTypePlan", apply: "OperationTypeApply", rm: "state-rm", dismiss: "state-dismiss" };

const SITUATION_OF: Record<string, Situation | undefined> = {
  update: "update",
  "delete-create": "replacement, destroy first",
  "create-delete": "replacement, create first",
  delete: "removal",
  forget: "forget",
};

export class Run implements Caller {
  readonly deployment: Deployment;
  readonly process: Process;
  readonly store;
  readonly command: Command;
  readonly made = new Set<string>();
  readonly deleted = new Set<string>();
  readonly diagnostics: Diagnostic[] = [];
  approvals: readonly Approval[] = [];
  deposed: readonly string[] = [];
  design!: Design;
  readonly startedAt: number;
  openedAt = 0;
  /** Another run was at work at some time during this one. */
  overlapped = false;
  /** The id of its journal, once that has been started. */
  journalId: string | undefined;
  /** When the journal first had each object. */
  readonly journalledAt = new Map<string, number>();
  /** The ids that `rm` has taken out of the state. */
  forgotten: string[] = [];
  readonly #faultsBefore: number;
  /** Only one without errors. */
  plan: Plan | undefined;

  constructor(deployment: Deployment, name: string, machine: Machine, command: Command) {
    this.deployment = deployment;
    this.store = deployment.store;
    this.command = command;
    this.startedAt = deployment.world.now;
    this.process = new Process(deployment.world, name, machine, this.store.leaseMs);
    this.#faultsBefore = deployment.world.faults;
    this.process.onSegment = (records, id) => this.#journalled(records, id);
    this.process.onRemove = (id) => {
      this.store.forgetBackups();
      checkRemoval(this, id);
    };
  }

  get holdsLock() {
    return this.command.lock !== false && this.store.style !== "none";
  }

  /** It was killed, and nothing else had gone wrong anywhere. */
  get wasOnlyKilled() {
    return this.process.killed && this.deployment.world.faults === this.#faultsBefore + 1;
  }

  get hasMetFaults() {
    return this.deployment.world.faults > this.#faultsBefore;
  }

  get lacksResults() {
    return MISSING_RESULTS.some((code) => this.told(code));
  }

  told(code: string) {
    return this.diagnostics.some((diagnostic) => diagnostic.code === code);
  }

  #journalled(records, id: string) {
    const { store, process, deployment } = this;
    const { world, cloud } = deployment.site;
    if (records[0]?.owner && !this.journalId) {
      this.journalId = id;
      store.keepBackups(process);
    }
    const changes = records.flatMap(({ changes = [] }) => changes);
    for (const { attributes } of changes.flatMap(({ now }) => now.objects)) {
      const made = idOf(attributes)!;
      // A replacement can have the id of the object that it replaces.
      const isKnown = this.journalledAt.get(made)! >= (cloud.objects.get(made)?.madeAt ?? 0);
      if (!isKnown) this.journalledAt.set(made, world.now);
    }
    if (this.holdsLock || id !== this.journalId || records[0]?.owner || !store.admitted(process)) return;
    // Whatever a paused run made since this one read the state arrived too late for its plan.
    for (const object of cloud.ownedBy(store)) object.late ||= object.madeAt >= this.openedAt;
    world.count("change without the lock");
  }

  get succeeded() {
    return !this.process.killed && !hasErrors(this.diagnostics);
  }

  /** The addresses that the user was told are in doubt. */
  get doubts() {
    const doubts = this.diagnostics.filter(({ code }) => code === "create-in-doubt");
    return [...new Set(doubts.map(({ summary }) => summary.split(" ")[0]!))];
  }

  /** Resolves when the process has exited or been killed. */
  async finish() {
    const { process, deployment } = this;
    process.note(`${describe(this.command)} on machine ${deployment.machines.indexOf(process.machine) + 1}`);
    const main = this.#main().catch((thrown) => this.#report(diagnosticsOf(thrown)));
    await Promise.race([main, process.ended]);
    process.end();
    process.note(process.killed ? "is dead" : `exits ${this.succeeded ? 0 : 1}`);
    checkRecordsNameAll(deployment);
    if (this.wasOnlyKilled) checkSavedSoon(this);
    if (this.succeeded && this.command.verb === "apply") checkStateHoldsAll(this);
    return this;
  }

  #report(diagnostics: readonly Diagnostic[]) {
    if (!this.process.alive) return;
    this.diagnostics.push(...diagnostics);
    for (const { severity, summary, address, code } of diagnostics) {
      if (summary.startsWith("Another run is changing")) this.process.world.count("run kept out by a journal");
      if (severity === "error" && MISSING_RESULTS.includes(code!))
        this.process.world.count("apply stopped for missing results");
      this.process.note(`${severity}: ${summary}${address && !summary.includes(address) ? ` (${address})` : ""}`);
    }
  }

  async #main() {
    const { process, store, deployment } = this;
    const { world, cloud, clusters, google } = deployment.site;
    const { clock, signal } = process;
    const { leaseMs } = store;
    const emit = (event) => event.type === "diagnostic" && this.#report([event.diagnostic]);
    const around = { clock, random: world.random, emit, signal };
    const settings = {
      ...DEFAULT_LOCK_SETTINGS,
      leaseMs,
      retryForMs: 3 * leaseMs,
      snapshotMs: deployment.snapshotMs ?? DEFAULT_LOCK_SETTINGS.snapshotMs,
    };
    const options = {
      ...around,
      lockSettings: settings,
      operation: this.command.import ? "import" : OPERATIONS[this.command.verb],
      lock: this.command.lock,
      lockTimeoutMs: 2 * leaseMs,
      anonymous: true,
    };
    const factories = {
      [SIM_SOURCE]: () => simPlugin(cloud, clusters, this, emit),
      [BUILT_INS.gcp.source]: () => google.builtIn(this),
      [GOOGLE_SOURCE]: () => google.plugin(this),
    };

    await withSession(store.backend(process), "default", options, async (session) => {
      if (!process.alive) return;
      if (this.holdsLock) store.opened(process);
      this.openedAt = world.now;
      if (this.command.verb === "dismiss") return session.dismissJournals();
      if (this.command.verb === "rm") return this.#forgetToken(session);
      this.design = this.command.saved?.design ?? deployment.design;
      const providers = new ProviderPool((source) => factories[source](), around.signal);
      const engine = new Engine({
        ...around,
        program: await this.design.program(world.clock),
        providers,
        scheduler: new Scheduler({ parallelism: deployment.parallelism, clock: around.clock }),
        provisioners: new Map([["local-exec", simProvisioner(cloud, this)]]),
        settings: { resources: SIM_RULES, retry: { deadlineMs: 60_000 } },
      });
      try {
        await this.#work(engine, session);
      } finally {
        await providers.close();
      }
    });
  }

  #forgetToken(session) {
    const tokens = [...session.state.instances.values()].filter(
      ({ address, current, deposed }) =>
        address.mode === "managed" && address.type === "sim_token" && current && !deposed?.size,
    );
    const instance = this.deployment.world.pick(tokens);
    if (!instance) return undefined;
    this.forgotten = [instance.current.attributes.id];
    for (const id of this.forgotten)
      Object.assign(this.deployment.site.cloud.objects.get(id) ?? {}, { released: true });
    return session.commit([{ ...instance, current: undefined }]);
  }

  async #work(engine: Engine, session) {
    const { command, process } = this;
    if (command.saved) {
      this.plan = throughFile(command.saved.plan!);
    } else {
      const { plan, diagnostics } = await engine.plan(session, command);
      this.#report(diagnostics);
      if (!plan || plan.errored || !process.alive) return;
      this.plan = plan;
      checkPlanAccountsForAll(this);
    }
    const shown = this.plan.changes.filter(({ action, previousAddress }) => action !== "no-op" || previousAddress);
    process.note(`plan: ${shown.map(describeChange).join(", ") || "no changes"}`);
    if (command.verb === "plan") return;

    this.approvals = this.plan.changes
      .filter(({ address }) => address.mode === "managed")
      .map((change) => this.#approve(change));
    this.deposed = [...this.plan.prior.instances.values()]
      .flatMap(({ deposed }) => [...(deposed?.values() ?? [])])
      .map(({ attributes }) => idOf(attributes as never)!);
    const diagnostics = await engine.apply(this.plan, session, command);
    this.#report(diagnostics);
    const stale = diagnostics.some(({ summary }) => summary.startsWith("Saved plan"));
    if (command.saved) process.world.count(stale ? "saved plan stale" : "saved plan applied");
  }

  #approve({ address, action, before, after, deposed, previousAddress }: Change): Approval {
    const { design, deployment } = this;
    const id = idIn(before);
    if (SITUATION_OF[action]) deployment.world.count(SITUATION_OF[action]);
    if (action !== "no-op" && address.module.length > 0) deployment.world.count("change in a module");
    if (action !== "no-op" && typeof address.key === "string") deployment.world.count("change under for_each");
    if (previousAddress) deployment.world.count("move");
    const object = deployment.site.cloud.objects.get(id ?? "");
    // A build cannot be deleted, so to delete one is to forget it.
    const forgets = action === "forget" || (address.type.endsWith("build") && action.includes("delete"));
    if (object && (forgets || !this.command.saved)) object.released = forgets;
    const known = ["generation", "value", "parent", "uses"].flatMap((name) => {
      const value = attributeOf(after, name);
      return value && isWhollyKnown(value) ? [[name, valueToJson(value, value.type)]] : [];
    });
    const awaited = design.part(design.part(address.name.replace(/\d+$/, ""))?.after);
    return {
      action,
      id,
      name: design.nameAt(address.text),
      deposed: deposed !== undefined,
      fields: Object.fromEntries(known),
      waitsFor: design.addresses(awaited).map((one) => design.nameAt(one)),
    };
  }
}

const idIn = (object) => idOf({ id: stringAttribute(object, "id"), name: stringAttribute(object, "name") });

export function throughFile(plan: Plan) {
  const values = new ValueWriter();
  const text = JSON.stringify(savePlan(plan, values));
  return restorePlan(JSON.parse(text), valueReader(values.types));
}

function describeChange({ action, address, before, deposed, previousAddress }: Change) {
  const notes = [idIn(before), deposed && "deposed", previousAddress && `from ${previousAddress.text}`];
  return [action, address.text, ...notes.filter(Boolean)].join(" ");
}

function describe({ verb, lock, saved, mode, refresh, targets, replace, retryInDoubt, import: asked }: Command) {
  if (asked) return `import ${asked.to.text} ${Object.values(asked.by).join()}`;
  const flags = [
    mode && `-${mode}`,
    lock === false && "-lock=false",
    refresh === false && "-refresh=false",
    targets && `-target=${formatPattern(targets[0]!)}`,
    replace && `-replace=${replace[0]!.text}`,
    retryInDoubt && "-retry-in-doubt",
    saved && `the plan of ${saved.process.name}`,
  ];
  return [verb, ...flags.filter(Boolean)].join(" ");
}
