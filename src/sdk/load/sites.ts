import { SourceMap } from "node:module";
import type { SourceMapPayload } from "node:module";
import { lineRange, positionAt } from "../../base/source.ts";
import type { SourceFile, SourceRange } from "../../base/source.ts";
import type { Site, Within } from "../recording.ts";

/** Gives the line of the user's source that a place in the bundle came from. */
export type Locate = (site: Site | undefined, within?: Within) => SourceRange | undefined;

export function locator(sourceMap: string): Locate {
  const payload = JSON.parse(sourceMap) as SourceMapPayload;
  const map = new SourceMap(payload);
  const files = new Map<string, SourceFile>(
    payload.sources.map((name, i) => [name, { name: decodeName(name), text: payload.sourcesContent[i] ?? "" }]),
  );
  function lineAt(site: Site | undefined): SourceRange | undefined {
    if (site && "file" in site) return exportRange(files.get(site.file), site.name);
    const entry = site && map.findEntry(site[0] - 1, site[1] - 1);
    if (!entry || !("originalSource" in entry)) return undefined;
    const source = files.get(entry.originalSource);
    if (!source) return undefined;
    const line = lineRange(source, entry.originalLine + 1);
    return { ...line, start: line.start + Math.max(0, source.text.slice(line.start, line.end).search(/\S/)) };
  }

  function describe({ names, calls }: Within): string {
    const places = calls
      .flatMap((call) => lineAt(call) ?? [])
      .map(({ source, start }) => `${source.name}:${positionAt(source, start).line}`);
    const path = names.map((name) => JSON.stringify(name)).join(" > ");
    return `${path} (made at ${[...new Set(places)].join(", called from ")})`;
  }

  return (site, within) => {
    const range = lineAt(site);
    return range && within ? { ...range, context: describe(within) } : range;
  };
}

function exportRange(source: SourceFile | undefined, name: string): SourceRange | undefined {
  const isExport = (line: string): boolean => /\bexport\b/.test(line) && line.split(/[^\w$]+/).includes(name);
  return source && lineRange(source, Math.max(0, source.text.split("\n").findIndex(isExport)) + 1);
}

/** The files that went into the bundle, from the program's folder. */
export function sourcesOf(sourceMap: string): string[] {
  return (JSON.parse(sourceMap) as SourceMapPayload).sources.map(decodeName);
}

function decodeName(url: string): string {
  return url.replace(/(%[0-9A-F]{2})+/g, (escaped) => Buffer.from(escaped.replaceAll("%", ""), "hex").toString());
}
