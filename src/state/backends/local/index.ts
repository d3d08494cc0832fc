import fs from "node:fs";
import path from "node:path";
import { fileError } from "../../../base/files.ts";
import { DEFAULT_WORKSPACE, StoreError } from "../../backend.ts";
import type {
  Backend,
  BackendSpec,
  JournalStore,
  Recode,
  SharedStore,
  StateStore,
  StoredState,
} from "../../backend.ts";
import { keepCopyIn, listFolder, writeNamedFile } from "../../disk.ts";
import { fileJournals } from "../../journal/file-store.ts";
import { fileGapRequest } from "../../lock/gap-request.ts";
import { FileLock } from "./file-lock.ts";
import { sharedLocalStore } from "./shared.ts";
import { readStateBytes, sideFolder, writeStateFile } from "./state-file.ts";

/** The flags `-state`, `-state-out` and `-backup`, which override the workspace. A `backup` of "-" means none. */
export interface StatePaths {
  readonly state?: string;
  readonly stateOut?: string;
  readonly backup?: string;
}

/** Relative paths start from `cwd`. */
export interface LocalOptions extends StatePaths {
  readonly cwd: string;
  /** The default workspace's file. */
  readonly path?: string;
  readonly workspaceDir?: string;
}

const STATE_FILE = "terraform.tfstate";
const REREADS = 20;

function versionOf(file: string): string | undefined {
  try {
    const stats = fs.statSync(file, { bigint: true, throwIfNoEntry: false });
    return stats?.size ? `${stats.size} ${stats.mtimeNs}` : undefined;
  } catch (thrown) {
    throw fileError(thrown, "read", file, "Failed to load state");
  }
}

/** A link and its target are one state, so they must share their journals. */
function targetOf(file: string): string {
  return fs.existsSync(file) && fs.lstatSync(file).isSymbolicLink() ? fs.realpathSync(file) : file;
}

function journalsBeside(file: string): JournalStore[] {
  return [...new Set([targetOf(file), file])].map((name) => fileJournals(sideFolder(name)));
}

/** Those beside an input that is not the output are read and never removed, since that file still lacks their results. */
function journalsOf(input: string, output: string): JournalStore {
  const own = journalsBeside(output);
  const all = input === output ? own : [...own, ...journalsBeside(input)];
  return {
    ...own[0]!,
    list: async () => [...new Set((await Promise.all(all.map((store) => store.list()))).flat())],
    read: async (id) =>
      (await Promise.all(all.map((store) => store.read(id)))).find(({ length }) => length > 0) ?? new Uint8Array(),
    createdMs: (id) => all.map((store) => store.createdMs?.(id)).find(Boolean),
    async remove(id) {
      for (const store of own) await store.remove(id);
    },
  };
}

function localStore(cwd: string, input: string, output: string, backup: string | undefined): StateStore {
  const lock = new FileLock(output);
  const location = output.startsWith(cwd + path.sep) ? path.relative(cwd, output) : output;
  let source = input;
  let toBackUp: Uint8Array | undefined;
  let written = false;
  /** What the output held when it was last read, and what this run has tried to put there since. */
  let ours: Uint8Array[] = [];

  async function read(): Promise<StoredState> {
    for (let reads = 1; ; reads++) {
      const before = versionOf(source);
      const bytes = readStateBytes(source, source === output ? lock.descriptor : undefined) ?? new Uint8Array();
      // Without the lock, a write can pass under the read.
      if (before !== versionOf(source) && reads < REREADS) continue;
      const found = source === output ? bytes : readStateBytes(output, lock.descriptor);
      if (!written) [toBackUp, ours] = [found ?? bytes, found ? [found] : []];
      return { bytes, version: versionOf(output) };
    }
  }

  /** Under the lock, a new time may mean only that the file was touched, or that our own last write failed. */
  function isAnothers(): boolean {
    const found = readStateBytes(output, lock.descriptor);
    return found !== undefined && found.length > 0 && !ours.some((bytes) => found.equals(bytes));
  }

  async function write(bytes: Uint8Array, replaces: string | undefined, recode?: Recode): Promise<string> {
    // First, so that nothing is awaited between the check and the write.
    if (recode && backup !== undefined && toBackUp?.length) toBackUp = await recode(toBackUp);
    if (versionOf(output) !== replaces && (lock.descriptor === undefined || isAnothers())) {
      throw new StoreError("conflict", location);
    }
    if (backup !== undefined && toBackUp?.length) writeNamedFile(backup, toBackUp);
    [toBackUp, written] = [undefined, true];
    ours.push(bytes);
    writeStateFile(output, lock.descriptor, bytes);
    ours = [bytes];
    source = output;
    return versionOf(output)!;
  }

  return {
    location,
    lock,
    gapRequest: fileGapRequest(output),
    isOnThisMachine: true,
    writesElsewhere: input !== output,
    localJournals: journalsOf(input, output),
    read,
    write,
    keepCopy: (name, bytes) => keepCopyIn(cwd, name, bytes),
  };
}

export function localBackend(options: LocalOptions): Backend {
  const { cwd } = options;
  const workspaceDir = path.resolve(cwd, options.workspaceDir || `${STATE_FILE}.d`);
  function filesOf(workspace: string): [input: string, output: string, backup: string | undefined] {
    const own =
      workspace === DEFAULT_WORKSPACE ? options.path || STATE_FILE : path.join(workspaceDir, workspace, STATE_FILE);
    const input = path.resolve(cwd, options.state || own);
    const output = path.resolve(cwd, options.stateOut || input);
    const backup = options.backup === "-" ? undefined : path.resolve(cwd, options.backup || `${output}.backup`);
    return [input, output, backup];
  }
  function openShared(workspace: string): SharedStore {
    const [, file, backup] = filesOf(workspace);
    return sharedLocalStore(localStore(cwd, file, file, undefined), file, backup);
  }
  return {
    type: "local",
    open: (workspace) => localStore(cwd, ...filesOf(workspace)),
    // On Windows a shared lock forbids writing, even to its holder.
    openShared: options.stateOut || process.platform === "win32" ? undefined : openShared,
    workspaces: {
      list: async () =>
        listFolder(workspaceDir)
          .filter((entry) => entry.isDirectory())
          .map(({ name }) => name),
      async remove(name) {
        try {
          fs.rmSync(path.join(workspaceDir, name), { recursive: true, force: true });
        } catch (thrown) {
          throw fileError(thrown, "remove", path.join(workspaceDir, name));
        }
      },
    },
  };
}

export function createBackend({ cwd, config }: BackendSpec, paths: StatePaths): Backend {
  const { path, workspace_dir: workspaceDir } = config as Readonly<Record<string, string>>;
  return localBackend({ cwd, path, workspaceDir, ...paths });
}
