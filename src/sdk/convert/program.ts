/** Puts statements together as the text of a program. */
import * as babel from "prettier/plugins/babel";
import * as estree from "prettier/plugins/estree";
import { format } from "prettier/standalone";
import type { Module } from "../../config/load/model.ts";
import type { ProviderSchema } from "../../values/schema.ts";
import { BINDINGS_FOLDER } from "../bindings/layout.ts";
import { quoted } from "./literals.ts";
import { Names } from "./names.ts";
import { inDependencyOrder, needsOf } from "./order.ts";
import { statementWriter } from "./statements.ts";
import type { Unit } from "./units.ts";
import { type Draft, Inexpressible, type Statement, Writer } from "./writer.ts";

export type SchemaOf = (provider: string) => ProviderSchema;

export interface WrittenProgram {
  readonly text: string;
  /** The units that it lacks, each with the reason. */
  readonly refused: ReadonlyMap<Unit, string>;
}

function draftOf(module: Module, schemaOf: SchemaOf): Draft {
  const names = new Names();
  const users = [...module.requiredProviders.values(), ...module.providers];
  const providers = new Set(
    [...users, ...Array.from(module.resources.values(), ({ provider }) => provider)].map(({ name }) => name),
  );
  const bindings = new Map(Array.from(providers, (name) => [name, names.take(name, `${name}_provider`)]));
  return { module, names, bindings, schemaOf, constants: new Map() };
}

function importLines({ bindings }: Draft, writers: readonly Writer[]): string {
  const gathered = (pick: (writer: Writer) => Set<string>): string[] =>
    [...new Set(writers.flatMap((writer) => [...pick(writer)]))].sort();
  const names = gathered(({ imports }) => imports);
  const providers = gathered(({ providers: used }) => used).map(
    (name) => `import ${bindings.get(name)} from ${quoted(`./${BINDINGS_FOLDER}/${name}.js`)};\n`,
  );
  return (names.length > 0 ? `import { ${names.join(", ")} } from "tandem-iac";\n` : "") + providers.join("");
}

/** Local values and settings that stood together stay so. */
function gapBetween(before: Unit | undefined, { outer, layout, item }: Unit): string {
  return before?.outer === outer && !layout.paragraphs.has(item.range.start) ? "" : "\n";
}

/** It gets a constant only if something else refers to it. */
function declaration(writer: Writer, unit: Unit, { code, names }: Statement, isNeeded: boolean): string {
  const name = names && isNeeded ? writer.draft.names.take(...names) : undefined;
  if (name) writer.draft.constants.set(unit.address, { text: name, type: code?.type });
  const after = code ? writer.commentAfter(unit.layout.spanOf(unit.item).end) : "";
  const own = code ? [`${name ? `const ${name} = ` : ""}${code.text}; ${after || "\n"}`] : [];
  const before = writer.remainingComments(unit.layout.spanOf(unit.item).end);
  // Those at the end of a file are about something else.
  const last = writer.remainingComments();
  return before + [...writer.prelude, ...own].join("\n") + (last && `\n${last}`);
}

export async function writeProgram(
  module: Module,
  units: readonly Unit[],
  schemaOf: SchemaOf,
): Promise<WrittenProgram> {
  const draft = draftOf(module, schemaOf);
  const write = statementWriter(module);
  const byAddress = new Map(units.map((unit) => [unit.address, unit]));
  const needs = new Map(
    units.map((unit) => [
      unit,
      needsOf(unit)
        .flatMap((address) => byAddress.get(address) ?? [])
        .filter((other) => other !== unit),
    ]),
  );
  const needed = new Set([...needs.values()].flat());
  const refused = new Map<Unit, string>();
  const writers: Writer[] = [];
  let body = "";
  let previous: Unit | undefined;
  for (const unit of inDependencyOrder(units, (each) => needs.get(each) ?? [])) {
    const writer = new Writer(draft, unit);
    try {
      const text = declaration(writer, unit, write(writer, unit), needed.has(unit));
      body += gapBetween(previous, unit) + text;
      writers.push(writer);
      previous = unit;
    } catch (thrown) {
      if (!(thrown instanceof Inexpressible)) throw thrown;
      refused.set(unit, thrown.message);
    }
  }
  const text = await format(`${importLines(draft, writers)}\n${body}`, {
    parser: "babel-ts",
    plugins: [babel, estree],
    printWidth: 120,
    embeddedLanguageFormatting: "off",
  });
  return { text, refused };
}
