/** Everything else that a program can declare. */
import type { RecordedDeclaration, TermMembers } from "../recording.ts";
import { componentOf, dependencies } from "./components.ts";
import { conditionBlocks } from "./lifecycle.ts";
import { callbackTerm, checkName, checkOptions, componentName, recorder, scopedName } from "./recorder.ts";
import { Encoder, makeReference, meaningOf, referenceTo } from "./references.ts";
import { repetitionSettings } from "./repetition.ts";
import { withOwnData } from "./resources.ts";
import type {
  Condition,
  Dependency,
  Input,
  ProviderConfig,
  Ref,
  Reference,
  Repetition,
  Text,
  Untyped,
} from "./types.ts";

export function settingsOf(values: unknown): TermMembers {
  const encoder = new Encoder();
  return [...encoder.members(values, "options"), ...repetitionSettings(encoder, undefined)];
}

/** Runs `build`, and starts the name of every resource, module and output that it declares with `NAME_`. */
export function scope<T>(name: string, build: () => T): T {
  return recorder().inScope(checkName(name), build);
}

type Primitives = { string: string; number: number; bool: boolean };

/** The TypeScript type of a Terraform type constraint. */
export type TypeOf<Text> = Text extends keyof Primitives
  ? Primitives[Text]
  : Text extends `${"list" | "set"}(${infer Item})`
    ? TypeOf<Item>[]
    : Text extends `map(${infer Item})`
      ? Record<string, TypeOf<Item>>
      : unknown;

type VariableRef<T> = [T] extends [Untyped] ? Untyped : Ref<T>;

export interface VariableOptions<T> {
  readonly default?: ([T] extends [Untyped] ? unknown : T) | null;
  /** With false, null stands for the default. */
  readonly nullable?: boolean;
  /** Terraform's `const`. */
  readonly const?: boolean;
  readonly deprecated?: string;
  /** As `validate`, with conditions and messages that are references. */
  readonly validations?: (value: VariableRef<NoInfer<T>>) => readonly Condition[];
  readonly description?: string;
  readonly sensitive?: boolean;
  /** Never stored, in the state or in a saved plan. */
  readonly ephemeral?: boolean;
  readonly validate?: { readonly condition: (value: T) => boolean; readonly message: string };
}

type VariableType<Text, Default> = unknown extends TypeOf<Text> ? Default : TypeOf<Text>;

const VARIABLE_OPTIONS =
  "type default description sensitive ephemeral nullable const deprecated validate validations".split(" ");

function impliedType(fallback: unknown): string {
  if (typeof fallback === "object" && fallback !== null) return "any";
  if (typeof fallback === "number" || typeof fallback === "bigint") return "number";
  return typeof fallback === "boolean" ? "bool" : "string";
}

/**
 * An input, set by `-var`, a `.tfvars` file or `TF_VAR_NAME`. `type` is a Terraform type constraint such as
 * `"list(string)"`. Without it the type is that of the default, or else string. With `type: null` it has
 * none, as a `variable` block without one.
 */
export function variable<Default = string, Text extends string = string>(
  name: string,
  options?: { readonly type?: Text | null } & VariableOptions<VariableType<Text, Default>>,
): VariableRef<VariableType<Text, Default>>;
export function variable(
  name: string,
  options: { readonly type?: string | null } & VariableOptions<never> = {},
): unknown {
  checkOptions(options, VARIABLE_OPTIONS);
  const { type = impliedType(options.default), validate, validations, ...settings } = options;
  const start = `var.${checkName(name)}`;
  const validation = ({ condition, message }: NonNullable<typeof validate>): RecordedDeclaration => ({
    type: "validation",
    settings: settingsOf({
      condition: makeReference({ term: callbackTerm(condition, { kind: "address", start, steps: [] }), label: start }),
      error_message: message,
    }),
  });
  const conditions = validations?.(referenceTo(start, { inline: true }));
  const constraint: TermMembers = type === null ? [] : [["type", { kind: "type", text: String(type) }]];
  recorder().declare({
    type: "variable",
    labels: [name],
    settings: [...constraint, ...settingsOf(settings)],
    blocks: [...(validate ? [validation(validate)] : []), ...conditionBlocks(new Encoder(), "validation", conditions)],
  });
  return referenceTo(start);
}

/** The value of a variable as plain data, to branch or loop on. It cannot be sensitive or ephemeral. */
export function valueOf<T>(input: Reference<T>): T {
  const term = meaningOf(input)?.term;
  if (term?.kind !== "address" || !term.start.startsWith("var.") || term.steps.length > 0)
    throw new TypeError("valueOf takes what variable(...) returned. For any other reference, use derive.");
  const json = recorder().readVariable(term.start.slice("var.".length));
  // A test file can set a variable after the program has run.
  recorder().declare((at) => ({
    type: "locals",
    settings: [[`valueOf--${at}`, { kind: "assumed", source: term, json }]],
  }));
  return JSON.parse(json) as T;
}

export interface OutputOptions {
  readonly description?: string;
  /** Required if the value is sensitive. */
  readonly sensitive?: boolean;
  /** A type constraint, such as `"list(string)"`. */
  readonly type?: string;
  readonly ephemeral?: boolean;
  readonly deprecated?: string;
  readonly dependsOn?: readonly Dependency[];
  readonly preconditions?: readonly Condition[];
}

/** A value that `tandem output` shows, and that other configurations can read. */
export function output(name: string, value: unknown, options: OutputOptions = {}): void {
  checkOptions(options, ["description", "sensitive", "type", "ephemeral", "deprecated", "dependsOn", "preconditions"]);
  const { type, dependsOn, preconditions, ...plain } = options;
  const encoder = new Encoder();
  const blocks = conditionBlocks(encoder, "precondition", preconditions);
  const settings: TermMembers = [
    ...encoder.members({ value: value ?? null, depends_on: dependsOn && dependencies(dependsOn), ...plain }, "options"),
    ...(type === undefined ? [] : [["type", { kind: "type", text: String(type) }] as const]),
    ...repetitionSettings(encoder, undefined),
  ];
  recorder().declare({ type: "output", labels: [scopedName(name)], settings, blocks });
}

type Named<T> =
  T extends Reference<unknown>
    ? T
    : T extends string
      ? Ref<string>
      : T extends number
        ? Ref<number>
        : T extends boolean
          ? Ref<boolean>
          : Untyped;

/** A local value: it is evaluated once, and `.tf` files, tests and `tandem console` know it as `local.NAME`. */
export function local<T>(name: string, value: T): Named<NoInfer<T>> {
  const scoped = scopedName(name);
  recorder().declare({ type: "locals", settings: settingsOf({ [scoped]: value ?? null }) });
  return referenceTo(`local.${scoped}`);
}

/**
 * Warns, at the end of each plan and apply, of every condition that does not hold. A function that gives the conditions
 * may declare one data source, which is the check's own: its failure is only a warning too.
 */
export function check(name: string, given: readonly Condition[] | (() => readonly Condition[])): void {
  const encoder = new Encoder();
  const [conditions, data] = withOwnData(() => (typeof given === "function" ? given() : given));
  const blocks = [...data, ...conditionBlocks(encoder, "assert", conditions)];
  recorder().declare({
    type: "check",
    labels: [scopedName(name)],
    blocks,
    settings: repetitionSettings(encoder, undefined),
  });
}

/** Says where a provider comes from. Without this, it is the newest `hashicorp/NAME`, or the built-in of that name. */
export function requireProvider(
  name: string,
  from: { readonly source?: string; readonly version?: string } = {},
): void {
  const required = { type: "required_providers", settings: settingsOf({ [checkName(name)]: from }) };
  recorder().declare({ type: "terraform", blocks: [required] });
}

/** Terraform's `required_version`. */
export function requireVersion(constraint: string): void {
  recorder().declare({ type: "terraform", settings: settingsOf({ required_version: constraint }) });
}

/** Terraform's `provider_meta`. */
export function providerMeta(provider: string, settings: Readonly<Record<string, Constant>>): void {
  const block = { type: "provider_meta", labels: [checkName(provider)], settings: settingsOf(settings) };
  recorder().declare({ type: "terraform", blocks: [block] });
}

export type Constant =
  string | number | boolean | null | undefined | readonly Constant[] | { readonly [key: string]: Constant };

/** Where the state is kept. The settings are those of Terraform's backend of the same name. */
export function backend(
  type: "azurerm" | "consul" | "gcs" | "http" | "kubernetes" | "local" | "pg" | "remote" | "s3",
  settings: Readonly<Record<string, Constant>> = {},
): void {
  const { exec, workspaces, ...plain } = settings;
  const blocks = Object.entries({ exec, workspaces }).flatMap(([name, inner]) =>
    inner === undefined ? [] : { type: name, settings: settingsOf(inner as Readonly<Record<string, Constant>>) },
  );
  const block = { type: "backend", labels: [checkName(type)], settings: settingsOf(plain), blocks };
  recorder().declare({ type: "terraform", blocks: [block] });
}

/** A resource, one of its instances or a module, or the Terraform address of one. */
export type Addressed = Reference<unknown> | string;

const address = (given: Addressed): unknown => (typeof given === "string" ? referenceTo(given) : given);

function move(from: unknown, to: unknown): void {
  recorder().declare({ type: "moved", settings: settingsOf({ from, to }) });
}

/** Keeps the object that the state has at the address `from`, under its new name. */
export function moved(from: string, to: Addressed): void;
/** Keeps everything in a component, which was another component or a scope. */
export function moved(from: { readonly component: string } | { readonly scope: string }, to: object): void;
export function moved(
  from: string | { readonly component?: string; readonly scope?: string },
  to: object | string,
): void {
  if (typeof from === "string" || meaningOf(from)) return move(address(from as Addressed), address(to as Addressed));
  checkOptions(from, ["component", "scope"]);
  const target = componentOf(to);
  if (!target) throw new TypeError("To move a component, pass the object or reference that component(...) returned.");
  const before = from.scope === undefined ? `${componentName(from.component ?? "")}--` : `${scopedName(from.scope)}_`;
  for (const member of target.members) {
    const [kind, name = "", more] = member.split(".");
    // Data sources and ephemeral resources keep nothing.
    if (more !== undefined) continue;
    const inner = name.slice(`${target.name}--`.length);
    const old = before + (from.scope === undefined ? inner : inner.replaceAll("--", "_"));
    move(referenceTo(`${kind}.${old}`), referenceTo(member));
  }
}

/** Takes over an existing object, by its id or its identity, in place of creating one. */
export function imported(
  to: Addressed,
  id: Input<Text> | { readonly identity: object },
  options: { readonly provider?: ProviderConfig; readonly repeat?: Repetition } = {},
): void {
  checkOptions(options, ["provider", "repeat"]);
  const by = typeof id === "object" ? id : { id };
  const encoder = new Encoder();
  const settings = encoder.members({ ...by, to: address(to), provider: options.provider }, "options");
  recorder().declare({ type: "import", settings: [...settings, ...repetitionSettings(encoder, options.repeat)] });
}

/** Terraform's `removed` block. Without `destroy`, the dialect decides. */
export function removed(from: string, options: { readonly destroy?: boolean } = {}): void {
  checkOptions(options, ["destroy"]);
  const blocks = options.destroy === undefined ? [] : [{ type: "lifecycle", settings: settingsOf(options) }];
  recorder().declare({ type: "removed", settings: settingsOf({ from: address(from) }), blocks });
}

/** Drops a resource or module that is no longer declared from the state, and leaves its objects as they are. */
export function forget(from: string): void {
  removed(from, { destroy: false });
}
