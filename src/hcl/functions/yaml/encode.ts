/** YAML laid out exactly as Terraform lays it out, since the text often ends up in a resource's arguments. */
import { formatNumber } from "../../../values/number.ts";
import { isMapping, isSequence, stringValue } from "../../../values/value.ts";
import type { Value } from "../../../values/value.ts";

const LINE_WIDTH = 80;
const MAX_SIMPLE_KEY_BYTES = 128;
const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const LINE_BREAK = /[\r\n\x85\u2028\u2029]/;
const ESCAPE_LETTERS = new Map(
  Array.from('\0\x07\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', (raw, i) => [raw, '0abtnvfre"\\NLP'[i]!]),
);

function escaped(character: string): string {
  const letter = ESCAPE_LETTERS.get(character);
  if (letter) return `\\${letter}`;
  if (!UNPRINTABLE.test(character)) return character;
  const code = character.codePointAt(0)!;
  const [marker, width] = code <= 0xff ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
  return `\\${marker}${code.toString(16).toUpperCase().padStart(width, "0")}`;
}

/** Starts at `column`. Past the line width, a space becomes a line break, unless there is no `indent`. */
function quoted(text: string, column = 0, indent?: number): string {
  const characters = Array.from(text);
  column++;
  const pieces = characters.map((character, i) => {
    const inner = i > 0 && i < characters.length - 1;
    if (indent !== undefined && character === " " && column > LINE_WIDTH && inner && characters[i - 1] !== " ") {
      const start = " ".repeat(indent) + (characters[i + 1] === " " ? "\\" : "");
      column = start.length;
      return `\n${start}`;
    }
    const piece = escaped(character);
    column += piece.length;
    return piece;
  });
  return `"${pieces.join("")}"`;
}

function literalBlock(text: string, indent: number): string {
  const breakAt = (position: number): boolean => LINE_BREAK.test(text.at(position) ?? "\n");
  const indentHint = text.startsWith(" ") || breakAt(0) ? "2" : "";
  const chomping = !breakAt(-1) ? "-" : breakAt(-2) ? "+" : "";
  const body = text.replace(/[^\n\u2028\u2029]+/g, (line) => " ".repeat(indent) + line);
  return `|${indentHint}${chomping}\n${body}${chomping === "-" ? "\n" : ""}`;
}

function scalar(value: Value, column: number, indent: number): string {
  if (value.kind === "string") {
    const text = value.value;
    const asBlock = text.includes("\n") && !UNPRINTABLE.test(text) && !/ ($|[\n\u2028\u2029])/.test(text);
    return asBlock ? literalBlock(text, indent) : `${quoted(text, column, indent)}\n`;
  }
  if (value.kind === "number") return `${formatNumber(value.value)}\n`;
  return `${value.kind === "bool" ? value.value : isSequence(value) ? "[]" : isMapping(value) ? "{}" : "null"}\n`;
}

function hasMembers(value: Value): boolean {
  return isSequence(value) ? value.items.length > 0 : isMapping(value) && value.entries.size > 0;
}

function entry(key: string, value: Value, indent: number): string {
  if (LINE_BREAK.test(key) || Buffer.byteLength(key) > MAX_SIMPLE_KEY_BYTES) {
    return `? ${node(stringValue(key), indent + 2)}${" ".repeat(indent)}: ${node(value, indent + 2)}`;
  }
  const label = `${quoted(key)}:`;
  if (!hasMembers(value)) return `${label} ${scalar(value, indent + label.length + 1, indent + 2)}`;
  const inner = isSequence(value) ? indent : indent + 2;
  return `${label}\n${" ".repeat(inner)}${node(value, inner)}`;
}

/** Whole lines, of which the first is already indented. */
function node(value: Value, indent: number): string {
  const lines = isSequence(value)
    ? value.items.map((item) => `- ${node(item, indent + 2)}`)
    : Array.from(isMapping(value) ? value.entries : [], ([key, member]) => entry(key, member, indent));
  return lines.length > 0 ? lines.join(" ".repeat(indent)) : scalar(value, indent, Math.max(2, indent));
}

export function encodeYaml(value: Value): string {
  const bareWord = value.kind === "null" || value.kind === "number" || value.kind === "bool";
  return node(value, 0) + (bareWord ? "...\n" : "");
}
