/** Resources, actions and modules. */
import type { RecordedDeclaration, TermMembers, Term } from "../recording.ts";
import { dependencies, enclosing, providerName } from "./components.ts";
import { functionCall } from "./functions.ts";
import { lifecycleBlock, provisionerBlocks } from "./lifecycle.ts";
import type { Options } from "./lifecycle.ts";
import { nestedBlock, type RepeatedBlock } from "./nesting.ts";
import { declareProvider, inheritedProvider, inheritedProviders } from "./providers.ts";
import { checkOptions, recorder, scopedName } from "./recorder.ts";
import { Encoder, makeReference, namespace, referenceTo } from "./references.ts";
import { describeRepetition, instanceKey, repetitionSettings } from "./repetition.ts";
import type { CommonOptions, ProviderConfig, Repetition, Stated } from "./types.ts";

type BlockType = "resource" | "data" | "ephemeral" | "action";

const DATA_OPTIONS = ["dependsOn", "repeat", "enabled", "provider", "preconditions", "postconditions"];
const LIFECYCLE_OPTIONS = ["createBeforeDestroy", "preventDestroy", "ignoreChanges", "replaceTriggeredBy"];
const OPTIONS: Readonly<Record<BlockType, readonly string[]>> = {
  resource: [...DATA_OPTIONS, ...LIFECYCLE_OPTIONS, "destroy", "provisioners", "connection", "actionTriggers"],
  data: DATA_OPTIONS,
  ephemeral: DATA_OPTIONS,
  action: ["repeat", "provider"],
};

/** A block's own `dependsOn`, together with that of its component. */
function dependsOnFor(options: CommonOptions<Repetition>): unknown[] | undefined {
  const dependsOn = [...recorder().component().dependsOn, ...dependencies(options.dependsOn)];
  return dependsOn.length > 0 ? dependsOn : undefined;
}

/** Inside a repeated component, `enabled` becomes part of the block's `for_each`. */
const ownEnabled = ({ enabled }: CommonOptions<Repetition>): Options["enabled"] =>
  recorder().component().repeat ? undefined : enabled;

/**
 * Adds the block's repetition, or that of its component. In the latter case, the reference is to the instance that has
 * the component's key.
 */
function repeated(
  address: string,
  block: RecordedDeclaration,
  encoder: Encoder,
  options: CommonOptions<Repetition>,
): RepeatedBlock {
  const { repeat, enabled } = options;
  const around = recorder().component().repeat;
  if (around && (repeat || enabled !== undefined)) return nestedBlock(address, block, encoder, around, options);
  const declaration = {
    ...block,
    settings: [...(block.settings ?? []), ...repetitionSettings(encoder, around ?? repeat)],
  };
  const meaning = { block: true, whole: enabled === undefined };
  if (!around) return { declaration, reference: referenceTo(address, { ...meaning, keyed: repeat !== undefined }) };
  const source: Term = { kind: "address", start: address, steps: [] };
  const term: Term = { kind: "lookup", source, key: instanceKey(describeRepetition(around)) };
  const repetitions = new Set([around]);
  return {
    declaration,
    reference: makeReference({ ...meaning, term, label: address, repetitions, instanceOf: address }),
  };
}

/** Where data sources go while a `check` is being built. */
let checkedData: RecordedDeclaration[] | undefined;

/** Runs `build`, and gives the data sources that it declares in place of recording them. */
export function withOwnData<T>(build: () => T): [result: T, data: RecordedDeclaration[]] {
  const [outer, own] = [checkedData, []];
  checkedData = own;
  try {
    return [build(), own];
  } finally {
    checkedData = outer;
  }
}

function joinComponents(address: string): void {
  for (const component of enclosing()) component.members.push(address);
}

function innerBlocks(block: BlockType, encoder: Encoder, options: Options): RecordedDeclaration[] {
  const preventDestroy =
    options.preventDestroy ?? (block === "resource" ? recorder().component().preventDestroy : undefined);
  const lifecycle = lifecycleBlock(encoder, { ...options, preventDestroy, enabled: ownEnabled(options) });
  const hasLifecycle = Boolean(lifecycle.settings?.length || lifecycle.blocks?.length);
  return [...(hasLifecycle ? [lifecycle] : []), ...provisionerBlocks(encoder, options)];
}

function declareResource(block: BlockType, type: string, provider: string, ...given: unknown[]): never {
  const [written, args, options = {}] = given as [string, unknown, Options?];
  const name = scopedName(written);
  checkOptions(options, OPTIONS[block]);
  if (options.provider !== undefined) providerName(options.provider);
  const implied = type.split("_", 1)[0] === provider ? undefined : referenceTo(provider);
  const config = options.provider ?? inheritedProvider(provider) ?? implied;
  const encoder = new Encoder();
  const members = encoder.members(args, "args");
  const address = `${block === "resource" ? "" : `${block}.`}${type}.${name}`;
  const settings = encoder.members(
    { depends_on: block === "action" ? undefined : dependsOnFor(options), provider: config },
    "options",
  );
  const contents =
    block === "action"
      ? { blocks: [{ type: "config", args: members }] }
      : { args: members, blocks: innerBlocks(block, encoder, options) };
  const { declaration, reference } = repeated(
    address,
    { type: block, labels: [type, name], settings, ...contents },
    encoder,
    options,
  );
  if (block === "data" && checkedData) checkedData.push(declaration);
  else {
    recorder().declare(declaration);
    if (block !== "action") joinComponents(address);
  }
  return reference;
}

/** `bucket` under `google_storage` is `google_storage_bucket`. The generator names members to match. */
export function typeOfMember(prefix: string, member: string): string {
  if (member.startsWith("_")) return member.slice(1);
  return member === prefix.split("_").at(-1) ? prefix : `${prefix}_${member}`;
}

/**
 * What importing generated bindings gives. They are only types, so a program runs before `init` has written them.
 * @internal
 */
export function bindings(provider: string, prefix: string): object {
  const declarer = (block: BlockType, member: string): (() => never) =>
    declareResource.bind(undefined, block, typeOfMember(prefix, member), provider);
  return namespace({}, (member) => {
    if (member === "provider") return declareProvider.bind(undefined, provider);
    if (member === "functions")
      return namespace({}, (name) => functionCall.bind(undefined, `provider::${provider}::${name}`));
    const resource = declarer("resource", member);
    // `terraform.data` is both a resource type and the data sources.
    if (member === "data" || member === "ephemeral" || member === "action")
      return namespace(resource, (name) => declarer(member, name));
    return resource;
  });
}

export interface ModuleCall extends CommonOptions<Repetition> {
  /** A path such as `./modules/network`, a registry address or a URL, as in a `module` block. */
  readonly source: string;
  readonly version?: string;
  /** The module's variables. */
  readonly inputs?: Readonly<Record<string, unknown>>;
  /** By the name that the module uses, such as `google` or `google.west`. */
  readonly providers?: Readonly<Record<string, ProviderConfig>>;
}

/** Calls a module written in HCL, and gives its outputs. State their type to have their uses checked. */
export function hclModule<Outputs = never>(name: string, options: ModuleCall): Stated<Outputs> {
  const scoped = scopedName(name);
  checkOptions(options, ["source", "version", "inputs", "providers", "dependsOn", "repeat", "enabled"]);
  const { source, version, inputs = {} } = options;
  const enabled = ownEnabled(options);
  if (recorder().component().preventDestroy)
    throw new TypeError(
      "preventDestroy cannot reach into a module. Call it in a component with preventDestroy: false.",
    );
  const all = { ...inheritedProviders(), ...options.providers };
  const providers = Object.keys(all).length > 0 ? all : undefined;
  const encoder = new Encoder();
  const settings: TermMembers = encoder.members({ source, version, depends_on: dependsOnFor(options) }, "options");
  const passed: Term | undefined = providers && {
    kind: "object",
    members: encoder.members(providers, "options.providers"),
    keysAreAddresses: true,
  };
  const block: RecordedDeclaration = {
    type: "module",
    labels: [scoped],
    args: encoder.members(inputs, "options.inputs"),
    blocks: enabled === undefined ? [] : [{ type: "lifecycle", settings: encoder.members({ enabled }, "options") }],
    settings: [...settings, ...(passed ? [["providers", passed] as const] : [])],
  };
  const { declaration, reference } = repeated(`module.${scoped}`, block, encoder, options);
  recorder().declare(declaration);
  joinComponents(`module.${scoped}`);
  return reference;
}
