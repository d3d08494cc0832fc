/** Users' text and numbers as TypeScript that means the same, whatever they hold. */
import { formatNumber, numbersEqual, parseNumber } from "../../values/number.ts";
import type { Num } from "../../values/number.ts";

/** What an editor would hide, reorder or take for the end of a line. */
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu;

const visible = (text: string): string =>
  text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

export const isPlainName = (name: string): boolean => /^[A-Za-z_$][\w$]*$/.test(name);

export function quoted(text: string): string {
  return visible(JSON.stringify(text));
}

/** For the inside of backticks. Unless it `keepsLines`, a line break is written as an escape. */
export function templateText(text: string, keepsLines: boolean): string {
  const escaped = visible(text.replace(/[\\`]|\$\{/g, "\\$&").replaceAll("\r", "\\r"));
  return keepsLines ? escaped : escaped.replaceAll("\n", "\\n");
}

export function stringLiteral(text: string, keepsLines: boolean = true): string {
  return keepsLines && text.trimEnd().includes("\n") ? `\`${templateText(text, true)}\`` : quoted(text);
}

/** `key: value` in an object. */
export function property(key: string, value: string): string {
  // Only a computed key of this name is an ordinary member.
  if (key === "__proto__") return `["__proto__"]: ${value}`;
  if (!isPlainName(key)) return `${quoted(key)}: ${value}`;
  return key === value && !["true", "false", "null"].includes(key) ? key : `${key}: ${value}`;
}

/** Undefined if JavaScript would round it. */
export function numberLiteral(number: Num): string | undefined {
  const text = String(Number(formatNumber(number)));
  const read = parseNumber(text);
  return read !== undefined && numbersEqual(read, number) ? text : undefined;
}

/** An HCL comment of any style, as line comments that no tool takes for an instruction. */
export function commentLines(comment: string): string[] {
  const isBlock = comment.startsWith("/*");
  const inner = isBlock ? comment.slice(2, -2).replace(/^\*+/, "").trim() : comment.replace(/^(#(?!#)|\/\/)/, "");
  return inner
    .trimEnd()
    .split(/\r\n|[\n\r\u2028\u2029]/)
    .map((line) => (isBlock ? line.replace(/^\s*\*( |$)/, "") : line.replace(/^ /, "")))
    .map((line) => `// ${line.replace(/^\s*(?=@ts-|@jsx|prettier-ignore)/, "\\")}`.trimEnd());
}
