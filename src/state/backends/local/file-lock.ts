/** The lock that Terraform takes on a local state: the operating system's, on the state file itself. */
import fs from "node:fs";
import path from "node:path";
import { fail, systemCode } from "../../../base/diagnostics.ts";
import { FileLocksUnavailable, tryLock } from "../../../base/file-lock.ts";
import { fileError } from "../../../base/files.ts";
import { StoreError } from "../../backend.ts";
import type { Holder, JointLock } from "../../backend.ts";
import { PRIVATE_FILE, readIfPresent } from "../../disk.ts";
import { LOCK_ERROR } from "../../lock/acquire.ts";
import { formatLockInfo, JOINT_OPERATION, parseLockInfo } from "../../lock/info.ts";
import type { LockInfo } from "../../lock/info.ts";
import { openStateFile } from "./state-file.ts";

export class FileLock implements JointLock {
  readonly expiry = "process";
  readonly #file: string;
  readonly #infoFile: string;
  readonly #isJoint: boolean;
  #descriptor?: number;

  constructor(file: string, { isJoint = false } = {}) {
    this.#isJoint = isJoint;
    this.#file = file;
    this.#infoFile = path.join(path.dirname(file), `.${path.basename(file)}.lock.info`);
  }

  /** Open while the lock is held. */
  get descriptor(): number | undefined {
    return this.#descriptor;
  }

  #holder(): Holder {
    const info = fs.existsSync(this.#infoFile) ? this.#readInfo() : undefined;
    // Runs that share the lock come and go together, and each holds it for a moment without the info.
    return { id: info?.id ?? "", info, liveness: "alive", ...(this.#isJoint && !info && { passing: true }) };
  }

  #readInfo(): LockInfo | undefined {
    try {
      return parseLockInfo(readIfPresent(this.#infoFile)?.toString() ?? "");
    } catch {
      // It is private to another user.
      return undefined;
    }
  }

  #isStateFile(descriptor: number): boolean {
    const named = fs.statSync(this.#file, { bigint: true, throwIfNoEntry: false });
    return named?.ino === fs.fstatSync(descriptor, { bigint: true }).ino;
  }

  async inspect(): Promise<Holder | undefined> {
    if (!fs.existsSync(this.#file)) return undefined;
    let descriptor: number | undefined;
    try {
      // Only an exclusive lock is refused by shared ones, and asking for it takes the right to write.
      const mayBeShared = this.#holder().info?.operation === JOINT_OPERATION;
      descriptor = fs.openSync(this.#file, mayBeShared ? "r+" : "r");
      return lockIfFree(descriptor, !mayBeShared) ? undefined : this.#holder();
    } catch (thrown) {
      throw fileError(thrown, "read", this.#file);
    } finally {
      if (descriptor !== undefined) fs.closeSync(descriptor);
    }
  }

  async acquire(info: LockInfo): Promise<Holder> {
    try {
      while (this.#descriptor === undefined) {
        const descriptor = openStateFile(this.#file);
        const granted = lockIfFree(descriptor, false);
        if (!granted && this.#isJoint && this.#succeedEvicted(descriptor, info)) return { id: info.id, info };
        // The last holder deletes a file that it leaves empty, perhaps just after we opened it.
        if (granted && this.#isStateFile(descriptor)) this.#descriptor = descriptor;
        else fs.closeSync(descriptor);
        if (!granted) return this.#holder();
      }
      fs.rmSync(this.#infoFile, { force: true });
      fs.writeFileSync(this.#infoFile, formatLockInfo(info), { mode: PRIVATE_FILE });
      return { id: info.id, info };
    } catch (thrown) {
      throw fileError(thrown, "lock", this.#file, LOCK_ERROR);
    }
  }

  /**
   * A run that was paused and evicted keeps its shared lock after the others have gone, and taken the info with them.
   * Whoever first writes new info then has the joint lock.
   */
  #succeedEvicted(descriptor: number, info: LockInfo): boolean {
    if (!lockIfFree(descriptor, true) || fs.existsSync(this.#infoFile) || !this.#isStateFile(descriptor)) return false;
    try {
      fs.writeFileSync(this.#infoFile, formatLockInfo(info), { mode: PRIVATE_FILE, flag: "wx" });
    } catch (thrown) {
      if (systemCode(thrown) === "EEXIST") return false;
      throw thrown;
    }
    this.#descriptor = descriptor;
    return true;
  }

  /** Each holder has a shared lock. An exclusive holder of any tool would have replaced the info. */
  async join({ id }: LockInfo): Promise<void> {
    let isOver: boolean;
    try {
      const isNew = this.#descriptor === undefined;
      const descriptor = (this.#descriptor ??= openStateFile(this.#file));
      const wasFree = isNew && lockIfFree(descriptor, false);
      const isHeld = !wasFree && lockIfFree(descriptor, true) && this.#isStateFile(descriptor);
      isOver = !isHeld || this.#readInfo()?.id !== id;
    } catch (thrown) {
      throw fileError(thrown, "lock", this.#file, LOCK_ERROR);
    }
    if (!isOver) return;
    await this.leave();
    throw new StoreError("lost", `The runs that shared the lock on ${this.#file} have ended.`);
  }

  async leave(): Promise<void> {
    if (this.#descriptor !== undefined) fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  async check(): Promise<void> {
    if (this.#descriptor === undefined || !this.#isStateFile(this.#descriptor)) {
      throw new StoreError("lost", `${this.#file} was deleted or replaced during this run, and its lock with it.`);
    }
  }

  async release({ id }: LockInfo): Promise<void> {
    const descriptor = this.#descriptor;
    if (descriptor === undefined) return;
    this.#descriptor = undefined;
    try {
      if (!this.#isStateFile(descriptor) || (this.#isJoint && this.#readInfo()?.id !== id)) return;
      // Not a link, nor a device: `-state=/dev/null` is a way to plan from nothing.
      const isLitter = fs.fstatSync(descriptor).size === 0 && fs.lstatSync(this.#file).isFile();
      // Once the info has gone, another run may start sharing this very file.
      if (isLitter && this.#isJoint) fs.rmSync(this.#file);
      fs.rmSync(this.#infoFile, { force: true });
      if (isLitter && !this.#isJoint) fs.rmSync(this.#file);
    } catch {
      // Closing frees the lock, and both leftovers are harmless.
    } finally {
      fs.closeSync(descriptor);
    }
  }

  async forceRelease(): Promise<void> {
    fail(
      "Local state cannot be unlocked by another process",
      "The operating system holds this lock for a process that is still running. End that process to free it.",
    );
  }
}

export function lockIfFree(descriptor: number, shared: boolean): boolean {
  try {
    return tryLock(descriptor, shared);
  } catch (thrown) {
    if (!(thrown instanceof FileLocksUnavailable)) throw thrown;
    const advice = "Use a remote backend, or -lock=false.";
    return fail(LOCK_ERROR, `File locks are not available on this system (${thrown.message}). ${advice}`);
  }
}
