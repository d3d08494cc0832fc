/** References are proxies over terms. Each way of mistaking one for its value throws, and says what to write. */
import type { TermMembers, TermStep, Term } from "../recording.ts";

const MAX_DEPTH = 200;
const MEANING = Symbol.for("tandem.reference.1");

export interface Meaning {
  readonly term: Term;
  /** How messages name it. */
  readonly label: string;
  /** Each `each` or `count` that it varies with, if there is any. */
  readonly repetitions?: ReadonlySet<object>;
  /** It is a whole repeated block, so the next step picks an instance. */
  readonly keyed?: boolean;
  /** It is a resource, a module or a provider, and not an attribute of one. */
  readonly block?: boolean;
  /** It is a block that is sure to exist. */
  readonly whole?: boolean;
  /** It comes from `self` or a loop's element, and means nothing outside its block or loop. */
  readonly inline?: boolean;
  /** How many operations its term holds. */
  readonly size?: number;
  /** The local name of the provider that it configures. */
  readonly provider?: string;
  /** The address of the block, if a repeated component has picked its own part of it. */
  readonly instanceOf?: string;
}

const AS_TEXT = "To build a string, write text`...${reference}...`. To compute with it, write derive(reference, fn).";
const AS_VALUE = "To compute with it, write derive(reference, (value) => ...).";
const AS_JSON = "To make JSON of a value that holds references, write json(value).";
const AS_COLLECTION = "To make a resource for each element, use each(reference). To transform it, use derive.";

export function misuse({ label }: Meaning, use: string, advice: string): never {
  throw new TypeError(`${label} is a reference to a value that is worked out later, so it cannot be ${use}. ${advice}`);
}

export const isIndex = (key: string): boolean => /^(0|[1-9]\d{0,14})$/.test(key);

function stepFor(key: string, { keyed }: Meaning): TermStep {
  if (isIndex(key)) return [Number(key)];
  return keyed ? [key] : key;
}

export function reachInto(meaning: Meaning, step: TermStep): Meaning {
  const { term, label, repetitions, keyed, inline, size, provider } = meaning;
  const key = typeof step === "string" ? step : step[0];
  const inner: Term =
    term.kind === "address" || term.kind === "access"
      ? { ...term, steps: [...term.steps, step] }
      : { kind: "access", source: term, steps: [step] };
  return {
    term: inner,
    label: typeof key === "number" ? `${label}[${key}]` : `${label}.${key}`,
    repetitions,
    inline,
    size,
    provider: keyed ? provider : undefined,
    block: keyed,
    whole: keyed,
  };
}

class Traps implements ProxyHandler<object> {
  readonly #meaning: Meaning;

  constructor(meaning: Meaning) {
    this.#meaning = meaning;
  }

  get(_target: object, key: string | symbol): unknown {
    const meaning = this.#meaning;
    if (key === MEANING) return meaning;
    if (key === Symbol.toPrimitive || key === "toString" || key === "valueOf")
      return () => misuse(meaning, "used as a plain string or number", AS_TEXT);
    if (key === "toJSON") return () => misuse(meaning, "passed to JSON.stringify", AS_JSON);
    if (key === Symbol.iterator) return () => misuse(meaning, "looped over", AS_COLLECTION);
    // Without `then`, an async function can return a reference.
    return typeof key === "symbol" || key === "then"
      ? undefined
      : makeReference(reachInto(meaning, stepFor(key, meaning)));
  }

  apply(): never {
    misuse(this.#meaning, "called", AS_VALUE);
  }

  ownKeys(): never {
    misuse(this.#meaning, "spread or listed", AS_COLLECTION);
  }

  has(): never {
    misuse(this.#meaning, 'tested with "in"', AS_VALUE);
  }

  set(): never {
    misuse(this.#meaning, "assigned to", "Set the argument where the resource is declared.");
  }
}

/** A function, so that calling a string's method on a reference reaches a trap. */
const TARGET = Object.assign((): void => {}, {
  [Symbol.for("nodejs.util.inspect.custom")](this: unknown): string {
    return `[reference to ${meaningOf(this)?.label}]`;
  },
});

/** The caller states the type. */
export function makeReference(meaning: Meaning): never {
  return new Proxy(TARGET, new Traps(meaning)) as never;
}

export function referenceTo(start: string, more?: Partial<Meaning>): never {
  return makeReference({ term: { kind: "address", start, steps: [] }, label: start, ...more });
}

export function meaningOf(value: unknown): Meaning | undefined {
  return typeof value === "function" ? (Reflect.get(value, MEANING) as Meaning | undefined) : undefined;
}

/** An object that has every member. */
export function namespace<T extends object>(target: T, member: (name: string) => unknown): T {
  return new Proxy(target, { get: (_, key) => (typeof key === "symbol" || key === "then" ? undefined : member(key)) });
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

function kindOf(value: unknown): string {
  if (typeof value === "number") return String(value);
  if (value instanceof Promise) return "a promise (await it first)";
  return typeof value === "object" ? `an instance of ${value?.constructor?.name}` : `a ${typeof value}`;
}

/** Turns a program's values into terms, noting what the references among them vary with. */
export class Encoder {
  repetitions: ReadonlySet<object> | undefined;
  holdsReference = false;
  inline = false;
  size = 0;

  term(value: unknown, where: string, depth = 0): Term {
    const meaning = meaningOf(value);
    if (meaning) return this.#reference(meaning);
    if (value === null || value === undefined) return { kind: "constant", value: null };
    if (typeof value === "string" || typeof value === "boolean") return { kind: "constant", value };
    if (typeof value === "number" && Number.isFinite(value)) return { kind: "constant", value };
    if (typeof value === "bigint") return { kind: "integer", digits: String(value) };
    if (depth > MAX_DEPTH) throw new TypeError(`A value contains itself, or is nested more than ${MAX_DEPTH} deep.`);
    if (Array.isArray(value))
      return { kind: "list", items: Array.from(value, (item, i) => this.term(item, `${where}[${i}]`, depth + 1)) };
    if (isPlainObject(value)) return { kind: "object", members: this.members(value, where, depth + 1) };
    throw new TypeError(
      `${where} is ${kindOf(value)}. Use strings, numbers, booleans, null, arrays, plain objects and references.`,
    );
  }

  terms(values: readonly unknown[]): Term[] {
    return values.map((value, i) => this.term(value, `Argument ${i + 1}`));
  }

  /** A member that is `undefined` is left out. */
  members(value: unknown, where: string, depth = 0): TermMembers {
    if (!isPlainObject(value)) throw new TypeError(`${where} must be a plain object, such as { name: "value" }.`);
    return Object.entries(value)
      .filter(([, member]) => member !== undefined)
      .map(([name, member]) => [name, this.term(member, `${where}.${name}`, depth)]);
  }

  refuseRepetitionsBut(...allowed: readonly (object | undefined)[]): void {
    if ([...(this.repetitions ?? [])].some((repetition) => !allowed.includes(repetition)))
      throw new TypeError("This uses the key, value or index of an each() or count() that is not its repeat option.");
  }

  #reference({ term, repetitions, inline, size = 0 }: Meaning): Term {
    if (repetitions) this.repetitions = this.repetitions ? new Set([...this.repetitions, ...repetitions]) : repetitions;
    this.holdsReference = true;
    this.size += size;
    if (inline) this.inline = true;
    return term;
  }
}
