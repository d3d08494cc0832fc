/** Finds the roots beneath the working directory, orders them, and picks those that a filter asks for. */
import path from "node:path";
import { fail, throwIfErrors, warning } from "../../base/diagnostics.ts";
import { didYouMean } from "../../base/text.ts";
import { namesRoots } from "../../config/settings/index.ts";
import { rootName } from "../../config/settings/roots.ts";
import type { BackendOverride } from "../backend/declared.ts";
import { accept, type RunContext } from "../context.ts";
import { chooseRoots } from "./choose.ts";
import { inRoot, rootContext } from "./context.ts";
import { examine, type Examined } from "./examine.ts";
import { glancer, pathMatcher } from "./folders.ts";
import { refuseEarlyRead, RootOrder } from "./order.ts";
import { placeOfRead } from "./reads.ts";
import type { Root, RootFilter, RootGraph } from "./root.ts";

export interface FindRequest {
  readonly filter?: RootFilter;
  /** No state will be planned against, so a root need not be initialized. */
  readonly lenient?: boolean;
  /** A root that cannot be loaded then stops all: nothing says which of the others it still needs. */
  readonly destroying?: boolean;
  /** What an `init` that follows will add to the backend block in a folder. */
  readonly overridesFor?: (dir: string) => readonly BackendOverride[] | undefined;
}

function atPaths({ cwd }: RunContext, names: readonly string[], paths: readonly string[]): Set<string> {
  return new Set(
    paths.flatMap((written) => {
      const pattern = rootName(path.relative(cwd, path.resolve(cwd, written)).replaceAll(path.sep, "/"));
      // The working directory may be a root itself, and all the others are beneath it.
      const matches = names.filter(pathMatcher(pattern, { orBeneath: pattern !== "." || !names.includes(".") }));
      if (written && matches.length > 0) return matches;
      return fail("No such root", `No root is at or beneath "${written}".${didYouMean(pattern, names)}`);
    }),
  );
}

async function picked(context: RunContext, roots: readonly Examined[], filter: RootFilter): Promise<Set<string>> {
  const { paths = [], changedSince } = filter;
  const names = roots.map(({ name }) => name);
  const byPath = paths.length > 0 ? atPaths(context, names, paths) : new Set(names);
  if (changedSince === undefined) return byPath;
  const changed = await (await import("./changed.ts")).changedRoots(context, roots, changedSince);
  return new Set([...byPath].filter((name) => changed.has(name)));
}

function warnOfHiddenDependents(context: RunContext, left: readonly Examined[], order: RootOrder): void {
  const lines = left.flatMap(({ name, errors: [first] }) => {
    const [read] = order.unresolved.get(name) ?? [];
    if (read) return `${name}: which state ${read.address} reads is not known before it is planned.`;
    return first ? `${name}: it cannot be loaded (${first.summary}).` : [];
  });
  const advice = "They are left out. If one does, pick it too, or give it depends_on in tandem.hcl.";
  if (lines.length > 0)
    accept(context, [warning("Other roots may depend on those picked", `${lines.join("\n")}\n\n${advice}`)]);
}

/** Each root passes over a variable that it does not declare, so a misspelt one would go unnoticed. */
function refuseStrayVariables({ variables = [] }: RunContext, roots: readonly Examined[]): void {
  if (roots.some(({ errors }) => errors.length > 0)) return;
  const declared = new Set(roots.flatMap((root) => [...root.variables]));
  for (const { kind, text } of variables) {
    const [, name] = /^([^=]*)=/.exec(text) ?? [];
    if (kind !== "var" || name === undefined || declared.has(name)) continue;
    const detail = `A value was given on the command line, but no root declares a variable named "${name}".`;
    fail("Value for undeclared variable", detail + didYouMean(name, declared));
  }
}

/** Such a file may order its roots or leave some out, so going on without it could do what it forbids. */
function refuseInnerSettings({ cwd }: RunContext, roots: readonly Examined[]): void {
  const folders = new Set(roots.map(({ name }) => name));
  for (const folder of folders) folders.add(path.posix.dirname(folder));
  folders.delete(".");
  for (const folder of folders) {
    if (!namesRoots(path.join(cwd, folder))) continue;
    fail(
      "Unsupported feature: settings for roots in an inner tandem.hcl",
      `${folder}/tandem.hcl has roots, exclude_roots or a root block, and only the working directory's are read. ` +
        `Move them there, or run the command in ${folder}.`,
    );
  }
}

export async function findRoots(context: RunContext, request: FindRequest = {}): Promise<RootGraph> {
  const settings = (await context.settings()).roots;
  const inputs = new Map(settings.blocks.map((block) => [block.root, block.inputs]));
  const glance = glancer();
  const found = await chooseRoots(context, settings, {
    glance,
    async examine(name) {
      const own = await rootContext(context, { name, dir: path.join(context.cwd, name) });
      const fed = new Set(inputs.get(name)?.keys());
      return examine(name, own, { glance, fed, overrides: request.overridesFor?.(own.cwd) });
    },
  });
  refuseInnerSettings(context, found);
  refuseStrayVariables(context, found);
  const order = new RootOrder(found, settings.blocks);
  const selected = await picked(context, found, request.filter ?? {});
  const roots = new Map<string, Root>();
  for (const { name, context: own } of order.sorted()) {
    const upstream = order.upstreamOf(name);
    if (upstream.some((other) => selected.has(other))) selected.add(name);
    roots.set(name, {
      name,
      dir: own.cwd,
      upstream,
      inputs: inputs.get(name) ?? new Map(),
      selected: selected.has(name),
    });
  }

  const chosen = found.filter(({ name }) => selected.has(name));
  if (!request.lenient) {
    // Until then, the readers of such a root cannot be told.
    throwIfErrors(chosen.flatMap(({ name, uninitialized = [] }) => inRoot(name, uninitialized)));
    if (request.destroying) throwIfErrors(chosen.flatMap(({ name, errors }) => inRoot(name, errors)));
    accept(
      context,
      order.warnings.filter(({ root = "" }) => selected.has(root)),
    );
    if (chosen.length > 0)
      warnOfHiddenDependents(
        context,
        found.filter(({ name }) => !selected.has(name)),
        order,
      );
  }

  const contexts = new Map(found.map((root) => [root.name, root.context]));
  return {
    roots: [...roots.values()],
    async sourceOf(reader, read) {
      const place = await placeOfRead(contexts.get(reader) ?? context, read);
      const source = place && order.ownerOf(reader, place)?.name;
      if (source === undefined || !selected.has(source)) return undefined;
      return order.follows(reader, source) ? roots.get(source) : refuseEarlyRead(reader, source);
    },
  };
}
