/**
 * Terraform lets a quoted string or a bracketed collection continue on a line with any indentation. The library holds
 * to the standard, which does not. Indenting those lines further changes no meaning and satisfies both.
 */
import type { Lexer } from "yaml";

const MAX_REPAIRS = 200;
/** Tokens that the lexer adds, and that stand for no text. */
const [DOCUMENT_START, FLOW_CUT_SHORT, SCALAR_FOLLOWS] = ["\x02", "\x18", "\x1f"];
const QUOTED = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'/sy;
const FLOW_TOKEN = new RegExp(`(?<=^|[\\s,:[{])(?:${QUOTED.source})|(?<=\\s)#[^\\n]*|[[\\]{}]`, "gs");

/** Where the first construct starts that the lexer ends too early. */
function firstCutShort(text: string, lexer: Lexer): number | undefined {
  let [offset, depth, start, previous] = [0, 0, 0, ""];
  for (const token of lexer.lex(text)) {
    if (depth === 0) start = offset;
    if (token === FLOW_CUT_SHORT) return start;
    if (previous !== SCALAR_FOLLOWS) {
      QUOTED.lastIndex = 0;
      if (/^["']/.test(token) && QUOTED.exec(token)?.[0] !== token) return start;
      if (token === "[" || token === "{") depth++;
      else if (depth > 0 && (token === "]" || token === "}")) depth--;
    }
    if (token !== DOCUMENT_START && token !== SCALAR_FOLLOWS) offset += token.length;
    previous = token;
  }
  return undefined;
}

function endOf(text: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of text.slice(start).matchAll(FLOW_TOKEN)) {
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    if (depth === 0) return start + index + token.length;
  }
  return undefined;
}

export function indentContinuations(text: string, newLexer: () => Lexer): string {
  for (let [repairs, done] = [0, -1]; repairs < MAX_REPAIRS; repairs++) {
    const start = firstCutShort(text, newLexer()) ?? done;
    const end = start > done ? endOf(text, start) : undefined;
    if (end === undefined) break;
    const indentation = " ".repeat(start - text.lastIndexOf("\n", start));
    text = text.slice(0, start) + text.slice(start, end).replaceAll("\n", `\n${indentation}`) + text.slice(end);
    done = start;
  }
  return text;
}
