/** What Tandem remembers about the packages in a data directory. The peers ignore the file, and `init` rebuilds it. */
import fs from "node:fs";
import path from "node:path";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { isRecord, replaceFile } from "../files.ts";
import { hashFiles, identifyFiles, packageFiles } from "./hashes.ts";
import type { ProviderLock } from "./lock-file.ts";

const FORMAT_VERSION = 1;
const MAX_REMEMBERED_HASHES = 200;

/** Another registry's build of a locked version, as `init` verified it. */
export interface Substitute {
  readonly host: string;
  readonly hash: string;
}

function stringMap(value: unknown): Map<string, string> {
  const entries = Object.entries(isRecord(value) ? value : {});
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

export class Receipts {
  readonly #file: string;
  /** By the identity of a package's files, so that a large plugin is read only when it has changed. */
  readonly #hashes: Map<string, string>;
  readonly #substitutes: Map<string, string>;
  #changed = false;

  constructor(dataDir: string) {
    this.#file = path.join(dataDir, "tandem-providers.json");
    let saved: unknown;
    try {
      saved = JSON.parse(fs.readFileSync(this.#file, "utf8"));
    } catch {
      // Missing or damaged: everything is checked afresh.
    }
    const known = isRecord(saved) && saved.version === FORMAT_VERSION ? saved : {};
    this.#hashes = stringMap(known.hashes);
    this.#substitutes = stringMap(known.substitutes);
  }

  /** The `h1:` hash of a package, or of some of its files. */
  async hash(folder: string, only?: readonly string[]): Promise<string> {
    try {
      const names = only ?? packageFiles(folder);
      const identity = identifyFiles(folder, names);
      const known = this.#hashes.get(identity);
      if (known) return known;
      const hash = await hashFiles(folder, names);
      this.#hashes.set(identity, hash);
      this.#changed = true;
      return hash;
    } catch (thrown) {
      throw fileError(thrown, "read", folder);
    }
  }

  substituteFor(lock: ProviderLock): Substitute | undefined {
    const [host, hash] = this.#substitutes.get(`${lock.source} ${lock.version.text}`)?.split(" ") ?? [];
    return host && hash ? { host, hash } : undefined;
  }

  recordSubstitute(lock: ProviderLock, { host, hash }: Substitute): void {
    this.#substitutes.set(`${lock.source} ${lock.version.text}`, `${host} ${hash}`);
    this.#changed = true;
  }

  save(): void {
    if (!this.#changed) return;
    const hashes = Object.fromEntries([...this.#hashes].slice(-MAX_REMEMBERED_HASHES));
    const substitutes = Object.fromEntries(this.#substitutes);
    replaceFile(this.#file, JSON.stringify({ version: FORMAT_VERSION, hashes, substitutes }));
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
