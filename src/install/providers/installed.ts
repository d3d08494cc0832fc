/** Finds the plugins that `init` installed, for every other command. Nothing here uses the network. */
import path from "node:path";
import { canonicalSource, displaySource, type ProviderSource, withHost } from "../../base/address.ts";
import { type Diagnostic, fail, warning } from "../../base/diagnostics.ts";
import { formatConstraints, satisfies } from "../../base/versions.ts";
import { type CliConfig, readCliConfig } from "../cli-config.ts";
import { CURRENT_PLATFORM, type InstallContext } from "../context.ts";
import { isFolder } from "../files.ts";
import { findExecutable, providersFolder, unpackedPath } from "./layout.ts";
import { type ProviderLock, readLockFile } from "./lock-file.ts";
import { isBuiltIn, locksFor, mergeNeeds, type ProviderNeed } from "./needs.ts";
import { reattachedPlugins, type RunningAt } from "./reattach.ts";
import { Receipts } from "./receipts.ts";

export interface InstalledPlugin {
  /** With the host that it was installed under. */
  readonly source: ProviderSource;
  readonly version: string;
  readonly executable: string;
  /** `h1:` and then base64, which may contain a slash. */
  readonly hash: string;
  /** It is running already, and is not started. */
  readonly runningAt?: RunningAt;
}

export interface InstalledProviders {
  /** By canonical source. */
  readonly plugins: ReadonlyMap<ProviderSource, InstalledPlugin>;
  /** The canonical sources that Tandem serves itself. */
  readonly builtIn: ReadonlySet<ProviderSource>;
  readonly warnings: readonly Diagnostic[];
  /** Some `terraform_data` has a `store` block. */
  readonly storesData?: boolean;
}

/** Throws Terraform's errors when `init` is needed. */
export async function installedProviders(
  context: InstallContext,
  needs: Iterable<ProviderNeed>,
): Promise<InstalledProviders> {
  const running = reattachedPlugins(context.env);
  const config = readCliConfig(context);
  const locks = readLockFile(context.cwd);
  const receipts = new Receipts(context.dataDir, context.shared?.packageHashing);
  const plugins = new Map<ProviderSource, InstalledPlugin>();
  const builtIn = new Set<ProviderSource>();
  const [unlocked, outgrown, missing]: [string[], string[], string[]] = [[], [], []];

  const merged = mergeNeeds(needs);
  for (const need of merged) {
    const source = canonicalSource(need.source);
    const locked = locksFor(need, locks, config);
    const override = config.devOverrides.get(source);
    const runningAt = running.get(source);
    if (runningAt) {
      plugins.set(source, {
        source,
        version: "0.0.0",
        executable: "TF_REATTACH_PROVIDERS",
        hash: "reattached",
        runningAt,
      });
    } else if (override) {
      plugins.set(source, await overridden(source, override, receipts));
    } else if (isBuiltIn(need, locked)) {
      builtIn.add(source);
    } else if (!locked[0]) {
      unlocked.push(`provider ${need.source}: required by this configuration but no version is selected`);
    } else if (!satisfies(locked[0].version, need.constraints)) {
      outgrown.push(
        `provider ${need.source}: locked version selection ${locked[0].version.text} doesn't match the updated ` +
          `version constraints "${formatConstraints(need.constraints)}"`,
      );
    } else {
      const found = await findInstalled(context, locked, receipts);
      if (typeof found === "string") missing.push(`${locked[0].source}: ${found}`);
      else plugins.set(source, found);
    }
  }
  receipts.saveIfPossible();

  const listed = (lines: string[]): string => lines.map((line) => `  - ${line}\n`).join("");
  const unmet = merged.filter(
    ({ source }) => !plugins.has(canonicalSource(source)) && !builtIn.has(canonicalSource(source)),
  );
  const subject = unmet.find(({ range }) => range)?.range;
  if (unlocked.length + outgrown.length > 0) {
    fail(
      "Inconsistent dependency lock file",
      `The lock file does not fit the configuration:\n${listed([...unlocked, ...outgrown])}\n` +
        `To bring it up to date, run:\n  tandem init${outgrown.length > 0 ? " -upgrade" : ""}`,
      subject,
    );
  }
  if (missing.length > 0) {
    fail(
      "Required plugins are not installed",
      `The installed plugins are not those that the lock file selects:\n${listed(missing)}\n` +
        "To install them, run:\n  tandem init",
      subject,
    );
  }
  return { plugins, builtIn, warnings: overrideWarnings(config) };
}

/** The package in the data directory that the lock entries allow, or else why there is none. */
export async function findInstalled(
  context: InstallContext,
  locked: readonly ProviderLock[],
  receipts: Receipts,
): Promise<InstalledPlugin | string> {
  const first = locked[0]!;
  const candidates = locked.flatMap((lock) => {
    const verified = receipts.verifiedFor(lock);
    return verified ? [lock, { ...lock, source: withHost(lock.source, verified.host), hashes: [verified.hash] }] : lock;
  });
  const root = providersFolder(context);
  const shownRoot = path.relative(context.cwd, root);
  let problem = `there is no package for ${first.source} ${first.version.text} cached in ${shownRoot}`;
  for (const { source, version, hashes } of candidates) {
    const folder = unpackedPath(root, { source, version, platform: CURRENT_PLATFORM });
    if (!isFolder(folder)) continue;
    const hash = await receipts.hash(folder);
    const executable = findExecutable(folder, source);
    const subject = `the cached package for ${source} ${version.text} (in ${shownRoot})`;
    if (hashes.length > 0 && !hashes.includes(hash)) {
      problem = `${subject} does not match any of the checksums recorded in the dependency lock file`;
    } else if (!executable) {
      problem = `${subject} has no executable`;
    } else {
      return { source, version: version.text, executable, hash };
    }
  }
  return problem;
}

async function overridden(source: ProviderSource, folder: string, receipts: Receipts): Promise<InstalledPlugin> {
  const executable =
    findExecutable(folder, source) ??
    fail("Failed to load a development override", `${folder} has no executable for ${displaySource(source)}.`);
  return { source, version: "0.0.0", executable, hash: await receipts.hash(folder, [path.basename(executable)]) };
}

export function overrideWarnings({ devOverrides }: CliConfig): Diagnostic[] {
  if (devOverrides.size === 0) return [];
  const listed = [...devOverrides].map(([source, folder]) => ` - ${displaySource(source)} in ${folder}\n`).join("");
  const detail = `The CLI configuration replaces these providers:\n${listed}\nThey are not checked against the lock file, and may write state that no release can read.`;
  return [{ ...warning("Provider development overrides are in effect", detail), code: "dev-overrides" }];
}
