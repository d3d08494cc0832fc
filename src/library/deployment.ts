/** The library's operations. Each turns its options into a request to the service, and the result into plain data. */
import { fail, hasErrors } from "../base/diagnostics.ts";
import { relevanceIn } from "../config/relevance.ts";
import { importBlock, openDoubts } from "../engine/in-doubt.ts";
import { hasChanges, type Plan as EnginePlan } from "../engine/plan.ts";
import { accept } from "../service/context.ts";
import { init, type InitRequest } from "../service/init.ts";
import { encodePlan, parsePlanFile } from "../service/plan-file.ts";
import { validate } from "../service/project.ts";
import {
  parseDoubtAddress,
  parseExclusion,
  parseImportAddress,
  parseReplacement,
  parseTarget,
  type RequestOptions,
} from "../service/request.ts";
import type { ChangeRequest } from "../service/request.ts";
import { type AppliedRun, apply, applySaved, importIntoState, unattended, withPlan } from "../service/run.ts";
import { readCurrentState } from "../service/state/access.ts";
import { selectInstances } from "../state/surgery.ts";
import { testLoader } from "../testing/files/loader.ts";
import { renderPlan } from "../ui/plan.ts";
import { PLAIN } from "../ui/style.ts";
import type * as api from "./api.ts";
import { operate, type LibraryCall, problemOf, type WorkingDirectory } from "./operation.ts";
import { LocalRoots } from "./roots.ts";
import { plainOutputs, plainSummary } from "./values.ts";

const VARIABLES_FILE = "<variables>.json";

type PlanOptions = api.ChangeOptions & { readonly destroy?: boolean };

function summaryOf(plan: EnginePlan, { warnings }: LibraryCall): api.Summary {
  return { ...plainSummary(plan), warnings: warnings() };
}

function appliedOf(applied: AppliedRun | undefined, operation: LibraryCall): api.Applied {
  // An unattended apply throws its errors and declines nothing.
  const { done, outputs } = applied!;
  return { ...summaryOf(done, operation), outputs: plainOutputs(outputs) };
}

export class LocalDeployment implements api.Deployment {
  readonly #place: WorkingDirectory;
  readonly #options: RequestOptions;

  constructor(place: WorkingDirectory, { variables = {}, lockTimeoutMs, parallelism }: api.DeploymentOptions) {
    const file = { kind: "file", text: VARIABLES_FILE, contents: JSON.stringify(variables) } as const;
    this.#place = { ...place, variables: [file] };
    this.#options = { variables: [file], lockTimeoutMs, parallelism: parallelism === 0 ? undefined : parallelism };
  }

  init(options: api.InitOptions = {}): Promise<void> {
    return operate(this.#place, options, ({ context }) =>
      init(context, this.#initRequest(options), (_code, message) => context.emit({ type: "notice", message })),
    );
  }

  plan(options: PlanOptions = {}): Promise<api.Plan> {
    return operate(this.#place, options, (operation) =>
      withPlan(operation.context, this.#request(options), async (run) => {
        accept(operation.context, run.diagnostics);
        const [plan, schemas] = [run.plan!, run.engine.schema];
        const text = renderPlan(plan, schemas, PLAIN, relevanceIn(run.project.configuration, plan, schemas));
        const doubts = openDoubts(plan).map(({ address, evidence }) => {
          const { values, exists, importId } = evidence;
          return { address: address.text, values, exists, importId, importBlock: importBlock(address, evidence) };
        });
        const file = await encodePlan(plan, run);
        return { ...summaryOf(plan, operation), hasChanges: hasChanges(plan), doubts, text, file };
      }),
    );
  }

  apply(options: PlanOptions = {}): Promise<api.Applied> {
    return operate(this.#place, options, async (operation) => {
      const { context } = operation;
      return appliedOf(await apply(context, this.#request(options), unattended(context)), operation);
    });
  }

  destroy(options: api.ChangeOptions = {}): Promise<api.Applied> {
    return this.apply({ ...options, destroy: true });
  }

  applyPlan({ file }: Pick<api.Plan, "file">, options: api.ChangeOptions = {}): Promise<api.Applied> {
    return operate(this.#place, options, async (operation) => {
      const { context } = operation;
      const saved = await parsePlanFile(context, Buffer.from(file), "the plan");
      return appliedOf(await applySaved(context, saved, this.#runOptions(options), unattended(context)), operation);
    });
  }

  outputs(options: api.RunOptions = {}): Promise<api.Outputs> {
    return operate(this.#place, options, async ({ context }) =>
      plainOutputs((await readCurrentState(context)).outputs),
    );
  }

  validate(options: api.RunOptions = {}): Promise<api.Validation> {
    const work = async ({ context }: LibraryCall): Promise<api.Validation> => {
      const diagnostics = await validate(context, this.#options.variables, testLoader());
      context.signal.throwIfAborted();
      return { valid: !hasErrors(diagnostics), problems: diagnostics.map(problemOf) };
    };
    return operate(this.#place, options, work, { usesState: false });
  }

  convert(options: api.RunOptions & { readonly dryRun?: boolean } = {}): Promise<api.Converted> {
    const request = { variables: this.#options.variables, dryRun: options.dryRun };
    return operate(this.#place, options, async ({ context }) =>
      (await import("../service/convert.ts")).convert(context, request),
    );
  }

  test(options: api.TestOptions = {}): Promise<api.TestResults> {
    return operate(this.#place, options, async ({ context }) =>
      (await import("./testing.ts")).test(context, this.#runOptions({}), options),
    );
  }

  withMocks<T>(
    mocks: api.Mocks,
    work: (mocked: api.MockedDeployment) => Promise<T>,
    options: api.RunOptions = {},
  ): Promise<T> {
    return operate(this.#place, options, async ({ context }) =>
      (await import("./testing.ts")).withMocks(context, this.#runOptions({}), mocks, work),
    );
  }

  import(address: string, id: string, options: api.RunOptions = {}): Promise<Pick<api.Summary, "warnings">> {
    return operate(this.#place, options, async ({ context, warnings }) => {
      await importIntoState(context, { ...this.#runOptions({}), mode: "import", to: parseImportAddress(address), id });
      return { warnings: warnings() };
    });
  }

  stateList(options: api.RunOptions & { readonly addresses?: readonly string[] } = {}): Promise<string[]> {
    return operate(this.#place, options, async ({ context }) => {
      const patterns = options.addresses?.map(parseTarget);
      if (patterns?.length === 0) return [];
      const { instances } = await readCurrentState(context);
      return selectInstances(instances, patterns ?? []).map(({ address }) => address.text);
    });
  }

  all(filter: api.RootFilter = {}): api.Roots {
    return new LocalRoots(this.#place, filter, {
      change: (options) => this.#request(options),
      init: (options) => this.#initRequest(options),
    });
  }

  #initRequest({ backendConfig = {}, upgrade }: api.InitOptions): InitRequest {
    const overrides = Object.entries(backendConfig).map(([name, value]) => ({ name, text: `${value}` }));
    const { variables, lockTimeoutMs } = this.#runOptions({});
    const backend = { lockTimeoutMs, overrides: overrides.length > 0 ? overrides : undefined };
    return { variables, backend, upgrade, loadTests: testLoader() };
  }

  #runOptions({ retryInDoubt, suppressForgetErrors }: api.ChangeOptions): RequestOptions {
    const { parallelism = 1, lockTimeoutMs = 0 } = this.#options;
    if (!Number.isInteger(parallelism) || parallelism < 0)
      fail("Invalid option", "parallelism must be a whole number.");
    if (!(lockTimeoutMs >= 0)) fail("Invalid option", "lockTimeoutMs must be zero or more.");
    const retry = typeof retryInDoubt === "object" ? retryInDoubt.map(parseDoubtAddress) : retryInDoubt;
    return { ...this.#options, takesTurns: true, retryInDoubt: retry, suppressForgetErrors };
  }

  #request(options: PlanOptions): ChangeRequest {
    const { targets, excludes, targetFiles, excludeFiles, replace = [], refresh, defer } = options;
    // To the service, no target means everything. A list that happens to be empty must not.
    if ((targets ?? targetFiles) && !targets?.length && !targetFiles?.length)
      fail("No targets", "The list of targets is empty. To take in everything, leave it out.");
    const selection = {
      targets: targets?.map(parseTarget),
      excludes: excludes?.map(parseExclusion),
      targetFiles,
      excludeFiles,
    };
    const shared = { ...this.#runOptions(options), ...selection };
    if (!options.destroy) return { ...shared, mode: "normal", refresh, defer, replace: replace.map(parseReplacement) };
    if (replace.length > 0) fail("Unsupported plan mode", "A destroy replaces nothing.");
    if (refresh === "minimal")
      fail("Incompatible refresh options", "A destroy changes every object, and so reads each.");
    return { ...shared, mode: "destroy", refresh, defer };
  }
}
