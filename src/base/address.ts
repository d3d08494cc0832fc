/** Addresses of modules, resources and providers. Each has one spelling, which also serves as its key in maps. */
import { compareStrings, quoteHcl } from "./text.ts";

/** A number under `count`, a string under `for_each`, undefined with neither. */
export type InstanceKey = number | string | undefined;

export interface ModuleStep {
  readonly name: string;
  readonly key?: InstanceKey;
}

/** Empty for the root module. With no keys it names a module in the configuration; with keys, one instance. */
export type ModulePath = readonly ModuleStep[];

export type ResourceMode = "managed" | "data" | "ephemeral" | "action";

export interface ResourceAddress {
  readonly module: ModulePath;
  readonly mode: ResourceMode;
  readonly type: string;
  readonly name: string;
}

export interface InstanceAddress extends ResourceAddress {
  readonly key: InstanceKey;
  /** `module.net["a"].random_id.x[0]` */
  readonly text: string;
}

/**
 * What `-target`, `moved`, `removed` and the state commands name: a module, or a resource in it.
 * A last step or resource without a key stands for all its instances.
 */
export interface AddressPattern {
  readonly module: ModulePath;
  readonly resource?: { readonly mode: ResourceMode; readonly type: string; readonly name: string; key?: InstanceKey };
}

/** `registry.terraform.io/hashicorp/random`: always three parts, in lower case. */
export type ProviderSource = string;

/** One provider configuration. Its module path has no keys. */
export interface ProviderAddress {
  readonly module: ModulePath;
  readonly source: ProviderSource;
  readonly alias?: string;
  /** Which instance, of a provider block that has `for_each`. */
  readonly key?: InstanceKey;
}

export const TERRAFORM_REGISTRY = "registry.terraform.io";
export const OPENTOFU_REGISTRY = "registry.opentofu.org";
const OPENTOFU_PREFIX = `${OPENTOFU_REGISTRY}/`;
export const BUILTIN_TERRAFORM: ProviderSource = "terraform.io/builtin/terraform";

export function formatKey(key: InstanceKey): string {
  if (key === undefined) return "";
  return `[${typeof key === "number" ? key : quoteHcl(key)}]`;
}

interface ModuleSpelling {
  readonly text: string;
  readonly keyless: ModulePath;
}

const spellings = new WeakMap<ModulePath, ModuleSpelling>();

/** Everything in one module instance shares its path, and spells it many times. */
function spell(module: ModulePath): ModuleSpelling {
  let spelling = spellings.get(module);
  if (!spelling) {
    const text = module.map((step) => `module.${step.name}${formatKey(step.key)}`).join(".");
    const keyless = module.some((step) => step.key !== undefined) ? module.map(({ name }) => ({ name })) : module;
    spellings.set(module, (spelling = { text, keyless }));
  }
  return spelling;
}

export function formatModule(module: ModulePath): string {
  return module.length === 0 ? "" : spell(module).text;
}

export function withoutKeys(module: ModulePath): ModulePath {
  return module.length === 0 ? module : spell(module).keyless;
}

function formatIn(module: ModulePath, { mode, type, name }: ResourceAddress): string {
  const local = mode === "managed" ? `${type}.${name}` : `${mode}.${type}.${name}`;
  return module.length === 0 ? local : `${spell(module).text}.${local}`;
}

/** `module.net["a"].random_id.x` */
export function formatResource(resource: ResourceAddress): string {
  return formatIn(resource.module, resource);
}

/** `module.net.random_id.x`: the block in the configuration, as state's `dependencies` spell it. */
export function blockId(resource: ResourceAddress): string {
  return formatIn(withoutKeys(resource.module), resource);
}

export function instanceAddress(resource: ResourceAddress, key: InstanceKey): InstanceAddress {
  const { module, mode, type, name } = resource;
  return { module, mode, type, name, key, text: formatResource(resource) + formatKey(key) };
}

export function formatPattern({ module, resource }: AddressPattern): string {
  return resource ? formatResource({ module, ...resource }) + formatKey(resource.key) : formatModule(module);
}

/** `module.net.provider["registry.terraform.io/hashicorp/random"].west`, as state spells it. */
export function formatProvider({ module, source, alias, key }: ProviderAddress): string {
  const local = `provider["${source}"]${alias ? `.${alias}` : ""}${formatKey(key)}`;
  return module.length === 0 ? local : `${formatModule(module)}.${local}`;
}

export function providerBlockOf(address: ProviderAddress): ProviderAddress {
  return address.key === undefined ? address : { ...address, key: undefined };
}

/** Terraform and OpenTofu fill in different hosts for one `source`, so the two count as the same provider. */
export function canonicalSource(source: ProviderSource): ProviderSource {
  return source.startsWith(OPENTOFU_PREFIX) ? withHost(source, TERRAFORM_REGISTRY) : source;
}

/** What a state from Terraform 0.12 or before means by a bare name. The dash says that the namespace is not known. */
export function legacySource(type: string): ProviderSource {
  return type === "terraform" ? BUILTIN_TERRAFORM : `${TERRAFORM_REGISTRY}/-/${type}`;
}

export function sourceHost(source: ProviderSource): string {
  return source.slice(0, source.indexOf("/"));
}

export function withoutHost(source: ProviderSource): string {
  return source.slice(source.indexOf("/") + 1);
}

export function withHost(source: ProviderSource, host: string): ProviderSource {
  return `${host}/${withoutHost(source)}`;
}

/** `hashicorp/random`: without the default host, as messages spell it. */
export function displaySource(source: ProviderSource): string {
  return sourceHost(source) === TERRAFORM_REGISTRY ? withoutHost(source) : source;
}

export function providerType(source: ProviderSource): string {
  return source.slice(source.lastIndexOf("/") + 1);
}

export function compareKeys(a: InstanceKey, b: InstanceKey): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  if (typeof a === "string" && typeof b === "string") return compareStrings(a, b);
  const rank = (key: InstanceKey): number => (key === undefined ? 0 : typeof key === "number" ? 1 : 2);
  return rank(a) - rank(b);
}

function compareModules(a: ModulePath, b: ModulePath): number {
  if (a === b) return 0;
  if (a.length !== b.length) return a.length - b.length;
  for (let i = 0; i < a.length; i++) {
    const order = compareStrings(a[i]!.name, b[i]!.name) || compareKeys(a[i]!.key, b[i]!.key);
    if (order !== 0) return order;
  }
  return 0;
}

/** The order in which Terraform lists instances: shallow modules first, and data sources before resources. */
export function compareAddresses(a: InstanceAddress, b: InstanceAddress): number {
  return (
    compareModules(a.module, b.module) ||
    compareStrings(a.mode, b.mode) ||
    compareStrings(a.type, b.type) ||
    compareStrings(a.name, b.name) ||
    compareKeys(a.key, b.key)
  );
}

export function patternContains({ module, resource }: AddressPattern, address: InstanceAddress): boolean {
  if (resource ? module.length !== address.module.length : module.length > address.module.length) return false;
  const inModule = module.every(({ name, key }, i) => {
    const anyInstance = key === undefined && !resource && i === module.length - 1;
    return name === address.module[i]!.name && (anyInstance || key === address.module[i]!.key);
  });
  if (!inModule || !resource) return inModule;
  const sameResource =
    resource.mode === address.mode && resource.type === address.type && resource.name === address.name;
  return sameResource && (resource.key === undefined || resource.key === address.key);
}
