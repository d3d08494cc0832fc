/** A plan is plain data: one change for each object, and the state those changes start from. */
import type { AddressPattern, InstanceAddress, ProviderAddress } from "../base/address.ts";
import type { DeferralReason } from "../base/diagnostics.ts";
import type { ActionCause } from "../base/events.ts";
import type { Footprint } from "../base/footprint.ts";
import type { StateContents } from "../state/state.ts";
import type { Path } from "../values/path.ts";
import { isWhollyKnown, type Value } from "../values/value.ts";
import type { CheckResult, OnActionFailure } from "./program.ts";

export type PlanMode = "normal" | "destroy" | "refresh-only";

export type Action =
  "no-op" | "create" | "read" | "update" | "delete" | "delete-create" | "create-delete" | "forget" | "forget-create";

/** Spelt as in `show -json`. */
export type Reason =
  | "replace_because_tainted"
  | "replace_because_cannot_update"
  | "replace_by_request"
  | "replace_by_triggers"
  | "delete_because_no_resource_config"
  | "delete_because_no_module"
  | "delete_because_wrong_repetition"
  | "delete_because_count_index"
  | "delete_because_each_key"
  | "delete_because_no_move_target"
  | "delete_because_enabled_false"
  | "forgot_because_lifecycle_destroy_in_config"
  | "forgot_because_lifecycle_destroy_in_state"
  | "read_because_config_unknown"
  | "read_because_dependency_pending"
  | "read_because_check_nested";

export interface Change {
  readonly address: InstanceAddress;
  /** Where the last run left it, if it has moved. */
  readonly previousAddress?: InstanceAddress;
  readonly deposed?: string;
  readonly provider: ProviderAddress;
  readonly action: Action;
  readonly reason?: Reason;
  /** Both carry their sensitive marks, those from the schema included. */
  readonly before: Value;
  readonly after: Value;
  readonly beforeIdentity?: Value;
  readonly afterIdentity?: Value;
  readonly replacePaths?: readonly Path[];
  /** What the provider planned to keep, needed again to delete. */
  readonly private?: Uint8Array;
  readonly importing?: { readonly id: string } | { readonly identity: Value };
  /** The import has no block in the configuration: one is to be written from `before`. */
  readonly generatesConfig?: boolean;
  /** For a `create-delete`: the old object stays deposed until a later round. */
  readonly deleteDeferred?: boolean;
}

export interface DeferredChange {
  /** Its address, with `[*]` for each key that is not known. */
  readonly label: string;
  readonly reason: DeferralReason;
  /** How many objects the state has there. They are left as they are. */
  readonly existing: number;
  /** What is known of it. This is shown, and never applied. */
  readonly change: Change;
}

/** What a plan leaves to a later round. */
export interface Deferred {
  readonly changes: readonly DeferredChange[];
  /** The ids of the blocks that the apply leaves out. */
  readonly blocks: readonly string[];
  /** The ids of the blocks of which only some instances are planned. */
  readonly partialBlocks: readonly string[];
  /** The root outputs that could not be evaluated. */
  readonly outputs: readonly string[];
}

/** One run of an action. */
export interface ActionInvocation {
  readonly address: InstanceAddress;
  readonly provider: ProviderAddress;
  /** With its sensitive marks. */
  readonly config: Value;
  /** Absent if `-invoke` asked for it. */
  readonly trigger?: ActionCause;
  readonly onFailure?: OnActionFailure;
}

export interface OutputChange {
  readonly name: string;
  readonly action: "no-op" | "create" | "update" | "delete";
  /** Each is marked as a whole when its output is sensitive, and carries no other mark. */
  readonly before: Value;
  readonly after: Value;
}

/** What a person needs to settle a create in doubt. It holds no secret. */
export interface Evidence {
  /** The planned values that identify the object, by path. */
  readonly values: Readonly<Record<string, string>>;
  /** Whether the provider finds an object that answers to them. Absent if it cannot look. */
  readonly exists?: boolean;
  /** The `id` or `identity` argument of an import block for that object, as HCL. */
  readonly importBy?: string;
  readonly importId?: string;
  /** The state has an object at the address, so nothing can be imported there. */
  readonly occupied?: boolean;
}

/** An interrupted change that stays open. With none of its options, it lies outside the plan's targets. */
export interface PlanDoubt {
  readonly intent: string;
  readonly address: InstanceAddress;
  /** The plan sends the same create again, whose success ends the doubt. */
  readonly repeated?: boolean;
  /** It is repeated by having its provider take it up from its last checkpoint. */
  readonly resumed?: boolean;
  /** Only the user can settle it. */
  readonly evidence?: Evidence;
}

export interface Plan {
  readonly mode: PlanMode;
  readonly targets: readonly AddressPattern[];
  readonly excludes?: readonly AddressPattern[];
  /** RFC 3339. */
  readonly timestamp: string;
  /** In address order. Has every managed instance in scope, and the data sources that wait for the apply. */
  readonly changes: readonly Change[];
  /** What refreshing found: `update`, `delete`, or `no-op` for an object that only moved. */
  readonly drift: readonly Change[];
  /** Absent if there are none. Those of one change are in the order in which they run. */
  readonly invocations?: readonly ActionInvocation[];
  /** Absent if nothing is. */
  readonly deferred?: Deferred;
  readonly outputs: readonly OutputChange[];
  readonly checks: readonly CheckResult[];
  /** The stored state that this was planned from. `contents` is for one that was not stored yet. */
  readonly base: { readonly lineage: string; readonly serial: number; readonly contents?: string };
  /** What applying it must claim. Without one it needs the whole state. */
  readonly footprint?: Footprint;
  /** With a footprint: what the state held, so that other runs' changes since can be told from this plan's. */
  readonly stored?: StateContents;
  /** With a footprint: the blocks that depend on one that loses an object, but only key by key. */
  readonly pairedBlocks?: readonly string[];
  /** That state after moves, recovery, upgrades, refresh, imports and data reads. */
  readonly prior: StateContents;
  /** The interrupted changes that planning accounted for. Applying closes them. */
  readonly settledIntents: readonly string[];
  /** The interrupted creates that may or may not have happened, at their addresses after any move. */
  readonly doubts: readonly PlanDoubt[];
  /** The data sources that a destroy drops from the state. */
  readonly discardedData: readonly InstanceAddress[];
  /** Only refreshing, it read or dropped a data source, or changed an object's `create_before_destroy`. */
  readonly revisesState?: boolean;
  /** Only the objects that would change were read, so drift in the others is not in it. */
  readonly minimalRefresh?: boolean;
  /**
   * By address, or `output.NAME`: the places that another root's secrets reach. Neither `prior` nor a saved value keeps
   * their marks. Absent if there are none.
   */
  readonly inherited?: Readonly<Record<string, readonly Path[]>>;
  /** Planning failed part-way: this can be shown, never applied. */
  readonly errored: boolean;
}

/** One that can be applied beside other runs. */
export type SharedPlan = Plan & Required<Pick<Plan, "footprint" | "stored">>;

export function isShared(plan: Plan): plan is SharedPlan {
  return plan.footprint !== undefined && plan.stored !== undefined;
}

export function isReplacement(action: Action): boolean {
  return action === "delete-create" || action === "create-delete" || action === "forget-create";
}

/** It was made with `-invoke`. Its target is that action, and it leaves out nothing that was asked for. */
export function onlyInvokes({ invocations }: Plan): boolean {
  return invocations?.some(({ trigger }) => !trigger) ?? false;
}

/** Whether there is anything to approve. */
export function hasChanges(plan: Plan): boolean {
  if (plan.invocations) return true;
  if (plan.mode === "refresh-only") {
    // As in Terraform, an output that is no longer declared goes only along with some other change.
    const outputs = plan.outputs.filter(({ action }) => action !== "delete");
    return [...plan.drift, ...outputs].some(({ action, after }) => action !== "no-op" && isWhollyKnown(after));
  }
  return (
    plan.changes.some((change) => change.action !== "no-op" || change.previousAddress || change.importing) ||
    plan.outputs.some((output) => output.action !== "no-op")
  );
}
