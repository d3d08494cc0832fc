/** What Tandem remembers about the packages in a data directory. The peers ignore the file, and `init` rebuilds it. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { ensure } from "../../base/collections.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { objectOf } from "../../base/json-access.ts";
import { isJsonObject } from "../../base/json.ts";
import { replaceFile } from "../../base/replace-file.ts";
import type { PackageHashing } from "../context.ts";
import { hashFiles, identifyFiles, packageFiles } from "./hashes.ts";
import type { ProviderLock } from "./lock-file.ts";

const FORMAT_VERSION = 1;
const MAX_REMEMBERED_HASHES = 200;

/** A package that `init` verified for a lock entry which does not have its `h1:` hash. */
export interface Verified {
  readonly host: string;
  readonly hash: string;
}

function stringMap(value: unknown): Map<string, string> {
  const entries = Object.entries(objectOf(value));
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

/** A receipt holds only for the very entry that the package was checked against. */
function entryKey({ source, version, hashes }: ProviderLock): string {
  return `${source} ${version.text} ${createHash("sha256").update(hashes.toSorted().join()).digest("hex")}`;
}

export class Receipts {
  readonly #file: string;
  /** By the identity of a package's files, so that a large plugin is read only when it has changed. */
  readonly #hashes: Map<string, string>;
  readonly #verified: Map<string, string>;
  readonly #hashing: PackageHashing;
  #changed = false;

  constructor(dataDir: string, hashing: PackageHashing = new Map()) {
    this.#hashing = hashing;
    this.#file = path.join(dataDir, "tandem-providers.json");
    let saved: unknown;
    try {
      saved = JSON.parse(fs.readFileSync(this.#file, "utf8"));
    } catch {
      // Missing or damaged: everything is checked afresh.
    }
    const known = isJsonObject(saved) && saved.version === FORMAT_VERSION ? saved : {};
    this.#hashes = stringMap(known.hashes);
    this.#verified = stringMap(known.verified);
  }

  /** The `h1:` hash of a package, or of some of its files. */
  async hash(folder: string, only?: readonly string[]): Promise<string> {
    try {
      const names = only ?? packageFiles(folder);
      const identity = identifyFiles(folder, names);
      const known = this.#hashes.get(identity);
      if (known) return known;
      const hash = await ensure(this.#hashing, identity, () => hashFiles(folder, names));
      this.#hashes.set(identity, hash);
      this.#changed = true;
      return hash;
    } catch (thrown) {
      throw fileError(thrown, "read", folder);
    }
  }

  verifiedFor(lock: ProviderLock): Verified | undefined {
    const [host, hash] = this.#verified.get(entryKey(lock))?.split(" ") ?? [];
    return host && hash ? { host, hash } : undefined;
  }

  recordVerified(lock: ProviderLock, { host, hash }: Verified): void {
    this.#verified.set(entryKey(lock), `${host} ${hash}`);
    this.#changed = true;
  }

  save(): void {
    if (!this.#changed) return;
    const hashes = Object.fromEntries([...this.#hashes].slice(-MAX_REMEMBERED_HASHES));
    const verified = Object.fromEntries(this.#verified);
    replaceFile(this.#file, JSON.stringify({ version: FORMAT_VERSION, hashes, verified }));
  }

  /** For commands that can run in a read-only folder, at the cost of hashing each time. */
  saveIfPossible(): void {
    try {
      this.save();
    } catch (thrown) {
      diagnosticsOf(thrown);
    }
  }
}
