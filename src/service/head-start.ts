/** Starts the plugins that the lock file selects, so that they get ready while the configuration and the state load. */
import { existsSync } from "node:fs";
import path from "node:path";
import { canonicalSource } from "../base/address.ts";
import { diagnosticsOf } from "../base/diagnostics.ts";
import { logLevels } from "../base/log-levels.ts";
import { readCliConfig } from "../install/cli-config.ts";
import { findInstalled, type InstalledPlugin } from "../install/providers/installed.ts";
import { LOCK_FILE, readLockFile } from "../install/providers/lock-file.ts";
import { Receipts } from "../install/providers/receipts.ts";
import type { RunContext } from "./context.ts";

/** Only packages that match the lock file's checksums, and one for each provider. */
async function lockedPlugins(context: RunContext): Promise<InstalledPlugin[]> {
  const { devOverrides } = readCliConfig({ ...context, emit: () => {} });
  const receipts = new Receipts(context.dataDir);
  const plugins = new Map<string, InstalledPlugin>();
  for (const lock of readLockFile(context.cwd).values()) {
    const source = canonicalSource(lock.source);
    if (devOverrides.has(source) || plugins.has(source)) continue;
    const found = await findInstalled(context, [lock], receipts);
    if (typeof found !== "string") plugins.set(source, found);
  }
  receipts.saveIfPossible();
  return [...plugins.values()];
}

/** Runs `work` in a context whose plugins are already starting. */
export async function withHeadStart<C extends RunContext, T>(context: C, work: (context: C) => Promise<T>): Promise<T> {
  const { cwd, env, clock } = context;
  // A plugin's log lines go to the run that uses it, from the first. One under a debugger is running already.
  // Those that roots share are started as they are needed.
  const unsuited = logLevels(env).provider ?? env.TF_REATTACH_PROVIDERS ?? context.shared;
  if (unsuited || !existsSync(path.join(cwd, LOCK_FILE))) return work(context);
  // Whatever is wrong here is reported in its turn, once the configuration has loaded.
  const plugins = await lockedPlugins(context).catch((thrown: unknown) => void diagnosticsOf(thrown));
  if (!plugins?.length) return work(context);

  const { HeadStart } = await import("../providers/plugin/head-start.ts");
  const headStart = new HeadStart();
  for (const { source, executable } of plugins) headStart.start({ source, executable, cwd, env, clock });
  return work({ ...context, headStart }).finally(() => headStart.close());
}
