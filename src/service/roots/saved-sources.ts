/** Whose state a read names, for a saved plan. Its configurations may be unlike those on disk, so no root is looked for. */
import { placeOf, type StatePlace } from "../../state/backends/place.ts";
import { withoutNulls } from "../backend/declared.ts";
import { currentWorkspace } from "../backend/workspace.ts";
import { refuseEarlyRead } from "./order.ts";
import { compareServers, PlaceIndex } from "./places.ts";
import { placeOfRead } from "./reads.ts";
import type { RootRun } from "./root-run.ts";
import type { RemoteRead, Sources } from "./root.ts";

export class SavedSources implements Sources {
  readonly #roots = new Map<string, { readonly root: RootRun; readonly place?: StatePlace }>();
  #index: PlaceIndex<{ readonly root: RootRun; readonly place?: StatePlace }> | undefined;

  /** Its state must be held. */
  async add(root: RootRun): Promise<void> {
    const { backend, context } = root.held;
    const settings = { type: backend.type, config: withoutNulls(backend.config), cwd: context.cwd, env: context.env };
    this.#roots.set(root.name, { root, place: await placeOf(settings, currentWorkspace(context)) });
  }

  async sourceOf(name: string, read: RemoteRead): Promise<RootRun | undefined> {
    const reader = this.#roots.get(name)?.root;
    const place = reader && (await placeOfRead(reader.context, read));
    if (!place) return undefined;
    this.#index ??= new PlaceIndex([...this.#roots.values()]);
    const owners = this.#index.at(place).filter((one) => compareServers(one.place, place) !== "apart");
    const others = owners.map(({ root }) => root).filter((root) => root !== reader);
    const earlier = new Set(reader.before);
    for (const { before } of earlier) for (const root of before) earlier.add(root);
    const [first] = others;
    if (!first || others.length < owners.length) return undefined;
    if (!others.some((root) => earlier.has(root))) refuseEarlyRead(name, first.name);
    // Otherwise it is not sure to be that root's, and what is stored there is up to date in any case.
    const isSure = others.length === 1 && compareServers(owners[0]!.place, place) === "same";
    return isSure ? first : undefined;
  }
}
