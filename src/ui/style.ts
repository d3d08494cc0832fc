/** How text is dressed for a terminal, and how text that Tandem did not write is made safe for one. */

export interface Style {
  readonly color: boolean;
  /** Columns that prose is wrapped to. */
  readonly width: number;
}

const PIPE_WIDTH = 78;

export const PLAIN: Style = { color: false, width: PIPE_WIDTH };

export function styleFor(stream: { readonly columns?: number }, color: boolean): Style {
  return { color, width: stream.columns || PIPE_WIDTH };
}

const CODES = { bold: 1, underline: 4, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36, grey: 90 } as const;

export type Ink = keyof typeof CODES;

export function paint(style: Style, text: string, ...inks: Ink[]): string {
  return style.color && text ? `\x1b[${inks.map((ink) => CODES[ink]).join(";")}m${text}\x1b[0m` : text;
}

const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const COLOR_OR_CRLF = /\x1b\[[\d;]*m|\r+(?=\n|$)/g;
const CONTROL_PICTURES = 0x2400;

/** Drops colour codes, and shows what could move the cursor or reorder the line as a symbol. Keeps tabs and newlines. */
export function printable(text: string): string {
  if (text.search(UNSAFE) < 0) return text;
  return text
    .replace(COLOR_OR_CRLF, "")
    .replace(UNSAFE, (found) => (found < " " ? String.fromCharCode(CONTROL_PICTURES + found.charCodeAt(0)) : "\ufffd"));
}

export function oneLine(text: string): string {
  return printable(text).replace(/[\n\t]+/g, " ");
}

/** Breaks lines at spaces. An indented line is taken to be laid out already. */
export function wrap(text: string, width: number): string {
  const lines: string[] = [];
  for (let rest of text.split("\n")) {
    const laidOut = rest.startsWith(" ");
    while (!laidOut && rest.length > width) {
      const fitting = rest.lastIndexOf(" ", width);
      const at = fitting > 0 ? fitting : rest.indexOf(" ", width);
      if (at < 0) break;
      lines.push(rest.slice(0, at));
      rest = rest.slice(at + 1).trimStart();
    }
    lines.push(rest);
  }
  return lines.join("\n");
}

export function paragraph(text: string, style: Style): string {
  return `\n${wrap(text, style.width - 1)}\n`;
}

export function horizontalRule(style: Style): string {
  return `\n${paint(style, "─".repeat(Math.max(style.width - 1, 1)), "grey")}\n`;
}
