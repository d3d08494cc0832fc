/** Finds the text of sensitive and ephemeral values in what a provider says, which carries no marks. */
import { ensure } from "../base/collections.ts";
import { deepMarks, isMapping, isSequence } from "./value.ts";
import type { Value } from "./value.ts";

/** Blanking out anything shorter would garble messages, and give the secret away by where the blanks fall. */
const SHORTEST_SECRET = 4;
/** A log takes a key of many lines one line at a time. Short lines, such as a lone brace, are no secret. */
const SHORTEST_SECRET_LINE = 16;

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function spellings(text: string): string[] {
  if (text.length < SHORTEST_SECRET) return [];
  // A message may quote a value, and a log line is JSON that quotes the message.
  const quoted = [escaped(text), escaped(escaped(text))];
  const quotedByGo = quoted.map((each) => each.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`));
  return [text, ...quoted, ...quotedByGo, ...text.split(/\r?\n/).filter((line) => line.length >= SHORTEST_SECRET_LINE)];
}

/** The ways in which the marked strings inside `value` might be written. */
export function secretsIn(value: Value, insideSecret: boolean = false): string[] {
  const secret = insideSecret || value.marks !== 0;
  if (!secret && deepMarks(value) === 0) return [];
  if (value.kind === "string") return spellings(value.value);
  const members = isMapping(value) ? [...value.entries.values()] : isSequence(value) ? value.items : [];
  return members.flatMap((member) => secretsIn(member, secret));
}

/** Redacting costs the length of the text, however many secrets there are. Noting one costs nothing until then. */
export class Secrets {
  readonly #unread: Value[];
  readonly #texts = new Set<string>();
  readonly #lengthsByStart = new Map<string, Set<number>>();

  constructor(values: readonly Value[] = []) {
    this.#unread = [...values];
  }

  note(value: Value): void {
    if (deepMarks(value) !== 0) this.#unread.push(value);
  }

  redact(text: string): string {
    for (const secret of this.#unread.splice(0).flatMap((value) => secretsIn(value))) {
      this.#texts.add(secret);
      ensure(this.#lengthsByStart, secret.slice(0, SHORTEST_SECRET), () => new Set()).add(secret.length);
    }
    let result = "";
    let hiddenUntil = 0;
    for (let at = 0; this.#texts.size > 0 && at < text.length; at++) {
      for (const length of this.#lengthsByStart.get(text.slice(at, at + SHORTEST_SECRET)) ?? []) {
        if (!this.#texts.has(text.slice(at, at + length))) continue;
        if (at >= hiddenUntil) result += `${text.slice(hiddenUntil, at)}(sensitive value)`;
        hiddenUntil = Math.max(hiddenUntil, at + length);
      }
    }
    return result + text.slice(hiddenUntil);
  }
}
