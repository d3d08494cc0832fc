// One commit of a configuration, as data. It says for itself what each instance reads and should hold, so that the
// judges need nothing of Tandem's graph, evaluator or footprints.

export interface Fields {
  readonly id: string;
  /** A change to this or `parent` replaces the object. */
  readonly generation: string;
  readonly parent: string;
  /** A digit that the commit spells out. */
  readonly value: string;
  /** Taken from other objects. */
  readonly input: string;
  /** Once somebody has changed it by hand. No update takes that back, so the state shows that one was made. */
  readonly editor?: string | null;
}

/** The objects that are current, by address. */
export type View = ReadonlyMap<string, Fields>;

/** Names a part that comes earlier. */
export interface Reference {
  readonly to: string;
  /** `first` is by instance. `same` has a computed index. `both` changes only once `to` and `and` have both changed. */
  readonly form: "first" | "all" | "same" | "both";
  readonly and?: string;
  readonly attribute?: "value" | "input" | "id";
  readonly through?: "local" | "module" | "data";
}

export interface Part {
  readonly name: string;
  readonly absent?: boolean;
  readonly repeat?: "count" | "for_each";
  readonly size?: number;
  /** Overrides `size`, with one that follows that part's first value or its number of instances. */
  readonly sizeFrom?: { readonly to: string; readonly by: "value" | "length" };
  /** One digit for each instance. */
  readonly values?: string;
  readonly generation?: number;
  readonly input?: Reference;
  readonly parent?: string;
  readonly after?: string;
  readonly nested?: boolean;
  /** Its module is repeated, and not its resource. */
  readonly spread?: boolean;
  /** It has a postcondition, which always holds. */
  readonly guarded?: boolean;
  readonly renamed?: boolean;
  readonly createFirst?: boolean;
  /** Its provider is configured from the first part. */
  readonly far?: boolean;
}

/** An output or a check, named as `output.o` or `check.k`. */
export interface Result {
  readonly name: string;
  readonly absent?: boolean;
  readonly reads: readonly Reference[];
  readonly salt?: string;
}

export const MAX_SIZE = 3;
export const NONE = "-";

export const localLabelOf = ({ name, renamed }: Part) => `sim_token.${name}${renamed ? "2" : ""}`;
export const labelOf = (part: Part) => (part.nested ? `module.m_${part.name}.` : "") + localLabelOf(part);
export const blockOf = (address: string) => address.replace(/\[[^\]]*\]/, "");
export const partNameAt = (address: string) => /sim_token\.([a-z])/.exec(address)![1]!;
export const indexAt = (address: string) => Number(/(\d)"?\]/.exec(address)?.[1] ?? 0);
export const isCheck = (name: string) => name.startsWith("check.");

export const keyOf = ({ repeat }: Part, index: number) => (repeat === "count" ? `[${index}]` : `["${index}"]`);

export function addressOf(part: Part, index: number) {
  if (!part.repeat) return labelOf(part);
  const key = keyOf(part, index);
  return part.spread ? `module.m_${part.name}${key}.${localLabelOf(part)}` : labelOf(part) + key;
}

export const everyAddressOf = (part: Part) =>
  Array.from({ length: part.repeat ? MAX_SIZE : 1 }, (_, index) => addressOf(part, index));

export class Commit {
  readonly allParts: readonly Part[];
  readonly allResults: readonly Result[];
  /** Those that are present, without references to any that are not. */
  readonly parts: readonly Part[];
  readonly results: readonly Result[];

  constructor(allParts: readonly Part[], allResults: readonly Result[] = []) {
    this.allParts = allParts;
    this.allResults = allResults;
    const has = (name?: string) => allParts.some((part) => part.name === name && !part.absent);
    const resolves = (reference?: { to: string; and?: string }) =>
      reference !== undefined && has(reference.to) && has(reference.and ?? reference.to);
    this.parts = allParts
      .filter(({ absent }) => !absent)
      .map((part) => ({
        ...part,
        sizeFrom: resolves(part.sizeFrom) ? part.sizeFrom : undefined,
        input: resolves(part.input) ? part.input : undefined,
        parent: has(part.parent) ? part.parent : undefined,
        after: has(part.after) ? part.after : undefined,
      }));
    this.results = allResults
      .map((result) => ({ ...result, reads: result.reads.filter(resolves) }))
      .filter(({ absent, reads }) => !absent && reads.length > 0);
  }

  with(name: string, changes: Partial<Part & Result>) {
    const edit = <T extends { name: string }>(one: T) => (one.name === name ? { ...one, ...changes } : one);
    return new Commit(this.allParts.map(edit), this.allResults.map(edit));
  }

  part(name: string) {
    return this.parts.find((part) => part.name === name)!;
  }

  partAt(address: string) {
    return this.parts.find((part) => labelOf(part) === blockOf(address));
  }

  result(name: string) {
    return this.results.find((result) => result.name === name);
  }

  first(name: string) {
    return addressOf(this.part(name), 0);
  }

  addresses(part: Part, view: View): string[] {
    return everyAddressOf(part).slice(0, this.#size(part, view));
  }

  #size({ size = 1, sizeFrom }: Part, view: View) {
    if (!sizeFrom) return size;
    if (sizeFrom.by === "length") return this.addresses(this.part(sizeFrom.to), view).length;
    return 1 + Number(view.get(this.first(sizeFrom.to))?.value ?? 0);
  }

  /** Undefined if an object that it needs is missing. With `asStored`, a block has the instances that the view has. */
  evaluate(reference: Reference, view: View, index = 0, asStored = false) {
    const { to, form, and, attribute = "value" } = reference;
    const part = this.part(to);
    const all = asStored ? everyAddressOf(part).filter((one) => view.has(one)) : this.addresses(part, view);
    const addresses = {
      first: [this.first(to)],
      all,
      same: [all[index % all.length]!],
      both: [this.first(to), this.first(and ?? to)],
    }[form];
    const values = addresses.map((address) => view.get(address)?.[attribute]);
    if (values.includes(undefined)) return undefined;
    return form === "both" ? String(!values.includes("0")) : values.join("+");
  }

  wanted(address: string, view: View) {
    const { generation = 0, values = "000", input, parent } = this.partAt(address)!;
    const index = indexAt(address);
    return {
      generation: String(generation),
      parent: parent ? view.get(this.first(parent))?.id : NONE,
      value: values[index],
      input: input ? this.evaluate(input, view, index) : NONE,
    };
  }

  /** What the provider of that address is configured with. */
  region(address: string, view: View) {
    return this.partAt(address)!.far ? view.get(this.first("a"))?.value : NONE;
  }

  /** An output's value, or a check's status. */
  outcome({ name, reads, salt = "" }: Result, view: View, asStored = false) {
    const values = reads.map((reference) => this.evaluate(reference, view, 0, asStored));
    if (values.includes(undefined)) return undefined;
    if (!isCheck(name)) return `${salt}${values.join("/")}`;
    return values[0] === (values[1] ?? "0") ? "pass" : "fail";
  }

  /** The addresses whose objects decide how many instances the part has. */
  sizeReads({ sizeFrom }: Part): string[] {
    if (!sizeFrom) return [];
    return sizeFrom.by === "value" ? [this.first(sizeFrom.to)] : this.sizeReads(this.part(sizeFrom.to));
  }

  /** Those that a reference cannot do without. */
  referenceReads({ to, form, and }: Reference, view: View, index = 0) {
    if (form === "first" || form === "both") return [this.first(to), this.first(and ?? to)];
    const all = this.addresses(this.part(to), view);
    return [...this.sizeReads(this.part(to)), ...(form === "all" ? all : [all[index % all.length]!])];
  }

  /** The least that a create or update there has read. */
  reads(address: string, view: View) {
    const part = this.partAt(address)!;
    const { input, parent, after, far } = part;
    return [
      ...this.sizeReads(part),
      ...(input ? this.referenceReads(input, view, indexAt(address)) : []),
      ...(parent ? [this.first(parent)] : []),
      ...(after ? this.addresses(this.part(after), view) : []),
      ...(far ? [this.first("a")] : []),
    ];
  }

  /** The most that an instance of the part can be said to read at first hand. */
  mayRead({ sizeFrom, input, parent, after, far }: Part) {
    const whole = (name?: string) => (name ? everyAddressOf(this.part(name)) : []);
    const first = (name?: string) => (name && !this.part(name).nested ? [this.first(name)] : whole(name));
    const isByInstance = (input?.form === "first" || input?.form === "both") && input.through !== "data";
    return [
      ...(sizeFrom?.by === "value" ? first : whole)(sizeFrom?.to),
      ...[input?.to, input?.and].flatMap(isByInstance ? first : whole),
      ...first(parent),
      ...whole(after),
      ...first(far ? "a" : undefined),
    ];
  }

  toString() {
    const describe = ({ name, ...rest }: Part | Result) => {
      const settings = Object.entries(rest).filter(([, setting]) => setting);
      const spell = (setting) => JSON.stringify(setting).replaceAll('"', "");
      return [name, ...settings.map(([key, setting]) => (setting === true ? key : `${key}=${spell(setting)}`))].join(
        " ",
      );
    };
    return [...this.parts, ...this.results].map(describe).join("\n");
  }
}
