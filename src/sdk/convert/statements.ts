/** Finds what the loader made of a unit, and has it written. */
import type { SourceRange } from "../../base/source.ts";
import type { Module } from "../../config/load/model.ts";
import type { BodyBlock } from "../../hcl/body.ts";
import { checkStatement, localStatement, outputStatement, variableStatement } from "./named-values.ts";
import { importStatement, movedStatement, removedStatement } from "./refactoring.ts";
import { moduleStatement, providerStatement, resourceStatement } from "./resources.ts";
import { settingStatement } from "./settings.ts";
import type { Unit } from "./units.ts";
import { keep, type Statement, type Writer } from "./writer.ts";

type Write = (writer: Writer, block: BodyBlock) => Statement;

const placeOf = ({ source, start }: SourceRange): string => `${start} ${source.name}`;

export function statementWriter(module: Module): (writer: Writer, unit: Unit) => Statement {
  const byPlace = new Map<string, Write>();
  function register<T extends { readonly range: SourceRange }>(
    all: Iterable<T>,
    write: (writer: Writer, declared: T, block: BodyBlock) => Statement,
  ): void {
    for (const declared of all) byPlace.set(placeOf(declared.range), (writer, block) => write(writer, declared, block));
  }
  register(module.variables.values(), variableStatement);
  register(module.outputs.values(), outputStatement);
  register(module.checks.values(), checkStatement);
  register(module.resources.values(), resourceStatement);
  register(module.calls.values(), moduleStatement);
  register(module.providers, providerStatement);
  register(module.moved, movedStatement);
  register(module.removed, removedStatement);
  register(module.imports, importStatement);

  return (writer, { kind, item }) => {
    if (kind === "terraform") return settingStatement(writer, item);
    if (!("body" in item)) return localStatement(writer, item);
    return byPlace.get(placeOf(item.range))?.(writer, item) ?? keep(`the SDK has no "${kind}" block`);
  };
}
