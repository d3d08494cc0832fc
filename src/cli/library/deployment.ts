/** The library's operations. They take the same steps as the commands, and give data in place of printing. */
import { fail } from "../../base/diagnostics.ts";
import { stringifyJson } from "../../base/json.ts";
import { filesOnDisk } from "../../config/load/files.ts";
import { readVariableInputs } from "../../config/variables/inputs.ts";
import type { VariableInputs } from "../../config/variables/inputs.ts";
import { hasChanges } from "../../engine/plan.ts";
import type { Plan as EnginePlan } from "../../engine/plan.ts";
import type { StoredOutput } from "../../state/state.ts";
import { renderPlan } from "../../ui/plan.ts";
import { relevanceIn } from "../../ui/relevance.ts";
import { PLAIN } from "../../ui/style.ts";
import { countChanges } from "../../ui/summary.ts";
import { valueToJson } from "../../values/json-codec.ts";
import { unmarkDeep } from "../../values/value.ts";
import type { BackendChoice } from "../backend/index.ts";
import { command as initCommand } from "../commands/init.ts";
import { Arguments } from "../flags.ts";
import { withSavedPlan } from "../run/apply.ts";
import { PLAN_FLAGS, planOptions } from "../run/flags.ts";
import { backendOf, withLockedRun } from "../run/locked.ts";
import type { LockedRun } from "../run/locked.ts";
import { encodePlan, parsePlanFile } from "../run/plan-file.ts";
import { accept, loadProject, requireFiles } from "../run/project.ts";
import type { Project } from "../run/project.ts";
import { readCurrentState } from "../state-access.ts";
import type * as api from "./api.ts";
import { operate } from "./operation.ts";
import type { Operation, Place } from "./operation.ts";

const VARIABLES_FILE = "<variables>.json";

type PlanRequest = api.ChangeOptions & { readonly destroy?: boolean };
type FlagValue = string | number | boolean | undefined;

interface Planned extends LockedRun {
  readonly plan: EnginePlan;
  readonly project: Project;
  readonly backend: BackendChoice;
}

function words(flags: Readonly<Record<string, FlagValue | readonly string[]>>): string[] {
  return Object.entries(flags).flatMap(([name, given]) => [given ?? []].flat().map((value) => `-${name}=${value}`));
}

function plainOutputs(outputs: ReadonlyMap<string, StoredOutput>): api.Outputs {
  return Object.fromEntries(
    Array.from(outputs, ([name, { value, sensitive }]) => {
      const text = stringifyJson(valueToJson(unmarkDeep(value), value.type));
      return [name, { value: JSON.parse(text) as unknown, sensitive }];
    }),
  );
}

function summaryOf(plan: EnginePlan, { warnings }: Operation): api.Summary {
  const changes = plan.changes.flatMap(({ address, action }) =>
    action === "no-op" ? [] : [{ address: address.text, action }],
  );
  return { counts: countChanges(plan), changes, warnings: warnings() };
}

async function carryOut(
  operation: Operation,
  { engine, session }: LockedRun,
  plan: EnginePlan,
  retryInDoubt?: boolean,
): Promise<api.Applied> {
  accept(operation.context, await engine.apply(plan, session, { retryInDoubt }));
  return { ...summaryOf(plan, operation), outputs: plainOutputs(session.state.outputs) };
}

export class LocalDeployment implements api.Deployment {
  readonly #place: Place;
  readonly #variables: string;
  readonly #lockFlags: readonly string[];
  readonly #parallelism: number | undefined;

  constructor(place: Place, { variables = {}, lockTimeoutMs, parallelism }: api.DeploymentOptions) {
    this.#place = place;
    this.#variables = JSON.stringify(variables);
    this.#lockFlags = words({ "lock-timeout": lockTimeoutMs === undefined ? undefined : `${lockTimeoutMs}ms` });
    this.#parallelism = parallelism;
  }

  init(options: api.InitOptions = {}): Promise<void> {
    const settings = Object.entries(options.backendConfig ?? {}).map(([name, value]) => `${name}=${value}`);
    const flags = [...this.#lockFlags, ...words({ upgrade: options.upgrade, "backend-config": settings })];
    return operate(this.#place, options, async ({ context }) => {
      await initCommand.run(context, new Arguments(flags, initCommand.flags));
    });
  }

  plan(options: PlanRequest = {}): Promise<api.Plan> {
    return this.#withPlan(
      options,
      "OperationTypePlan",
      async (operation, { plan, project, backend, engine, installed }) => ({
        ...summaryOf(plan, operation),
        hasChanges: hasChanges(plan),
        text: renderPlan(plan, engine.schema, PLAIN, relevanceIn(project.configuration, plan, engine.schema)),
        file: await encodePlan(plan, project, backend, installed),
      }),
    );
  }

  apply(options: PlanRequest = {}): Promise<api.Applied> {
    return this.#withPlan(options, "OperationTypeApply", (operation, run) =>
      carryOut(operation, run, run.plan, options.retryInDoubt),
    );
  }

  destroy(options: api.ChangeOptions = {}): Promise<api.Applied> {
    return this.apply({ ...options, destroy: true });
  }

  applyPlan({ file }: Pick<api.Plan, "file">, options: api.ChangeOptions = {}): Promise<api.Applied> {
    return operate(this.#place, options, async (operation) => {
      const { context } = operation;
      const saved = await parsePlanFile(context, Buffer.from(file), "the plan");
      return withSavedPlan(context, this.#arguments({}), saved, this.#inputs(), (run) =>
        carryOut(operation, run, saved.plan, options.retryInDoubt),
      );
    });
  }

  outputs(options: api.RunOptions = {}): Promise<api.Outputs> {
    return operate(this.#place, options, async ({ context }) =>
      plainOutputs((await readCurrentState(context, this.#arguments({}))).outputs),
    );
  }

  #arguments({ targets: target, replace, refresh, destroy, retryInDoubt }: PlanRequest): Arguments {
    // On a command line, no target means everything. A list that happens to be empty must not.
    if (target?.length === 0) fail("No targets", "The list of targets is empty. To take in everything, leave it out.");
    const flags = { target, replace, refresh, destroy, "retry-in-doubt": retryInDoubt, parallelism: this.#parallelism };
    return new Arguments([...this.#lockFlags, ...words(flags)], PLAN_FLAGS);
  }

  #inputs(): VariableInputs {
    const disk = filesOnDisk(this.#place.cwd);
    const files = {
      ...disk,
      read: (name: string): string => (name === VARIABLES_FILE ? this.#variables : disk.read(name)),
    };
    return readVariableInputs({ files, env: this.#place.env, args: [{ kind: "file", text: VARIABLES_FILE }] });
  }

  #withPlan<T>(
    options: PlanRequest,
    lockedFor: string,
    work: (operation: Operation, run: Planned) => Promise<T>,
  ): Promise<T> {
    return operate(this.#place, options, async (operation) => {
      const { context } = operation;
      const args = this.#arguments(options);
      const project = await loadProject(context, this.#inputs());
      if (!options.destroy) requireFiles(project);
      const backend = backendOf(context, project);
      return withLockedRun(context, args, { project, backend, operation: lockedFor }, async (run) => {
        const { plan, diagnostics } = await run.engine.plan(run.session, planOptions(args));
        accept(context, diagnostics);
        return work(operation, { ...run, plan: plan!, project, backend });
      });
    });
  }
}
