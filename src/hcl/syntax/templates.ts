/** Quoted strings, heredocs and template files: first read as a flat row of pieces, then nested by directive. */
import { fail } from "../../base/diagnostics.ts";
import { spanning } from "../../base/source.ts";
import type { SourceRange } from "../../base/source.ts";
import { didYouMean } from "../../base/text.ts";
import { stringValue } from "../../values/value.ts";
import type { Expression, Literal } from "../ast.ts";
import { parseForHeader } from "./collections.ts";
import type { ForHeader } from "./collections.ts";
import type { Cursor } from "./cursor.ts";
import { decodeEscapes } from "./escapes.ts";
import { parseExpressionAt } from "./expressions.ts";
import type { Token } from "./lexer.ts";

type Sequence =
  | { readonly kind: "value" | "if"; readonly expression: Expression }
  | { readonly kind: "for"; readonly header: ForHeader }
  | { readonly kind: "else" | "endif" | "endfor" };
type Text = { readonly kind: "text"; text: string; readonly range: SourceRange };
type Piece = Text | (Sequence & { readonly range: SourceRange });
type Closer = "close-quote" | "close-heredoc" | "end";

const DIRECTIVES = ["if", "else", "endif", "for", "endfor"];

export function parseTemplateUntil(cursor: Cursor, open: Token, closer: Closer): Expression {
  const pieces = readPieces(cursor, open, closer);
  const range = cursor.range(open, cursor.next());
  if (closer === "close-heredoc" && cursor.text(open).startsWith("<<-")) removeIndentation(pieces);
  const [only] = pieces;
  if (pieces.length === 1 && only!.kind === "text") return textLiteral(only!.text, range);
  if (pieces.length === 1 && only!.kind === "value") return { kind: "interpolation", inner: only!.expression, range };

  const rest = pieces.reverse();
  const parts = nest(cursor, rest);
  const stray = rest.pop();
  if (stray) fail(`Unexpected ${stray.kind} directive`, "The template's directives are unbalanced.", stray.range);
  return joined(parts, range);
}

function readPieces(cursor: Cursor, open: Token, closer: Closer): Piece[] {
  const pieces: Piece[] = [];
  let stripNext = false;
  while (cursor.peek().kind !== closer) {
    const token = cursor.peek();
    if (token.kind === "quoted-text" || token.kind === "raw-text") {
      const range = cursor.range(token);
      const text = decodeEscapes(cursor.text(cursor.next()), token.kind === "quoted-text", range);
      pieces.push({ kind: "text", text: stripNext ? text.trimStart() : text, range });
      stripNext = false;
    } else if (token.kind === "${" || token.kind === "%{") {
      const previous = pieces.at(-1);
      if (cursor.text(cursor.next()).endsWith("~") && previous?.kind === "text")
        previous.text = previous.text.trimEnd();
      const outer = cursor.enter(false);
      const sequence: Sequence =
        token.kind === "${" ? { kind: "value", expression: parseExpressionAt(cursor) } : readDirective(cursor);
      const close = cursor.take("close-sequence") ?? refuseUnclosed(cursor, token, sequence);
      cursor.leave(outer);
      pieces.push({ ...sequence, range: cursor.range(token, close) });
      stripNext = cursor.text(close).startsWith("~");
    } else if (closer === "close-heredoc") {
      const detail = "This heredoc is never closed. Its marker must stand alone on a line that ends with a line break.";
      fail("Unterminated template string", detail, cursor.range(open));
    } else cursor.unexpected("Unterminated template string", "No closing quote was found for the string.");
  }
  return pieces;
}

function refuseUnclosed(cursor: Cursor, open: Token, { kind }: Sequence): never {
  if (kind !== "value") cursor.unexpected(`Extra characters in ${kind} marker`, "Expected a closing brace here.");
  const next = cursor.peek().kind;
  if (next === "end" || next === "open-quote") {
    fail("Unclosed template interpolation sequence", "This sequence has no closing brace.", cursor.range(open));
  }
  cursor.unexpected(
    "Extra characters after interpolation expression",
    "Expected a closing brace here. If this ${ is meant for another language, such as a shell, write it as $${.",
  );
}

function readDirective(cursor: Cursor): Sequence {
  const token = cursor.expect("name", "Invalid template directive", "A keyword such as if or for must follow %{.");
  const kind = cursor.text(token);
  if (kind === "if") return { kind, expression: parseExpressionAt(cursor) };
  if (kind === "for") return { kind, header: parseForHeader(cursor, "Invalid 'for' directive") };
  if (kind === "else" || kind === "endif" || kind === "endfor") return { kind };
  const detail = `"${kind}" is not a directive.${didYouMean(kind, DIRECTIVES)} To write a literal %{, use %%{.`;
  return fail("Invalid template control keyword", detail, cursor.range(token));
}

/** Blank lines neither count nor change. A line that begins with a sequence has no indentation. */
function removeIndentation(pieces: readonly Piece[]): void {
  const lineStarts: Text[] = [];
  let least = Infinity;
  let atLineStart = true;
  for (const piece of pieces) {
    if (piece.kind !== "text") {
      if (atLineStart) return;
      continue;
    }
    const endsLine = piece.text.endsWith("\n");
    const indentation = piece.text.length - piece.text.trimStart().length;
    if (atLineStart && !(endsLine && indentation === piece.text.length)) {
      lineStarts.push(piece);
      least = Math.min(least, indentation);
    }
    atLineStart = endsLine;
  }
  for (const piece of lineStarts) piece.text = piece.text.slice(least);
}

function textLiteral(text: string, range: SourceRange): Literal {
  return { kind: "literal", value: stringValue(text), range };
}

function joined(parts: readonly Expression[], range: SourceRange): Expression {
  const [first] = parts;
  if (!first) return textLiteral("", range);
  const isText = parts.length === 1 && first.kind === "literal" && first.value.kind === "string";
  return isText ? { ...first, range } : { kind: "template", parts, range };
}

/** Takes pieces from the end of `rest`, up to a directive that closes something. */
function nest(cursor: Cursor, rest: Piece[]): Expression[] {
  const parts: Expression[] = [];
  for (let piece = rest.pop(); piece; piece = rest.pop()) {
    if (piece.kind === "text") {
      let { text, range } = piece;
      for (let next = rest.at(-1); next?.kind === "text"; next = rest.at(-1)) {
        text += next.text;
        range = spanning(range, rest.pop()!.range);
      }
      parts.push(textLiteral(text, range));
    } else if (piece.kind === "value") parts.push(piece.expression);
    else if (piece.kind === "if") parts.push(nestIf(cursor, rest, piece.expression, piece.range));
    else if (piece.kind === "for") parts.push(nestFor(cursor, rest, piece.header, piece.range));
    else {
      rest.push(piece);
      break;
    }
  }
  return parts;
}

function nestBranch(cursor: Cursor, rest: Piece[], opening: SourceRange): Expression {
  const outer = cursor.enter(cursor.linesMatter);
  const parts = nest(cursor, rest);
  cursor.leave(outer);
  return joined(parts, parts.length > 0 ? spanning(parts[0]!.range, parts.at(-1)!.range) : opening);
}

function closeDirective(rest: Piece[], kind: "endif" | "endfor", opening: SourceRange): SourceRange {
  const piece = rest.pop();
  if (!piece) fail("Unexpected end of template", `This directive has no %{ ${kind} }.`, opening);
  if (piece.kind !== kind) fail(`Unexpected ${piece.kind} directive`, `Expected %{ ${kind} } here.`, piece.range);
  return spanning(opening, piece.range);
}

function nestIf(cursor: Cursor, rest: Piece[], condition: Expression, opening: SourceRange): Expression {
  const whenTrue = nestBranch(cursor, rest, opening);
  const otherwise = rest.at(-1)?.kind === "else" ? rest.pop() : undefined;
  const whenFalse = otherwise ? nestBranch(cursor, rest, otherwise.range) : textLiteral("", opening);
  return { kind: "conditional", condition, whenTrue, whenFalse, range: closeDirective(rest, "endif", opening) };
}

function nestFor(cursor: Cursor, rest: Piece[], header: ForHeader, opening: SourceRange): Expression {
  const value = nestBranch(cursor, rest, opening);
  const range = closeDirective(rest, "endfor", opening);
  return { kind: "join", inner: { kind: "for", ...header, value, grouped: false, range }, range };
}
