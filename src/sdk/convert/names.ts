/** The names of a program's constants: each is unique, and none is a keyword or something that the program imports. */
import * as sdk from "../api/sdk.entry.ts";

const RESERVED =
  "arguments async await break case catch class const continue debugger default delete do else enum eval export exports " +
  "extends false finally for function globalThis if implements import in instanceof interface let module new null " +
  "package private protected public require return static super switch this throw true try typeof undefined var void " +
  "while with yield";

export function camelCase(name: string): string {
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .split(/[^A-Za-z\d]+/)
    .filter(Boolean)
    .map((word) => (word === word.toUpperCase() ? word.toLowerCase() : word));
  const joined = words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
  return (joined.charAt(0).toLowerCase() + joined.slice(1)).replace(/^(?=\d)/, "_") || "value";
}

export class Names {
  readonly #taken = new Set([...RESERVED.split(" "), ...Object.keys(sdk)]);
  readonly #lastNumbers = new Map<string, number>();

  /** The first candidate that is free, or else the last with a number. */
  take(...candidates: readonly string[]): string {
    const names = candidates.map(camelCase);
    const stem = names.at(-1) ?? "value";
    let name = names.find((candidate) => !this.#taken.has(candidate));
    for (let number = (this.#lastNumbers.get(stem) ?? 1) + 1; name === undefined; number++) {
      if (!this.#taken.has(stem + number)) name = stem + number;
      this.#lastNumbers.set(stem, number);
    }
    this.#taken.add(name);
    return name;
  }

  /** A name for as long as `work` takes: the parameter of a callback. */
  lend<T>(wanted: string, work: (name: string) => T): T {
    let name = camelCase(wanted);
    if (this.#taken.has(name)) name += "Item";
    while (this.#taken.has(name)) name += "_";
    this.#taken.add(name);
    try {
      return work(name);
    } finally {
      this.#taken.delete(name);
    }
  }
}
