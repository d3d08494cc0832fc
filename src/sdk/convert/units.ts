/** Cuts a file into the pieces that are converted or kept as one, and puts together what is kept. */
import type { SourceFile } from "../../base/source.ts";
import type { Attribute, BodyBlock } from "../../hcl/body.ts";
import { parseFile } from "../../hcl/parse.ts";
import { asKeyword } from "../../hcl/static.ts";
import { type Comment, FileLayout, type Span } from "./layout.ts";

/** A block, a local value, or one item of a `terraform` block. */
export interface Unit {
  /** The block's type, or else "local" or "terraform". */
  readonly kind: string;
  /** What refers to it, such as `var.zone`, or else a name for messages. */
  readonly address: string;
  readonly item: Attribute | BodyBlock;
  /** The block at the top of the file that it is or is in. */
  readonly outer: BodyBlock;
  readonly layout: FileLayout;
  /** All those since the unit before it. */
  readonly comments: readonly Comment[];
}

const PREFIXES: Readonly<Record<string, readonly string[]>> = { resource: [], variable: ["var"] };

export function attributeOf({ body }: BodyBlock, name: string): Attribute | undefined {
  return body.partialContent({ attributes: [name] }).attributes.get(name);
}

function aliasOf(block: BodyBlock): string[] {
  const alias = block.type === "provider" ? attributeOf(block, "alias")?.expression : undefined;
  if (!alias) return [];
  if (alias.kind === "json-string") return [alias.text];
  return [alias.kind === "literal" && alias.value.kind === "string" ? alias.value.value : (asKeyword(alias) ?? "")];
}

/** The kind, address and item of each unit in a block at the top of a file, in either syntax. */
export function piecesOf(block: BodyBlock): Pick<Unit, "kind" | "address" | "item">[] {
  const { type, labels, body } = block;
  if (type !== "locals" && type !== "terraform")
    return [
      { kind: type, address: [...(PREFIXES[type] ?? [type]), ...labels, ...aliasOf(block)].join("."), item: block },
    ];
  const kind = type === "locals" ? "local" : type;
  return body.items().map((item) => ({ kind, address: `${kind}.${"body" in item ? item.type : item.name}`, item }));
}

export function unitsOf(source: SourceFile): Unit[] {
  const layout = new FileLayout(source);
  const blocks = parseFile(source)
    .body.items()
    .filter((item) => "body" in item);
  const pieces = blocks.flatMap((outer) => piecesOf(outer).map((piece) => ({ ...piece, outer })));
  let next = 0;
  return pieces.map((piece, i) => {
    const end = i === pieces.length - 1 ? Infinity : layout.extentOf(piece.item).end;
    const first = next;
    while ((layout.comments[next]?.start ?? Infinity) < end) next++;
    return { ...piece, layout, comments: layout.comments.slice(first, next) };
  });
}

/** Widens a span to whole lines, and to the blank ones after it. */
function wholeLines(text: string, { start, end }: Span): Span {
  const blank = /(?:[ \t]*\r?\n)*/y;
  blank.lastIndex = end;
  let from = start;
  while (text[from - 1] === " " || text[from - 1] === "\t") from--;
  return { start: from, end: end + (blank.exec(text)?.[0].length ?? 0) };
}

/** The text of one file, without the units that were converted. */
export function remainderOf(units: readonly Unit[], isKept: (unit: Unit) => boolean): string {
  const holders = new Set(units.filter(isKept).map(({ outer }) => outer));
  const text = units[0]?.layout.source.text ?? "";
  let [remainder, copied] = ["", 0];
  for (const unit of units.filter((each) => !isKept(each))) {
    const { start, end } = wholeLines(text, unit.layout.extentOf(holders.has(unit.outer) ? unit.item : unit.outer));
    remainder += text.slice(copied, Math.max(copied, start));
    copied = Math.max(copied, end);
  }
  return (remainder + text.slice(copied)).replace(/(\r?\n)(?:\r?\n)+$/, "$1");
}
