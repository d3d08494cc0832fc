/** What a syntax tree leaves out of a file: its comments, its blank lines and where its blocks end. */
import { append } from "../../base/collections.ts";
import type { SourceFile } from "../../base/source.ts";
import type { Attribute, BodyBlock } from "../../hcl/body.ts";
import { bracketChange, tokenize } from "../../hcl/syntax/lexer.ts";
import type { Token } from "../../hcl/syntax/lexer.ts";
import { commentLines } from "./literals.ts";

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Comment extends Span {
  /** As TypeScript, ending in a line break, or in two if a blank line follows. */
  readonly text: string;
}

export class FileLayout {
  readonly source: SourceFile;
  readonly comments: Comment[] = [];
  /** The comments on lines of their own, by where the code after them starts. */
  readonly leading = new Map<number, Comment[]>();
  /** The comment that ends a line, by where the code before it ends. A comma does not count. */
  readonly trailing = new Map<number, Comment>();
  /** Where code starts that has a blank line before it and its comments. */
  readonly paragraphs = new Set<number>();
  readonly #closers = new Map<number, number>();

  constructor(source: SourceFile) {
    this.source = source;
    const tokens = tokenize(source.text).filter(({ kind }) => kind !== "newline" && kind !== ",");
    const open: number[] = [];
    let code: Token | undefined;
    let pending: Comment[] = [];
    let startsParagraph = false;
    for (const [i, token] of tokens.entries()) {
      const breaks = this.#breaksBetween(tokens[i - 1], token);
      if (pending.length === 0) startsParagraph = breaks > 1;
      if (token.kind === "line-comment" || token.kind === "block-comment") {
        const comment = this.#comment(token, this.#breaksBetween(token, tokens[i + 1]) > 1);
        this.comments.push(comment);
        const endsLine = code !== undefined && code === tokens[i - 1] && breaks === 0 && bracketChange(code.kind) <= 0;
        if (code && endsLine) this.trailing.set(code.end, comment);
        else pending.push(comment);
        continue;
      }
      for (const comment of pending) append(this.leading, token.start, comment);
      if (startsParagraph) this.paragraphs.add(token.start);
      [code, pending] = [token, []];
      if (bracketChange(token.kind) > 0) open.push(token.start);
      else if (bracketChange(token.kind) < 0) this.#closers.set(open.pop() ?? -1, token.end);
    }
  }

  spanOf(item: Attribute | BodyBlock): Span {
    if (!("body" in item)) return item.range;
    return { start: item.range.start, end: this.#closers.get(item.body.range.start) ?? item.range.end };
  }

  /** With the comments before and after it. */
  extentOf(item: Attribute | BodyBlock): Span {
    const { start, end } = this.spanOf(item);
    return { start: this.leading.get(start)?.[0]?.start ?? start, end: this.trailing.get(end)?.end ?? end };
  }

  hasSeveralLines({ start, end }: Span): boolean {
    return this.source.text.slice(start, end).includes("\n");
  }

  #breaksBetween(before: Token | undefined, after: Token | undefined): number {
    if (!before || !after) return 1;
    const from = before.kind === "line-comment" ? before.end - 1 : before.end;
    return this.source.text.slice(from, after.start).split("\n").length - 1;
  }

  #comment({ start, end }: Token, isSetApart: boolean): Comment {
    const lines = commentLines(this.source.text.slice(start, end));
    return { start, end, text: `${lines.join("\n")}\n${isSetApart ? "\n" : ""}` };
  }
}
