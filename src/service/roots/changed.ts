/** Which roots are made from files that differ from a git ref. */
import path from "node:path";
import { append } from "../../base/collections.ts";
import { changedFiles } from "../../base/git-changes.ts";
import type { RunContext } from "../context.ts";
import type { Examined } from "./examine.ts";

/** What runs leave behind, for a repository that does not ignore it. */
const LEAVINGS = /(^|\/)(\.terraform\/|[^/]*\.tfstate[^/]*(\/|$))/;

/** The file, and each folder above it. */
function withAncestors(file: string): string[] {
  const all = [file];
  for (let above = path.dirname(file); above !== all.at(-1); above = path.dirname(above)) all.push(above);
  return all;
}

/** A file belongs to the nearest root or module above it, and to whatever reads or links to it. */
export async function changedRoots(context: RunContext, roots: readonly Examined[], ref: string): Promise<Set<string>> {
  const isLeaving = (file: string): boolean =>
    LEAVINGS.test(path.relative(context.cwd, file).replaceAll(path.sep, "/"));
  const changed = (await changedFiles(context, ref)).filter((file) => !isLeaving(file));
  const byFolder = new Map<string, string[]>();
  const byFile = new Map<string, string[]>();
  /** Git gives a submodule as one path. */
  const byAncestor = new Map<string, string[]>();
  for (const { name, context: own, modules, files } of roots) {
    const variableFiles = (own.variables ?? []).flatMap(({ kind, text }) => (kind === "file" ? text : []));
    const [folders, others] = [
      [own.cwd, ...modules],
      [...files, ...variableFiles, path.join(context.cwd, "tandem.hcl")],
    ];
    for (const folder of folders) append(byFolder, folder, name);
    for (const file of new Set(others)) if (!folders.includes(file)) append(byFile, file, name);
    for (const above of new Set([...folders, ...others].flatMap(withAncestors))) append(byAncestor, above, name);
  }
  const groups = new Set<readonly string[] | undefined>();
  for (const file of changed) {
    const ancestors = withAncestors(file);
    groups.add(byFolder.get(ancestors.find((folder) => byFolder.has(folder)) ?? ""));
    groups.add(byAncestor.get(file));
    for (const above of ancestors) groups.add(byFile.get(above));
  }
  return new Set([...groups].flatMap((names) => names ?? []));
}
