/** Loads the files of one directory as a module. */
import { fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { formatRange } from "../../base/source.ts";
import type { SourceRange } from "../../base/source.ts";
import type { BodyBlock, BodySchema } from "../../hcl/body.ts";
import { parseAnyFile } from "../../hcl/parse.ts";
import { ConfigProblems } from "../problems.ts";
import { readString } from "./arguments.ts";
import { readCall, readProviderConfig } from "./calls.ts";
import { checkCoreVersion, checkLanguageBlock } from "./core-version.ts";
import { configFileNames, type Dialect, fileNamesIn, isOverrideFile } from "./dialect.ts";
import { isScriptFile, joinPath } from "./files.ts";
import type { ConfigFiles } from "./files.ts";
import { providerKey, resourceKey } from "./model.ts";
import type { Declaration, Local, Module, Resource, Script } from "./model.ts";
import { readOutput, readVariable } from "./named-values.ts";
import { checkOverride, mergeOverride } from "./override.ts";
import type { MergedBlock } from "./override.ts";
import { checkDistinctImports, readImport, readMoved, readRemoved } from "./refactoring.ts";
import { readCheck, readResource } from "./resources.ts";
import { readTerraformSettings } from "./terraform-block.ts";
import { checkTofuFiles } from "./tofu-files.ts";

const TYPED = ["type", "name"];
const NAMED = ["name"];
export const FILE: BodySchema = {
  blocks: {
    terraform: [],
    language: [],
    locals: [],
    moved: [],
    removed: [],
    import: [],
    provider: NAMED,
    variable: NAMED,
    output: NAMED,
    module: NAMED,
    check: NAMED,
    resource: TYPED,
    data: TYPED,
    ephemeral: TYPED,
    action: TYPED,
  },
};

/** How each block that has a name completes "Duplicate ...". */
const NOUNS: Readonly<Record<string, string>> = {
  provider: "provider configuration",
  variable: "variable declaration",
  output: "output definition",
  module: "module call",
};

const MISSING_BASE: Readonly<Record<string, string>> = {
  provider: "Missing base provider configuration for override",
  variable: "Missing base variable declaration to override",
  output: "Missing base output definition to override",
  module: "Missing module call to override",
  resource: "Missing resource to override",
};

export interface LoadedModule {
  readonly module: Module;
  readonly diagnostics: readonly Diagnostic[];
}

export interface ModuleOptions {
  readonly dialect: Dialect | undefined;
  /** The call that named it. Absent for the root. */
  readonly subject?: SourceRange;
  readonly script?: Script;
}

function readBlocks(problems: ConfigProblems, files: ConfigFiles, file: string): readonly BodyBlock[] {
  const { body, diagnostics } = problems.take(parseAnyFile({ name: file, text: files.read(file) }));
  // What is left of a file with a syntax error would only give errors that follow from it.
  return diagnostics.some(({ severity }) => severity === "error") ? [] : problems.take(body.content(FILE)).blocks;
}

function duplicate(problems: ConfigProblems, noun: string, what: string, first: SourceRange, again: SourceRange): void {
  const detail = `${what} was already declared at ${formatRange(first)}. Names must be unique within a module.`;
  problems.error(`Duplicate ${noun}`, detail, again);
}

/** `resource "a" "b"`, or `provider "aws.west"`: what makes two blocks the same one. */
function identify({ type, labels, body }: BodyBlock): string {
  if (type !== "provider") return [type, ...labels.map((label) => `"${label}"`)].join(" ");
  const alias = readString(
    new ConfigProblems(),
    body.partialContent({ attributes: ["alias"] }).attributes.get("alias"),
  );
  return `provider "${providerKey({ name: labels[0]!, alias })}"`;
}

/** The blocks that have labels, each once, with its overrides merged in. */
function mergeNamed(
  problems: ConfigProblems,
  primary: readonly BodyBlock[],
  overrides: readonly BodyBlock[],
): MergedBlock[] {
  const merged = new Map<string, MergedBlock>();
  for (const block of primary.filter(({ labels }) => labels.length > 0)) {
    const id = identify(block);
    const first = merged.get(id);
    const noun = NOUNS[block.type] ?? `${block.type} "${block.labels[0]}" configuration`;
    if (first) duplicate(problems, noun, `The ${id}`, first.range, block.range);
    else merged.set(id, block);
  }
  problems.each(overrides, (block) => {
    if (block.type === "language")
      fail("Language selections in override file", "A language block cannot be in an override file.", block.range);
    checkOverride(problems, block);
    if (block.labels.length === 0) return;
    const id = identify(block);
    const base = merged.get(id);
    // A provider's default configuration exists without being written.
    if (!base && id !== `provider "${block.labels[0]}"`) {
      const summary = MISSING_BASE[block.type] ?? `Missing ${block.type} resource to override`;
      fail(summary, `There is no ${id} in this module's other files.`, block.range);
    }
    merged.set(id, base ? mergeOverride(problems, base, block) : block);
  });
  return [...merged.values()];
}

function readLocals(
  problems: ConfigProblems,
  primary: readonly BodyBlock[],
  overrides: readonly BodyBlock[],
): Map<string, Local> {
  const written = (blocks: readonly BodyBlock[]): Local[] =>
    ofType(blocks, "locals")
      .flatMap(({ body }) => [...problems.take(body.justAttributes()).attributes.values()])
      .map(({ name, expression, range }) => ({ name, value: expression, range }));
  const locals = new Map<string, Local>();
  for (const local of written(primary)) {
    const first = locals.get(local.name);
    if (first)
      duplicate(problems, "local value definition", `The local value "${local.name}"`, first.range, local.range);
    else locals.set(local.name, local);
  }
  for (const local of written(overrides)) {
    const detail = `There is no local value named "${local.name}" in this module's other files.`;
    if (locals.has(local.name)) locals.set(local.name, local);
    else problems.error("Missing base local value definition to override", detail, local.range);
  }
  return locals;
}

function ofType(blocks: readonly BodyBlock[], ...types: string[]): BodyBlock[] {
  return blocks.filter(({ type }) => types.includes(type));
}

function byName<T extends Declaration>(declarations: readonly T[]): Map<string, T> {
  return new Map(declarations.map((declaration) => [declaration.name, declaration]));
}

function readDeclarations(
  problems: ConfigProblems,
  primary: readonly BodyBlock[],
  overrides: readonly BodyBlock[],
): Omit<Module, "dir" | "fileNames" | "unread"> {
  const named = mergeNamed(problems, primary, overrides);
  const read = <T>(
    blocks: readonly BodyBlock[],
    decode: (into: ConfigProblems, block: BodyBlock) => T | undefined,
  ): T[] => problems.each(blocks, (block) => decode(problems, block));

  read(ofType(primary, "language"), checkLanguageBlock);

  const checks = read(ofType(named, "check"), readCheck);
  const resources = new Map<string, Resource>();
  const unscoped = read(ofType(named, "resource", "data", "ephemeral", "action"), readResource);
  for (const resource of [...unscoped, ...checks.flatMap(({ data }) => data ?? [])]) {
    const key = resourceKey(resource);
    const first = resources.get(key);
    if (first) duplicate(problems, `data "${resource.type}" configuration`, key, first.range, resource.range);
    else resources.set(key, resource);
  }
  const imports = read(ofType(primary, "import"), readImport);
  checkDistinctImports(problems, imports);
  return {
    ...readTerraformSettings(problems, ofType(primary, "terraform"), ofType(overrides, "terraform")),
    variables: byName(read(ofType(named, "variable"), readVariable)),
    locals: readLocals(problems, primary, overrides),
    outputs: byName(read(ofType(named, "output"), readOutput)),
    resources,
    calls: byName(read(ofType(named, "module"), readCall)),
    providers: read(ofType(named, "provider"), readProviderConfig),
    checks: byName(checks),
    moved: read(ofType(primary, "moved"), readMoved),
    removed: read(ofType(primary, "removed"), readRemoved),
    imports,
  };
}

/** Throws only if the directory cannot be read. */
export function loadModule(dir: string, files: ConfigFiles, { dialect, subject, script }: ModuleOptions): LoadedModule {
  const listed =
    files.list(dir) ?? fail("Unreadable module directory", `The directory ${dir} does not exist.`, subject);
  const problems = new ConfigProblems();
  const fileNames = fileNamesIn(listed, dialect);
  const blocksIn = (names: readonly string[]): BodyBlock[] =>
    problems.each(names, (name) => readBlocks(problems, files, joinPath(dir, name))).flat();
  if (subject && listed.some(isScriptFile)) {
    const detail = `${dir} has *.tandem.ts files, and only the root module's are run. Import them as a component instead.`;
    problems.error("Unsupported feature: TypeScript in a called module", detail, subject);
  }
  const primary = [...blocksIn(fileNames.filter((name) => !isOverrideFile(name))), ...(script?.blocks ?? [])];
  const overrides = blocksIn(fileNames.filter(isOverrideFile));
  const declared = readDeclarations(problems, primary, overrides);
  const unread = dialect
    ? []
    : checkTofuFiles(problems, { ...declared, dir, isRoot: !subject }, configFileNames(listed), files);
  const module = { dir, fileNames: [...fileNames, ...(script?.fileNames ?? [])], ...declared, unread };

  // A module written for another version may use syntax that this one lacks, so the mismatch is all that matters.
  const version = new ConfigProblems();
  checkCoreVersion(version, primary, overrides, dialect);
  return { module, diagnostics: (version.failed ? version : problems).diagnostics };
}
