/** Turns a root module into a TypeScript program, and what has to stay in HCL. It reads and writes no file. */
import { groupBy } from "../../base/collections.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { positionAt, type SourceFile } from "../../base/source.ts";
import { isOverrideFile, isTofuFile, twinOf } from "../../config/load/dialect.ts";
import type { Configuration } from "../../config/load/model.ts";
import { FILE } from "../../config/load/module.ts";
import { parseAnyFile } from "../../hcl/parse.ts";
import { needsOf } from "./order.ts";
import { filesNamedIn, patternWarnings } from "./own-files.ts";
import { type SchemaOf, writeProgram } from "./program.ts";
import { piecesOf, remainderOf, type Unit, unitsOf } from "./units.ts";

/** A block, a local value or a setting that stays in HCL. */
export interface KeptBlock {
  readonly address: string;
  readonly file: string;
  /** In the file as it was. */
  readonly line: number;
  readonly reason: string;
}

export interface Conversion {
  readonly program: string;
  /** How many blocks, local values and settings the program declares. */
  readonly converted: number;
  readonly kept: readonly KeptBlock[];
  readonly warnings: readonly Diagnostic[];
  /** The new text of each file that changes. Undefined if nothing is left of it. */
  readonly files: ReadonlyMap<string, string | undefined>;
}

export interface RootFolder {
  /** Every file, whether or not it is read. */
  readonly fileNames: readonly string[];
  readonly links: ReadonlySet<string>;
  readonly schemaOf: SchemaOf;
}

type Piece = ReturnType<typeof piecesOf>[number];

function whyFileStays(name: string, { fileNames, links }: RootFolder, named: ReadonlySet<string>): string | undefined {
  if (isOverrideFile(name)) return "it is in an override file";
  if (name.endsWith(".json")) return "it is in a JSON file, which a tool may write again";
  if (isTofuFile(name)) return "it is in a .tofu file, which says whose dialect this is";
  if (links.has(name)) return "its file is a link, which other folders may share";
  if (named.has(name)) return "the configuration names its file, and may read or write it";
  const hasTwin = fileNames.some((other) => isTofuFile(other) && twinOf(other) === name);
  return hasTwin ? "its file has a .tofu twin" : undefined;
}

function keptBlock({ address, item: { range } }: Piece, reason: string): KeptBlock {
  return { address, file: range.source.name, line: positionAt(range.source, range.start).line, reason };
}

function piecesIn(source: SourceFile): Piece[] {
  return parseAnyFile(source).body.content(FILE).blocks.flatMap(piecesOf);
}

/** The units that must stay whatever they hold, because of what else is in the folder. */
function pinnedUnits(units: readonly Unit[], fixed: readonly Piece[]): Map<Unit, string> {
  const overriding = fixed.filter(({ item }) => isOverrideFile(item.range.source.name));
  const overridden = new Set(overriding.map(({ address }) => address));
  const pinned = new Map<Unit, string>();
  for (const unit of units) if (overridden.has(unit.address)) pinned.set(unit, "an override file changes it");

  // Commands that only read the state do not run the program, so they must find these in HCL.
  const all = [...units, ...fixed];
  const values = groupBy(
    all.filter(({ kind }) => kind === "variable" || kind === "local"),
    ({ address }) => address,
  );
  const early = new Set(all.filter(({ kind }) => kind === "terraform"));
  for (const piece of early)
    for (const address of needsOf(piece)) values.get(address)?.forEach((value) => early.add(value));
  for (const unit of units)
    if (early.has(unit) && unit.kind !== "terraform") pinned.set(unit, "the backend or the encryption needs it");
  return pinned;
}

export async function convertModule(
  { root: { module }, files }: Configuration,
  folder: RootFolder,
): Promise<Conversion> {
  const kept: KeptBlock[] = [];
  const fixed: Piece[] = [];
  const unitsByFile = new Map<string, Unit[]>();
  const sources = module.fileNames.map((name) => ({ name, text: files.get(name) ?? "" }));
  const named = filesNamedIn(sources);
  for (const source of sources) {
    const { name } = source;
    const reason = whyFileStays(name, folder, named);
    if (reason === undefined) unitsByFile.set(name, unitsOf(source));
    else {
      for (const piece of piecesIn(source)) {
        fixed.push(piece);
        kept.push(keptBlock(piece, reason));
      }
    }
  }
  const units = [...unitsByFile.values()].flat();
  const pinned = pinnedUnits(units, fixed);
  const { text, refused } = await writeProgram(
    module,
    units.filter((unit) => !pinned.has(unit)),
    folder.schemaOf,
  );
  const reasons = new Map([...pinned, ...refused]);
  for (const [unit, reason] of reasons) kept.push(keptBlock(unit, reason));

  const isKept = (unit: Unit): boolean => reasons.has(unit);
  const changed = [...unitsByFile].filter(([, inFile]) => !inFile.every(isKept));
  return {
    program: text,
    converted: units.length - reasons.size,
    kept: kept.sort((a, b) => module.fileNames.indexOf(a.file) - module.fileNames.indexOf(b.file) || a.line - b.line),
    warnings: patternWarnings(sources),
    files: new Map(
      changed.map(([name, inFile]) => [name, inFile.some(isKept) ? remainderOf(inFile, isKept) : undefined]),
    ),
  };
}
