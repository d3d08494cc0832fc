/** The versions that a bucket with versioning keeps of what was overwritten or deleted. */
import { failedAs } from "../../backend.ts";
import type { OldVersion } from "../../journal/object-store.ts";
import { requireXmlSuccess, xmlElements, xmlTexts } from "../remote.ts";
import type { Reply } from "../remote.ts";

type Lister = (query: Readonly<Record<string, string | undefined>>) => Promise<Reply>;

/** These are read several at a time, so the last reply may not name the latest version. They hold no secrets. */
const RECORD = /\.tandem\/(claims|run-\w+)$/;

export class ObjectVersions {
  readonly #list: Lister;
  /** The ids that replies have named, for credentials that may delete versions and not list them. */
  readonly #seen = new Map<string, { latest: string; readonly withContent: Set<string> }>();

  constructor(list: Lister) {
    this.#list = list;
  }

  note(name: string, { headers, request }: Reply): void {
    const latest = headers["x-amz-version-id"];
    const isMarker = headers["x-amz-delete-marker"] === "true";
    // Some servers name the version "null" in a bucket that never had versioning.
    if (!latest || (latest === "null" && !isMarker)) return;
    const withContent = this.#seen.get(name)?.withContent ?? new Set();
    if (!isMarker && request.method !== "DELETE") withContent.add(latest);
    this.#seen.set(name, { latest, withContent });
  }

  forget(name: string, id: string): void {
    this.#seen.get(name)?.withContent.delete(id);
  }

  /** Asks nothing of a bucket that has shown no sign of versioning. */
  async old(prefix: string): Promise<OldVersion[]> {
    if (this.#seen.size === 0) return [];
    try {
      return await this.#listed(prefix);
    } catch (thrown) {
      if (!failedAs(thrown, "denied")) throw thrown;
    }
    return [...this.#seen]
      .filter(([name]) => name.startsWith(prefix) && !RECORD.test(name))
      .flatMap(([name, { latest, withContent }]) =>
        [...withContent].filter((id) => id !== latest).map((id) => ({ name, id })),
      );
  }

  async #listed(prefix: string): Promise<OldVersion[]> {
    const found: OldVersion[] = [];
    for (let from = {}; ;) {
      const reply = requireXmlSuccess(await this.#list({ ...from, prefix, versions: "" }));
      for (const kind of ["Version", "DeleteMarker"]) {
        for (const entry of xmlElements(reply, kind)) {
          const [name = "", id = "", latest] = ["Key", "VersionId", "IsLatest"].map(
            (field) => xmlTexts(entry, field)[0],
          );
          const isMarker = kind === "DeleteMarker";
          if (isMarker || latest === "false") found.push({ name, id, isMarker });
        }
      }
      const [truncated, key, id] = ["IsTruncated", "NextKeyMarker", "NextVersionIdMarker"].map(
        (field) => xmlTexts(reply, field)[0],
      );
      if (truncated !== "true" || !key) return found;
      from = { "key-marker": key, "version-id-marker": id };
    }
  }
}
