/** Which root follows which: by the states that they read, and by `tandem.hcl`. */
import { append, groupBy } from "../../base/collections.ts";
import { type Diagnostic, error, fail, throwIfErrors, warning } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { compareStrings, didYouMean } from "../../base/text.ts";
import type { RootBlock, RootPath } from "../../config/settings/roots.ts";
import { findCycles } from "../../engine/graph.ts";
import { describePlace, type StatePlace } from "../../state/backends/place.ts";
import { inRoot } from "./context.ts";
import type { Examined } from "./examine.ts";
import { compareServers, PlaceIndex } from "./places.ts";
import { type ForeseenRead, NOT_KNOWN } from "./reads.ts";

interface Edge {
  readonly to: string;
  /** Completes "A ... B" in the message about a cycle. */
  readonly reason: string;
  /** It rests on a read that is only partly known, and gives way rather than make a cycle. */
  readonly guessed?: boolean;
}

const listed = (roots: readonly Examined[]): string => roots.map(({ name }) => `"${name}"`).join(" and ");

export class RootOrder {
  readonly #roots: ReadonlyMap<string, Examined>;
  readonly #blocks: ReadonlyMap<string, RootBlock>;
  readonly #index: PlaceIndex<Examined>;
  readonly #edges = new Map<string, Edge[]>();
  /** By root: the reads that may be of any other. */
  readonly unresolved = new Map<string, ForeseenRead[]>();
  readonly warnings: Diagnostic[] = [];

  /** Throws if two roots share a state, a read is ambiguous, `tandem.hcl` names what is not there, or there is a cycle. */
  constructor(roots: readonly Examined[], blocks: readonly RootBlock[]) {
    this.#roots = new Map(roots.map((root) => [root.name, root]));
    this.#blocks = new Map(blocks.map((block) => [block.root, block]));
    this.#index = new PlaceIndex(roots);
    this.#refuseSharedStates(roots);
    for (const root of roots) {
      this.#followSettings(root);
      for (const read of root.reads) this.#followRead(root, read);
    }
    this.#refuseCycles();
  }

  upstreamOf(name: string): string[] {
    return [...new Set(this.#edges.get(name)?.map(({ to }) => to))].sort(compareStrings);
  }

  /** Each after all that it depends on. */
  sorted(): Examined[] {
    const followers = new Map<string, Examined[]>();
    const waitingFor = new Map<Examined, number>();
    for (const root of this.#roots.values()) {
      const upstream = this.upstreamOf(root.name);
      waitingFor.set(root, upstream.length);
      for (const name of upstream) append(followers, name, root);
    }
    const sorted = [...waitingFor.keys()].filter((root) => waitingFor.get(root) === 0);
    for (const { name } of sorted) {
      for (const follower of followers.get(name) ?? []) {
        const left = (waitingFor.get(follower) ?? 0) - 1;
        waitingFor.set(follower, left);
        if (left === 0) sorted.push(follower);
      }
    }
    return sorted;
  }

  follows(name: string, other: string): boolean {
    const reached = new Set([name]);
    for (const next of reached) {
      for (const { to } of this.#edges.get(next) ?? []) reached.add(to);
      if (reached.has(other)) return true;
    }
    return false;
  }

  /** The other root whose state is at a place that is wholly known. */
  ownerOf(reader: string, place: StatePlace, subject?: SourceRange): Examined | undefined {
    const likeness = groupBy(this.#index.at(place), (root) => compareServers(root.place, place));
    const candidates = likeness.get("same") ?? likeness.get("unclear") ?? [];
    if (candidates.every(({ name }) => name === reader)) return undefined;
    if (likeness.has("same") && candidates.length === 1) return candidates[0];
    const written = this.#blocks.get(reader)?.dependsOn.map(({ root }) => root) ?? [];
    const chosen = candidates.filter(({ name }) => written.includes(name));
    if (chosen.length === 1) return chosen[0];
    // Their settings may yet be completed.
    if (candidates.some(({ uninitialized }) => uninitialized)) return undefined;
    return fail(
      "Ambiguous remote state",
      `The root "${reader}" reads ${describePlace(place)}. That is where ${listed(candidates)} may keep a state, but ` +
        "the settings that choose the server are not given alike. Write them the same way on both sides, or name the " +
        `root that is read in tandem.hcl:\n\n${dependsOnAdvice(reader, candidates[0]?.name)}`,
      subject,
    );
  }

  #refuseSharedStates(roots: readonly Examined[]): void {
    const settled = roots.filter(({ place, uninitialized }) => place && !uninitialized);
    const shared = [...groupBy(settled, ({ place }) => JSON.stringify(place)).values()].flatMap((group) => {
      const place = group.length > 1 && group[0]?.place;
      const advice =
        "Each would destroy what the others made. Give each a state of its own, or leave some out with exclude_roots in tandem.hcl.";
      return place
        ? error("Roots share a state", `${listed(group)} keep their state in ${describePlace(place)}. ${advice}`)
        : [];
    });
    throwIfErrors(shared);
  }

  #require({ root, range }: RootPath): Examined {
    const detail = `"${root}" is not one of the roots. Its path starts from the folder of this file.`;
    return this.#roots.get(root) ?? fail("No such root", detail + didYouMean(root, this.#roots.keys()), range);
  }

  #followSettings({ name, variables, errors }: Examined): void {
    const block = this.#blocks.get(name);
    for (const other of block?.dependsOn ?? [])
      append(this.#edges, name, { to: this.#require(other).name, reason: "has depends_on for" });
    for (const [variable, input] of block?.inputs ?? []) {
      const source = this.#require(input);
      if (errors.length === 0 && !variables.has(variable)) {
        const detail = `The root "${name}" has no variable "${variable}".${didYouMean(variable, variables)}`;
        fail("Input for undeclared variable", detail, input.range);
      }
      if (source.errors.length === 0 && !source.outputs.has(input.output)) {
        const detail = `The root "${source.name}" has no output "${input.output}".`;
        fail("Input from undeclared output", detail + didYouMean(input.output, source.outputs), input.range);
      }
      append(this.#edges, name, { to: source.name, reason: `takes var.${variable} from` });
    }
  }

  #followRead({ name }: Examined, read: ForeseenRead): void {
    const { place, address, range, certain } = read;
    const reason = `has ${address} for the state of`;
    if (place && certain) {
      const owner = this.ownerOf(name, place, range);
      if (owner) append(this.#edges, name, { to: owner.name, reason });
      else this.#warnOfNamesakes(name, place, range);
      return;
    }
    const isOpen = place?.container.includes(NOT_KNOWN);
    const candidates = place && (isOpen ? this.#index.named(place) : this.#index.at(place));
    const [only, second] = candidates ?? [];
    if (!candidates || second) append(this.unresolved, name, read);
    else if (only && only.name !== name) append(this.#edges, name, { to: only.name, reason, guessed: true });
  }

  /** One server can have two names. */
  #warnOfNamesakes(reader: string, place: StatePlace, subject: SourceRange): void {
    const namesakes = this.#index.at(place);
    if (namesakes.length === 0 || namesakes.some((root) => compareServers(root.place, place) !== "apart")) return;
    const detail =
      `This reads ${describePlace(place)} from another server than that of ${listed(namesakes)}, so it gets what is ` +
      "stored, and not what is planned. If the server is the same, name it the same way on both sides.";
    this.warnings.push(...inRoot(reader, [warning("Remote state is on another server", detail, subject)]));
  }

  #refuseCycles(): void {
    const cycles = (): string[][] => findCycles(this.#roots.keys(), (name) => this.upstreamOf(name));
    const within = (members: ReadonlySet<string>, name: string): Edge[] =>
      (this.#edges.get(name) ?? []).filter(({ to }) => members.has(to));
    for (const members of cycles().map((cycle) => new Set(cycle))) {
      for (const name of members) {
        const kept = this.#edges.get(name)?.filter(({ to, guessed }) => !guessed || !members.has(to));
        this.#edges.set(name, kept ?? []);
      }
    }
    throwIfErrors(
      cycles().map((cycle) => {
        const members = new Set(cycle.sort(compareStrings));
        const lines = cycle.flatMap((name) =>
          within(members, name).map(({ reason, to }) => `"${name}" ${reason} "${to}".`),
        );
        return error(`Cycle among roots: ${cycle.join(", ")}`, lines.join("\n"));
      }),
    );
  }
}

export function refuseEarlyRead(reader: string, source: string): never {
  return fail(
    "Remote state of a root that does not come first",
    `The root "${reader}" reads the state of "${source}". That could not be told before planning, so the two are ` +
      `not in order, and the values could be stale. Say so in tandem.hcl:\n\n${dependsOnAdvice(reader, source)}`,
  );
}

function dependsOnAdvice(reader: string, source = "PATH"): string {
  return `  root "${reader}" {\n    depends_on = ["${source}"]\n  }`;
}
