/** Whether two neighbouring words on a line have a space between them. */
import { bracketChange } from "../syntax/lexer.ts";
import type { TokenKind } from "../syntax/lexer.ts";
import type { Word } from "./words.ts";

function kinds(...members: TokenKind[]): ReadonlySet<TokenKind> {
  return new Set(members);
}

const NEVER_SPACE_BEFORE = kinds("newline", ".", ",", "...");
const OPENS_TEXT = kinds("open-quote", "open-heredoc", "quoted-text", "raw-text");
const CONTINUES_TEXT = kinds("close-quote", "close-heredoc", "quoted-text", "raw-text");
const OPENS_SEQUENCE = kinds("${", "%{");
// prettier-ignore
const BEFORE_NEGATION = kinds(
  "(", "{", "[", "=", ":", ",", "?", "+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "!",
);

/** `earlier` is the word before `left`, if the line has one. The first rule that applies decides. */
export function hasSpaceBetween(earlier: Word | undefined, left: Word, right: Word): boolean {
  const [a, b] = [left.kind, right.kind];
  if (a === "." || NEVER_SPACE_BEFORE.has(b)) return false;
  if ((a === "name" && (b === "(" || b === "::")) || (a === "::" && b === "name")) return false;
  if (a === ",") return true;
  if (OPENS_TEXT.has(a) || CONTINUES_TEXT.has(b)) return false;
  if (left.text === "in" && earlier?.kind === "name") return true;

  const isIndex = b === "[" && (a === "name" || a === "number" || bracketChange(a) < 0);
  if (isIndex || a === "!") return false;
  if (a === "-") return earlier !== undefined && !BEFORE_NEGATION.has(earlier.kind);

  if (a === "{" || b === "}") return a !== "{" || b !== "}";
  if ((OPENS_SEQUENCE.has(a) && b === "{") || (a === "}" && b === "close-sequence")) return true;
  if (a === "close-sequence" && OPENS_SEQUENCE.has(b)) return false;
  return bracketChange(a) <= 0 && bracketChange(b) >= 0;
}
