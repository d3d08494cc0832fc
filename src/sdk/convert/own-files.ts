/** A configuration may read or write its own `.tf` files, which converting takes away. */
import { type Diagnostic, warning } from "../../base/diagnostics.ts";
import type { SourceFile } from "../../base/source.ts";

/** A quoted path or pattern in the module's own folder. */
const OWN_PATH = /"(?:\.\/|\$\{path\.(?:module|root|cwd)\}\/)?((?:\*\*\/)?[^"/\n]*\.tf)"/g;
const COMMENT_LINE = /^\s*(#|\/\/)/;

function mentionsIn({ text }: SourceFile): { readonly name: string; readonly start: number; readonly end: number }[] {
  return [...text.matchAll(OWN_PATH)]
    .filter(({ index }) => !COMMENT_LINE.test(text.slice(text.lastIndexOf("\n", index) + 1, index)))
    .map(({ 0: whole, 1: name = "", index }) => ({ name, start: index, end: index + whole.length }));
}

export function filesNamedIn(sources: readonly SourceFile[]): Set<string> {
  return new Set(sources.flatMap(mentionsIn).map(({ name }) => name));
}

/** Keeping the files would not help these, since the folder gains one. */
export function patternWarnings(sources: readonly SourceFile[]): Diagnostic[] {
  const detail = "Converting changes which files match it, so the next plan may show changes that come of that.";
  return sources.flatMap((source) =>
    mentionsIn(source)
      .filter(({ name }) => name.includes("*"))
      .map(({ start, end }) => warning("A pattern may match this folder's .tf files", detail, { source, start, end })),
  );
}
