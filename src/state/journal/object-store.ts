import { messageOf, warning } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { failedAs, StoreError } from "../backend.ts";
import type { JournalStore } from "../backend.ts";

/** What a store with versioning keeps of an object that was overwritten or deleted. */
export interface OldVersion {
  readonly name: string;
  readonly id: string;
  /** It has no content, and hides the versions before it. */
  readonly isMarker?: boolean;
}

/** A bucket or container. Deleting what is not there succeeds. */
export interface Objects {
  /** Where one object may be too small for a segment. */
  readonly maxBytes?: number;
  get(name: string): Promise<Uint8Array | undefined>;
  put(name: string, bytes: Uint8Array): Promise<void>;
  /** Each name with its size. */
  list(prefix: string): Promise<ReadonlyMap<string, number>>;
  delete(name: string): Promise<void>;
  /** By the store's clock. */
  writtenMs?(name: string): Promise<number | undefined>;
  oldVersions?(prefix: string): Promise<OldVersion[]>;
  deleteVersion?(version: OldVersion): Promise<void>;
}

const AT_ONCE = 24;
/** Signed requests allow clocks to differ by 15 minutes. The rest is for a first write that had to be retried. */
const CLOCK_SLACK_MS = 20 * 60_000;
const SEGMENT = /^([^/]+)\/(\d{8})(\.\d+)?$/;

export function cutInto(bytes: Uint8Array, size: number): Uint8Array[] {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
}

/** A segment that fills its object goes on in `<name>.1` and so on, up to one that is not full. Those are written first. */
async function putSegment(objects: Objects, name: string, bytes: Uint8Array): Promise<void> {
  const { maxBytes = Infinity } = objects;
  if (bytes.length < maxBytes) return objects.put(name, bytes);
  const pieces = cutInto(bytes, maxBytes);
  for (let n = Math.floor(bytes.length / maxBytes); n >= 0; n--)
    await objects.put(n === 0 ? name : `${name}.${n}`, pieces[n] ?? new Uint8Array());
}

async function getSegment(objects: Objects, name: string): Promise<Uint8Array | undefined> {
  const pieces: Uint8Array[] = [];
  for (;;) {
    const piece = await objects.get(pieces.length === 0 ? name : `${name}.${pieces.length}`);
    if (!piece) return undefined;
    pieces.push(piece);
    if (piece.length !== objects.maxBytes) return Buffer.concat(pieces);
  }
}

async function inGroups<N, T>(names: readonly N[], work: (name: N) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let at = 0; at < names.length; at += AT_ONCE)
    results.push(...(await Promise.all(names.slice(at, at + AT_ONCE).map(work))));
  return results;
}

/** Markers go last: without its marker, an old version would be a journal again. */
async function purge(objects: Objects, root: string): Promise<Diagnostic | undefined> {
  try {
    const versions = (await objects.oldVersions?.(root)) ?? [];
    for (const markers of [false, true]) {
      const group = versions.filter(({ isMarker = false }) => isMarker === markers);
      await inGroups(group, async (version) => objects.deleteVersion?.(version));
    }
    return undefined;
  } catch (thrown) {
    if (!(thrown instanceof StoreError) || failedAs(thrown, "transient")) throw thrown;
    return warning(
      "Old versions of the state journal remain",
      `${thrown.message}\n\nThey hold secrets as the state does. Allow these credentials to list and delete versions ` +
        `under ${root}, or expire them with a lifecycle rule.`,
    );
  }
}

function undeletable(root: string, cause: unknown): Diagnostic {
  return warning(
    "The state journal cannot be deleted",
    `${messageOf(cause)}\n\nIt was emptied instead. Empty objects will gather under ${root} until a run is allowed ` +
      "to delete there.",
  );
}

/** One object a segment, `<state>.tandem/<journal>/<number>`: the slashes keep the peers from seeing a workspace. */
export function objectJournals(objects: Objects, stateName: string): JournalStore {
  const root = `${stateName}.tandem/`;
  const nameOf = (id: string, segment: number): string => `${root}${id}/${String(segment).padStart(8, "0")}`;
  const journalOf = (name: string): string | undefined => SEGMENT.exec(name.slice(root.length))?.[1];
  const written = new Map<string, number | undefined>();

  /** Also deletes what runs that could not delete have left empty. */
  async function erase(id: string): Promise<void> {
    const first = nameOf(id, 0);
    const [sizes] = await Promise.all([objects.list(root), objects.delete(first)]);
    const rest = [...sizes]
      .filter(([name, size]) => name !== first && (size === 0 ? journalOf(name) !== undefined : journalOf(name) === id))
      .map(([name]) => name);
    await inGroups(rest, (name) => objects.delete(name));
  }

  async function blank(id: string): Promise<void> {
    const names = [...(await objects.list(`${root}${id}/`))].filter(([, size]) => size !== 0).map(([name]) => name);
    const write = (name: string): Promise<void> => objects.put(name, new Uint8Array());
    await inGroups(names.sort().slice(0, 1), write);
    await inGroups(names.slice(1), write);
  }

  return {
    async list() {
      const ids = [...(await objects.list(root))].flatMap(([name, size]) => (size !== 0 && journalOf(name)) || []);
      return [...new Set(ids)];
    },

    async read(id) {
      const listed = [...(await objects.list(`${root}${id}/`)).keys()].filter((name) => !/\.\d+$/.test(name)).sort();
      const names = listed.filter((name, i) => name === nameOf(id, i));
      const [segments, writtenMs] = await Promise.all([
        inGroups(names, (name) => getSegment(objects, name)),
        written.get(id) ?? objects.writtenMs?.(nameOf(id, 0)),
      ]);
      written.set(id, writtenMs);
      return segments.every((bytes) => bytes?.length) ? Buffer.concat(segments as Uint8Array[]) : new Uint8Array();
    },

    createdMs: (id) => (written.get(id) ?? 0) - CLOCK_SLACK_MS,

    append: (id, segment, bytes) => putSegment(objects, nameOf(id, segment), bytes),

    // The first segment goes first, so that a journal is either whole or void, never missing a result.
    async remove(id) {
      let emptied: Diagnostic | undefined;
      try {
        await erase(id);
      } catch (thrown) {
        if (!failedAs(thrown, "denied")) throw thrown;
        await blank(id);
        emptied = undeletable(root, thrown);
      }
      return (await purge(objects, root)) ?? emptied;
    },
  };
}
