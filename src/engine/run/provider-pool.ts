import { canonicalSource, formatProvider, type ProviderAddress, type ProviderSource } from "../../base/address.ts";
import { fail } from "../../base/diagnostics.ts";
import type { Call, Provider, ProviderFactory, ProviderLookup } from "../../providers/provider.ts";
import { identical } from "../../values/equality.ts";
import type { ProviderSchema } from "../../values/schema.ts";
import type { Value } from "../../values/value.ts";

const poolKeys = new WeakMap<ProviderAddress, string>();

export function poolKey(address: ProviderAddress): string {
  let key = poolKeys.get(address);
  if (!key) poolKeys.set(address, (key = formatProvider({ ...address, source: canonicalSource(address.source) })));
  return key;
}

interface Source {
  readonly factory: ProviderFactory;
  readonly schema: ProviderSchema;
  readonly started: Provider[];
  /** Started for validation or a function, and not yet given a configuration. */
  spare?: Provider;
}

/** The providers of one command. A configuration keeps its provider from plan to apply unless its values change. */
export class ProviderPool {
  readonly #lookup: ProviderLookup;
  readonly #factories = new Set<ProviderFactory>();
  readonly #sources = new Map<ProviderSource, Source>();
  readonly #configured = new Map<string, { readonly config: Value; readonly provider: Provider }>();
  readonly #signal: AbortSignal;
  readonly #stop = (): void => void Promise.allSettled(this.#all().map((provider) => provider.stop()));

  /** When `signal` aborts, the providers are asked to stop. */
  constructor(lookup: ProviderLookup, signal: AbortSignal) {
    this.#lookup = lookup;
    this.#signal = signal;
    signal.addEventListener("abort", this.#stop);
  }

  /** Must come before any other use of these sources. */
  async load(sources: Iterable<ProviderSource>): Promise<void> {
    const wanted = new Map(Array.from(sources, (source) => [canonicalSource(source), source]));
    const loads = [...wanted].map(async ([canonical, source]) => {
      if (this.#sources.has(canonical)) return;
      const factory = this.#lookup(source);
      this.#factories.add(factory);
      this.#sources.set(canonical, { factory, schema: await factory.schema(), started: [] });
    });
    await Promise.allSettled(loads);
    await Promise.all(loads);
  }

  schema(source: ProviderSource): ProviderSchema {
    return this.#source(source).schema;
  }

  /** For calls that need no configuration. */
  any(source: ProviderSource): Provider {
    const entry = this.#source(source);
    return entry.started[0] ?? (entry.spare = this.#start(entry));
  }

  async configure(address: ProviderAddress, config: Value, call: Call): Promise<Provider> {
    const key = poolKey(address);
    const existing = this.#configured.get(key);
    if (existing && identical(existing.config, config)) return existing.provider;

    const entry = this.#source(address.source);
    const provider = entry.spare ?? this.#start(entry);
    entry.spare = undefined;
    await provider.validateConfig(config, call);
    await provider.configure(config, call);
    this.#configured.set(key, { config, provider });
    return provider;
  }

  async close(): Promise<void> {
    this.#signal.removeEventListener("abort", this.#stop);
    await Promise.allSettled(this.#all().map((provider) => provider.close()));
    await Promise.allSettled(Array.from(this.#factories, async (factory) => factory.close?.()));
  }

  #all(): Provider[] {
    return [...this.#sources.values()].flatMap(({ started }) => started);
  }

  #start(entry: Source): Provider {
    const provider = entry.factory.create();
    entry.started.push(provider);
    return provider;
  }

  #source(source: ProviderSource): Source {
    return (
      this.#sources.get(canonicalSource(source)) ??
      fail("Missing required provider", `Neither the configuration nor the state uses ${source}.`)
    );
  }
}
