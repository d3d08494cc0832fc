/** JSON that keeps every digit of its numbers, which `JSON.parse` would round. */

/** How often the native encoder has met a `JsonNumber`, which it cannot write. */
let exactNumbersMet = 0;

/** A number whose text a double would not reproduce. */
export class JsonNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): this {
    exactNumbersMet++;
    return this;
  }
}

export type Json = null | boolean | number | JsonNumber | string | readonly Json[] | JsonObject;

/** `__proto__` may be an own key. Members that are undefined are not written. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

export const MAX_JSON_DEPTH = 512;

export class JsonSyntaxError extends Error {
  /** In UTF-16 units from the start of the text. */
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

export function isJsonArray(json: Json | undefined): json is readonly Json[] {
  return Array.isArray(json);
}

export function isJsonObject(json: unknown): json is JsonObject {
  return typeof json === "object" && json !== null && !Array.isArray(json) && !(json instanceof JsonNumber);
}

/** Plain assignment would take the key `__proto__` for a change of prototype. */
export function setMember(object: Record<string, Json | undefined>, key: string, member: Json): void {
  if (key !== "__proto__") object[key] = member;
  else Object.defineProperty(object, key, { value: member, enumerable: true, writable: true, configurable: true });
}

/** The order of an object's members does not count. */
export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b || typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  if (isJsonArray(a)) return isJsonArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isJsonObject(a) || !isJsonObject(b)) return stringifyJson(a) === stringifyJson(b);
  let unmatched = Object.keys(b).length;
  for (const key in a) {
    if (!Object.hasOwn(b, key) || !sameJson(a[key], b[key])) return false;
    unmatched--;
  }
  return unmatched === 0;
}

/** A plain number if that prints as exactly `text`. */
export function jsonNumber(text: string): number | JsonNumber {
  const double = Number(text);
  return String(double) === text ? double : new JsonNumber(text);
}

/** Of two members with one name, the last is kept. */
export function parseJson(text: string): Json {
  if (nativeParseIsExact(text)) {
    try {
      return JSON.parse(text) as Json;
    } catch {
      // The native message may quote the text, which can hold secrets. The reader below finds the fault again.
    }
  }
  return new JsonReader(text).document();
}

const [QUOTE, BACKSLASH, MINUS, ZERO, NINE] = [34, 92, 45, 48, 57];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125];
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
/** Punctuation, words, strings without escapes and short whole numbers. The bound keeps the matcher's stack small. */
const HARMLESS = /(?:[^"[\]{}\d-]+|"[^"\\]*"|\d{1,15}(?![\d.eE])){0,1000}/y;
const WORDS = { true: true, false: false, null: null };

function numberAt(text: string, start: number): string | undefined {
  NUMBER.lastIndex = start;
  return NUMBER.test(text) ? text.slice(start, NUMBER.lastIndex) : undefined;
}

/** The index of the quote that closes the string opened at `start`, or -1. */
function closingQuote(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return -1;
}

function nativeParseIsExact(text: string): boolean {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    HARMLESS.lastIndex = at;
    HARMLESS.test(text);
    at = HARMLESS.lastIndex;
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = closingQuote(text, at);
      if (at < 0) return false;
    } else if (code === OPEN_ARRAY || code === OPEN_OBJECT) {
      if (++depth > MAX_JSON_DEPTH) return false;
    } else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) {
      depth--;
    } else if (code === MINUS || (code >= ZERO && code <= NINE)) {
      const number = numberAt(text, at);
      if (number === undefined || typeof jsonNumber(number) !== "number") return false;
      at += number.length - 1;
    }
  }
  return true;
}

class JsonReader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  document(): Json {
    const json = this.#value(0);
    if (this.#peek() !== undefined) this.#expected("the end of the text");
    return json;
  }

  #peek(): string | undefined {
    let code = this.#text.charCodeAt(this.#at);
    while (code === 32 || code === 10 || code === 13 || code === 9) code = this.#text.charCodeAt(++this.#at);
    return this.#text[this.#at];
  }

  #take(character: string): boolean {
    if (this.#peek() !== character) return false;
    this.#at++;
    return true;
  }

  #expected(what: string): never {
    const ended = this.#at >= this.#text.length;
    throw new JsonSyntaxError(ended ? "unexpected end of JSON input" : `expected ${what}`, this.#at);
  }

  #value(depth: number): Json {
    const first = this.#peek();
    if (first === '"') return this.#string();
    if (first === "[" || first === "{") {
      if (depth >= MAX_JSON_DEPTH)
        throw new JsonSyntaxError(`nested more than ${MAX_JSON_DEPTH} levels deep`, this.#at);
      this.#at++;
      return first === "[" ? this.#array(depth + 1) : this.#object(depth + 1);
    }
    const word = first === "t" ? "true" : first === "f" ? "false" : "null";
    if (this.#text.startsWith(word, this.#at)) {
      this.#at += word.length;
      return WORDS[word];
    }
    const number = numberAt(this.#text, this.#at) ?? this.#expected("a JSON value");
    this.#at += number.length;
    return jsonNumber(number);
  }

  #string(): string {
    const start = this.#at;
    const end = closingQuote(this.#text, start);
    if (end < 0) throw new JsonSyntaxError("unexpected end of JSON input inside a string", this.#text.length);
    this.#at = end + 1;
    try {
      return JSON.parse(this.#text.slice(start, this.#at)) as string;
    } catch {
      throw new JsonSyntaxError("a string holds a control character or an invalid escape", start);
    }
  }

  #array(depth: number): Json {
    const items: Json[] = [];
    if (this.#take("]")) return items;
    do items.push(this.#value(depth));
    while (this.#take(","));
    return this.#take("]") ? items : this.#expected('"," or "]"');
  }

  #object(depth: number): Json {
    const object: Record<string, Json> = {};
    if (this.#take("}")) return object;
    do {
      const key = this.#peek() === '"' ? this.#string() : this.#expected("a quoted member name");
      if (!this.#take(":")) this.#expected('":"');
      setMember(object, key, this.#value(depth));
    } while (this.#take(","));
    return this.#take("}") ? object : this.#expected('"," or "}"');
  }
}

export interface StringifyOptions {
  /** Spaces per level. Without it the text is one line. */
  readonly indent?: number;
  /** Writes `<`, `>`, `&` and the Unicode line separators as escapes, as Go does. */
  readonly escapeHtml?: boolean;
}

export function stringifyJson(json: Json, { indent = 0, escapeHtml = false }: StringifyOptions = {}): string {
  const metBefore = exactNumbersMet;
  const native = JSON.stringify(json, undefined, indent);
  const text = exactNumbersMet === metBefore ? native : write(json, " ".repeat(indent), indent > 0 ? "\n" : "");
  if (!escapeHtml) return text;
  return text.replace(/[<>&\u2028\u2029]/g, (match) => `\\u${match.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function write(json: Json, step: string, lineStart: string): string {
  if (typeof json !== "object" || json === null) return JSON.stringify(json);
  if (json instanceof JsonNumber) return json.text;
  const inner = lineStart + step;
  const enclose = (open: string, parts: string[], close: string): string =>
    parts.length === 0 ? open + close : open + inner + parts.join(`,${inner}`) + lineStart + close;
  if (isJsonArray(json)) {
    const items = json.map((item) => write(item, step, inner));
    return enclose("[", items, "]");
  }
  const members: string[] = [];
  for (const [key, member] of Object.entries(json)) {
    if (member !== undefined) members.push(JSON.stringify(key) + (step ? ": " : ":") + write(member, step, inner));
  }
  return enclose("{", members, "}");
}
