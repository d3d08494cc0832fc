import { fail } from "../../base/diagnostics.ts";
import { STRAY_BYTE } from "../../base/files.ts";
import type { SourceRange } from "../../base/source.ts";
import { NOT_UTF8 } from "./cursor.ts";

const SIMPLE: Readonly<Record<string, string>> = {
  "\\n": "\n",
  "\\r": "\r",
  "\\t": "\t",
  '\\"': '"',
  "\\\\": "\\",
  "$${": "${",
  "%%{": "%{",
};
const IN_RAW_TEXT = /\$\$\{|%%\{/g;
const IN_QUOTES = /\$\$\{|%%\{|\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|.?)/gsu;

/** The text that a literal part of a template stands for. Backslashes are special only in quotes. */
export function decodeEscapes(text: string, quoted: boolean, range: SourceRange): string {
  if (STRAY_BYTE.test(text)) fail(...NOT_UTF8, range);
  if (!text.includes("{") && !text.includes("\\")) return text;
  return text.replace(quoted ? IN_QUOTES : IN_RAW_TEXT, (escape, at: number) => {
    const simple = SIMPLE[escape];
    if (simple !== undefined) return simple;
    const code = escape.length >= 6 ? Number.parseInt(escape.slice(2), 16) : Number.NaN;
    if (code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)) return String.fromCodePoint(code);
    const start = range.start + at;
    return fail("Invalid escape sequence", explain(escape), { ...range, start, end: start + escape.length });
  });
}

function explain(escape: string): string {
  if (escape.length >= 6) return `${escape} is not a Unicode character.`;
  if (escape === "\\u") return "\\u must be followed by four hexadecimal digits.";
  if (escape === "\\U") return "\\U must be followed by eight hexadecimal digits.";
  if (escape === "\\$" || escape === "\\%") return "To write a literal ${ or %{, double its first character instead.";
  return `${escape} is not an escape sequence. To write a backslash, as in a Windows path, double it.`;
}
