/** The types of `tandem-iac/library`. */
import type { RunEvent } from "../base/events.ts";

export type { RunEvent };

export interface DeploymentOptions {
  /** The folder that holds the `.tf` and `.tandem.ts` files. */
  readonly dir: string;
  /** All that the program, the providers and the backend see. By default, a copy of the process's own. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Values that JSON can hold. They come before `.tfvars` files and `TF_VAR_NAME`. */
  readonly variables?: Readonly<Record<string, unknown>>;
  /** Deployments that share a folder need a workspace each, or a backend configuration and a `dataDir` each. */
  readonly workspace?: string;
  /** In place of `.terraform`. Relative to `dir`. */
  readonly dataDir?: string;
  readonly parallelism?: number;
  /** How long to wait for the state lock. Without it, a call waits only for this process's other calls. */
  readonly lockTimeoutMs?: number;
  /** As TANDEM_LOCK_SCOPE. With "resources", applies that do not conflict run together on one state. */
  readonly lockScope?: "state" | "resources";
}

export interface RunOptions {
  /** Once it aborts nothing new starts, what is in flight is recorded, and the lock is released. */
  readonly signal?: AbortSignal;
  /** If it throws, the run stops as if aborted. */
  readonly onEvent?: (event: RunEvent) => void;
}

export interface InitOptions extends RunOptions {
  readonly upgrade?: boolean;
  readonly backendConfig?: Readonly<Record<string, string | number | boolean>>;
}

export interface ChangeOptions extends RunOptions {
  /** Put off what cannot be planned yet. `apply` and `destroy` then go on in rounds. By default, as the settings say. */
  readonly defer?: boolean;
  /** Addresses, such as `module.app` or `aws_instance.web[0]`. */
  readonly targets?: readonly string[];
  /** Addresses to leave out, with whatever needs them. Not together with targets. */
  readonly excludes?: readonly string[];
  /** Files with an address on each line, relative to the folder. */
  readonly targetFiles?: readonly string[];
  readonly excludeFiles?: readonly string[];
  /** Let a destroy succeed although `destroy = false` leaves objects behind. */
  readonly suppressForgetErrors?: boolean;
  readonly replace?: readonly string[];
  /** With `"minimal"`, only the objects that would change are read. */
  readonly refresh?: boolean | "minimal";
  /** Take it that the creates in doubt, or those at these addresses, left nothing behind. */
  readonly retryInDoubt?: boolean | readonly string[];
}

export interface Problem {
  readonly severity: "error" | "warning";
  readonly summary: string;
  readonly detail?: string;
  readonly code?: string;
  /** In a call on many roots, the one that it concerns. `file` is named from there. */
  readonly root?: string;
  readonly address?: string;
  readonly file?: string;
  readonly line?: number;
}

export interface ResourceChange {
  readonly address: string;
  /** Set for an old object that a replacement left behind. */
  readonly deposed?: string;
  readonly action:
    "create" | "read" | "update" | "delete" | "delete-create" | "create-delete" | "forget" | "forget-create";
  /** The attributes as planned, with `"(sensitive value)"` and `"(known after apply)"` in place of such values. */
  readonly before: Readonly<Record<string, unknown>> | null;
  readonly after: Readonly<Record<string, unknown>> | null;
}

export interface Summary {
  readonly counts: {
    readonly add: number;
    readonly change: number;
    readonly remove: number;
    readonly import: number;
    /** How many invocations of actions there are, if any. */
    readonly actions?: number;
  };
  /** What is left to a later round. Absent if the plan defers nothing. */
  readonly deferred?: readonly { readonly address: string; readonly reason: string }[];
  /** Without those that do nothing. */
  readonly changes: readonly ResourceChange[];
  readonly warnings: readonly Problem[];
}

/** A create that an earlier run sent without learning the result. */
export interface Doubt {
  readonly address: string;
  /** The planned values that identify the object, by path. None is sensitive. */
  readonly values: Readonly<Record<string, string>>;
  /** Whether the provider finds such an object. Absent if it cannot look. */
  readonly exists?: boolean;
  /** What `import` takes for that object, or else an import block for it, in HCL. */
  readonly importId?: string;
  readonly importBlock?: string;
}

export interface Plan extends Summary {
  /** While there is one, applying the plan rejects. */
  readonly doubts: readonly Doubt[];
  /** Also true when only outputs, moves or imports are planned. */
  readonly hasChanges: boolean;
  /** As `tandem plan` prints it, with sensitive values hidden. */
  readonly text: string;
  /** What `tandem plan -out` writes. It can hold secrets. */
  readonly file: Uint8Array;
}

export type Outputs = Readonly<Record<string, { readonly value: unknown; readonly sensitive: boolean }>>;

export interface Applied extends Summary {
  readonly outputs: Outputs;
}

export interface Validation {
  readonly valid: boolean;
  readonly problems: readonly Problem[];
}

export interface Converted {
  /** The program's name and its text. */
  readonly file: string;
  readonly program: string;
  /** How many blocks, local values and settings it declares. */
  readonly converted: number;
  /** Those that stay in HCL, each with its place in the original. */
  readonly kept: readonly {
    readonly address: string;
    readonly file: string;
    readonly line: number;
    readonly reason: string;
  }[];
  /** The names under which the files that were changed or removed are kept. */
  readonly originals: readonly string[];
}

export interface TestOptions extends RunOptions {
  /** The paths of the only test files to run. */
  readonly filter?: readonly string[];
  /** By default, `tests`. */
  readonly testDirectory?: string;
}

export interface TestRun {
  readonly file: string;
  readonly name: string;
  /** `fail` is for an assertion, and `error` for anything else. */
  readonly status: "pass" | "fail" | "error" | "skip";
  readonly problems: readonly Problem[];
}

export interface TestResults {
  readonly passed: boolean;
  readonly runs: readonly TestRun[];
  /** Those that belong to no run, such as a failed cleanup. */
  readonly problems: readonly Problem[];
  /** As `tandem test` prints it. */
  readonly text: string;
}

type Values = Readonly<Record<string, unknown>>;

/** What providers would compute. Whatever is not given is made up. */
export interface Mocks {
  /** By resource type. */
  readonly resources?: Readonly<Record<string, Values>>;
  /** By data source type. */
  readonly data?: Readonly<Record<string, Values>>;
  /** By the address of a resource, a data source or a module call. They take the place of those by type. */
  readonly overrides?: Readonly<Record<string, Values>>;
  /** The objects that are given values have them in a plan too, and not only after the apply. */
  readonly duringPlan?: boolean;
}

export interface MockedOptions {
  /** They come before the deployment's own. */
  readonly variables?: Values;
}

export interface MockedResult extends Summary {
  /** The attributes of each resource and data source, by address, masked as in `changes`. */
  readonly resources: Readonly<Record<string, Values>>;
  readonly outputs: Values;
}

/** Its calls share one state, which starts empty. Each rejects with a `DeploymentError` if it fails. */
export interface MockedDeployment {
  plan(options?: MockedOptions): Promise<MockedResult>;
  apply(options?: MockedOptions): Promise<MockedResult>;
}

/** Each part picks roots, with their dependents. With both, those that both pick. */
export interface RootFilter {
  /** The roots at and beneath these paths, which may hold wildcards. */
  readonly paths?: readonly string[];
  /** The roots that changed since this git ref. */
  readonly changedSince?: string;
}

export type RootsOptions = RunOptions &
  Pick<ChangeOptions, "defer" | "refresh" | "retryInDoubt" | "suppressForgetErrors">;

export interface RootResult extends Omit<Summary, "warnings"> {
  /** A root that is `deferred` has no plan yet, or after an apply still has changes to come. */
  readonly status: "planned" | "applied" | "deferred" | "failed" | "skipped";
  /** The roots that it waits for, or whose failure stopped it. */
  readonly because: readonly string[];
  /** Once it is applied. */
  readonly outputs?: Outputs;
}

export interface RootsResult extends Pick<Summary, "counts" | "warnings"> {
  /** By their paths from the folder, in the order in which they run. */
  readonly roots: Readonly<Record<string, RootResult>>;
  /** Nothing is deferred. */
  readonly complete: boolean;
}

export type RootsPlan = RootsResult & Pick<Plan, "hasChanges" | "text" | "file">;

/** If a root fails, the others that can go on do so. The call then rejects with a `DeploymentError` that has `roots`. */
export interface Roots {
  /** Initializes each root, with one copy of each plugin for all. */
  init(options?: InitOptions): Promise<void>;
  validate(options?: RunOptions): Promise<Validation>;
  plan(options?: RootsOptions & { readonly destroy?: boolean }): Promise<RootsPlan>;
  /** Plans and applies in rounds, asking nobody. */
  apply(options?: RootsOptions): Promise<RootsResult>;
  /** Applies exactly this plan, or changes nothing if any part of it is stale. The filter has no say. */
  applyPlan(plan: Pick<Plan, "file">, options?: RunOptions & Pick<ChangeOptions, "retryInDoubt">): Promise<RootsResult>;
  destroy(options?: RootsOptions): Promise<RootsResult>;
  /** As stored, by root. */
  outputs(options?: RunOptions): Promise<Readonly<Record<string, Outputs>>>;
}

/** Each method rejects with a `DeploymentError` if it fails or is cut short. */
export interface Deployment {
  /** Installs modules and providers, sets up the backend and writes the bindings. */
  init(options?: InitOptions): Promise<void>;
  plan(options?: ChangeOptions & { readonly destroy?: boolean }): Promise<Plan>;
  /** Plans and applies, asking nobody. */
  apply(options?: ChangeOptions): Promise<Applied>;
  /** Applies exactly this plan, or refuses if the state has changed since. */
  applyPlan(plan: Pick<Plan, "file">, options?: RunOptions & Pick<ChangeOptions, "retryInDoubt">): Promise<Applied>;
  destroy(options?: Omit<ChangeOptions, "replace">): Promise<Applied>;
  outputs(options?: RunOptions): Promise<Outputs>;
  /** Checks the configuration for any values of its variables. A mistake in it is a result, and does not reject. */
  validate(options?: RunOptions): Promise<Validation>;
  /** Turns the folder's HCL into a TypeScript program. With `dryRun`, no file changes. */
  convert(options?: RunOptions & { readonly dryRun?: boolean }): Promise<Converted>;
  /** Runs the test files. A test that fails is a result, and does not reject. */
  test(options?: TestOptions): Promise<TestResults>;
  /** Runs `work` with every provider mocked. It reaches no cloud, and neither reads nor writes the real state. */
  withMocks<T>(mocks: Mocks, work: (mocked: MockedDeployment) => Promise<T>, options?: RunOptions): Promise<T>;
  /** Brings an existing object into the state, under a resource that the configuration declares. */
  import(address: string, id: string, options?: RunOptions): Promise<Pick<Summary, "warnings">>;
  /** The root modules beneath the folder, to be planned and applied as one. */
  all(filter?: RootFilter): Roots;
  /** The addresses of the instances in the state, or of those under these modules and resources. */
  stateList(options?: RunOptions & { readonly addresses?: readonly string[] }): Promise<string[]>;
}

export class DeploymentError extends Error {
  override readonly name = "DeploymentError";
  /** The errors, and any warnings. */
  readonly problems: readonly Problem[];
  /** How each root stands, if the call was on many and got as far as running them. */
  declare roots?: RootsResult["roots"];

  /** `cause` is the signal's reason, or what `onEvent` threw, if either stopped the run. */
  constructor(message: string, problems: readonly Problem[], cause?: unknown) {
    super(message, cause === undefined ? {} : { cause });
    this.problems = problems;
  }
}
