/**
 * A local state that several runs write. Their shared locks on the file keep other tools out, and do not keep the runs
 * apart. So each swap is made under an exclusive lock on a second file, and a version is a hash of the contents.
 */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { systemClock } from "../../../base/clock.ts";
import { fileError } from "../../../base/files.ts";
import { replaceFile } from "../../../base/replace-file.ts";
import { StoreError } from "../../backend.ts";
import type { RecordStore, SharedStore, StateStore, StoredState } from "../../backend.ts";
import { makePrivateFolder, PRIVATE_FILE, readIfPresent, removeFolderIfEmpty, writeNamedFile } from "../../disk.ts";
import { FileLock, lockIfFree } from "./file-lock.ts";
import { openStateFile, readStateBytes, sideFolder, writeStateFile } from "./state-file.ts";

const MUTEX_PAUSE_MS = 4;
const MUTEX_TRIES = 250;

function versioned(bytes: Uint8Array = new Uint8Array()): StoredState {
  return { bytes, version: bytes.length > 0 ? createHash("sha256").update(bytes).digest("hex") : undefined };
}

/** `work` does not wait for anything, so only a process that is stopped just then can hold the others up. */
async function exclusively<T>(stateFile: string, work: () => T): Promise<T> {
  const file = `${stateFile}.tandem-mutex`;
  for (let tries = 0; tries < MUTEX_TRIES; tries++) {
    let descriptor: number;
    try {
      descriptor = openStateFile(file);
    } catch (thrown) {
      throw fileError(thrown, "lock", file);
    }
    try {
      // Each holder deletes the file, perhaps just after this run opened it.
      if (lockIfFree(descriptor, false) && fs.fstatSync(descriptor).nlink > 0) {
        try {
          return work();
        } finally {
          fs.rmSync(file, { force: true });
        }
      }
    } finally {
      fs.closeSync(descriptor);
    }
    await systemClock.sleep(MUTEX_PAUSE_MS);
  }
  throw new StoreError("transient", `Another process holds ${file}.`);
}

/** They need not survive a power cut, since no run does. */
function recordsBeside(stateFile: string): RecordStore {
  const folder = sideFolder(stateFile);

  function put(name: string, bytes: Uint8Array): void {
    const file = path.join(folder, name);
    try {
      if (bytes.length === 0) {
        fs.rmSync(file, { force: true });
        return removeFolderIfEmpty(folder);
      }
      makePrivateFolder(folder);
      replaceFile(file, bytes, { mode: PRIVATE_FILE, draft: `${file}.partial` });
    } catch (thrown) {
      throw fileError(thrown, "write", file);
    }
  }

  const read = (name: string): StoredState => versioned(readIfPresent(path.join(folder, name)));
  return {
    read: async (name) => read(name),
    swap: (name, bytes, replaces) =>
      exclusively(stateFile, () => {
        if (read(name).version !== replaces) throw new StoreError("conflict", name);
        put(name, bytes);
        return versioned(bytes).version;
      }),
    remove: (name) => exclusively(stateFile, () => put(name, new Uint8Array())),
  };
}

/** `unlocked` is the same state as a run without the lock sees it. */
export function sharedLocalStore(unlocked: StateStore, file: string, backup: string | undefined): SharedStore {
  // A link and its target are one state.
  const target = fs.existsSync(file) ? fs.realpathSync(file) : file;
  let lastRead: Uint8Array = new Uint8Array();
  let isBackedUp = backup === undefined;
  return {
    ...unlocked,
    lock: new FileLock(file, { isJoint: true }),
    records: recordsBeside(target),
    read: async () => versioned((lastRead = (await unlocked.read()).bytes)),
    async write(bytes, replaces, recode) {
      const earlier = isBackedUp || lastRead.length === 0 ? undefined : ((await recode?.(lastRead)) ?? lastRead);
      return exclusively(target, () => {
        if (versioned(readStateBytes(file, undefined)).version !== replaces) {
          throw new StoreError("conflict", unlocked.location);
        }
        if (backup !== undefined && earlier) writeNamedFile(backup, earlier);
        isBackedUp = true;
        writeStateFile(file, undefined, bytes);
        return versioned(bytes).version!;
      });
    },
  };
}
