import { randomHex } from "../../base/clock.ts";
import { failedAs } from "../backend.ts";
import type { SharedStore } from "../backend.ts";
import type { Retrier, StoreContext } from "../retry.ts";
import { Contention } from "./contend.ts";
import { decodeClaims, encodeClaims, NO_CLAIMS } from "./format.ts";
import type { Claims } from "./format.ts";

const RECORD = "claims";

interface Reading {
  readonly claims: Claims;
  readonly version: string | undefined;
}

/** Reads and changes a state's claims. With no lock held they are stored as nothing, which needs no key. */
export class ClaimsTable {
  readonly #store: SharedStore;
  readonly #retrier: Retrier;
  readonly #around: StoreContext;
  readonly #name: string;
  #last: Reading = { claims: NO_CLAIMS, version: undefined };

  constructor(store: SharedStore, retrier: Retrier, around: StoreContext) {
    this.#store = store;
    this.#retrier = retrier;
    this.#around = around;
    this.#name = `the claims object of ${store.location}`;
  }

  /** As last read or written. */
  get last(): Claims {
    return this.#last.claims;
  }

  async read(signal?: AbortSignal): Promise<Claims> {
    const { records, codec } = this.#store;
    const { bytes, version } = await this.#retrier.run("read the claims", () => records.read(RECORD), signal);
    const clear = codec && bytes.length > 0 ? (await codec.decode(bytes, this.#name)).bytes : bytes;
    this.#last = { claims: clear.length > 0 ? decodeClaims(clear, this.#name) : NO_CLAIMS, version };
    return this.last;
  }

  /**
   * Stores what `change` makes of the claims, starting from `last`. It is asked again after each lost swap, and may then
   * meet its own work, if a reply was lost. False if it answers undefined.
   */
  async update(change: (claims: Claims) => Claims | undefined | Promise<Claims | undefined>): Promise<boolean> {
    const { records, codec } = this.#store;
    const contention = new Contention(this.#name, this.#retrier, this.#around);
    for (;;) {
      const { claims: before, version: replaces } = this.#last;
      const claims = await change(before);
      if (!claims) return false;
      const clear = claims.lock ? encodeClaims(claims, randomHex(this.#around.random, 16)) : new Uint8Array();
      const bytes = codec && claims.lock ? await codec.encode(clear) : clear;
      try {
        const version = await this.#retrier.run("write the claims", () => records.swap(RECORD, bytes, replaces));
        this.#last = { claims, version };
        return true;
      } catch (thrown) {
        if (!failedAs(thrown, "conflict")) throw thrown;
      }
      await contention.pause(before.runs.length);
      await this.read();
    }
  }
}
