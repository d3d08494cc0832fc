import { createHash } from "node:crypto";
import { failedAs, StoreError } from "./backend.ts";
import type { StateStore, StoredState } from "./backend.ts";
import { lacksKey } from "./codec.ts";
import type { Lease } from "./lock/lease.ts";
import type { Retrier } from "./retry.ts";

function digest(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Reads and writes the whole state. Each write names the version that it replaces. */
export class Snapshots {
  readonly #store: StateStore;
  readonly #retrier: Retrier;
  readonly #lease: Lease | undefined;
  /** Other runs write too, and the caller merges after any conflict, even one with its own write. */
  readonly #isShared: boolean;
  #version: string | undefined;
  /** What that version holds, or once packed its digest, where it is a file whose time can change by itself. */
  #contents: Uint8Array | string | undefined;
  /** Writes whose replies never came. Finding one of them stored is finding our own work. */
  readonly #unanswered = new Set<string>();

  constructor(store: StateStore, retrier: Retrier, lease: Lease | undefined, { isShared = false } = {}) {
    this.#isShared = isShared;
    this.#store = store;
    this.#retrier = retrier;
    this.#lease = lease;
  }

  /** The one last read or written. */
  get version(): string | undefined {
    return this.#version;
  }

  async read(signal?: AbortSignal): Promise<StoredState> {
    const stored = await this.#retrier.run("read the state", () => this.#store.read(), signal);
    this.#remember(stored);
    return stored;
  }

  #remember({ version, bytes }: StoredState): void {
    this.#version = version;
    if (this.#lease && this.#store.isOnThisMachine) this.#contents = bytes;
  }

  pack(): void {
    if (typeof this.#contents === "object") this.#contents = digest(this.#contents);
  }

  /** Whether nobody else has written since the last read or write. */
  async isUnchanged(signal: AbortSignal): Promise<boolean> {
    const { version, bytes } = await this.#retrier.run("read the state", () => this.#store.read(), signal);
    const known = this.#contents;
    if (version === this.#version) return true;
    return typeof known === "object" ? Buffer.compare(bytes, known) === 0 : known === digest(bytes);
  }

  /**
   * Fails as `conflict` if anyone else has written since the last read or write. A write that `isRoutine` is one
   * of many in a run, and trusts a lease that is being renewed.
   */
  async write(bytes: Uint8Array, signal?: AbortSignal, isRoutine = false): Promise<void> {
    let attempts = 0;
    const attempt = async (): Promise<string> => {
      const isFirst = ++attempts === 1;
      await (isRoutine && isFirst ? this.#lease?.checkUnlessTrusted() : this.#lease?.check());
      return this.#attempt(bytes);
    };
    this.#remember({ version: await this.#retrier.run("save the state", attempt, signal), bytes });
    this.#unanswered.clear();
  }

  async #attempt(bytes: Uint8Array): Promise<string> {
    let refusal: unknown;
    try {
      return await this.#store.write(bytes, this.#version);
    } catch (thrown) {
      if (failedAs(thrown, "transient")) this.#unanswered.add(digest(bytes));
      if (!failedAs(thrown, "conflict") || this.#isShared) throw thrown;
      refusal = thrown;
    }
    const conflict = new StoreError("conflict", `Something else wrote ${this.#store.location} during this run.`);
    const stored = await this.#store.read().catch((thrown: unknown) => {
      throw lacksKey(thrown) ? conflict : thrown;
    });
    const found = digest(stored.bytes);
    await this.#lease?.check();
    if (stored.version === this.#version) throw refusal;
    if (stored.version === undefined || !this.#unanswered.has(found)) throw conflict;
    this.#version = stored.version;
    // GitLab refuses a serial that it already has.
    return found === digest(bytes) ? stored.version : this.#attempt(bytes);
  }
}
