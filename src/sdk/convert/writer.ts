/** What writing one statement needs to know, and what it notes on the way. */
import type { Module } from "../../config/load/model.ts";
import type { ProviderSchema } from "../../values/schema.ts";
import type * as sdk from "../api/sdk.entry.ts";
import type { Comment, FileLayout, Span } from "./layout.ts";
import type { Names } from "./names.ts";
import type { Code } from "./typing.ts";
import type { Unit } from "./units.ts";

/** The unit stays in HCL. The message says why. */
export class Inexpressible extends Error {}

export function keep(reason: string): never {
  throw new Inexpressible(reason);
}

/** What every statement of a program shares. */
export interface Draft {
  readonly module: Module;
  readonly names: Names;
  /** The constants that have been declared so far, by address. */
  readonly constants: Map<string, Code>;
  /** The constant for each provider's bindings, by its local name. */
  readonly bindings: ReadonlyMap<string, string>;
  schemaOf(provider: string): ProviderSchema;
}

/** A member of an object or array, or an argument. `span` is what it was in HCL. */
export interface Entry {
  readonly text: string;
  readonly span?: Span;
}

/** One unit as TypeScript. */
export interface Statement {
  /** A call that declares it. Absent if the prelude does. */
  readonly code?: Code;
  /** What to call the result, best first. */
  readonly names?: readonly string[];
}

export class Writer {
  readonly draft: Draft;
  readonly layout: FileLayout;
  /** What it takes from `tandem-iac`, and the providers whose bindings it uses. */
  readonly imports = new Set<string>();
  readonly providers = new Set<string>();
  /** Statements that go before the unit's own. */
  readonly prelude: string[] = [];
  /** How many calls of the SDK it has written. */
  calls = 0;
  readonly #unplaced: Set<Comment>;
  readonly #bound: { readonly name: string; readonly code: Code; used: boolean }[] = [];

  constructor(draft: Draft, { layout, comments }: Unit) {
    this.draft = draft;
    this.layout = layout;
    this.#unplaced = new Set(comments);
  }

  sdk(name: keyof typeof sdk): string {
    this.imports.add(name);
    this.calls++;
    return name;
  }

  call(name: keyof typeof sdk, ...args: readonly (string | undefined)[]): string {
    return `${this.sdk(name)}(${args.filter((arg) => arg !== undefined).join(", ")})`;
  }

  untyped(code: Code): Code {
    return code.type ? { text: this.call("untyped", code.text) } : code;
  }

  binding(provider: string): string {
    this.providers.add(provider);
    return this.draft.bindings.get(provider) ?? keep(`the provider "${provider}" is not required`);
  }

  /** Gives a name of HCL, such as `self` or a loop's variable, a meaning while `work` runs. */
  bind<T>(name: string, code: Code, work: () => T): { readonly result: T; readonly used: boolean } {
    const binding = { name, code, used: false };
    this.#bound.push(binding);
    const result = work();
    this.#bound.pop();
    return { result, used: binding.used };
  }

  lookUp(name: string): Code | undefined {
    const binding = this.#bound.findLast((each) => each.name === name);
    if (binding) binding.used = true;
    return binding?.code;
  }

  /** Has `code` stand for an address while `work` runs. */
  withConstant<T>(address: string, code: Code, work: () => T): T {
    this.draft.constants.set(address, code);
    try {
      return work();
    } finally {
      this.draft.constants.delete(address);
    }
  }

  /** `(self) => value`, or only the value if it has no use for `self`. */
  withSelf(self: Code, write: () => string): string {
    return this.draft.names.lend("self", (text) => {
      const { result, used } = this.bind("self", { ...self, text }, write);
      return used ? `(${text}) => (${result})` : result;
    });
  }

  /** Entries between two brackets, with the comments and blank lines that they had. `whole` ends at HCL's bracket. */
  list(brackets: "{}" | "[]" | "()", entries: readonly Entry[], whole?: Span): string {
    const lines = entries.map(({ text, span }, i) => {
      if (!span) return `${text},`;
      const gap = i > 0 && this.layout.paragraphs.has(span.start) ? "\n\n" : "";
      const after = this.commentAfter(span.end);
      return `${gap}${this.#commentsBefore(span.start)}${text},${after && ` ${after}`}`;
    });
    const last = whole ? this.#commentsBefore(whole.end - 1) : "";
    const isTall = brackets === "{}" && entries.length > 1 && whole && this.layout.hasSeveralLines(whole);
    const inside = [isTall ? "\n" : "", ...lines, last].reduce(joinLines);
    return `${brackets[0]}${inside}${brackets[1]}`;
  }

  /** Statements, each on a line of its own with its comments. */
  statements(entries: readonly Required<Entry>[]): string {
    const line = ({ text, span }: Required<Entry>): string =>
      `${this.#commentsBefore(span.start).trimStart()}${text}; ${this.commentAfter(span.end) || "\n"}`;
    return entries.map(line).join("");
  }

  commentAfter(offset: number): string {
    const comment = this.layout.trailing.get(offset);
    return comment && this.#unplaced.delete(comment) ? `${comment.text.trimEnd()}\n` : "";
  }

  /** For text that is copied with its comments in it. */
  dropComments({ start, end }: Span): void {
    for (const comment of this.#unplaced)
      if (comment.start >= start && comment.end <= end) this.#unplaced.delete(comment);
  }

  /** Those that have found no other place, and start before `end`. */
  remainingComments(end: number = Infinity): string {
    const comments = [...this.#unplaced].filter((comment) => comment.start < end && this.#unplaced.delete(comment));
    return comments.map(({ text }) => text).join("");
  }

  #commentsBefore(offset: number): string {
    const comments = this.layout.leading.get(offset)?.filter((comment) => this.#unplaced.delete(comment)) ?? [];
    return comments.length > 0 ? `\n${comments.map(({ text }) => text).join("")}` : "";
  }
}

/** A line that ends in a comment already has its break, and one more would be a blank line. */
function joinLines(before: string, line: string): string {
  return before + (before.endsWith("\n") ? line.replace(/^\n(\n(?=\n))?/, "") : line);
}
