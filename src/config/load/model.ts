/** A configuration as loaded: every declaration decoded, and every expression still unevaluated. */
import type { AddressPattern, ModulePath, ProviderSource, ResourceMode } from "../../base/address.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { ModuleSource } from "../../base/module-source.ts";
import type { SourceRange } from "../../base/source.ts";
import type { Constraint } from "../../base/versions.ts";
import type { ProvisionerBlock, UnreadDeclaration } from "../../engine/program.ts";
import type { Expression, Traversal } from "../../hcl/ast.ts";
import type { Attribute, BodyBlock, Body } from "../../hcl/body.ts";
import type { TypeConstraint } from "../../hcl/type-constraint.ts";
import type { Path } from "../../values/path.ts";
import type { Value } from "../../values/value.ts";
import type { ActionTrigger } from "./actions.ts";
import type { Dialect } from "./dialect.ts";
import type { EarlyScope } from "./early.ts";
import type { EncryptionBlock } from "./encryption.ts";

export interface Declaration {
  readonly name: string;
  /** The block's header. */
  readonly range: SourceRange;
}

/** A `validation`, `precondition`, `postcondition` or `assert` block. */
export interface Rule {
  readonly condition: Expression;
  readonly message: Expression;
  readonly range: SourceRange;
}

export interface Variable extends Declaration {
  readonly constraint: TypeConstraint;
  /** Whether text from `-var` or the environment is taken as it stands, and not as an expression. */
  readonly takesText: boolean;
  /** Already converted. */
  readonly default?: Value;
  readonly description?: string;
  readonly nullable: boolean;
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
  /** Terraform's `const`: even by its rules, a module call's `source` and `version` may use it. */
  readonly constant: boolean;
  readonly deprecated?: string;
  readonly validations: readonly Rule[];
}

export interface Local extends Declaration {
  readonly value: Expression;
}

export interface OutputBlock extends Declaration {
  /** An export of a TypeScript program: it is sensitive if any part of its value is. */
  readonly infersSensitive?: boolean;
  readonly value: Expression;
  readonly constraint?: TypeConstraint;
  readonly description?: string;
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
  readonly deprecated?: { readonly message: string; readonly range: SourceRange };
  readonly dependsOn: readonly Traversal[];
  readonly preconditions: readonly Rule[];
}

export interface Check extends Declaration {
  readonly assertions: readonly Rule[];
}

/** `aws.west`, by the local name that its module uses. */
export interface ProviderReference extends Declaration {
  readonly alias?: string;
  /** Picks one instance of a provider block that has `for_each`. */
  readonly key?: Expression;
}

export interface DeclaredProvider extends ProviderReference {
  readonly body: Body;
  readonly forEach?: Expression;
  /** The older place for a version constraint. */
  readonly constraints: readonly Constraint[];
}

export interface RequiredProvider extends Declaration {
  readonly source: ProviderSource;
  readonly sourceWritten: boolean;
  readonly hostWritten: boolean;
  readonly constraints: readonly Constraint[];
  readonly aliases: readonly ProviderReference[];
}

export interface Repeatable {
  readonly count?: Expression;
  readonly forEach?: Expression;
  /** From the `lifecycle` block: one instance with no key, or none. */
  readonly enabled?: Expression;
}

export interface DeclaredProvisioner extends ProvisionerBlock {
  readonly body: Body;
  /** Its resource's `connection` block, and then its own, whose arguments win. */
  readonly connections: readonly Body[];
}

/** A reference whose instance keys may be expressions: each step is a name or a key. */
export interface KeyedReference {
  readonly steps: readonly (string | Expression)[];
  /** The reference as one expression. */
  readonly expression: Expression;
  readonly range: SourceRange;
}

export interface Resource extends Declaration, Repeatable {
  readonly mode: ResourceMode;
  readonly type: string;
  /** Without the meta-arguments. */
  readonly body: Body;
  readonly provider: ProviderReference;
  readonly providerWritten: boolean;
  readonly dependsOn: readonly Traversal[];
  readonly createBeforeDestroy: boolean;
  readonly preventDestroy: boolean | Expression;
  /** `destroy = false` */
  readonly skipDestroy: boolean;
  readonly ignoreChanges: "all" | readonly (Traversal & { readonly path: Path })[];
  readonly triggers: readonly KeyedReference[];
  readonly actionTriggers: readonly ActionTrigger[];
  readonly preconditions: readonly Rule[];
  readonly postconditions: readonly Rule[];
  readonly provisioners: readonly DeclaredProvisioner[];
  /** It adds dependencies even if no provisioner uses it. */
  readonly connection?: Body;
  /** The name of the `check` block that holds it. */
  readonly check?: string;
}

export interface ModuleBlock extends Declaration, Repeatable {
  readonly source: Expression;
  readonly version?: Expression;
  readonly arguments: ReadonlyMap<string, Attribute>;
  readonly providers: readonly { readonly inChild: ProviderReference; readonly inParent: ProviderReference }[];
  readonly dependsOn: readonly Traversal[];
  readonly ignoresDeprecations: boolean;
}

export interface MovedBlock {
  readonly from: AddressPattern;
  readonly to: AddressPattern;
  readonly range: SourceRange;
}

export interface Removed {
  readonly from: AddressPattern;
  /** Undefined if it is not written, which each dialect reads in its own way. */
  readonly destroy?: boolean;
  readonly provisioners: readonly DeclaredProvisioner[];
  readonly range: SourceRange;
}

export interface Import {
  readonly to: KeyedReference;
  /** `to` without its keys. */
  readonly target: Required<AddressPattern>;
  readonly by: "id" | "identity";
  readonly value: Expression;
  readonly forEach?: Expression;
  readonly provider?: ProviderReference;
  readonly range: SourceRange;
}

export interface BackendBlock {
  readonly type: string;
  readonly body: Body;
  readonly range: SourceRange;
}

/** What the `terraform` blocks of a module say. */
export interface ModuleSettings {
  /** A `cloud` block counts as one of the type "cloud". */
  readonly backend?: BackendBlock;
  readonly encryption?: EncryptionBlock;
  readonly requiredProviders: ReadonlyMap<string, RequiredProvider>;
  /** By the provider's local name. */
  readonly providerMeta: ReadonlyMap<string, Body>;
}

/** The files of one directory, with the override files merged in. */
export interface Module extends ModuleSettings {
  /** Relative to the working directory: the value of `path.module`. */
  readonly dir: string;
  readonly fileNames: readonly string[];
  readonly variables: ReadonlyMap<string, Variable>;
  readonly locals: ReadonlyMap<string, Local>;
  readonly outputs: ReadonlyMap<string, OutputBlock>;
  /** By `TYPE.NAME`, `data.TYPE.NAME`, `ephemeral.TYPE.NAME` or `action.TYPE.NAME`. */
  readonly resources: ReadonlyMap<string, Resource>;
  readonly calls: ReadonlyMap<string, ModuleBlock>;
  readonly providers: readonly DeclaredProvider[];
  readonly checks: ReadonlyMap<string, Check>;
  readonly moved: readonly MovedBlock[];
  readonly removed: readonly Removed[];
  readonly imports: readonly Import[];
  /** Relative to this module. */
  readonly unread: readonly UnreadDeclaration[];
}

/** A call, with its source and version worked out. */
export interface ModuleRequest {
  /** The names of the calls that lead to it, joined by dots, as in the module manifest. */
  readonly key: string;
  readonly source: ModuleSource;
  readonly writtenSource: string;
  readonly version?: { readonly text: string; readonly constraints: readonly Constraint[] };
  readonly call: ModuleBlock;
}

/** A module in its place among the calls. One directory may be in several places. */
export interface ModuleTree {
  readonly path: ModulePath;
  readonly module: Module;
  /** Absent in the root. */
  readonly caller?: ModuleRequest & { readonly parent: ModuleTree };
  readonly children: ReadonlyMap<string, ModuleTree>;
}

/** What the root module's TypeScript declared. */
export interface Script {
  readonly fileNames: readonly string[];
  readonly blocks: readonly BodyBlock[];
  /** The files that it is made from, without those of packages. Absent if it comes from a saved plan. */
  imported?(): readonly string[];
  /** Plain data for a saved plan. Ask for it after planning. */
  save(): Promise<object>;
  /** Throws, before an apply has changed anything, if a saved script cannot do what was planned. */
  prepare(): Promise<void>;
}

export interface Configuration {
  /** A test runs it, so its root may have ephemeral outputs, as a called module may. */
  readonly underTest?: boolean;
  readonly script?: Script;
  /** Undefined if neither a setting nor the root's files say: where the two conflict, Terraform's rules then hold. */
  readonly dialect?: Dialect;
  readonly root: ModuleTree;
  /** Evaluates the root module's settings, such as its backend's. */
  readonly early: EarlyScope;
  /** Every module that could be loaded, each before its children. */
  readonly modules: readonly ModuleTree[];
  /** The text of every file that was read, by its path. */
  readonly files: ReadonlyMap<string, string>;
  /** If there are errors, the rest is incomplete. */
  readonly diagnostics: readonly Diagnostic[];
}

export function resourceKey({ mode, type, name }: Pick<Resource, "mode" | "type" | "name">): string {
  return mode === "managed" ? `${type}.${name}` : `${mode}.${type}.${name}`;
}

export function providerKey({ name, alias }: Pick<ProviderReference, "name" | "alias">): string {
  return alias ? `${name}.${alias}` : name;
}
