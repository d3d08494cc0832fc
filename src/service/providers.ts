/** Puts the providers that a command may use behind one lookup: plugins, built-ins, and the wrappers around them. */
import os from "node:os";
import path from "node:path";
import { canonicalSource, type ProviderSource } from "../base/address.ts";
import { BUILT_INS } from "../base/built-ins.ts";
import { fail } from "../base/diagnostics.ts";
import type { Configuration } from "../config/load/model.ts";
import { ProviderPool } from "../engine/run/provider-pool.ts";
import type { InstalledPlugin, InstalledProviders } from "../install/providers/installed.ts";
import type { ProviderFactory, ProviderLookup } from "../providers/provider.ts";
import type { StateContents } from "../state/state.ts";
import type { Schemas } from "../ui/schemas.ts";
import type { Secrets } from "../values/secrets.ts";
import type { RunContext } from "./context.ts";
import { providersFor } from "./provider-needs.ts";

const LOADERS: Readonly<
  Record<ProviderSource, (context: RunContext, installed: InstalledProviders) => Promise<ProviderFactory>>
> = {
  async [BUILT_INS.terraform.source](context, { storesData }) {
    const { terraformProviderFactory } = await import("../providers/terraform/index.ts");
    return terraformProviderFactory({
      random: context.random,
      store: storesData ? await import("../providers/terraform/store.ts") : undefined,
      checkBackend: async (...request) => (await import("./backend/remote-state.ts")).checkRemoteBackend(...request),
      readRemoteState: async (...request) =>
        (await import("./backend/remote-state.ts")).readRemoteState(context, ...request),
    });
  },
  async [BUILT_INS.gcp.source](context) {
    return (await import("../providers/gcp/index.ts")).gcpProviderFactory(context);
  },
  async [BUILT_INS.nomad.source](context) {
    return (await import("../providers/nomad/index.ts")).nomadProviderFactory(context);
  },
};

function cacheDir({ env }: RunContext): string {
  return (
    env.TANDEM_CACHE_DIR || path.join(env.XDG_CACHE_HOME || path.join(env.HOME || os.homedir(), ".cache"), "tandem")
  );
}

async function pluginFor(context: RunContext, plugin: InstalledPlugin, secrets?: Secrets): Promise<ProviderFactory> {
  const { pluginFactory } = await import("../providers/plugin/index.ts");
  const { cwd, env, dataDir, emit, clock, random, headStart, shared } = context;
  const places = { cwd, dataDir, cacheDir: cacheDir(context) };
  const options = { ...plugin, ...places, env, emit, clock, secrets, headStart };
  const factory = shared?.plugins.factory(options) ?? pluginFactory(options);
  if (!/\/google(-beta)?$/.test(plugin.source)) return factory;

  const { isGooglePlugin, withBucketIam } = await import("../providers/bucket-iam/wrapper.ts");
  const { bucketIam, engine } = await context.settings();
  if (!isGooglePlugin(plugin.source) || !bucketIam) return factory;
  const deadlineMs = engine.retry?.deadlineMs;
  return withBucketIam(factory, {
    environment: env,
    directory: cwd,
    clock,
    random,
    deadlineMs,
    shared: shared?.bucketPolicies,
  });
}

export async function providerLookup(
  context: RunContext,
  installed: InstalledProviders,
  secrets?: Secrets,
): Promise<ProviderLookup> {
  for (const diagnostic of installed.warnings) context.emit({ type: "diagnostic", diagnostic });
  const factories = new Map<ProviderSource, ProviderFactory>();
  for (const [source, plugin] of installed.plugins) factories.set(source, await pluginFor(context, plugin, secrets));
  for (const source of installed.builtIn) {
    const factory = await LOADERS[source]?.(context, installed);
    if (factory) factories.set(source, factory);
  }
  return (source) =>
    factories.get(canonicalSource(source)) ??
    fail("Missing required provider", `${source} is not installed. Run "tandem init".`);
}

/** Runs `work` with a pool of these providers, whose plugins end when it does. */
export async function withPool<T>(
  context: RunContext,
  installed: InstalledProviders,
  work: (pool: ProviderPool) => Promise<T>,
  secrets?: Secrets,
): Promise<T> {
  const pool = new ProviderPool(await providerLookup(context, installed, secrets), context.signal);
  return work(pool).finally(() => pool.close());
}

/** Runs `work` with the schemas of every provider in the configuration and the state. */
export async function withSchemas<T>(
  context: RunContext,
  configuration: Configuration | undefined,
  state: StateContents | undefined,
  work: (schemas: Schemas, sources: readonly ProviderSource[]) => T,
): Promise<T> {
  const installed = await providersFor(context, configuration, state);
  const sources = [...installed.plugins.keys(), ...installed.builtIn];
  return withPool(context, installed, async (pool) => {
    await pool.load(sources);
    return work((source) => pool.schema(source), sources);
  });
}
