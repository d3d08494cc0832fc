import { PASSING_HOLDER, StoreError } from "../../backend.ts";
import type { Holder, JointLock } from "../../backend.ts";
import { formatLockInfo, parseLockInfo, withoutExpiry } from "../../lock/info.ts";
import type { LockInfo } from "../../lock/info.ts";
import { lostLock } from "../remote.ts";
import type { GcsBucket } from "./bucket.ts";

/** A lock object. Its generation is the lock's id, so renewing changes only its metadata. */
export class GcsLock implements JointLock {
  readonly expiry = "heartbeat";
  readonly #bucket: GcsBucket;
  readonly #name: string;
  readonly #url: string;
  #known?: { readonly generation: string; readonly info: LockInfo | undefined };
  #beats = 0;

  constructor(bucket: GcsBucket, name: string, url: string) {
    this.#bucket = bucket;
    this.#name = name;
    this.#url = url;
  }

  async inspect(): Promise<Holder | undefined> {
    const version = await this.#bucket.stat(this.#name);
    if (!version) return undefined;
    const { generation, metageneration, idleMs } = version;
    if (this.#known?.generation !== generation) {
      const bytes = await this.#bucket.get(this.#name);
      if (!bytes) return undefined;
      this.#known = { generation, info: parseLockInfo(bytes.toString()) };
    }
    return { id: generation, info: this.#known.info, beat: metageneration, idleMs };
  }

  async acquire(given: LockInfo, replacing?: Holder): Promise<Holder> {
    const found = await this.inspect();
    if (found && (found.id !== replacing?.id || found.beat !== replacing.beat)) return found;
    const info = { ...given, path: this.#url };
    const conditions = { ifGenerationMatch: found?.id ?? "0", ifMetagenerationMatch: found?.beat };
    const granted = await this.#bucket.upload(this.#name, Buffer.from(formatLockInfo(info)), conditions);
    if (!granted) return (await this.inspect()) ?? PASSING_HOLDER;
    this.#known = { generation: granted.generation, info };
    return { id: granted.generation, info };
  }

  async #ours(info: LockInfo): Promise<Holder> {
    const holder = await this.inspect();
    if (holder?.info?.id !== info.id) throw lostLock(this.#url);
    return holder;
  }

  async check(info: LockInfo): Promise<void> {
    await this.#ours(info);
  }

  async #generation(info: LockInfo): Promise<string> {
    return this.#known?.info?.id === info.id ? this.#known.generation : (await this.#ours(info)).id;
  }

  async renew(info: LockInfo): Promise<void> {
    const conditions = { ifGenerationMatch: await this.#generation(info) };
    if (await this.#bucket.patch(this.#name, { "tandem-beat": String(++this.#beats) }, conditions)) return;
    await this.#ours(info);
    throw new StoreError("transient", "The lock was written again while it was being renewed.");
  }

  join(info: LockInfo): Promise<void> {
    return this.renew(info);
  }

  /** A token with only the `devstorage.read_write` scope may replace an object, and may not change its metadata. */
  async pin(info: LockInfo): Promise<string> {
    const pinned = { ...withoutExpiry(info), path: this.#url };
    const { id, info: found } = await this.#ours(info);
    if (found?.note === pinned.note) return id;
    const written = await this.#bucket.upload(this.#name, Buffer.from(formatLockInfo(pinned)), {
      ifGenerationMatch: id,
    });
    if (!written) throw new StoreError("transient", "The lock changed while it was being marked.");
    return written.generation;
  }

  async release(info: LockInfo): Promise<void> {
    const holder = await this.inspect();
    if (holder?.info?.id !== info.id) return;
    if (!(await this.#bucket.deleteGeneration(this.#name, holder.id)))
      throw new StoreError("transient", "The lock changed before it could be deleted.");
  }

  async forceRelease({ id }: Holder): Promise<void> {
    await this.#bucket.deleteGeneration(this.#name, id);
  }
}
