/** Providers that run as Terraform plugins, each under a supervisor. */
import type { ProviderSource } from "../../base/address.ts";
import type { Clock } from "../../base/clock.ts";
import type { Emit } from "../../base/events.ts";
import type { Environment } from "../../base/package.ts";
import type { RunningAt } from "../../install/providers/reattach.ts";
import type { Secrets } from "../../values/secrets.ts";
import type { ProviderFactory } from "../provider.ts";
import type { HeadStart } from "./head-start.ts";
import { Launcher } from "./launcher.ts";
import { CrashReport } from "./supervision/crash-report.ts";
import { SafeConcurrency } from "./supervision/safe-concurrency.ts";
import { Supervisor } from "./supervision/supervisor.ts";
import type { PluginSchema } from "./wire/schema.ts";

export interface PluginOptions {
  readonly source: ProviderSource;
  readonly version?: string;
  readonly executable: string;
  /** Set for a plugin that someone else has started. */
  readonly runningAt?: RunningAt;
  /** Any text that changes whenever the executable does. Cached schemas are filed under it. */
  readonly hash: string;
  readonly cwd: string;
  readonly env: Environment;
  /** Shared by all of the user's projects: schemas, and what crashes taught about concurrency. */
  readonly cacheDir: string;
  /** This project's own: crash traces. */
  readonly dataDir: string;
  /** Must still be heard when providers are closed, which is when crashes are summed up in one warning. */
  readonly emit: Emit;
  readonly clock: Clock;
  /** Kept out of the plugin's log lines and crash traces. */
  readonly secrets?: Secrets;
  /** May hold a process of this plugin that is already starting. */
  readonly headStart?: HeadStart;
  /** By `hash`: the schemas that other factories with the same environment have loaded. */
  readonly schemas?: Map<string, Promise<PluginSchema>>;
}

export function pluginFactory(options: PluginOptions): ProviderFactory {
  const { source, version, hash, cacheDir } = options;
  const report = new CrashReport(options);
  const launcher = new Launcher(options, report);
  const concurrency = new SafeConcurrency(cacheDir, source, version ?? hash);
  return {
    source,
    version,
    schema: () => launcher.schema(),
    create: () => new Supervisor({ start: () => launcher.start(), concurrency, report }),
    async close(): Promise<void> {
      await launcher.close();
      report.flush(concurrency);
    },
  };
}
