/** Writes a diff in the layout of Terraform's plans. */
import { plural } from "../../base/text.ts";
import { goQuote } from "../../values/go-quote.ts";
import { paint, printable } from "../style.ts";
import type { Ink, Style } from "../style.ts";
import type { BlockGroup, DiffNode, Members, Op } from "./tree.ts";

/** Shown even when unchanged, because they help a reader to recognise the object. */
const IDENTIFYING = new Set(["id", "name", "tags"]);

const SIGNS: Readonly<Record<Exclude<Op, "none">, readonly [string, Ink]>> = {
  create: ["+", "green"],
  update: ["~", "yellow"],
  delete: ["-", "red"],
};

interface PrintOptions {
  readonly depth: number;
  readonly showUnchanged: boolean;
  /** Leaves out the `-> null` after a removed value. */
  readonly noNull?: boolean;
  /** Overrides the diff's own `forces`. */
  readonly forces?: boolean;
}

type Of<Kind extends DiffNode["kind"]> = DiffNode & { readonly kind: Kind };

export class DiffPrinter {
  readonly #style: Style;
  readonly #signs: boolean;

  /** Without signs it shows a value and not a change, as `show` does. */
  constructor(style: Style, signs = true) {
    this.#style = style;
    this.#signs = signs;
  }

  /** The first line is left for the caller to begin. */
  print(diff: DiffNode, showUnchanged = false): string {
    return this.#value(diff, { depth: 0, showUnchanged });
  }

  /** The four columns before a line's text. */
  sign(op: Op): string {
    if (!this.#signs) return "";
    return op === "none" ? "    " : `  ${paint(this.#style, SIGNS[op][0], SIGNS[op][1])} `;
  }

  #line(depth: number, op: Op, text: string): string {
    return `${"    ".repeat(depth)}${this.sign(op)}${text}`;
  }

  #hidden(depth: number, count: number, noun: string): string {
    if (count === 0) return "";
    const note = `# (${plural(count, `unchanged ${noun}`)} hidden)`;
    return `${this.#line(depth, "none", paint(this.#style, note, "grey"))}\n`;
  }

  #forces(diff: DiffNode, at: PrintOptions): string {
    return (at.forces ?? diff.forces) ? paint(this.#style, " # forces replacement", "red") : "";
  }

  #toNull(diff: DiffNode, at: PrintOptions): string {
    return diff.op === "delete" && !at.noNull ? ` ${paint(this.#style, "-> null", "grey")}` : "";
  }

  #arrow(before: string, after: string): string {
    return `${before} ${paint(this.#style, "->", "yellow")} ${after}`;
  }

  #value(diff: DiffNode, at: PrintOptions): string {
    const ending = (): string => this.#toNull(diff, at) + this.#forces(diff, at);
    switch (diff.kind) {
      case "scalar": {
        const { before, after } = diff;
        return (diff.op === "update" ? this.#arrow(before, after) : diff.op === "create" ? after : before) + ending();
      }
      case "lines": {
        const lines = diff.lines.map(([op, text]) => `${this.#line(at.depth + 1, op, printable(text))}\n`);
        return `<<-EOT${this.#forces(diff, at)}\n${lines.join("")}${this.#line(at.depth, "none", "EOT")}${this.#toNull(diff, at)}`;
      }
      case "json":
        return this.#json(diff, at);
      case "unknown": {
        const unknown = `(known after apply)${this.#forces(diff, at)}`;
        if (!diff.before) return unknown;
        return this.#arrow(this.#value(diff.before, { ...at, noNull: true, forces: false }), unknown);
      }
      case "retyped": {
        const side = { ...at, noNull: true, forces: false };
        return this.#arrow(this.#value(diff.before, side), this.#value(diff.after, side));
      }
      case "sensitive": {
        if (!diff.isBlock) return `(sensitive value)${ending()}`;
        const line = (text: string): string => `\n${this.#line(at.depth, "none", text)}`;
        const first = line("  # At least one attribute in this block is (or was) sensitive,");
        return `{${this.#forces(diff, at)}${first}${line("  # so its contents will not be displayed.")}${line("}")}`;
      }
      case "write-only":
        return `(write-only attribute)${ending()}`;
      case "object":
      case "map":
        return diff.members.length === 0 ? `{}${ending()}` : this.#mapping(diff, at);
      case "list":
      case "set":
        return diff.items.length === 0 ? `[]${ending()}` : this.#sequence(diff, at);
      case "block":
        return this.#block(diff, at);
    }
  }

  #json(diff: Of<"json">, at: PrintOptions): string {
    const showUnchanged = at.showUnchanged || diff.inner.op === "none";
    const inner = this.#value(diff.inner, { depth: at.depth + 1, showUnchanged, noNull: true });
    const forces = this.#forces(diff, at);
    const whitespace = ` # whitespace changes${forces && " force replacement"}`;
    const note = diff.whitespaceOnly ? whitespace : forces;
    if (!inner.includes("\n")) return `jsonencode(${inner})${note}`;
    const op = diff.op === "update" ? diff.inner.op : "none";
    const lines = `${this.#line(at.depth + 1, op, inner)}${diff.whitespaceOnly ? "" : forces}\n${this.#line(at.depth, "none", ")")}`;
    return `jsonencode(${diff.whitespaceOnly ? note : ""}\n${lines}${this.#toNull(diff, at)}`;
  }

  /** One member's lines, after any warning that its sensitivity changes. */
  #entry(diff: DiffNode, at: PrintOptions, lead: string, tail = ""): string {
    return `${this.#warning(diff, at.depth)}${this.#line(at.depth, diff.op, lead)}${this.#value(diff, at)}${tail}\n`;
  }

  #warning(diff: DiffNode, depth: number): string {
    if (diff.kind !== "sensitive" || diff.was === diff.is || diff.contents === "create" || diff.contents === "delete") {
      return "";
    }
    const subject = `${paint(this.#style, "Warning", "yellow")}: this ${diff.isBlock ? "block" : "attribute value"}`;
    const [first, second] = diff.was
      ? ["will no longer be marked as sensitive", "after applying this change."]
      : ["will be marked as sensitive and will not", "display in UI output after applying this change."];
    const margin = `${"    ".repeat(depth)}  # `;
    return `${margin}${subject} ${first}\n${margin}${second}${diff.contents === "none" ? " The value is unchanged." : ""}\n`;
  }

  #attributes(members: Members, at: PrintOptions): string {
    const names = members.map(([name]) => attributeName(name));
    const width = longest(names);
    let [text, hidden] = ["", 0];
    members.forEach(([name, diff], i) => {
      const showUnchanged = at.showUnchanged || IDENTIFYING.has(name);
      if (diff.op === "none" && !showUnchanged) hidden++;
      else
        text += this.#entry(
          diff,
          showUnchanged === at.showUnchanged ? at : { ...at, showUnchanged },
          `${pad(names[i]!, width)} = `,
        );
    });
    return text + this.#hidden(at.depth, hidden, "attribute");
  }

  #enclose(open: string, body: string, close: string, diff: DiffNode, at: PrintOptions): string {
    return `${open}\n${body}${this.#line(at.depth, "none", close)}${this.#toNull(diff, at)}`;
  }

  #mapping(diff: Of<"object" | "map">, at: PrintOptions): string {
    const inside = { depth: at.depth + 1, showUnchanged: at.showUnchanged };
    const forces = this.#forces(diff, at);
    if (diff.kind === "object") {
      const body = this.#attributes(diff.members, { ...inside, noNull: !diff.nested });
      return this.#enclose(`{${forces}`, body, "}", diff, at);
    }
    const keys = diff.members.map(([key]) => goQuote(key));
    const width = diff.nested ? 0 : longest(keys);
    const place = diff.nested
      ? { ...inside, noNull: true, forces: forces ? true : undefined }
      : { ...inside, noNull: diff.op === "delete" };
    let [body, hidden] = ["", 0];
    diff.members.forEach(([, entry], i) => {
      if (entry.op === "none" && !at.showUnchanged) hidden++;
      else body += this.#entry(entry, place, `${pad(keys[i]!, width)} = `, diff.nested ? "," : "");
    });
    body += this.#hidden(inside.depth, hidden, "element");
    return this.#enclose(`{${diff.nested ? "" : forces}`, body, "}", diff, at);
  }

  #sequence(diff: Of<"list" | "set">, at: PrintOptions): string {
    const { items, nested, kind } = diff;
    const forces = this.#forces(diff, at);
    const onItems = nested && kind === "set";
    const depth = at.depth + 1;
    // A plain list keeps a line of context on each side of a change, and says where it skips.
    const inContext = kind === "list" && !nested;
    const changed = (i: number): boolean => (items[i]?.op ?? "none") !== "none";
    let [body, hidden] = ["", 0];
    const place = { depth, noNull: true, forces: onItems && forces ? true : undefined };
    for (const [i, item] of items.entries()) {
      if (at.showUnchanged || changed(i) || (inContext && (changed(i - 1) || changed(i + 1)))) {
        if (inContext) [body, hidden] = [body + this.#hidden(depth, hidden, "element"), 0];
        body += this.#entry(item, { ...place, showUnchanged: at.showUnchanged || !changed(i) }, "", ",");
      } else hidden++;
    }
    return this.#enclose(`[${onItems ? "" : forces}`, body + this.#hidden(depth, hidden, "element"), "]", diff, at);
  }

  #block(diff: Of<"block">, at: PrintOptions): string {
    const forces = this.#forces(diff, at);
    // An empty list of nested blocks prints nothing, but Terraform still opens the braces for it.
    if (diff.attributes.length === 0 && diff.blocks.length === 0) return `{}${forces}`;
    const inside = { depth: at.depth + 1, showUnchanged: at.showUnchanged };
    const body =
      this.#attributes(diff.attributes, inside) + this.#groups(diff.blocks, inside, diff.attributes.length > 0);
    return `{${forces}\n${body}${this.#line(at.depth, "none", "}")}`;
  }

  #groups(groups: readonly BlockGroup[], at: PrintOptions, spaced: boolean): string {
    let [text, hidden] = ["", 0];
    for (const { name, forces, blocks } of groups) {
      const shown = at.showUnchanged ? blocks : blocks.filter(({ diff }) => diff.op !== "none");
      hidden += blocks.length - shown.length;
      if (shown.length > 0 && spaced) text += "\n";
      for (const { label, diff } of shown) {
        const lead = `${attributeName(name)} ${label === undefined ? "" : `${goQuote(label)} `}`;
        text += this.#entry(diff, { ...at, forces: forces || undefined }, lead);
      }
    }
    return hidden === 0 ? text : `${text}\n${this.#hidden(at.depth, hidden, "block")}`;
  }
}

export function attributeName(name: string): string {
  // The pattern for all of Unicode takes a while to compile.
  return /^[a-z_][\w-]*$/i.test(name) || /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u.test(name) ? name : goQuote(name);
}

/** Terraform measures the longest name in bytes and pads in characters. */
export function longest(names: readonly string[]): number {
  return names.reduce((width, name) => Math.max(width, Buffer.byteLength(name)), 0);
}

export function pad(name: string, width: number): string {
  return name + " ".repeat(Math.max(0, width - (/[^ -~]/.test(name) ? Array.from(name) : name).length));
}
