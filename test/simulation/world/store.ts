// Where one state is kept, with its lock in one of four styles. It sees for itself whose write lands when.
import { NOTHING_STORED, StoreError } from "../../../src/state/backend.ts";
import type { Backend, Holder, JointLock, StateLock, StateStore, StoredState } from "../../../src/state/backend.ts";
import { objectJournals } from "../../../src/state/journal/object-store.ts";
import { sizesUnder } from "../../support/backends/memory.ts";
import type { LockInfo } from "../../../src/state/lock/info.ts";
import { describeRecords, recordsIn, shortId } from "./machine.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

/** Like `gcs` and `s3`, like `azurerm`, like `local`, which is on the machine, and like `s3` with no lock set up. */
export type LockStyle = "heartbeat" | "store" | "process" | "none";

interface Grant {
  readonly info: LockInfo;
  readonly process: Process;
  beat: number;
  renewedAt: number;
  /** Where the lock ends with its process: those that have a hold on it. */
  readonly holds: Set<Process>;
  /** Others may join it. */
  isShared?: boolean;
}

export class Store {
  readonly style: LockStyle;
  readonly leaseMs: number;
  readonly isPrivate: boolean;
  state: StoredState = NOTHING_STORED;
  readonly objects = new Map<string, Uint8Array>();
  /** The claims and the heartbeats of runs that share the state. */
  readonly records = new Map<string, StoredState & { writtenAt: number }>();
  /** When the last outage ends. */
  outageUntil = 0;
  readonly #world: World;
  #lock: Grant | undefined;
  /** The lease that each process names in its writes. */
  readonly #leaseIds = new Map<Process, string>();
  #versions = 0;
  /** Each process's place in the order of grants. */
  readonly #turns = new Map<Process, number>();
  #grants = 0;
  #latestToOpen = 0;
  #latestHolderToOpen = 0;
  readonly #holders = new Set<Process>();
  /** The versions that one run began from and wrote, for as long as its journal can make up for any of them. */
  #backups: { process: Process; versions: Uint8Array[] } | undefined;

  constructor(world: World, style: LockStyle, leaseMs: number, isPrivate: boolean) {
    this.isPrivate = isPrivate;
    this.#world = world;
    this.style = style;
    this.leaseMs = leaseMs;
  }

  get locked() {
    return this.#holder() !== undefined;
  }

  /** The process has read the state under the lock, and now acts on what it read. */
  opened(process: Process) {
    this.#latestToOpen = Math.max(this.#latestToOpen, this.#turns.get(process)!);
    this.#latestHolderToOpen = Math.max(this.#latestHolderToOpen, this.#turns.get(process)!);
  }

  /** The process holds no lock, and has found no other run at work. False if that was known. */
  admitted(process: Process) {
    if (this.#turns.has(process)) return false;
    this.#turns.set(process, (this.#latestToOpen = ++this.#grants));
    return true;
  }

  get text() {
    return Buffer.from(this.state.bytes).toString();
  }

  /** As anything but Tandem would: on no condition. */
  overwrite(bytes: Uint8Array) {
    this.state = { bytes, version: String(++this.#versions) };
    this.forgetBackups();
  }

  keepBackups(process: Process) {
    this.#backups = { process, versions: [this.state.bytes] };
  }

  forgetBackups() {
    this.#backups = undefined;
  }

  backupsFor(process: Process) {
    return this.#backups?.process === process ? this.#backups.versions.slice(0, -1) : [];
  }

  /** Whether a later holder of the lock has begun its work. */
  isStale(process: Process) {
    return this.#turns.get(process)! < this.#latestToOpen;
  }

  backend(process: Process): Backend {
    const call = (writes, serve) => this.#call(process, writes, serve);
    const objects = {
      get: (name) => call(false, () => this.objects.get(name)),
      list: (prefix) => call(false, () => sizesUnder(this.objects, prefix)),
      put: (name, bytes) =>
        call(true, () => {
          this.objects.set(name, bytes);
          const records = recordsIn(bytes);
          process.onSegment(records, journalOf(name));
          process.note(`journal ${segmentName(name)}: ${describeRecords(records)}`);
        }),
      delete: (name) =>
        call(name.endsWith("0000"), () => {
          if (!this.objects.delete(name) || !name.endsWith("0000")) return;
          process.onRemove(journalOf(name));
          process.note(`journal ${segmentName(name)} removed`);
        }),
    };
    const open = (): StateStore => ({
      location: "state",
      isOnThisMachine: this.style === "process",
      lock: this.style === "none" ? undefined : this.#lockFor(process, call),
      journals: this.style === "process" || this.isPrivate ? undefined : objectJournals(objects, "state"),
      localJournals: process.machine.journalStore(process),
      read: () => call(false, () => this.state),
      write: (bytes, replaces) => {
        // No lease can guard this moment, between the last look at the lock and the write.
        if (process.strikes("pause before a state write")) process.pause();
        return call(true, () => this.#write(process, bytes, replaces));
      },
      async keepCopy(name, bytes) {
        if (process.alive && name.startsWith("unmerged")) process.machine.unmerged.push(Buffer.from(bytes).toString());
        return name;
      },
    });
    const openShared = () => ({
      ...open(),
      lock: this.#jointLockFor(process, call),
      records: this.#recordsFor(process, call),
    });
    return { type: this.style, open, openShared };
  }

  /** As Terraform would: only if it is free, and for as long as it likes. Gives the way to unlock. */
  lockAsPeer(process: Process) {
    if (this.locked) return undefined;
    const info = { id: process.name, operation: "OperationTypeApply", who: "peer", note: "" } as LockInfo;
    this.#lock = { info, process, beat: 0, renewedAt: Infinity, holds: new Set([process]) };
    process.note("locks");
    return () => this.#free(process, info.id);
  }

  #recordsFor(process: Process, call) {
    const { records } = this;
    const read = (name: string) => {
      const found = records.get(name);
      if (!found) return NOTHING_STORED;
      const idleMs = this.style === "process" ? undefined : this.#world.now - found.writtenAt;
      return { bytes: found.bytes, version: found.version, idleMs };
    };
    const swap = (name: string, bytes: Uint8Array, replaces: string | undefined) => {
      if (records.get(name)?.version !== replaces) throw new StoreError("conflict", "Another version.");
      const version = String(++this.#versions);
      records.set(name, { bytes, version, writtenAt: this.#world.now });
      if (name === "claims") process.note(`claims: ${describeClaims(bytes)}`);
      return version;
    };
    return {
      read: (name) => call(false, () => read(name)),
      swap: (name, bytes, replaces) => call(name === "claims", () => swap(name, bytes, replaces)),
      remove: (name) => call(false, () => void records.delete(name)),
    };
  }

  #jointLockFor(process: Process, call): JointLock {
    const join = ({ id }: LockInfo) => {
      const lock = this.#lock;
      const isBarred = this.style === "process" && !(lock?.holds.has(process) || (lock?.isShared && this.locked));
      if (lock?.info.id !== id || isBarred) throw new StoreError("lost", "That lock is over.");
      Object.assign(lock, { beat: lock.beat + 1, renewedAt: this.#world.now, isShared: true });
      lock.holds.add(process);
      this.#leaseIds.set(process, id);
    };
    return {
      ...this.#lockFor(process, call),
      join: (info) => call(true, () => join(info)),
      ...(this.style === "process" && { leave: () => call(true, () => void this.#lock?.holds.delete(process)) }),
    };
  }

  #call(process: Process, writes: boolean, serve) {
    if (this.style === "process") return process.request({ writes, latencyMs: 1 }, serve);
    const world = this.#world;
    return process.request({ writes }, () => {
      const weight = writes ? 2 : 0.5;
      if (world.now >= this.outageUntil && process.strikes("store outage", weight)) {
        this.outageUntil = world.now + world.between(this.leaseMs / 4, 5 * this.leaseMs);
      }
      if (world.now < this.outageUntil || process.strikes("store request lost", weight)) throw unanswered();
      if (writes && process.strikes("store request late")) {
        world.after(world.between(100, this.leaseMs / 2), () => void (async () => serve())().catch(() => {}));
        throw unanswered();
      }
      const result = serve();
      if (process.strikes("store reply lost", weight)) throw unanswered();
      return result;
    });
  }

  #write(process: Process, bytes: Uint8Array, replaces: string | undefined) {
    const isHolder = this.#holders.has(process);
    const stale = isHolder && this.#turns.get(process)! < this.#latestHolderToOpen;
    const leased = this.style !== "store" || this.#holder()?.info.id === this.#leaseIds.get(process);
    if (!leased || replaces !== this.state.version) {
      if (stale) this.#world.count("stale write refused");
      process.note("state write refused");
      throw leased ? new StoreError("conflict", "Another version.") : new StoreError("transient", "No lease.");
    }
    process.note(`state written, ${/"serial": \d+/.exec(Buffer.from(bytes.subarray(0, 99)).toString())![0]}`);
    if (stale) this.#world.violate("fenced", `${process.name} wrote the state after a later run had read it.`);
    this.state = { bytes, version: String(++this.#versions) };
    if (this.#backups?.process === process) this.#backups.versions.push(bytes);
    else this.forgetBackups();
    return this.state.version;
  }

  #holder() {
    const lock = this.#lock;
    if (this.style === "process") return [...(lock?.holds ?? [])].some(({ alive }) => alive) ? lock : undefined;
    return lock && this.style === "store" && this.#world.now - lock.renewedAt >= this.leaseMs ? undefined : lock;
  }

  #inspect(): Holder | undefined {
    const lock = this.#holder();
    if (!lock) return undefined;
    const { info, beat, renewedAt } = lock;
    if (this.style === "process") return { id: info.id, info, liveness: "alive" };
    const idleMs = this.style === "heartbeat" ? this.#world.now - renewedAt : undefined;
    return { id: info.id, info, beat: String(beat), idleMs };
  }

  #acquire(process: Process, info: LockInfo, replacing?: Holder) {
    const found = this.#inspect();
    if (found && (found.id !== replacing?.id || found.beat !== replacing.beat)) return found;
    const last = this.#lock?.process;
    if (last) this.#world.count("lock taken over");
    if (last?.alive) this.#world.count("holder outlived its lease");
    process.note(last ? `takes the lock from ${last.name}` : "locks");
    this.#lock = { info, process, beat: 0, renewedAt: this.#world.now, holds: new Set([process]) };
    this.#leaseIds.set(process, info.id);
    this.#turns.set(process, ++this.#grants);
    this.#holders.add(process);
    return this.#inspect() ?? { id: "" };
  }

  #free(process: Process, id: string) {
    const lock = this.#lock;
    lock?.holds.delete(process);
    if (lock?.info.id !== id) return;
    // The holds of other processes outlast the grant's name.
    const isHeld = this.style === "process" && this.locked;
    this.#lock = isHeld ? { ...lock, info: { ...lock.info, id: "" } } : undefined;
    process.note("unlocks");
  }

  #lockFor(process: Process, call): StateLock {
    // A lease that has lapsed can be renewed for as long as nobody else has taken it.
    const confirm = (info: LockInfo, renewing: boolean) => {
      const lock = this.#lock;
      if (lock?.info.id !== info.id) throw new StoreError("lost", "The lock is no longer this run's.");
      if (renewing) Object.assign(lock, { beat: lock.beat + 1, renewedAt: this.#world.now });
    };
    return {
      expiry: this.style as never,
      inspect: () => call(false, () => this.#inspect()),
      acquire: (info, replacing) => call(!this.locked || !!replacing, () => this.#acquire(process, info, replacing)),
      release: ({ id }) => call(true, () => this.#free(process, id)),
      forceRelease: ({ id }) => call(true, () => this.#free(process, id)),
      ...(this.style !== "process" && {
        renew: (info) => call(false, () => confirm(info, true)),
        check: (info) => call(false, () => confirm(info, this.style === "store")),
      }),
    };
  }

  /** The journals beside the state that still have their first segment, each as far as its first gap. */
  get journals(): Buffer[] {
    const firsts = [...this.objects.keys()].filter((name) => name.endsWith("/00000000"));
    return firsts.map((first) => {
      const segment = (number) => this.objects.get(first.slice(0, -8) + String(number).padStart(8, "0"));
      const segments: Uint8Array[] = [];
      while (segment(segments.length)) segments.push(segment(segments.length)!);
      return Buffer.concat(segments);
    });
  }
}

function describeClaims(bytes: Uint8Array) {
  const { runs = [], merging, unfenced } = JSON.parse(Buffer.from(bytes).toString() || "{}");
  const describe = ({ info, claim, granted }) =>
    `${JSON.parse(info).ID.slice(0, 4)}${claim ? ` ${granted ? "has" : "awaits"} [${claim.writes}]` : ""}`;
  const words = [...runs.map(describe), merging && `${merging.slice(0, 4)} merges`, unfenced && "unfenced"];
  return words.filter(Boolean).join("; ") || "none";
}

const unanswered = () => new StoreError("transient", "No answer came.");
const journalOf = (name: string) => name.split("/")[1]!;
const segmentName = (name: string) => shortId(name).replace(/\/0+(?=\d)/, "/");
