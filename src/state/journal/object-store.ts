import { failedAs } from "../backend.ts";
import type { JournalStore } from "../backend.ts";

/** A bucket or container. Deleting what is not there succeeds. */
export interface Objects {
  get(name: string): Promise<Uint8Array | undefined>;
  put(name: string, bytes: Uint8Array): Promise<void>;
  list(prefix: string): Promise<string[]>;
  delete(name: string): Promise<void>;
}

const AT_ONCE = 24;
const SEGMENT = /^([^/]+)\/(\d{8})$/;

async function inGroups<T>(names: readonly string[], work: (name: string) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let at = 0; at < names.length; at += AT_ONCE)
    results.push(...(await Promise.all(names.slice(at, at + AT_ONCE).map(work))));
  return results;
}

/** One object a segment, `<state>.tandem/<journal>/<number>`: the slashes keep the peers from seeing a workspace. */
export function objectJournals(objects: Objects, stateName: string): JournalStore {
  const root = `${stateName}.tandem/`;
  const nameOf = (id: string, segment: number): string => `${root}${id}/${String(segment).padStart(8, "0")}`;
  const segmentsOf = async (id: string): Promise<string[]> => (await objects.list(`${root}${id}/`)).sort();
  return {
    async list() {
      const ids = (await objects.list(root)).flatMap((name) => SEGMENT.exec(name.slice(root.length))?.[1] ?? []);
      return [...new Set(ids)];
    },

    async read(id) {
      const first = await objects.get(nameOf(id, 0));
      if (!first?.length) return new Uint8Array();
      const names = (await segmentsOf(id)).filter((name, i) => i > 0 && name === nameOf(id, i));
      const rest = await inGroups(names, (name) => objects.get(name));
      return rest.every((bytes) => bytes !== undefined) ? Buffer.concat([first, ...rest]) : new Uint8Array();
    },

    append: (id, segment, bytes) => objects.put(nameOf(id, segment), bytes),

    // The first segment goes first, so that a journal is either whole or void, never missing a result.
    async remove(id) {
      try {
        const [names] = await Promise.all([segmentsOf(id), objects.delete(nameOf(id, 0))]);
        await inGroups(
          names.filter((name) => name !== nameOf(id, 0)),
          (name) => objects.delete(name),
        );
      } catch (thrown) {
        if (!failedAs(thrown, "denied")) throw thrown;
        if ((await objects.get(nameOf(id, 0)))?.length) await objects.put(nameOf(id, 0), new Uint8Array());
      }
    },
  };
}
