// The real front end and engine over the lab provider, with a state in memory that several applies share.
import assert from "node:assert/strict";
import { BUILTIN_TERRAFORM } from "../../src/base/address.ts";
import { conflicts } from "../../src/base/footprint.ts";
import { createProgram, filesInMemory, loadConfiguration } from "../../src/config/index.ts";
import { Engine } from "../../src/engine/engine.ts";
import { restorePlan, savePlan, valueReader, ValueWriter } from "../../src/engine/plan-json.ts";
import type { Plan } from "../../src/engine/plan.ts";
import type { PlanOptions } from "../../src/engine/planning/draft.ts";
import { ProviderPool } from "../../src/engine/run/provider-pool.ts";
import { Scheduler } from "../../src/engine/scheduling/scheduler.ts";
import { terraformProviderFactory } from "../../src/providers/terraform/index.ts";
import { parseState, serializeState } from "../../src/state/format.ts";
import type { Recorder } from "../../src/state/recorder.ts";
import { EMPTY_STATE, type InstanceState, putInstance } from "../../src/state/state.ts";
import { WorkingState } from "../../src/state/working-state.ts";
import { LabCloud } from "./lab-provider.ts";
import { seededRandom, virtualClock } from "./virtual-clock.ts";

type Files = string | Record<string, string>;

export interface Saved {
  readonly files: Files;
  readonly plan: Plan;
}

const unexpected = (): never => assert.fail("The lab has only local modules and its own state.");
const errorsIn = (diagnostics) => diagnostics.filter(({ severity }) => severity === "error");

export const clashes = (a: Saved, b: Saved) => conflicts(a.plan.footprint!, b.plan.footprint!);

export class SharedLab {
  readonly clock = virtualClock();
  readonly cloud = new LabCloud(this.clock);
  readonly openIntents = new Map();
  readonly #random = seededRandom(1);
  readonly #live = new Set<Saved>();
  #state = EMPTY_STATE;

  get state() {
    return JSON.parse(serializeState(this.#state).toString());
  }

  get outputs() {
    return Object.fromEntries(Object.entries<{ value }>(this.state.outputs).map(([name, { value }]) => [name, value]));
  }

  get checks() {
    return Object.fromEntries((this.state.check_results ?? []).map(({ config_addr, status }) => [config_addr, status]));
  }

  stored(address: string) {
    return this.#state.instances.get(address)?.current;
  }

  /** As it comes back from a file. */
  async plan(files: Files, options: PlanOptions = {}): Promise<Saved> {
    const source = { state: this.#state, openIntents: this.openIntents };
    const { plan, diagnostics } = await (await this.#engine(files)).plan(source, { footprint: true, ...options });
    assert.deepEqual(errorsIn(diagnostics), []);
    const writer = new ValueWriter();
    const text = JSON.stringify(savePlan(plan!, writer));
    return { files, plan: restorePlan(JSON.parse(text), valueReader(writer.types)) };
  }

  /** The lines of the refusal. Empty if it can be applied. */
  async stale({ files, plan }: Saved, { shared = true } = {}) {
    const recorder = this.#recorder(undefined, undefined, shared);
    const found = await (await this.#engine(files)).staleness(plan, recorder);
    return found ? (found.detail!.match(/(?<= {2}- ).*/g) ?? [found.summary]) : [];
  }

  async apply(files: Files, options: PlanOptions = {}) {
    return this.together(await this.plan(files, options));
  }

  /** All begin from the state as it is now, and end in the order given. Gives the last one's warnings. */
  async together(...runs: Saved[]) {
    for (const [i, run] of runs.entries())
      for (const other of runs.slice(0, i)) assert.deepEqual(clashes(run, other), []);
    const engines = await Promise.all(runs.map(({ files }) => this.#engine(files)));
    let last;
    const all = runs.map((run, i) => {
      this.#live.add(run);
      return (last = engines[i]!.apply(run.plan, this.#recorder(run, last)));
    });
    assert.deepEqual(errorsIn((await Promise.all(all)).flat()), []);
    return (await last).map(({ summary }) => summary);
  }

  #recorder(run: Saved | undefined, turn: Promise<unknown> | undefined, shared = true): Recorder {
    const state = new WorkingState(this.#state);
    const committed: InstanceState[] = [];
    const store = ({ instances: more = [], outputs, checkResults }) => {
      const instances = new Map(this.#state.instances);
      for (const instance of [...committed, ...more]) putInstance(instances, instance);
      const next = { lineage: "lab", serial: this.#state.serial + 1, instances, outputs, checkResults };
      this.#state = parseState(serializeState(next), "the lab");
      this.#live.delete(run!);
    };
    const concludeShared = async (end) => {
      await turn;
      const others = [...this.#live].filter((other) => other !== run).map(({ plan }) => plan.footprint);
      store(await end(this.#state, others));
    };
    return {
      state,
      openIntents: this.openIntents,
      lost: new AbortController().signal,
      begin: async () => "intent",
      checkpoint: async () => {},
      async commit(instances) {
        const claimed = run!.plan.footprint?.writes;
        for (const { address } of instances)
          assert.ok(claimed?.includes(address.text) ?? true, `${address.text} is not claimed`);
        state.put(instances);
        committed.push(...instances);
      },
      conclude: async (results) => store(results),
      ...(shared && { concludeShared }),
    };
  }

  async #engine(files: Files) {
    const { clock, cloud } = this;
    const { signal } = new AbortController();
    const texts = new Map(Object.entries(typeof files === "string" ? { "main.tf": files } : files));
    const configuration = await loadConfiguration({ files: filesInMemory(texts), resolveModule: unexpected });
    const builtin = terraformProviderFactory({ readRemoteState: unexpected, random: this.#random });
    return new Engine({
      clock,
      signal,
      random: this.#random,
      emit: () => {},
      program: createProgram(configuration, { workspace: "default", cwd: "/", clock }),
      providers: new ProviderPool((source) => (source === BUILTIN_TERRAFORM ? builtin : cloud.factory()), signal),
      scheduler: new Scheduler({ clock }),
      provisioners: new Map(),
      settings: {},
    });
  }
}
