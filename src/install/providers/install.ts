/** The provider half of `init`. */
import path from "node:path";
import { canonicalSource, displaySource } from "../../base/address.ts";
import { type Diagnostic, fail, warning } from "../../base/diagnostics.ts";
import type { Semaphore } from "../../base/semaphore.ts";
import { formatConstraints } from "../../base/versions.ts";
import { type InstallMethod, readCliConfig } from "../cli-config.ts";
import { CURRENT_PLATFORM, notice, type InstallContext, type PackageHashing } from "../context.ts";
import { inParallel } from "../parallel.ts";
import { ProviderCatalog } from "./catalog.ts";
import type { Fetched } from "./fetch.ts";
import { overrideWarnings } from "./installed.ts";
import { type Installation, ProviderInstaller } from "./installer.ts";
import { formatLocks, LOCK_FILE, type Locks, readLockFile, writeLockFile } from "./lock-file.ts";
import { isBuiltIn, locksFor, mergeNeeds, type ProviderNeed } from "./needs.ts";
import { Receipts } from "./receipts.ts";
import { reattachedPlugins } from "./reattach.ts";

/** Lets the folders of one command download, unpack and keep each package once. */
export interface SharedInstalls {
  /** For a user who has no plugin cache. */
  readonly cacheDir: string;
  readonly fetched: Map<string, Fetched>;
  readonly hashing: PackageHashing;
  /** One folder installs at a time, and so finds what the last one fetched. */
  readonly turn: Semaphore;
}

export interface InstallOptions {
  readonly shared?: SharedInstalls;
  readonly upgrade?: boolean;
  readonly readonlyLock?: boolean;
  /** If any, the only places to look. */
  readonly pluginDirs?: readonly string[];
  /** Set when the state was not read, so that the entries which only it needs are not dropped. */
  readonly keepUnusedLocks?: boolean;
}

/** Gives warnings. The lock file is written only if every provider was installed. */
export async function installProviders(
  context: InstallContext,
  allNeeds: Iterable<ProviderNeed>,
  options: InstallOptions,
): Promise<Diagnostic[]> {
  const turn = options.shared?.turn;
  await turn?.enter(context.signal);
  return install(context, allNeeds, options).finally(() => turn?.leave());
}

async function install(
  context: InstallContext,
  allNeeds: Iterable<ProviderNeed>,
  options: InstallOptions,
): Promise<Diagnostic[]> {
  const mirrors = options.pluginDirs?.map((folder): InstallMethod => ({
    kind: "filesystem_mirror",
    location: path.resolve(context.cwd, folder),
  }));
  const config = { ...readCliConfig(context), ...(mirrors?.length ? { methods: mirrors } : {}) };
  config.cacheDir ??= options.shared?.cacheDir;
  const tools = {
    fetched: options.shared?.fetched,
    context,
    config,
    catalog: new ProviderCatalog(context, config),
    receipts: new Receipts(context.dataDir, options.shared?.hashing),
  };
  const before = readLockFile(context.cwd);

  const running = reattachedPlugins(context.env);
  const installations = await inParallel(mergeNeeds(allNeeds), async (need): Promise<Installation> => {
    const locked = locksFor(need, before, config);
    const name = displaySource(need.source);
    if ([config.devOverrides, running].some((given) => given.has(canonicalSource(need.source)))) {
      notice(context, `- ${name} is overridden for development, and is not installed`);
      return { locks: locked };
    }
    if (isBuiltIn(need, locked)) {
      notice(context, `- ${name} is built in to Tandem`);
      return { locks: [] };
    }
    if (options.readonlyLock && locked.length === 0) {
      refuseChange(`${name} is newly needed`);
    }
    const { locks, incomplete } = await new ProviderInstaller(tools, need).install(locked, options.upgrade === true);
    const constraints = formatConstraints(need.constraints);
    return { incomplete, locks: locks.map((lock) => ({ ...lock, constraints })) };
  });
  tools.receipts.save();

  const after = new Map(options.keepUnusedLocks ? before : []);
  const chosen = installations.flatMap(({ locks }) => locks);
  const installed = new Set(chosen.map(({ source }) => canonicalSource(source)));
  for (const source of after.keys()) if (installed.has(canonicalSource(source))) after.delete(source);
  for (const lock of chosen) after.set(lock.source, lock);
  const warnings = [...overrideWarnings(config), ...saveLocks(context, before, after, options)];
  const incomplete = installations.flatMap((one) => (one.incomplete ? one.locks : []));
  if (incomplete.length === 0) return warnings;
  const listed = incomplete.map(({ source }) => `  - ${displaySource(source)}\n`).join("");
  const detail =
    `These providers came with no signed checksums, so the lock file can verify them only on ${CURRENT_PLATFORM}:\n` +
    `${listed}\nTo add another platform, run:\n  tandem providers lock -platform=OS_ARCH`;
  return [...warnings, warning("Incomplete lock file information for providers", detail)];
}

function refuseChange(cause: string): never {
  const advice = 'Run "tandem init" without -lockfile=readonly to record that.';
  fail("Provider dependency changes detected", `${cause}, but the lock file is read-only. ${advice}`);
}

function saveLocks(
  context: InstallContext,
  before: Locks,
  after: Locks,
  { readonlyLock }: InstallOptions,
): Diagnostic[] {
  // Like Terraform, do not rewrite the file for the sake of the constraints, which are only a note.
  const selections = (locks: Locks): string =>
    formatLocks(new Map(Array.from(locks, ([source, lock]) => [source, { ...lock, constraints: "" }])));
  if (selections(before) === selections(after)) return [];
  if (readonlyLock) {
    const unused = [...before.keys()].find((source) => !after.has(source));
    if (unused) refuseChange(`${unused} is no longer needed`);
    const detail =
      'The lock file is out of date, and read-only. Run "tandem init" without -lockfile=readonly to update it.';
    return [warning("Provider lock file not updated", detail)];
  }
  writeLockFile(context.cwd, after);
  notice(
    context,
    before.size === 0
      ? `\nTandem has created a lock file ${LOCK_FILE} with these selections.\nCommit it, so that every later "init" installs the same packages.`
      : `\nTandem has made some changes to the provider dependency selections recorded\nin ${LOCK_FILE}. Review them, and commit the file.`,
  );
  return [];
}
