/** The types that programs and generated bindings are written in. */

declare const VALUE: unique symbol;
declare const HANDLE: unique symbol;

/** Stands for a `T` that the engine works out after the program has run. */
export interface Reference<T> {
  readonly [VALUE]: T;
}

type Inside<T> = [T] extends [readonly (infer Item)[]]
  ? { readonly [index: number]: Ref<Item> }
  : [T] extends [object]
    ? { readonly [Key in keyof T]-?: Ref<T[Key]> }
    : unknown;

/** A reference that can be reached into, as in `service.template[0].name`. */
export type Ref<T> = Reference<T> & Inside<NonNullable<T>>;

/** A reference whose type nobody has stated. It fits anywhere, and the engine checks it. */
export interface Untyped extends Reference<never> {
  readonly [key: string]: Untyped;
}

/** A `Ref<T>`, or `Untyped` when `T` was left out. */
export type Stated<T> = [T] extends [never] ? Untyped : Ref<T>;

/** A `Ref<T>`, or `Untyped` when nothing is known of `T`. */
export type Loosely<T> = unknown extends T ? Untyped : Stated<T>;

type Member<T> = T extends readonly (infer Element)[]
  ? Element
  : string extends keyof T
    ? T[keyof T & string]
    : unknown;

/** An element of a list or map that is a reference. */
export type Item<Collection> = Collection extends Untyped
  ? Untyped
  : Collection extends Reference<infer Value>
    ? Loosely<Member<NonNullable<Value>>>
    : Untyped;

type Written<T> = T extends readonly (infer Item)[] ? readonly Input<Item>[] : T extends object ? Inputs<T> : T;

/** A `T`, with a reference allowed in place of it or of any part of it. */
export type Input<T> = Reference<Readable<T> | null> | Written<T>;

export type Inputs<T> = { readonly [Key in keyof T]: Input<T[Key]> };

type Readable<T> = T extends readonly (infer Item)[] ? readonly Item[] : T;

/** What a value becomes once every reference in it is known. */
export type Resolved<T> =
  T extends Reference<infer Value>
    ? [Value] extends [never]
      ? unknown
      : Value
    : T extends object
      ? { -readonly [Key in keyof T]: Resolved<T[Key]> }
      : T;

/** What the engine converts to a string, to a number and to a boolean. */
export type Text = string | number | boolean;
export type Numeric = number | `${number}`;
export type Flag = boolean | "true" | "false";

export interface ProviderConfig<Name extends string = string> {
  readonly [HANDLE]: Name;
}

/** Made by `each`. */
export interface Each<Value> {
  readonly [HANDLE]: "each";
  readonly key: Ref<string>;
  readonly value: Ref<Value>;
}

/** Made by `count`. */
export interface Count {
  readonly [HANDLE]: "count";
  readonly index: Ref<number>;
}

export type Repetition = { readonly [HANDLE]: "each" | "count" };

/** A resource, a module, the result of a component, or an object or array of them. */
export type Dependency = object;

export interface Condition {
  readonly condition: Reference<Flag | null>;
  readonly message: Input<Text>;
}

/** A list, or a function that makes one from a reference to the resource itself. */
export type WithSelf<Self, Item> = readonly Item[] | ((self: Self) => readonly Item[]);

/** The arguments of a `connection` block. */
export type Connection = Readonly<Record<string, Input<Text | null> | undefined>>;

type ProvisionerArgs =
  | {
      type: "local-exec";
      command: Text;
      working_dir?: Text;
      interpreter?: Text[];
      environment?: Record<string, Text>;
      quiet?: Flag;
    }
  | { type: "remote-exec"; inline?: Text[]; script?: Text; scripts?: Text[] }
  | { type: "file"; destination: Text; source?: Text; content?: Text };

type WithType<Args> = Args extends { type: infer Type } ? { readonly type: Type } & Inputs<Omit<Args, "type">> : never;

export type Provisioner = WithType<ProvisionerArgs> & {
  readonly when?: "create" | "destroy";
  readonly onFailure?: "fail" | "continue";
  readonly connection?: Connection;
};

export interface ActionTrigger {
  readonly events: readonly `${"before" | "after"}_${"create" | "update" | "destroy"}`[];
  readonly actions: readonly Reference<unknown>[];
  readonly condition?: Input<Flag>;
  readonly onFailure?: "halt" | "continue" | "taint";
}

export interface CommonOptions<Repeat> {
  /** Resources, modules and components that must come first, though no argument refers to them. */
  readonly dependsOn?: readonly Dependency[];
  /** Makes one instance for each key of an `each(...)`, or each index of a `count(...)`. */
  readonly repeat?: Repeat;
  /** It exists only while this is true, and is null otherwise. */
  readonly enabled?: Input<Flag>;
}

export interface DataOptions<Provider extends string, Repeat, Self = Untyped> extends CommonOptions<Repeat> {
  /** A configuration that has an alias. */
  readonly provider?: ProviderConfig<Provider>;
  /** Checked before the resource is planned, or while applying if they are not known until then. */
  readonly preconditions?: readonly Condition[];
  /** Checked once the resource has been planned, read or applied. */
  readonly postconditions?: WithSelf<Self, Condition>;
}

type PathFrom<Name extends string> = Name | `${Name}.${string}` | `${Name}[${string}`;

export interface ResourceOptions<Provider extends string, Args, Repeat, Self = Untyped> extends DataOptions<
  Provider,
  Repeat,
  Self
> {
  readonly provisioners?: WithSelf<Self, Provisioner>;
  /** What every provisioner connects with, unless it says otherwise. */
  readonly connection?: Connection | ((self: Self) => Connection);
  readonly actionTriggers?: readonly ActionTrigger[];
  readonly createBeforeDestroy?: boolean;
  readonly preventDestroy?: Input<Flag>;
  /** With false, the object is forgotten where it would be destroyed. */
  readonly destroy?: boolean;
  /** Arguments, or paths into them such as `labels["owner"]`. */
  readonly ignoreChanges?: "all" | readonly PathFrom<(keyof Args | keyof Self) & string>[];
  /** Resources, or attributes of them, whose change replaces this one. */
  readonly replaceTriggeredBy?: readonly Reference<unknown>[];
}

export type Instances<Attributes, Repeat> = Repeat extends Count
  ? Ref<Attributes[]>
  : Repeat extends Repetition
    ? Ref<Record<string, Attributes>>
    : Ref<Attributes>;

export type ResourceType<Provider extends string, Args, Attributes> = <
  Repeat extends Repetition | undefined = undefined,
>(
  name: string,
  args: Inputs<Args>,
  options?: ResourceOptions<Provider, Args, Repeat, Ref<Attributes>>,
) => Instances<Attributes, NoInference<Repeat>>;

export type DataType<Provider extends string, Args, Attributes> = <Repeat extends Repetition | undefined = undefined>(
  name: string,
  args: Inputs<Args>,
  options?: DataOptions<Provider, Repeat, Ref<Attributes>>,
) => Instances<Attributes, NoInference<Repeat>>;

export type ActionType<Provider extends string, Args, Attributes> = <Repeat extends Repetition | undefined = undefined>(
  name: string,
  args: Inputs<Args>,
  options?: Pick<DataOptions<Provider, Repeat>, "provider" | "repeat">,
) => Instances<Attributes, NoInference<Repeat>>;

type NoInference<T> = [T][T extends unknown ? 0 : never];

export interface ProviderType<Provider extends string, Args> {
  (
    args: Inputs<Args>,
    options: { readonly alias: string; readonly repeat: Each<unknown> },
  ): Readonly<Record<string, ProviderConfig<Provider>>>;
  (args: Inputs<Args>, options?: { readonly alias?: string }): ProviderConfig<Provider>;
}

/** The arguments of a block that takes none. */
export type Nothing = Record<string, never>;
