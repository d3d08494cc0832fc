/**
 * Reads HCL that holds only constants: the CLI configuration and the lock file.
 *
 * The CLI configuration is in the first version of HCL, which the configuration language's parser must refuse:
 * it quotes argument names, and does not tell a block from an object.
 */
import { fail } from "../base/diagnostics.ts";
import type { SourceFile, SourceRange } from "../base/source.ts";

export type PlainValue = string | boolean | readonly PlainValue[] | { readonly items: readonly PlainItem[] };

/** `a "b" { … }` is read as `a = { b = { … } }`. Numbers are kept as their text. */
export interface PlainItem {
  readonly name: string;
  readonly value: PlainValue;
  readonly range: SourceRange;
}

const MAX_DEPTH = 32;
const SPACE = /\s+|(?:#|\/\/).*|\/\*[^]*?\*\//y;
const TOKEN = /"(?:[^"\\\n]|\\.){0,65536}"|[\w.-]+|[^]?/y;

class Reader {
  readonly #source: SourceFile;
  readonly #summary: string;
  #start = 0;
  token = "";

  constructor(source: SourceFile, summary: string) {
    this.#source = source;
    this.#summary = summary;
    this.#advance();
  }

  get #range(): SourceRange {
    return { source: this.#source, start: this.#start, end: this.#start + this.token.length };
  }

  #advance(): void {
    const { text } = this.#source;
    this.#start += this.token.length;
    for (SPACE.lastIndex = this.#start; SPACE.test(text);) this.#start = SPACE.lastIndex;
    TOKEN.lastIndex = this.#start;
    this.token = TOKEN.exec(text)![0];
  }

  #accept(token: string): boolean {
    if (this.token !== token) return false;
    this.#advance();
    return true;
  }

  #refuse(cause: string): never {
    fail(this.#summary, cause, this.#range);
  }

  #text(expected: string): string {
    let text = this.token;
    if (!/^(?:"[^]|[\w.-])/.test(text)) this.#refuse(`Expected ${expected} here.`);
    try {
      if (text.startsWith('"')) text = JSON.parse(text.replaceAll("\t", "\\t")) as string;
    } catch {
      this.#refuse("This string has an invalid escape. Write a backslash twice.");
    }
    this.#advance();
    return text;
  }

  items(closer: string, depth: number): PlainItem[] {
    const items: PlainItem[] = [];
    while (!this.#accept(closer)) {
      items.push(this.#item(depth));
      this.#accept(",");
    }
    return items;
  }

  #item(depth: number): PlainItem {
    if (depth > MAX_DEPTH) this.#refuse(`Blocks are nested more than ${MAX_DEPTH} deep.`);
    const range = this.#range;
    const name = this.#text("a name");
    const hasValue = this.#accept("=") || this.#accept(":") || this.token === "{";
    return { name, range, value: hasValue ? this.value(depth + 1) : { items: [this.#item(depth + 1)] } };
  }

  value(depth: number): PlainValue {
    if (depth > MAX_DEPTH) this.#refuse(`Values are nested more than ${MAX_DEPTH} deep.`);
    if (this.#accept("{")) return { items: this.items("}", depth) };
    if (this.#accept("true")) return true;
    if (this.#accept("false")) return false;
    if (!this.#accept("[")) return this.#text("a value");
    const list: PlainValue[] = [];
    while (!this.#accept("]")) {
      list.push(this.value(depth + 1));
      if (this.token !== "]" && !this.#accept(",")) this.#refuse("Expected a comma or a closing bracket here.");
    }
    return list;
  }
}

/** A file of constants, in HCL or JSON, whose faults are all reported under one summary. */
export class PlainFile {
  readonly items: readonly PlainItem[];
  readonly #summary: string;

  constructor(source: SourceFile, summary: string) {
    this.#summary = summary;
    const reader = new Reader(source, summary);
    const value = reader.token === "{" ? reader.value(0) : { items: reader.items("", 0) };
    this.items = this.block({ name: source.name, value, range: { source, start: 0, end: 0 } });
  }

  refuse(item: PlainItem, cause: string): never {
    fail(this.#summary, cause, item.range);
  }

  string(item: PlainItem): string {
    return typeof item.value === "string" ? item.value : this.refuse(item, `"${item.name}" must be a string.`);
  }

  strings(item: PlainItem): string[] {
    if (!Array.isArray(item.value)) this.refuse(item, `"${item.name}" must be a list of strings.`);
    return item.value.map((value: PlainValue) => this.string({ ...item, value }));
  }

  /** JSON may spell a repeated block as a list of objects. */
  block(item: PlainItem): readonly PlainItem[] {
    const { value } = item;
    if (typeof value !== "object") this.refuse(item, `"${item.name}" must be a block.`);
    return "items" in value ? value.items : value.flatMap((element) => this.block({ ...item, value: element }));
  }
}
