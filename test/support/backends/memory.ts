// A state, its lock and its journals in memory, behind the same primitives as a bucket. It does no real I/O.
import type { Clock } from "../../../src/base/clock.ts";
import { NOTHING_STORED, StoreError } from "../../../src/state/backend.ts";
import type { Backend, SharedStore, StoredState } from "../../../src/state/backend.ts";
import { RecordLock } from "../../../src/state/backends/s3/record-lock.ts";
import { objectJournals } from "../../../src/state/journal/object-store.ts";
import type { Objects } from "../../../src/state/journal/object-store.ts";
import { objectGapRequest } from "../../../src/state/lock/gap-request.ts";
import type { LockInfo } from "../../../src/state/lock/info.ts";

/** Runs one request, and may delay it, fail it before or after `perform`, or never settle. */
export type Carrier = <T>(what: string, perform: () => T) => Promise<T>;

const direct: Carrier = async (_what, perform) => perform();

export const sizesUnder = (objects: Map<string, Uint8Array>, prefix: string) =>
  new Map([...objects].filter(([name]) => name.startsWith(prefix)).map(([name, bytes]) => [name, bytes.length]));

function objectsIn(objects: Map<string, Uint8Array>, carry: Carrier): Objects {
  return {
    get: (name) => carry("read journal", () => objects.get(name)),
    put: (name, bytes) => carry("write journal", () => void objects.set(name, bytes)),
    list: (prefix) => carry("list journals", () => sizesUnder(objects, prefix)),
    delete: (name) => carry("delete journal", () => void objects.delete(name)),
  };
}

const journalsIn = (objects, carry) => objectJournals(objectsIn(objects, carry), "state");

export class MemoryStore {
  stored: StoredState = NOTHING_STORED;
  lock?: { info: LockInfo; beat: string; renewedAt: number };
  readonly objects = new Map<string, Uint8Array>();
  readonly records = new Map<string, StoredState & { writtenAt: number }>();
  readonly #clock: Clock;
  #changes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** As another tool would: on no condition. */
  overwrite(bytes: Uint8Array) {
    this.stored = { bytes, version: String(++this.#changes) };
    return this.stored.version!;
  }

  /** One machine's view. `disk` holds its local journals and copies. */
  backend(carry = direct, disk = new Map<string, Uint8Array>()): Backend {
    const holder = () =>
      this.lock && { id: this.lock.info.id, ...this.lock, idleMs: this.#clock.elapsed() - this.lock.renewedAt };
    const record = {
      read: () => carry("read lock", holder),
      swap: (info, found) =>
        carry("write lock", () => {
          if (this.lock?.beat !== found?.beat) return false;
          this.lock = { info, beat: String(++this.#changes), renewedAt: this.#clock.elapsed() };
          return true;
        }),
      remove: (found) =>
        carry("delete lock", () => {
          if (this.lock && this.lock.beat !== found.beat) throw new StoreError("transient", "The lock changed.");
          this.lock = undefined;
        }),
    };
    const records = {
      read: (name) =>
        carry(`read record ${name}`, () => {
          const found = this.records.get(name);
          return found ? { ...found, idleMs: this.#clock.elapsed() - found.writtenAt } : NOTHING_STORED;
        }),
      swap: (name, bytes, replaces) =>
        carry(`write record ${name}`, () => {
          if (replaces !== this.records.get(name)?.version) throw new StoreError("conflict", "The record changed.");
          const version = String(++this.#changes);
          this.records.set(name, { bytes, version, writtenAt: this.#clock.elapsed() });
          return version;
        }),
      remove: (name) => carry(`delete record ${name}`, () => void this.records.delete(name)),
    };
    const open = (): SharedStore => ({
      records,
      location: "memory",
      lock: new RecordLock([record], "memory"),
      gapRequest: objectGapRequest(objectsIn(this.objects, carry), "state"),
      journals: journalsIn(this.objects, carry),
      localJournals: journalsIn(disk, direct),
      read: () => carry("read state", () => this.stored),
      write: (bytes, replaces) =>
        carry("write state", () => {
          if (replaces !== this.stored.version) throw new StoreError("conflict", "The state changed.");
          return this.overwrite(bytes);
        }),
      keepCopy: async (name, bytes) => (disk.set(name, bytes), name),
    });
    return { type: "memory", open, openShared: open };
  }
}
