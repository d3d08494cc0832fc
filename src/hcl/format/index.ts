/** The canonical layout. It changes only spaces and a few outdated spellings, never line breaks. */
import { throwIfErrors } from "../../base/diagnostics.ts";
import type { SourceFile } from "../../base/source.ts";
import { graphemes } from "../functions/graphemes.ts";
import { parseFile } from "../parse.ts";
import { bracketChange } from "../syntax/lexer.ts";
import { hasSpaceBetween } from "./spacing.ts";
import { normalizedWords } from "./words.ts";
import type { Word } from "./words.ts";

const INDENT_WIDTH = 2;

/** A heredoc belongs wholly to the line that opens it. */
interface Line {
  readonly words: readonly Word[];
  /** Where the `=` is, if the value after it ends on this line. */
  readonly equals: number | undefined;
  /** Where a comment that follows code is. */
  readonly comment: number | undefined;
}

function netBrackets(words: readonly Word[]): number {
  return words.reduce((net, { kind }) => net + bracketChange(kind), 0);
}

function toLine(words: readonly Word[]): Line {
  const equals = words.findIndex(({ kind }, i) => i > 0 && kind === "=");
  const endsInComment = words.length > 1 && words.at(-1)!.kind.endsWith("comment");
  return {
    words,
    equals: equals > 0 && netBrackets(words.slice(equals)) === 0 ? equals : undefined,
    comment: endsInComment ? words.length - 1 : undefined,
  };
}

function splitLines(words: readonly Word[]): Line[] {
  const lines: Line[] = [];
  let start = 0;
  words.forEach(({ kind, text }, i) => {
    if (kind !== "end" && kind !== "newline" && !(kind === "line-comment" && text.endsWith("\n"))) return;
    const line = words.slice(start, kind === "end" ? i : i + 1);
    if (line.length > 0) lines.push(toLine(line));
    start = i + 1;
  });
  return lines;
}

/** A line indents by one level however many brackets it opens, until all of those are closed. */
function indent(lines: readonly Line[]): void {
  const levels: number[] = [];
  for (const { words, equals } of lines) {
    const heredoc = words.slice(0, equals).findIndex(({ kind }) => kind === "open-heredoc");
    const net = netBrackets(heredoc < 0 ? words : words.slice(0, heredoc));
    for (let closing = -net; closing > 0 && levels.length > 0;) {
      const open = levels.pop()!;
      if (open > closing) levels.push(open - closing);
      closing -= open;
    }
    words[0]!.spacesBefore = words[0]!.kind === "newline" ? 0 : levels.length * INDENT_WIDTH;
    if (net > 0) levels.push(net);
  }
}

function space({ words }: Line): void {
  for (let i = 1; i < words.length; i++) {
    words[i]!.spacesBefore = hasSpaceBetween(words[i - 2], words[i - 1]!, words[i]!) ? 1 : 0;
  }
}

function columns({ text, spacesBefore }: Word): number {
  return spacesBefore + graphemes(text).length;
}

/** Lines up the `=` signs, or the comments, of each unbroken run of lines that have one. */
function align(lines: readonly Line[], part: "equals" | "comment"): void {
  let run: { readonly word: Word; readonly column: number }[] = [];
  const endRun = (): void => {
    const widest = run.reduce((most, { column }) => Math.max(most, column), 0);
    for (const { word, column } of run) word.spacesBefore = widest - column + 1;
    run = [];
  };
  for (const { words, [part]: at } of lines) {
    if (at === undefined) endRun();
    else run.push({ word: words[at]!, column: words.slice(0, at).reduce((sum, word) => sum + columns(word), 0) });
  }
  endRun();
}

function print(words: readonly Word[]): string {
  const lines = splitLines(words);
  indent(lines);
  lines.forEach(space);
  align(lines, "equals");
  align(lines, "comment");
  return words.map(({ spacesBefore, text }) => " ".repeat(spacesBefore) + text).join("");
}

/** Throws `DiagnosticError` if the file has syntax errors. */
export function formatFile(source: SourceFile): string {
  const { body, diagnostics } = parseFile(source);
  throwIfErrors(diagnostics);
  const text = print(normalizedWords(source.text, body, true));
  // Without its quotes, an interpolation such as "${(a) <line break> + (b)}" would no longer parse.
  const broken = text !== source.text && parseFile({ ...source, text }).diagnostics.length > 0;
  return broken ? print(normalizedWords(source.text, body, false)) : text;
}
