/** All that one root takes from outside itself: other states' outputs, read as such or fed to its variables. */
import { createHash } from "node:crypto";
import path from "node:path";
import { stringifyJson } from "../../base/json.ts";
import type { FedValue } from "../../config/variables/inputs.ts";
import { shownOutputs } from "../../ui/json/state.ts";
import { DYNAMIC } from "../../values/type.ts";
import { isWhollyKnown, nullValue, unknownValue } from "../../values/value.ts";
import { readStoredOutputs, type RemotePlace, type ServeRemoteState } from "../backend/remote-state.ts";
import type { RunContext } from "../context.ts";
import { readCurrentState } from "../state/access.ts";
import { blamingRoot, rootContext } from "./context.ts";
import { Masking } from "./masking.ts";
import { type Offer, type Outputs, storedOffer } from "./offer.ts";
import type { Sources } from "./root.ts";

/** By variable. */
export type Feeds = ReadonlyMap<string, { readonly root: string; readonly output: string }>;

/** A look at what a state holds now. A saved plan is stale once the same look finds something else. */
export type StoredRead = ({ readonly place: RemotePlace } | { readonly root: string }) & {
  readonly fingerprint: string;
};

export interface Surroundings {
  /** The working directory's. */
  readonly context: RunContext;
  /** Of the roots that have been planned or applied, by name. A destroy makes none. */
  readonly offers: Map<string, Offer>;
  readonly graph: Sources;
  /** The plans come from a file, and none can be made again. */
  readonly isSaved?: boolean;
}

function fingerprintOf(outputs: Outputs | undefined): string {
  return outputs
    ? createHash("sha256")
        .update(stringifyJson(shownOutputs(outputs)))
        .digest("hex")
    : "";
}

export class Intake {
  readonly masking: Masking;
  readonly reads: StoredRead[] = [];
  /** Something that it was last given is not known yet. */
  hasUnknowns = false;
  readonly #name: string;
  readonly #around: Surroundings;

  constructor(name: string, around: Surroundings) {
    this.#name = name;
    this.#around = around;
    this.masking = new Masking(around.context.shared?.secrets);
  }

  /** `context` is the reader's. */
  server(context: RunContext): ServeRemoteState {
    return async (place, config) => {
      const { graph, offers } = this.#around;
      const source = await graph.sourceOf(this.#name, { type: place.type, config, workspace: place.workspace });
      const offer = source && offers.get(source.name);
      if (offer) return this.#take(offer);
      const stored = await readStoredOutputs(context, place);
      this.reads.push({ place, fingerprint: fingerprintOf(stored) });
      return stored && this.#take(storedOffer(stored));
    };
  }

  /** `mayDoWithout` is asked only if a root has no outputs stored. */
  async feed(
    feeds: Feeds,
    mayDoWithout: () => Promise<boolean>,
    which: "latest" | "stored" = "latest",
  ): Promise<Map<string, FedValue>> {
    const fed = new Map<string, FedValue>();
    const stored = new Map<string, Outputs>();
    for (const [variable, { root, output }] of feeds) {
      const source = `the output "${output}" of ${root}`;
      const offer = which === "latest" ? this.#around.offers.get(root) : undefined;
      if (!offer && !stored.has(root)) {
        stored.set(root, await this.#storedBy(root));
        this.reads.push({ root, fingerprint: fingerprintOf(stored.get(root)) });
      }
      const outputs = this.#take(offer ?? storedOffer(stored.get(root)!));
      const value = outputs.get(output)?.value;
      if (offer) fed.set(variable, { source, value, fallback: nullValue(DYNAMIC) });
      else if (value) fed.set(variable, { source, value });
      else if (await mayDoWithout()) fed.set(variable, { source, value: unknownValue(DYNAMIC) });
      // A null output is not stored, and then the default holds. It must not stand in for a root that was never applied.
      else fed.set(variable, { source, required: outputs.size === 0 });
    }
    return fed;
  }

  async stillHolds(context: RunContext, read: StoredRead): Promise<boolean> {
    const now = await ("root" in read ? this.#storedBy(read.root) : readStoredOutputs(context, read.place));
    return fingerprintOf(now) === read.fingerprint;
  }

  #take({ outputs, secrets }: Offer): Outputs {
    this.masking.note(secrets);
    this.hasUnknowns ||= [...outputs.values()].some(({ value }) => !isWhollyKnown(value));
    return outputs;
  }

  #storedBy(name: string): Promise<Outputs> {
    const { context } = this.#around;
    return blamingRoot(name, async () => {
      const ofRoot = await rootContext(context, { name, dir: path.resolve(context.cwd, name) });
      return (await readCurrentState(ofRoot)).outputs;
    });
  }
}
