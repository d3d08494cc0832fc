/**
 * Where a front end meets the engine. A program says what should exist; the engine pulls from it, with planned
 * values while planning and final ones while applying, and never sees an expression or a local.
 *
 * The engine asks about a block only after everything in its `dependencies` has settled. Methods report the
 * user's mistakes by throwing `DiagnosticError`.
 */
import type {
  AddressPattern,
  InstanceAddress,
  InstanceKey,
  ModulePath,
  ProviderAddress,
  ProviderSource,
  ResourceAddress,
} from "../base/address.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import type { ActionCause, ActionEvent } from "../base/events.ts";
import type { SourceRange } from "../base/source.ts";
import type { Path } from "../values/path.ts";
import type { BlockSchema, ProviderSchema } from "../values/schema.ts";
import type { Value } from "../values/value.ts";
import type { Tracer } from "./sharing/trace.ts";

export interface Program {
  readonly outline: Outline;
  /** One evaluation for each phase of a command. */
  open(host: Host): Evaluation;
}

export interface Outline {
  /** Where the two tools plan or apply differently, OpenTofu's way holds. */
  readonly opentofu?: boolean;
  /** By block id. Cycles among them are the engine's to report. */
  readonly blocks: ReadonlyMap<string, Block>;
  /** Provider blocks as written. A root default configuration that is not here is empty. */
  readonly providers: readonly ProviderBlock[];
  /** Every provider whose schema the program needs. */
  readonly sources: readonly ProviderSource[];
  /** Every module call, by its path without keys (`module.a.module.b`). */
  readonly modules: ReadonlyMap<string, CalledModule>;
  readonly moves: readonly Move[];
  readonly removals: readonly Removal[];
  readonly imports: readonly ImportBlock[];
  readonly unread: readonly UnreadDeclaration[];
  /** The ids of the blocks that wait, however indirectly, for this module as a whole. Its path has no keys. */
  waitersFor(module: string): readonly string[];
}

/** A block in a file that only OpenTofu reads. An orphan that it may account for is never destroyed. */
export interface UnreadDeclaration {
  readonly pattern: AddressPattern;
  readonly range: SourceRange;
}

export type RepetitionKind = "single" | "count" | "for_each" | "enabled";

export function takesKeys(repetition: RepetitionKind): boolean {
  return repetition === "count" || repetition === "for_each";
}

export interface CalledModule {
  readonly repetition: RepetitionKind;
  /** Of its repetition and `depends_on`. */
  readonly dependencies: readonly Dependency[];
  /** As in OpenTofu, its objects follow it when it gains or loses `count`. */
  readonly impliesMoves: boolean;
  readonly range: SourceRange;
}

/** A resource block that must settle first: the nearest one, looking through locals, variables and outputs. */
export interface Dependency {
  readonly block: string;
  /** Set when every reference names its instance by a literal key. */
  readonly keys?: readonly InstanceKey[];
}

/** A `resource`, `data`, `ephemeral` or `action` block. Its module path has no keys. */
export interface Block extends ResourceAddress {
  readonly id: string;
  readonly range: SourceRange;
  /** Without a key. */
  readonly provider: ProviderAddress;
  /** That provider has `for_each`, and each instance of this block picks a key. */
  readonly providerKeyed?: boolean;
  readonly repetition: RepetitionKind;
  /**
   * All that evaluating it needs: arguments, repetition, `depends_on`, conditions, triggers, provisioners and its
   * import blocks, and the repetition and `depends_on` of the modules around it. Never itself through `self`.
   */
  readonly dependencies: readonly Dependency[];
  /** For a data block, the managed blocks whose pending changes put its read off until the apply. */
  readonly readAfter: readonly string[];
  readonly createBeforeDestroy: boolean;
  readonly preventDestroy: boolean | "evaluated";
  /** Its objects are forgotten in place of being deleted. If that is `stored` with them, it outlives the block. */
  readonly skipDestroy?: "configured" | "stored";
  readonly ignoreChanges: "all" | readonly IgnoredPath[];
  readonly hasConditions: boolean;
  readonly hasTriggers: boolean;
  /** The events that its `action_trigger` blocks name, and the ids of their actions. Absent if it has none. */
  readonly actionTriggers?: { readonly events: ReadonlySet<ActionEvent>; readonly blocks: readonly string[] };
  readonly provisioners: readonly ProvisionerBlock[];
  /** The `check` block that holds this data source. Its errors are warnings, and every apply reads it again. */
  readonly check?: string;
}

export interface IgnoredPath {
  readonly path: Path;
  /** Its last step is written as a map key, `["name"]`. */
  readonly keyed?: boolean;
}

export interface ProvisionerBlock {
  readonly type: string;
  readonly when: "create" | "destroy";
  readonly onFailure: "fail" | "continue";
  readonly range: SourceRange;
}

/** Both have their marks. */
export interface Provisioning {
  readonly config: Value;
  /** An object of the arguments that the `connection` blocks set, as written. */
  readonly connection: Value;
}

export interface ProviderBlock {
  readonly address: ProviderAddress;
  /** It sets no argument, so `validate` leaves it alone. */
  readonly empty?: boolean;
  /** No block uses it, so `validate` leaves it alone. An object in the state still may. */
  readonly unused?: boolean;
  readonly range: SourceRange;
  readonly dependencies: readonly Dependency[];
}

export interface Move {
  /** The module that declares it, without keys. Both ends are relative to each instance of that module. */
  readonly module: ModulePath;
  readonly from: AddressPattern;
  readonly to: AddressPattern;
  readonly range: SourceRange;
}

export interface Removal {
  /** From the root, without keys. */
  readonly from: AddressPattern;
  readonly destroy: boolean;
  /** It spells out `destroy = true`, which overrules an object's stored `skip_destroy`. */
  readonly insists?: boolean;
  readonly provisioners: readonly ProvisionerBlock[];
  readonly range: SourceRange;
}

export interface ImportBlock {
  /** The target, without keys. The program may have no such block when its configuration is to be generated. */
  readonly to: ResourceAddress;
  readonly provider: ProviderAddress;
  readonly dependencies: readonly Dependency[];
  readonly range: SourceRange;
}

export interface ImportRequest {
  readonly to: InstanceAddress;
  readonly by: { readonly id: string } | { readonly identity: Value };
  readonly range: SourceRange;
}

/** The instances of a block within one instance of its module. */
export interface Expansion {
  readonly module: ModulePath;
  readonly keys: readonly InstanceKey[];
}

/** One entry of `replace_triggered_by`, in the same module instance. */
export interface Trigger {
  readonly resource: ResourceAddress;
  /** Absent when it names the whole resource. */
  readonly instance?: {
    readonly key: InstanceKey;
    readonly path: Path;
    /** For each step of the path, whether it is written in brackets. Absent if the language has one spelling. */
    readonly indexed?: readonly boolean[];
  };
  readonly range: SourceRange;
}

export type OnActionFailure = "halt" | "continue" | "taint";

/** One entry of a trigger's `actions`, whose condition holds. */
export interface TriggeredAction {
  readonly address: InstanceAddress;
  readonly trigger: ActionCause;
  readonly onFailure?: OnActionFailure;
  readonly range: SourceRange;
}

export type CheckStatus = "pass" | "fail" | "error" | "unknown";

export interface CheckResult {
  readonly kind: "resource" | "output" | "check" | "var";
  /** `module.a.var.size` */
  readonly configAddress: string;
  readonly status: CheckStatus;
  /** Undefined while it is not known which objects there are. */
  readonly objects?: readonly {
    readonly address: string;
    readonly status: CheckStatus;
    readonly failures: readonly string[];
  }[];
}

export interface Conclusion {
  /** The root outputs that could be evaluated, with their marks. Ephemeral ones are left out. */
  readonly outputs: ReadonlyMap<string, { readonly value: Value; readonly sensitive: boolean }>;
  /** Every root output in the program, evaluated or not. */
  readonly declaredOutputs: ReadonlySet<string>;
  readonly checks: readonly CheckResult[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface Evaluation {
  /** While validating, gives one stand-in instance, whose `count.index` or `each` is unknown. */
  expand(block: Block): Promise<readonly Expansion[]>;
  /** The instance's configuration, shaped by its schema, with marks. Ephemeral values only where they are allowed. */
  desired(address: InstanceAddress, caller?: Value): Promise<Value>;
  /** In order. Undefined if the instance of its module is gone. Asked only once every block has settled. */
  triggeredActions(address: InstanceAddress, event: ActionEvent): Promise<readonly TriggeredAction[] | undefined>;
  providerConfig(address: ProviderAddress): Promise<Value>;
  /** For a block that is `providerKeyed`. Undefined only for an orphan whose key nothing picks any more. */
  providerKey(address: InstanceAddress, orphaned: boolean): Promise<string | undefined>;
  preventsDestroy(address: InstanceAddress): Promise<boolean>;
  /** The `provider_meta` of the block's module for the block's provider. */
  providerMeta(block: Block): Promise<Value | undefined>;
  /** Throws if one fails, and records the result. Postconditions see `host.instance(address)` as `self`. */
  checkConditions(address: InstanceAddress, when: "precondition" | "postcondition"): Promise<void>;
  triggers(address: InstanceAddress): Promise<readonly Trigger[]>;
  /** A destroy provisioner must evaluate for an instance that is no longer in its block's expansion. */
  provisionerConfig(address: InstanceAddress, provisioner: ProvisionerBlock, self: Value): Promise<Provisioning>;
  imports(block: ImportBlock): Promise<readonly ImportRequest[]>;
  /** Where the argument at `path` was written, or else the nearest thing around it that was. */
  rangeOf(owner: Block | ProviderAddress, path: Path): SourceRange | undefined;
  /**
   * Evaluates what nothing has asked for yet (locals, variables, outputs, checks), leaving out whatever depends on
   * a block that has not settled. Does not repeat a diagnostic that it has already thrown.
   */
  conclude(): Promise<Conclusion>;
  /** Asked only once the phase is over. */
  trace(): Promise<Tracer>;
}

export interface Host {
  /** `validate` has unknown inputs and no values: the program makes its own unknowns. */
  readonly phase: "validate" | "plan" | "apply";
  /** Everything is being destroyed: values are the prior ones, conditions and outputs are not evaluated. */
  readonly destroying: boolean;
  /** The run only refreshes or destroys, and builds nothing on a failed condition, so that is just a warning. */
  readonly conditionsWarn?: boolean;
  /** `-target` or `-exclude` is in use. */
  readonly partial: boolean;
  /** RFC 3339: when the plan was made. */
  readonly planTimestamp: string;
  schema(source: ProviderSource): ProviderSchema;
  provisionerSchema(type: string): BlockSchema | undefined;
  /** False for a block that failed, was skipped or is outside the targets, unless the instances with `keys` were written. */
  isSettled(blockId: string, keys?: Iterable<InstanceKey>): boolean;
  /** One object, or a tuple or object of them, as the block's repetition says. Remembered between calls. */
  resource(address: ResourceAddress): Value;
  /** Undefined if there is no such instance. A dependency with `keys` must be read this way. */
  instance(address: InstanceAddress): Value | undefined;
  callFunction(source: ProviderSource, name: string, args: readonly Value[]): Promise<Value>;
  warn(diagnostic: Diagnostic): void;
}
