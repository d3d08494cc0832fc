/** The options that several kinds of block share. */
import type { ProviderReference, Repeatable, Rule } from "../../config/load/model.ts";
import { providerKey } from "../../config/load/model.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { BodyBlock } from "../../hcl/body.ts";
import { BOOL, listType, mapType, NUMBER, STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { argument, expression } from "./expressions.ts";
import { property, quoted } from "./literals.ts";
import type { Code } from "./typing.ts";
import { type Entry, keep, type Writer } from "./writer.ts";

/** Gathers a call's options. Each takes the comments of the argument or block that it comes from. */
export class Options {
  readonly #writer: Writer;
  readonly #block: BodyBlock;
  readonly #entries: Entry[] = [];

  constructor(writer: Writer, block: BodyBlock) {
    this.#writer = writer;
    this.#block = block;
  }

  /** `origin` is its name in HCL, if that is not `name` in snake case. */
  add(name: string, value: string | false | undefined, origin?: string): void {
    if (value === undefined || value === false) return;
    const written = origin ?? name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const items = this.#block.body
      .items()
      .flatMap((item) => ("body" in item && item.type === "lifecycle" ? item.body.items() : [item]));
    const item = items.find((each) => ("body" in each ? each.type : each.name) === written);
    const entry = { text: property(name, value), span: item && this.#writer.layout.spanOf(item) };
    // It is known last, and is read first, unless a module has a source to show.
    if (name === "repeat" && this.#block.type !== "module") this.#entries.unshift(entry);
    else this.#entries.push(entry);
  }

  /** Undefined if there are none. */
  get text(): string | undefined {
    return this.#entries.length > 0 ? this.#writer.list("{}", this.#entries) : undefined;
  }
}

/** Undefined if there are none. */
export function arrayOf<T>(writer: Writer, items: readonly T[], write: (item: T) => Entry): string | undefined {
  return items.length > 0 ? writer.list("[]", items.map(write)) : undefined;
}

export function referenceList(writer: Writer, nodes: readonly Expression[]): string | undefined {
  return arrayOf(writer, nodes, (node) => ({ text: expression(writer, node).text, span: node.range }));
}

export function conditions(writer: Writer, rules: readonly Rule[]): string | undefined {
  return arrayOf(writer, rules, ({ condition, message, range }) => {
    const members = [
      property("condition", argument(writer, condition, { type: BOOL })),
      property("message", argument(writer, message, { type: STRING })),
    ];
    return { text: `{\n${members.join(", ")} }`, span: range };
  });
}

export function providerConfig(writer: Writer, reference: ProviderReference): string {
  const { name, alias, key } = reference;
  const constant = writer.draft.constants.get(`provider.${providerKey(reference)}`);
  if (!key) return constant?.text ?? writer.call("hclProvider", quoted(name), alias && quoted(alias));
  if (!constant) keep(`it picks an instance of the provider ${providerKey(reference)}, which stays in HCL`);
  return writer.call("at", constant.text, argument(writer, key, { type: STRING }));
}

/** The type of a whole block, from that of one instance. */
export function instancesType({ count, forEach }: Repeatable, instance: Type): Type {
  if (count) return listType(instance);
  return forEach ? mapType(instance) : instance;
}

function eachOf(writer: Writer, forEach: Expression): { readonly made: string; readonly value?: Type } {
  const code = expression(writer, forEach);
  const { type } = code;
  if (!type || code.plain || !("element" in type)) return { made: writer.call("each", writer.untyped(code).text) };
  return { made: writer.call("each", code.text), value: type.kind === "map" ? type.element : STRING };
}

/**
 * Writes the rest of a block with `each` or `count` in scope, and adds the `repeat` or `enabled` option. The repetition
 * gets a constant, named after one of the `stems`, only if the block uses its key.
 */
export function repeated<T>(
  writer: Writer,
  block: Repeatable,
  stems: readonly string[],
  options: Options,
  work: () => T,
): T {
  const { count, forEach, enabled } = block;
  options.add("enabled", enabled && argument(writer, enabled, { type: BOOL }));
  const counted = count && { made: writer.call("count", argument(writer, count, { type: NUMBER })), value: undefined };
  const repetition = counted ?? (forEach && eachOf(writer, forEach));
  if (!repetition) return work();
  const root = count ? "count" : "each";
  const text = writer.draft.names.take(...stems.map((stem) => `${stem}_${root}`));
  const members = new Map<string, Code>([
    ["index", { text: `${text}.index`, type: NUMBER }],
    ["key", { text: `${text}.key`, type: STRING }],
    ["value", { text: `${text}.value`, type: repetition.value }],
  ]);
  const { result, used } = writer.bind(root, { text, members }, work);
  if (used) writer.prelude.push(`const ${text} = ${repetition.made};`);
  options.add("repeat", used ? text : repetition.made, count ? "count" : "for_each");
  return result;
}
