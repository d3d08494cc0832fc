/** Provider configurations, and which one a block gets when it names none. */
import { enclosing } from "./components.ts";
import { checkName, checkOptions, componentName, recorder } from "./recorder.ts";
import { Encoder, referenceTo } from "./references.ts";
import { repetitionSettings } from "./repetition.ts";
import type { ProviderConfig, Repetition } from "./types.ts";

/** The scopes that are outside every component, as text of which an outer scope's is a prefix. */
function scopePath(): string {
  const outermost = [...enclosing()].at(-2);
  return (outermost?.outerScopes ?? recorder().scopes()).map((name) => `${name}/`).join("");
}

function leak(provider: string): TypeError {
  return new TypeError(
    `A scope configures the provider "${provider}", and something outside that scope would use the configuration. ` +
      "Configure it outside every scope, or use component(...), which keeps its providers to itself.",
  );
}

/** The configuration of the nearest component that has one. */
export function inheritedProvider(provider: string): unknown {
  const path = scopePath();
  for (const component of enclosing()) {
    if (component.providers.has(provider)) return component.providers.get(provider);
    if (!component.providerUses.has(provider)) component.providerUses.set(provider, new Set());
    component.providerUses.get(provider)?.add(path);
    const owner = component.scopedProviders?.get(provider);
    if (owner !== undefined && !path.startsWith(owner)) throw leak(provider);
  }
  return undefined;
}

/** For a module, which may use any of them. */
export function inheritedProviders(): Record<string, unknown> {
  return Object.fromEntries([...enclosing()].reverse().flatMap(({ providers }) => [...providers]));
}

function becomeDefault(provider: string, config: unknown): void {
  const component = recorder().component();
  const uses = [...(component.providerUses.get(provider) ?? [])];
  if (component.parent) {
    if (uses.length > 0 || component.providers.has(provider))
      throw new TypeError(
        `This component already uses a "${provider}" provider. Configure it once, before its resources.`,
      );
    component.providers.set(provider, config);
    return;
  }
  const path = scopePath();
  if (uses.some((use) => !use.startsWith(path))) throw leak(provider);
  component.scopedProviders?.set(provider, path);
}

/** A configuration that a `.tf` file declares, or with no alias the provider's default one. */
export function hclProvider<Name extends string>(name: Name, alias?: string): ProviderConfig<Name> {
  const address = alias === undefined ? checkName(name) : `${checkName(name)}.${checkName(alias)}`;
  return referenceTo(address, { provider: name, block: true, whole: true });
}

export function declareProvider(
  name: string,
  args: unknown,
  options: { readonly alias?: string; readonly repeat?: Repetition } = {},
): never {
  checkOptions(options, ["alias", "repeat"]);
  const { repeat } = options;
  if (repeat && options.alias === undefined) throw new TypeError("A repeated provider needs an alias.");
  const alias = recorder().component().parent ? componentName(options.alias ?? "default") : options.alias;
  const encoder = new Encoder();
  const members = encoder.members(args, "args");
  const settings = [...encoder.members({ alias }, "options"), ...repetitionSettings(encoder, repeat)];
  if (settings.some(([setting]) => setting === "count"))
    throw new TypeError("A provider is repeated only by each(...).");
  const address = alias === undefined ? name : `${name}.${checkName(alias)}`;
  const config = referenceTo(address, { provider: name, keyed: repeat !== undefined, block: true, whole: true });
  if (options.alias === undefined) becomeDefault(name, config);
  recorder().declare({ type: "provider", labels: [name], args: members, settings });
  return config;
}
