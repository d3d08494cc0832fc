/**
 * A lease on the state's blob. Unlike the peers' it is finite, so Azure itself frees it when renewals stop.
 *
 * The lock info is written before the lease is taken, on condition that the blob is unchanged in between, and is
 * left there afterwards. A peer that finds a lease without it gives up waiting and cannot force-unlock.
 */
import { isSuccess } from "../../../cloud/http.ts";
import { PASSING_HOLDER, UNNAMED_LOCK } from "../../backend.ts";
import type { Holder, JointLock } from "../../backend.ts";
import { formatLockInfo, parseLockInfo, tandemHolder } from "../../lock/info.ts";
import type { LockInfo } from "../../lock/info.ts";
import { lostLock, requireXmlSuccess } from "../remote.ts";
import type { Reply } from "../remote.ts";
import { isMissing, metadataOf } from "./container.ts";
import type { Container, BlobHeaders } from "./container.ts";

const INFO_HEADER = "x-ms-meta-terraformlockid";

/** False for the refusals that mean somebody else was first. */
function succeeded(reply: Reply): boolean {
  return reply.status !== 409 && reply.status !== 412 && !isMissing(reply) && isSuccess(requireXmlSuccess(reply));
}

export class BlobLease implements JointLock {
  readonly expiry = "store";
  readonly #container: Container;
  readonly #blob: string;
  /** Renewing a lease leaves no trace that others can see, so this blob is rewritten with it. It proves nothing else. */
  readonly #heartbeat: string;
  #id?: string;

  constructor(container: Container, blob: string) {
    this.#container = container;
    this.#blob = blob;
    this.#heartbeat = `${blob}.tandem/heartbeat`;
  }

  /** What a write to the blob must carry. */
  get headers(): BlobHeaders {
    return this.#id ? { "x-ms-lease-id": this.#id } : {};
  }

  async #lease(action: string, headers: BlobHeaders): Promise<boolean> {
    const request = { query: { comp: "lease" }, headers: { "x-ms-lease-action": action, ...headers } };
    return succeeded(await this.#container.call("PUT", this.#blob, request));
  }

  async #holder(properties: Reply | undefined): Promise<Holder | undefined> {
    if (properties?.headers["x-ms-lease-status"] !== "locked") return undefined;
    const info = parseLockInfo(Buffer.from(properties.headers[INFO_HEADER] ?? "", "base64").toString());
    const isTandem = tandemHolder(info) !== undefined;
    // An endless lease under Tandem's info belongs to a peer that has not yet written its own.
    if (!info || (isTandem && properties.headers["x-ms-lease-duration"] === "infinite")) return { id: UNNAMED_LOCK };
    const beat = isTandem ? await this.#container.fetch("HEAD", this.#heartbeat).catch(() => undefined) : undefined;
    return { id: info.id, info, beat: beat?.headers.etag };
  }

  async inspect(): Promise<Holder | undefined> {
    return this.#holder(await this.#container.fetch("HEAD", this.#blob));
  }

  async acquire(info: LockInfo, replacing?: Holder): Promise<Holder> {
    if (replacing) await this.#lease("release", { "x-ms-lease-id": replacing.id });
    const properties = await this.#container.fetch("HEAD", this.#blob);
    const holder = await this.#holder(properties);
    if (holder && holder.id !== info.id) return holder;
    if (!(await (holder ? this.#lease("renew", { "x-ms-lease-id": info.id }) : this.#claim(info, properties))))
      return PASSING_HOLDER;
    this.#id = info.id;
    return { id: info.id, info };
  }

  async #claim(info: LockInfo, properties: Reply | undefined): Promise<boolean> {
    const named = { [INFO_HEADER]: Buffer.from(formatLockInfo(info)).toString("base64") };
    const written = await (properties
      ? this.#container.call("PUT", this.#blob, {
          query: { comp: "metadata" },
          headers: { ...metadataOf(properties), ...named, "if-match": properties.headers.etag! },
        })
      : this.#container.upload(this.#blob, new Uint8Array(), { ...named, "if-none-match": "*" }));
    if (!succeeded(written)) return false;
    const seconds = String(tandemHolder(info)!.leaseMs / 1000);
    return this.#lease("acquire", {
      "x-ms-lease-duration": seconds,
      "x-ms-proposed-lease-id": info.id,
      "if-match": written.headers.etag!,
    });
  }

  async check({ id, path }: LockInfo): Promise<void> {
    if (!(await this.#lease("renew", { "x-ms-lease-id": id }))) throw lostLock(path);
  }

  async renew(info: LockInfo): Promise<void> {
    await this.check(info);
    await this.#container.put(this.#heartbeat, new Uint8Array()).catch(() => undefined);
  }

  /** Whoever names a lease's id may renew it and write under it. */
  async join(info: LockInfo): Promise<void> {
    await this.renew(info);
    this.#id = info.id;
  }

  async release({ id }: Pick<LockInfo, "id">): Promise<void> {
    if (await this.#lease("release", { "x-ms-lease-id": id }))
      await this.#container.delete(this.#heartbeat).catch(() => undefined);
  }

  async forceRelease({ id }: Holder): Promise<void> {
    if (id !== UNNAMED_LOCK) await this.release({ id });
    // The info may name another lease than the one in force.
    if ((await this.inspect())?.id === id) await this.#lease("break", { "x-ms-lease-break-period": "0" });
  }
}
