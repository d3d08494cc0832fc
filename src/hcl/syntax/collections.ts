/** Tuple and object constructors, and `for` expressions. */
import { fail } from "../../base/diagnostics.ts";
import type { Expression, ForExpression, ObjectItem } from "../ast.ts";
import { endsLine } from "./cursor.ts";
import type { Cursor } from "./cursor.ts";
import { parseExpressionAt } from "./expressions.ts";
import type { Token } from "./lexer.ts";

const INVALID_FOR = "Invalid 'for' expression";

/** From an opening bracket or brace to its partner. */
export function parseCollection(cursor: Cursor): Expression {
  const open = cursor.next();
  const outer = cursor.enter(false);
  const parseItems = open.kind === "[" ? parseTupleItems : parseObjectItems;
  const result = cursor.takeKeyword("for") ? parseFor(cursor, open) : parseItems(cursor, open);
  cursor.leave(outer);
  return result;
}

function refuseEnd(cursor: Cursor, open: Token): void {
  if (cursor.peek().kind !== "end") return;
  const [kind, close] = open.kind === "[" ? ["tuple", "bracket"] : ["object", "brace"];
  fail(`Unterminated ${kind} constructor expression`, `This ${kind} has no closing ${close}.`, cursor.range(open));
}

function parseTupleItems(cursor: Cursor, open: Token): Expression {
  const items: Expression[] = [];
  while (cursor.peek().kind !== "]") {
    items.push(parseExpressionAt(cursor));
    if (cursor.peek().kind === "]") break;
    refuseEnd(cursor, open);
    cursor.expect(",", "Missing item separator", "Expected a comma to mark the beginning of the next item.");
  }
  return { kind: "tuple", items, range: cursor.range(open, cursor.next()) };
}

function parseObjectItems(cursor: Cursor, open: Token): Expression {
  cursor.linesMatter = true;
  const items: ObjectItem[] = [];
  for (;;) {
    while (endsLine(cursor.peek())) cursor.next();
    const close = cursor.take("}");
    if (close) return { kind: "object", items, range: cursor.range(open, close) };

    const key = parseExpressionAt(cursor);
    if (!cursor.take("=") && !cursor.take(":")) {
      refuseEnd(cursor, open);
      const next = cursor.peek();
      const summary = endsLine(next) || next.kind === "," ? "Missing attribute value" : "Missing key/value separator";
      cursor.unexpected(summary, 'Expected "=" and a value after the key. A key that holds spaces needs quotes.');
    }
    items.push({ key, value: parseExpressionAt(cursor) });

    if (cursor.peek().kind === "}" || endsLine(cursor.peek())) continue;
    refuseEnd(cursor, open);
    cursor.expect(",", "Missing attribute separator", "Expected a new line or a comma before the next attribute.");
  }
}

export type ForHeader = Pick<ForExpression, "keyName" | "valueName" | "collection">;

/** `k, v in collection`, which expressions and template directives share. */
export function parseForHeader(cursor: Cursor, summary: string): ForHeader {
  const name = (): string => cursor.text(cursor.expect("name", summary, "Expected the name of a variable here."));
  const first = name();
  const second = cursor.take(",") && name();
  if (!cursor.takeKeyword("in")) cursor.unexpected(summary, "The keyword 'in' must follow the variable names.");
  const collection = parseExpressionAt(cursor);
  return second ? { keyName: first, valueName: second, collection } : { valueName: first, collection };
}

function parseFor(cursor: Cursor, open: Token): ForExpression {
  const header = parseForHeader(cursor, INVALID_FOR);
  cursor.expect(":", INVALID_FOR, "A colon must follow the collection.");
  const first = parseExpressionAt(cursor);
  const [key, value] = cursor.take("=>") ? [first, parseExpressionAt(cursor)] : [undefined, first];
  const grouping = cursor.take("...");
  const condition = cursor.takeKeyword("if") && parseExpressionAt(cursor);
  const close = cursor.expect(open.kind === "[" ? "]" : "}", INVALID_FOR, "Expected the end of the expression here.");

  if (open.kind === "{") {
    if (!key) fail(INVALID_FOR, "Building an object takes a key: KEY => VALUE.", value.range);
  } else if (key) fail(INVALID_FOR, "A tuple has no keys. Use braces to build an object.", key.range);
  else if (grouping) fail(INVALID_FOR, "Only an object's values can be grouped.", cursor.range(grouping));
  const range = cursor.range(open, close);
  return { kind: "for", ...header, key, value, condition, grouped: grouping !== undefined, range };
}
