/** The backend that the configuration asks for, and the settings that `init` is given for it. */
import path from "node:path";
import { fail, throwIfErrors, withoutExcerpts } from "../../base/diagnostics.ts";
import { readTextFile } from "../../base/files.ts";
import { isJsonObject } from "../../base/json.ts";
import type { Json } from "../../base/json.ts";
import type { SourceRange } from "../../base/source.ts";
import { compareStrings, didYouMean } from "../../base/text.ts";
import type { EarlyScope } from "../../config/load/early.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { BodyBlock, Body } from "../../hcl/body.ts";
import { evaluateConstant } from "../../hcl/evaluate.ts";
import { parseAnyFile, parseExpression } from "../../hcl/parse.ts";
import { backendType, NOT_BUILT } from "../../state/backends/catalog.ts";
import { ConversionError, convert } from "../../values/convert.ts";
import { valueToJson } from "../../values/json-codec.ts";
import { type Type, withoutOptional } from "../../values/type.ts";
import {
  deepMarks,
  isMapping,
  isWhollyKnown,
  objectValue,
  RESTRICTING,
  SENSITIVE,
  stringValue,
} from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { RunContext } from "../context.ts";
import { findSettingsBlocks, rootEarlyScope } from "../root-settings.ts";

export type SettingValues = ReadonlyMap<string, Value>;

export interface DeclaredBackend {
  readonly type: string;
  readonly settings: SettingValues;
}

/** A file of settings, or one setting as it would be typed. */
export type BackendOverride = { readonly file: string } | { readonly name: string; readonly text: string };

function settingTypes(type: string): Map<string, Type> {
  const { settings, openTofuSettings } = backendType(type);
  return new Map([...settings, ...(openTofuSettings ?? [])]);
}

/** Converts a setting to its type. Neither message quotes the value, which may be a secret. */
export function checkSetting(type: string, name: string, value: Value, subject?: SourceRange): Value {
  const types = settingTypes(type);
  const unknown = (setting: string, known: Iterable<string>, within = ""): never =>
    fail(
      "Invalid backend configuration argument",
      `The ${type} backend has no setting "${within}${setting}".${didYouMean(setting, known)}`,
      subject,
    );
  const wanted = types.get(name) ?? unknown(name, types.keys());
  if (wanted.kind === "object" && isMapping(value)) {
    for (const key of value.entries.keys())
      if (!wanted.attributes.has(key)) unknown(key, wanted.attributes.keys(), `${name}.`);
  }
  try {
    return convert(value, wanted);
  } catch (thrown) {
    if (!(thrown instanceof ConversionError)) throw thrown;
    fail("Invalid backend configuration value", `The value of "${name}" is not suitable: ${thrown.message}.`, subject);
  }
}

function evaluateSetting(expression: Expression, early: EarlyScope | undefined): Value {
  if (!early) return evaluateConstant(expression);
  const value = early.evaluate(expression);
  const marks = deepMarks(value) & RESTRICTING;
  if (marks !== 0) {
    const detail = "A backend's settings are stored in the clear by init. Give a secret through the environment.";
    fail(`Backend config contains ${marks & SENSITIVE ? "sensitive" : "ephemeral"} values`, detail, expression.range);
  }
  if (isWhollyKnown(value)) return value;
  return fail("Invalid backend configuration value", "It must be the same in every run.", expression.range);
}

function readBlock({ body }: BodyBlock, type: Type | undefined, early: EarlyScope | undefined): Value {
  const names = type?.kind === "object" ? [...type.attributes.keys()] : [];
  const { attributes, diagnostics } = body.content({ attributes: names });
  throwIfErrors(diagnostics);
  return objectValue(
    new Map(Array.from(attributes, ([name, { expression }]) => [name, evaluateSetting(expression, early)])),
  );
}

function readSettings(type: string, body: Body, early?: EarlyScope): Map<string, Value> {
  const types = settingTypes(type);
  const blockNames = backendType(type).blocks ?? [];
  const { attributes, blocks, diagnostics } = body.content({
    attributes: [...types.keys()].filter((name) => !blockNames.includes(name)),
    blocks: Object.fromEntries(blockNames.map((name) => [name, []])),
  });
  throwIfErrors(diagnostics);
  const settings = new Map<string, Value>();
  for (const [name, { expression }] of attributes)
    settings.set(name, checkSetting(type, name, evaluateSetting(expression, early), expression.range));
  for (const block of blocks) {
    const { type: name, range } = block;
    if (settings.has(name)) fail(`Duplicate ${name} block`, `Only one block of type "${name}" is allowed.`, range);
    settings.set(name, checkSetting(type, name, readBlock(block, types.get(name), early), range));
  }
  return settings;
}

function isLiteral(body: Body): boolean {
  return body
    .items()
    .every((item) => ("expression" in item ? item.expression.kind === "literal" : isLiteral(item.body)));
}

/** For commands that open no backend. One that Terraform has and Tandem lacks is no mistake in the configuration. */
export function checkBackendType(block: Pick<BodyBlock, "type" | "range"> | undefined): void {
  if (block && !NOT_BUILT.includes(block.type)) backendType(block.type, block.range);
}

export function declaredByBlock(
  { type, body, range }: Pick<BodyBlock, "type" | "body" | "range">,
  early?: EarlyScope,
): DeclaredBackend {
  backendType(type, range);
  return { type, settings: readSettings(type, body, early) };
}

/** Reads no more of the configuration than the block needs. */
export async function findDeclaredBackend(context: RunContext): Promise<DeclaredBackend | undefined> {
  const found = (await findSettingsBlocks(context, { backend: ["type"], cloud: [] })).at(-1);
  if (!found) return undefined;
  const early = isLiteral(found.body) ? undefined : await rootEarlyScope(context);
  return declaredByBlock({ ...found, type: found.labels[0] ?? found.type }, early);
}

function readOverride(type: string, override: BackendOverride, cwd: string): SettingValues {
  if ("file" in override) {
    const { body, diagnostics } = parseAnyFile(readTextFile(path.resolve(cwd, override.file), override.file));
    throwIfErrors(diagnostics);
    return readSettings(type, body);
  }
  const { name, text } = override;
  const isExpression = !["string", "number", "bool"].includes(settingTypes(type).get(name)?.kind ?? "string");
  const value = isExpression
    ? evaluateConstant(parseExpression({ name: `<value for ${name}>`, text }))
    : stringValue(text);
  return new Map([[name, checkSetting(type, name, value)]]);
}

/** Later ones win. */
export function withOverrides(
  { type, settings }: DeclaredBackend,
  overrides: readonly BackendOverride[],
  cwd: string,
): DeclaredBackend {
  try {
    const given = overrides.flatMap((override) => [...readOverride(type, override, cwd)]);
    return { type, settings: new Map([...settings, ...given]) };
  } catch (thrown) {
    throw withoutExcerpts(thrown);
  }
}

export function withoutNulls(json: Readonly<Record<string, Json | undefined>>): Record<string, Json> {
  const members = Object.entries(json).filter((member): member is [string, Json] => (member[1] ?? null) !== null);
  members.sort(([a], [b]) => compareStrings(a, b));
  return Object.fromEntries(
    members.map(([name, member]) => [name, isJsonObject(member) ? withoutNulls(member) : member]),
  );
}

/** As Terraform notes them: a setting that may have any type is given with its type. */
export function settingsToJson({ type, settings }: DeclaredBackend): Record<string, Json> {
  const types = settingTypes(type);
  const members = Array.from(settings, ([name, value]) => [
    name,
    valueToJson(value, withoutOptional(types.get(name) ?? value.type)),
  ]);
  return withoutNulls(Object.fromEntries(members) as Record<string, Json>);
}
