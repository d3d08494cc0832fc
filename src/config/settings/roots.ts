/** What `tandem.hcl` says about the roots of `-all`. Every path starts from the folder of that file. */
import path from "node:path";
import { type Diagnostic, diagnosticsOf, error } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import type { BodyBlock } from "../../hcl/body.ts";
import { evaluateAs } from "../../hcl/evaluate.ts";
import { listType, STRING } from "../../values/type.ts";
import { isSequence } from "../../values/value.ts";
import { Section, TEXT } from "./reader.ts";

export interface RootPath {
  readonly root: string;
  readonly range: SourceRange;
}

export interface RootInput extends RootPath {
  readonly output: string;
}

export interface RootBlock extends RootPath {
  readonly dependsOn: readonly RootPath[];
  /** By the name of the variable that is fed. */
  readonly inputs: ReadonlyMap<string, RootInput>;
}

export interface RootSettings {
  /** Patterns. If given, nothing is guessed: these and the `blocks` are the roots. */
  readonly listed?: readonly RootPath[];
  readonly excluded: readonly RootPath[];
  readonly blocks: readonly RootBlock[];
}

/** `./a/` is `a`. */
export function rootName(written: string): string {
  return path.posix.normalize(written).replace(/(.)\/$/, "$1");
}

function paths({ content, diagnostics }: Section, name: string): RootPath[] | undefined {
  const expression = content?.attributes.get(name)?.expression;
  if (!expression) return undefined;
  const { range } = expression;
  try {
    const list = evaluateAs(expression, undefined, listType(STRING));
    const texts = isSequence(list) ? list.items.map((item) => (item.kind === "string" ? item.value : "")) : [""];
    if (!texts.includes("")) return texts.map((text) => ({ root: rootName(text), range }));
    diagnostics.push(error("Invalid setting", `${name} must be a list of paths.`, range));
  } catch (thrown) {
    diagnostics.push(...diagnosticsOf(thrown));
  }
  return undefined;
}

function rootBlock({ labels: [label = ""], body, range }: BodyBlock, diagnostics: Diagnostic[]): RootBlock {
  const section = new Section(body, { attributes: ["depends_on"], blocks: { input: ["variable"] } }, diagnostics);
  const inputs = new Map<string, RootInput>();
  for (const block of section.blocks("input")) {
    const [variable = ""] = block.labels;
    const input = new Section(block.body, { attributes: ["root", "output"], required: ["root"] }, diagnostics);
    const root = rootName(input.get("root", TEXT) ?? "");
    inputs.set(variable, { root, output: input.get("output", TEXT) ?? variable, range: block.range });
  }
  return { root: rootName(label), range, dependsOn: paths(section, "depends_on") ?? [], inputs };
}

export function rootSettings(top: Section): RootSettings {
  const blocks = new Map<string, RootBlock>();
  for (const written of top.content?.blocks.filter(({ type }) => type === "root") ?? []) {
    const block = rootBlock(written, top.diagnostics);
    if (blocks.has(block.root))
      top.diagnostics.push(error("Duplicate root block", "Put these settings in the earlier block.", block.range));
    blocks.set(block.root, block);
  }
  return { listed: paths(top, "roots"), excluded: paths(top, "exclude_roots") ?? [], blocks: [...blocks.values()] };
}
