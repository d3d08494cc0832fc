/** Locks made of a record that can be replaced on a condition: an S3 object, a DynamoDB item, or both. */
import { failedAs, PASSING_HOLDER, StoreError, UNNAMED_LOCK } from "../../backend.ts";
import type { Holder, JointLock } from "../../backend.ts";
import { formatLockInfo, parseLockInfo, withoutExpiry } from "../../lock/info.ts";
import type { LockInfo } from "../../lock/info.ts";
import { lostLock } from "../remote.ts";
import type { S3Bucket } from "./bucket.ts";

export interface LockRecord {
  read(): Promise<Holder | undefined>;
  /** Stores `info` with a new beat. False unless the record is still as `found`, which `read` just gave. */
  swap(info: LockInfo, found: Holder | undefined): Promise<boolean>;
  remove(found: Holder): Promise<void>;
  /** Stores a new beat with no read first. False unless the record is surely that of `info`. */
  renewOwn?(info: LockInfo): Promise<boolean>;
  /** Removes the record if it is that of `info`, with no read first. */
  removeOwn?(info: LockInfo): Promise<void>;
}

/** It is read before each renewal, since some servers ignore `If-Match` and would bring a freed lock back. */
export function lockObject(bucket: S3Bucket, name: string): LockRecord {
  return {
    async read() {
      const found = await bucket.read(name, "missing");
      const info = found && parseLockInfo(found.bytes.toString());
      return found && { id: info?.id ?? UNNAMED_LOCK, info, beat: found.etag, idleMs: found.idleMs };
    },
    async swap(info, found) {
      // Equal bytes have an equal ETag, so each renewal names the one before.
      const text = `${formatLockInfo(info).slice(0, -1)}${found ? `,"TandemBeat":${JSON.stringify(found.beat)}` : ""}}`;
      return (await bucket.replace(name, Buffer.from(text), found?.beat, found?.id === info.id)) !== undefined;
    },
    remove: ({ beat = "" }) => bucket.deleteIfUnchanged(name, beat),
  };
}

/** With two records it is held when both are, and they are taken in the peers' order. */
export class RecordLock implements JointLock {
  readonly expiry = "heartbeat";
  readonly #records: readonly LockRecord[];
  readonly #location: string;

  constructor(records: readonly LockRecord[], location: string) {
    this.#records = records;
    this.#location = location;
  }

  async inspect(): Promise<Holder | undefined> {
    for (const record of this.#records) {
      const found = await record.read();
      if (found) return found;
    }
    return undefined;
  }

  async acquire(info: LockInfo, replacing?: Holder): Promise<Holder> {
    for (const [index, record] of this.#records.entries()) {
      const rival = await this.#take(record, info, replacing, index > 0);
      if (!rival) continue;
      if (index > 0) await this.release(info);
      return rival;
    }
    return { id: info.id, info };
  }

  /** Gives the rival, if there is one. A holder that has lost the first record has lost the second with it. */
  async #take(
    record: LockRecord,
    info: LockInfo,
    replacing: Holder | undefined,
    second: boolean,
  ): Promise<Holder | undefined> {
    const found = await record.read();
    if (found?.id === info.id) return undefined;
    if (found && (found.id !== replacing?.id || (!second && found.beat !== replacing.beat))) return found;
    if (await record.swap(info, found)) return undefined;
    const winner = (await record.read()) ?? PASSING_HOLDER;
    return winner.id === info.id ? undefined : winner;
  }

  async #ours(record: LockRecord, info: LockInfo): Promise<Holder> {
    const found = await record.read();
    if (found?.id !== info.id) throw lostLock(this.#location);
    return found;
  }

  async check(info: LockInfo): Promise<void> {
    await Promise.all(this.#records.map((record) => this.#ours(record, info)));
  }

  /** False if another renewal of the same lock came in between. */
  async #renew(record: LockRecord, info: LockInfo): Promise<boolean> {
    if (await record.renewOwn?.(info)) return true;
    if (await record.swap(info, await this.#ours(record, info))) return true;
    await this.#ours(record, info);
    return false;
  }

  async renew(info: LockInfo): Promise<void> {
    for (const record of this.#records) {
      if (!(await this.#renew(record, info))) throw new StoreError("transient", "An earlier renewal arrived late.");
    }
  }

  /** Another holder's renewal is as good as this one's. */
  async join(info: LockInfo): Promise<void> {
    for (const record of this.#records) await this.#renew(record, info);
  }

  /** For a policy that lets a lock object be created and deleted, and not overwritten. */
  async pin(info: LockInfo): Promise<string> {
    const pinned = withoutExpiry(info);
    for (const record of this.#records) {
      const found = await this.#ours(record, info);
      if (found.info?.note === pinned.note) continue;
      const stored = await record.swap(pinned, found).catch(async (thrown: unknown) => {
        if (!failedAs(thrown, "denied")) throw thrown;
        await record.remove(found);
        return record.swap(pinned, undefined);
      });
      if (!stored) throw new StoreError("transient", "The lock changed while it was being marked.");
    }
    return info.id;
  }

  async release(info: LockInfo): Promise<void> {
    for (const record of this.#records.toReversed()) await (record.removeOwn?.(info) ?? removeIfHeld(record, info.id));
  }

  async forceRelease({ id }: Holder): Promise<void> {
    for (const record of this.#records.toReversed()) await removeIfHeld(record, id);
  }
}

async function removeIfHeld(record: LockRecord, id: string): Promise<void> {
  const found = await record.read();
  if (found?.id === id) await record.remove(found);
}
