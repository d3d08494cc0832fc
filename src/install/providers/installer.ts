/** Installs one provider into the data directory, and says what the lock file should hold for it. */
import fs from "node:fs";
import path from "node:path";
import { displaySource, sourceHost } from "../../base/address.ts";
import { diagnosticsOf, warning } from "../../base/diagnostics.ts";
import { formatConstraints, newestAllowed, type Version } from "../../base/versions.ts";
import type { CliConfig } from "../cli-config.ts";
import { CURRENT_PLATFORM as platform, notice, type InstallContext } from "../context.ts";
import { isFolder, moveInto, withStaging } from "../files.ts";
import { explainingInstall } from "../parallel.ts";
import { addToCache, withCacheLock } from "./cache.ts";
import type { ProviderCatalog, Offer } from "./catalog.ts";
import { type Fetched, fetchPackage } from "./fetch.ts";
import { findInstalled } from "./installed.ts";
import { packedPath, providersFolder, unpackedPath } from "./layout.ts";
import type { ProviderLock } from "./lock-file.ts";
import { folderMirror } from "./mirrors.ts";
import { isHostless, type MergedNeed, spellings } from "./needs.ts";
import type { Receipts } from "./receipts.ts";
import { lockedVersion, newestVersion } from "./selection.ts";
import { entryFor, hashesToRecord } from "./verify.ts";

export interface Tools {
  readonly context: InstallContext;
  readonly config: CliConfig;
  readonly catalog: ProviderCatalog;
  readonly receipts: Receipts;
  /** What this command has put in the cache for other folders, by what was offered. */
  readonly fetched?: Map<string, Fetched>;
}

export interface Installation {
  readonly locks: readonly ProviderLock[];
  /** A new entry that has a checksum for this platform alone. */
  readonly incomplete?: boolean;
}

export class ProviderInstaller {
  readonly #tools: Tools;
  readonly #need: MergedNeed;
  readonly #name: string;
  /** Set when no registry or mirror could be asked. */
  #keptZip: Offer | undefined;

  constructor(tools: Tools, need: MergedNeed) {
    this.#tools = tools;
    this.#need = need;
    this.#name = displaySource(need.source);
  }

  async install(previous: readonly ProviderLock[], upgrade: boolean): Promise<Installation> {
    const { context, receipts } = this.#tools;
    const version = await this.#select(upgrade ? [] : previous);
    const locked = previous.filter((lock) => lock.version.text === version.text);
    const label = `${this.#name} v${version.text}`;
    const failure = {
      summary: "Failed to install provider",
      lead: `Error while installing ${label}`,
      signal: context.signal,
    };
    return explainingInstall(failure, async () => {
      const pinned = locked.length > 0 && locked.every(({ hashes }) => hashes.length > 0);
      if (pinned && typeof (await findInstalled(context, locked, receipts)) !== "string") {
        notice(context, `- Using previously-installed ${label}`);
        return { locks: locked };
      }
      const cached = await this.#fromCache(version, locked);
      if (cached) notice(context, `- Using ${label} from the shared cache directory`);
      return cached ?? this.#fromOrigin(version, locked, label);
    });
  }

  async #select(locked: readonly ProviderLock[]): Promise<Version> {
    const { context, catalog, config } = this.#tools;
    const need = this.#need;
    if (locked[0]) {
      notice(context, `- Reusing previous version of ${this.#name} from the dependency lock file`);
      return lockedVersion(need, locked[0]);
    }
    const wanted = formatConstraints(need.constraints);
    notice(
      context,
      `- Finding ${wanted ? `${this.#name} versions matching "${wanted}"` : `latest version of ${this.#name}`}...`,
    );
    try {
      return await newestVersion(need, catalog, context.signal);
    } catch (thrown) {
      const [cause] = diagnosticsOf(thrown);
      const { cacheDir } = config;
      if (!cacheDir || !isHostless(need) || context.signal.aborted) throw thrown;
      const cache = folderMirror(cacheDir);
      const sources = spellings(need, config);
      const versions = (await Promise.all(sources.map((source) => cache.versions(source)))).flat();
      const kept = sources.flatMap((source) => versions.flatMap((version) => keptZip(cacheDir, source, version) ?? []));
      const usable = config.cacheMayBreakLock ? versions : kept.map(({ version }) => version);
      const version = newestAllowed(usable, need.constraints);
      if (!version) throw thrown;
      const diagnostic = warning(`Using the newest cached version of ${this.#name}`, cause?.detail);
      context.emit({ type: "diagnostic", diagnostic });
      this.#keptZip = kept.find((offer) => offer.version.text === version.text);
      return version;
    }
  }

  /** The cache's copy, if the lock file vouches for it or there is no lock entry and the user trusts the cache. */
  async #fromCache(version: Version, locked: readonly ProviderLock[]): Promise<Installation | undefined> {
    const { config, receipts } = this.#tools;
    if (!config.cacheDir) return undefined;
    for (const source of spellings(this.#need, config)) {
      const folder = unpackedPath(config.cacheDir, { source, version, platform });
      if (!isFolder(folder)) continue;
      const h1 = await receipts.hash(folder);
      const lock = locked.find(({ hashes }) => hashes.includes(h1));
      const trusted = locked.length === 0 && config.cacheMayBreakLock;
      if (!lock && !trusted) continue;
      await this.#link(folder, lock?.source ?? source, version);
      return lock
        ? { locks: locked }
        : { locks: [{ source, version, constraints: "", hashes: [h1] }], incomplete: true };
    }
    return undefined;
  }

  async #fromOrigin(version: Version, locked: readonly ProviderLock[], label: string): Promise<Installation> {
    const { context, config, catalog } = this.#tools;
    notice(context, `- Installing ${label}...`);
    const offer = this.#keptZip ?? (await catalog.offer(this.#need, { version, platform, locked }));
    const { package: offered } = offer;
    const { cacheDir } = config;
    const place = (): Promise<Installation> => this.#place(offer, locked, cacheDir);
    const mustWait = cacheDir && offered.kind !== "folder";
    const installation = await (mustWait ? withCacheLock(context, unpackedPath(cacheDir, offer), place) : place());
    const authentication = offered.kind === "remote" ? offered.authentication : "unauthenticated";
    notice(context, `- Installed ${label} (${authentication})`);
    return installation;
  }

  /** Nothing reaches the data directory or the cache until it has been verified. */
  async #place(offer: Offer, locked: readonly ProviderLock[], cacheDir: string | undefined): Promise<Installation> {
    const { context, receipts } = this.#tools;
    const { version } = offer;
    const root = cacheDir ?? providersFolder(context);
    return withStaging(unpackedPath(root, offer), async (staging) => {
      const paths = { staging, keptZip: cacheDir && packedPath(cacheDir, offer) };
      const fetched =
        this.#tools.fetched?.get(offerKey(offer)) ?? (await fetchPackage(context, receipts, offer, paths));
      const entry = entryFor(offer, fetched, locked);
      const source = entry?.source ?? offer.source;
      const target = unpackedPath(root, { source, version, platform });
      if (fetched.folder !== staging) {
        // A package that the cache has already may be running, and is left alone.
        if (cacheDir && !isFolder(target)) await linkFolder(fetched.folder, target);
        await this.#link(fetched.folder, source, version);
      } else if (cacheDir) {
        await addToCache(fetched, target, receipts);
        this.#tools.fetched?.set(offerKey(offer), { ...fetched, folder: target });
        await this.#link(target, source, version);
      } else {
        fs.mkdirSync(path.dirname(target), { recursive: true });
        moveInto(staging, target);
      }

      const hashes = hashesToRecord(offer, fetched);
      if (!locked[0]) return { locks: [{ source, version, constraints: "", hashes }], incomplete: hashes.length === 1 };
      if (entry) {
        // With -lockfile=readonly the entry never learns this platform's "h1:", so later commands need the receipt.
        if (!entry.hashes.includes(fetched.h1))
          receipts.recordVerified(entry, { host: sourceHost(source), hash: fetched.h1 });
        const learned = entry.source === offer.source ? hashes : [fetched.h1];
        return {
          locks: locked.map((lock) => (lock === entry ? { ...lock, hashes: [...lock.hashes, ...learned] } : lock)),
        };
      }
      receipts.recordVerified(locked[0], { host: sourceHost(source), hash: fetched.h1 });
      notice(
        context,
        `- The lock file's checksums for ${this.#name} are of the build at ${sourceHost(locked[0].source)}. ` +
          `Using the same version as built for ${sourceHost(source)}; the entry is unchanged`,
      );
      return { locks: locked };
    });
  }

  #link(folder: string, source: string, version: Version): Promise<void> {
    return linkFolder(folder, unpackedPath(providersFolder(this.#tools.context), { source, version, platform }));
  }
}

function offerKey({ source, version, package: offered }: Offer): string {
  return JSON.stringify([source, version.text, offered.kind === "remote" ? offered.expected : offered.path]);
}

async function linkFolder(folder: string, target: string): Promise<void> {
  const real = fs.realpathSync(folder);
  // A mirror may be the data directory itself, and must not be replaced by a link to itself.
  if (isFolder(target) && fs.realpathSync(target) === real) return;
  await withStaging(target, async (staging) => {
    fs.symlinkSync(real, staging, "junction");
    moveInto(staging, target);
  });
}

/** A zip is kept only once it has been verified. The folder beside it is linked into projects, and may have changed. */
function keptZip(cacheDir: string, source: string, version: Version): Offer | undefined {
  const id = { source, version, platform };
  const file = packedPath(cacheDir, id);
  return fs.existsSync(file) ? { ...id, package: { kind: "zip", path: file } } : undefined;
}
