/**
 * Puts a codec between a backend and all who use it, so that no store ever sees a state in the clear.
 *
 * Each segment of a journal becomes one line: an envelope of its own. A line that a kill cut short is dropped whole,
 * and nothing had relied on it, since its write never finished.
 */
import type { Backend, JournalStore, StateStore } from "../backend.ts";
import { type Codec, isBareEnvelope, lacksKey } from "../codec.ts";
import { parseEnvelope } from "./envelope.ts";

const NEWLINE = Buffer.from("\n");

function encryptedJournals(store: JournalStore, codec: Codec, location: string): JournalStore {
  return {
    ...store,
    async append(id, segment, bytes, sync) {
      const encoded = await codec.encode(bytes);
      return store.append(id, segment, encoded === bytes ? bytes : Buffer.concat([encoded, NEWLINE]), sync);
    },
    async read(id) {
      let rest = Buffer.from(await store.read(id));
      const segments: Uint8Array[] = [];
      for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
        // A run writes all of its journal in one way.
        const length = segments.length > 0 || isBareEnvelope(rest) ? end + 1 : rest.length;
        segments.push((await codec.decode(rest.subarray(0, length), `journal ${id} of ${location}`)).bytes);
        rest = rest.subarray(length);
      }
      return Buffer.concat(segments);
    },
  };
}

function encryptedStore<Store extends StateStore>(store: Store, codec: Codec): Store {
  const { location } = store;
  let isOutdated = false;

  /** A backup must not keep in the clear, or under a retired key, what the state no longer does. */
  async function recode(stored: Uint8Array): Promise<Uint8Array> {
    if (!parseEnvelope(stored, location)) return codec.encodeState(stored);
    try {
      const earlier = await codec.decode(stored, location);
      return earlier.isOutdated ? await codec.encodeState(earlier.bytes) : stored;
    } catch (thrown) {
      // The file that -state-out names may be under any key.
      if (lacksKey(thrown)) return stored;
      throw thrown;
    }
  }

  return {
    ...store,
    codec,
    get writesElsewhere() {
      return isOutdated || store.writesElsewhere;
    },
    journals: store.journals && encryptedJournals(store.journals, codec, location),
    localJournals: encryptedJournals(store.localJournals, codec, location),
    async read() {
      const stored = await store.read();
      if (stored.bytes.length === 0) return stored;
      const decoded = await codec.decode(stored.bytes, location);
      isOutdated = decoded.isOutdated;
      return { ...stored, bytes: decoded.bytes };
    },
    async write(bytes: Uint8Array, replaces: string | undefined) {
      const version = await store.write(await codec.encodeState(bytes), replaces, recode);
      isOutdated = false;
      return version;
    },
    keepCopy: async (name: string, bytes: Uint8Array) => store.keepCopy(name, await codec.encodeState(bytes)),
  };
}

export function encryptedBackend(backend: Backend, codec: Codec): Backend {
  const { openShared } = backend;
  return {
    ...backend,
    open: (workspace) => encryptedStore(backend.open(workspace), codec),
    openShared: openShared && ((workspace) => encryptedStore(openShared(workspace), codec)),
  };
}
