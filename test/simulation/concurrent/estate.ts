// One state, its cloud and the runs on it. Each change is judged as it lands, and all of them together at the end.
import { Machine } from "../world/machine.ts";
import { type LockStyle, Store } from "../world/store.ts";
import type { World } from "../world/world.ts";
import { Cloud, type Request, SETTINGS, spell } from "./cloud.ts";
import { type Commit, partNameAt } from "./commit.ts";
import { checkOverlap, countOverlaps } from "./overlap.ts";
import { startingResults, unreadAmong } from "./results.ts";
import { type Command, Run } from "./run.ts";
import { type Model, type Turn, whyNotSerial } from "./serial.ts";
import { readStored } from "./stored.ts";

const LEASE_MS = 8000;
/** What may stop a run although nothing has gone wrong. */
const REFUSALS = /stale|state lock|Moved resource instances excluded|^Cycle|No such token|already managed/;
/** As in Terraform, for a reference to an instance that is not made yet. */
const REFUSALS_TO_REFRESH = /Invalid (index|count|for_each)/;

export class Estate {
  readonly world: World;
  readonly store: Store;
  readonly cloud = new Cloud();
  readonly machines: Machine[];
  readonly base: Commit;
  /** Those since `begin`. */
  runs: Run[] = [];
  readonly peerTurns: Turn[] = [];
  readonly peerVisits: { from: number; to: number }[] = [];
  peerIsInside = false;
  /** The addresses of the objects that were changed by hand, by id. */
  readonly drifted = new Map<string, string>();
  readonly #latest = new Map<string, { run: Run; request: Request }>();
  #start!: Model;
  #count = 0;

  constructor(world: World, style: LockStyle, base: Commit) {
    this.world = world;
    this.base = base;
    this.store = new Store(world, style, LEASE_MS, false);
    this.machines = Array.from({ length: style === "process" ? 1 : 2 }, () => new Machine(world, "machine"));
  }

  get stored() {
    return readStored(this.store.text);
  }

  /** Those that have made a change, and have yet to hand in their journal. */
  get runsAtWork() {
    return this.runs.filter(({ process, requests, hasRetired }) => process.alive && requests.length > 0 && !hasRetired);
  }

  async run(command: Command, machine = this.world.pick(this.machines)) {
    const run = new Run(this, `run ${++this.#count}`, machine, command);
    this.runs.push(run);
    await run.finish();
    if (run.succeeded && run.requests.length > 0) this.#checkKept((one) => one.succeeded);
    return run;
  }

  /** From here on the runs are judged together. */
  begin() {
    const { current, results } = this.stored;
    this.runs = [];
    this.#start = {
      objects: new Map(this.cloud.objects),
      bound: new Map(Array.from(current, ([address, { id }]) => [address, id])),
      doubted: new Set(),
      results: startingResults(this.base, results),
    };
  }

  deleteByHand(id: string) {
    this.world.note("person", `deletes ${id} by hand`);
    this.cloud.objects.delete(id);
    this.#latest.delete(id);
  }

  changeStarts(run: Run) {
    if (this.peerIsInside && !run.mayHaveLapsed)
      this.world.violate("peer-kept-out", `${run.name} started a change while the peer held the lock.`);
  }

  changeLands(run: Run, request: Request) {
    const { action, address, id, fields } = request;
    const isShown = run.shown!.changes.some(
      (change) =>
        change.address === address &&
        change.action.includes(action) &&
        (action === "create" || change.before?.id === id) &&
        (!fields || SETTINGS.every((name) => (change.after?.[name] ?? fields[name]) === fields[name])),
    );
    if (!isShown)
      this.world.violate("within-plan", `The plan of ${run.name} did not show the ${action} of ${address}.`);
    this.#checkIsolated(run, request);
    this.#latest.set(id, { run, request });
  }

  /** Whatever decided a change is in the cloud as the plan saw it, or as the run itself has left it. */
  #checkIsolated(run: Run, { address, fields }: Request) {
    const { commit, prior, mode } = run.shown!;
    const part = commit.partAt(address);
    if (mode !== "normal" || !part || this.runs.some(({ wasLate }) => wasLate)) return;
    const view = new Map(prior);
    for (const own of run.requests) if (own.fields) view.set(own.address, own.fields);
    const deleted = run.requests.filter(({ action }) => action === "delete").map(({ id }) => id);
    for (const read of fields ? commit.reads(address, view) : commit.sizeReads(part)) {
      if (deleted.includes(view.get(read)?.id ?? "")) continue;
      const [seen, found] = [spell(view.get(read)), spell(this.cloud.objects.get(view.get(read)?.id ?? ""))];
      if (seen !== found)
        this.world.violate("isolated", `${run.name} changed ${address} by ${seen}, which is now ${found}.`);
    }
  }

  /** A run that woke after it had been taken for dead, and was then killed, has not repeated its last results. */
  #discountUnconfirmed(runs: readonly Run[]) {
    const { objects } = this.stored;
    const all = runs.flatMap(({ requests }) => requests);
    const wasSeen = (request: Request) =>
      objects.has(request.id) || all.some((one) => one !== request && one.id === request.id);
    for (const request of runs.filter(({ process }) => process.killed).flatMap(({ requests }) => requests)) {
      if (request.isUnconfirmed) request.recorded = request.action === "create" && wasSeen(request);
    }
  }

  /** The state has each object as the last change left it, if that was recorded by a run that `counts`. */
  #checkKept(counts: (run: Run) => boolean) {
    const { objects, unmerged, doubled } = this.stored;
    if (doubled) this.world.violate("created-once", `The state has ${doubled} at two addresses.`);
    const removed = this.runs.flatMap(({ shown }) => shown?.rebindings ?? []).flatMap(({ id, to }) => (to ? [] : id));
    if (this.runs.some(({ wasLate }) => wasLate)) return;
    for (const [id, { run, request }] of this.#latest) {
      const isExcused = this.drifted.has(id) || removed.includes(id) || unmerged.includes(id);
      if (!request.recorded || !counts(run) || isExcused) continue;
      const [found, wanted] = [spell(objects.get(id)), spell(this.cloud.objects.get(id))];
      if (found !== wanted) this.world.violate("tracked", `The state has ${found}, and ${run.name} left ${wanted}.`);
    }
  }

  /** If every run covered everything, the conditions are listed for exactly the instances that there are. */
  #checkConditions(applied: readonly Run[]) {
    const isComplete = ({ succeeded, shown }: Run) => succeeded && shown!.mode === "normal" && !shown!.isTargeted;
    if (!applied.every(isComplete) || this.drifted.size > 0) return;
    const { current, passed } = this.stored;
    const isGuarded = (address: string) => this.base.allParts.find(({ name }) => name === partNameAt(address))!.guarded;
    const [found, wanted] = [passed.toSorted().join(), [...current.keys()].filter(isGuarded).sort().join()];
    if (found !== wanted) this.world.violate("serial", `The conditions passed for [${found}], not [${wanted}].`);
  }

  /** For when every run has ended, and every journal has been merged. */
  judge(runs: readonly Run[]) {
    const { world } = this;
    this.#discountUnconfirmed(runs);
    this.#checkKept(() => true);
    const applied = runs.filter(({ beganAt }) => beganAt !== undefined);
    for (const { name, succeeded, shown, requests } of applied) {
      // An update to a value that was unknown may turn out to be none.
      const certain = shown!.changes.filter(({ action, after }) => action !== "update" || after!.input !== undefined);
      const left = certain.find(({ address }) => !requests.some((request) => request.address === address));
      if (succeeded && left && !shown!.isTargeted)
        world.violate("within-plan", `${name} succeeded without the ${left.action} of ${left.address}.`);
    }
    const unfinished = applied.filter(({ succeeded }) => !succeeded);
    const unsettled = new Set([
      ...Array.from(this.drifted.values(), partNameAt),
      ...unfinished.flatMap(({ requests }) => requests.map(({ address }) => partNameAt(address))),
    ]);
    const hasLateResults = unfinished.some((run) => run.command.plain && run.mayHaveLapsed);
    const turns: Turn[] = [...(applied as never as Turn[]), ...this.peerTurns];
    const ending = {
      unread: unreadAmong(turns),
      cloud: this.cloud.objects,
      stored: this.stored,
      unsettled,
      hasLateResults,
    };
    const reason = whyNotSerial(this.#start, turns, ending);
    if (reason && runs.some(({ wasLate }) => wasLate)) world.count("late request excused");
    else if (reason) world.violate("serial", reason);
    this.#checkConditions(applied);
    countOverlaps(this);
    if (world.faults > 0) return;
    for (const { name, diagnostics, command } of runs) {
      const isRefusal = (text: string) => REFUSALS.test(text) || (command.mode && REFUSALS_TO_REFRESH.test(text));
      const failure = diagnostics.find(({ severity, summary }) => severity === "error" && !isRefusal(summary));
      const gaveUp =
        command.lockTimeoutMs === undefined && diagnostics.find(({ summary }) => /state lock/.test(summary));
      const { summary } = failure ?? (gaveUp || {});
      if (summary) world.violate("converges", `${name} failed with no fault to blame: ${summary}`);
    }
    checkOverlap(this);
  }
}
