/** The patterns of `fileset`: `*`, `**`, `?`, `[a-z]`, `[^a-z]` and `{a,b}`. */
import path from "node:path";
import { reject } from "./arguments.ts";
import type { FileReader } from "./function.ts";
import { compileRegex } from "./regex.ts";

const MAX_ALTERNATIVES = 10_000;
/** Links can form loops. */
const MAX_VISITS = 2_000_000;
const SPECIAL = /[*?[\\]/;

function malformed(): never {
  return reject("failed to glob pattern: syntax error in pattern");
}

/** Splits the first group of alternatives into whole patterns. Undefined if there is none. */
function splitBraces(pattern: string): string[] | undefined {
  const cuts: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of pattern.matchAll(/\\.|\[(?:\\.|[^\]\\])*\]|[{,}]/gs)) {
    if (token === "{" ? ++depth === 1 : token === "," && depth === 1) cuts.push(index);
    if (token !== "}" || depth === 0 || --depth > 0) continue;
    return cuts.map(
      (cut, i) => pattern.slice(0, cuts[0]) + pattern.slice(cut + 1, cuts[i + 1] ?? index) + pattern.slice(index + 1),
    );
  }
  return depth > 0 ? malformed() : undefined;
}

function alternatives(pattern: string): string[] {
  const [pending, plain] = [[pattern], [] as string[]];
  for (const next of pending) {
    const split = splitBraces(next);
    if (split) pending.push(...split);
    else plain.push(next);
    if (pending.length > MAX_ALTERNATIVES) reject(`the pattern has more than ${MAX_ALTERNATIVES} alternatives`);
  }
  return plain;
}

function literal(character: string): string {
  return `\\x{${character.codePointAt(character.startsWith("\\") ? 1 : 0)!.toString(16)}}`;
}

function nameMatcher(segment: string): (name: string) => boolean {
  const source = segment.replace(
    /\[(\^?)((?:\\.|[^\]\\])+)\]|\\.|./gsu,
    (token, negated?: string, members?: string) => {
      if (members) return `[${negated}${members.replace(/\\.|[^-]/gsu, literal)}]`;
      if (token === "[" || token === "\\") malformed();
      return token === "*" ? ".*" : token === "?" ? "." : literal(token);
    },
  );
  const regex = compileRegex(`(?s)${source}`);
  return (name) => regex.matches(name);
}

/** The regular files that match, relative to `root` and with forward slashes. */
export function glob(files: FileReader, root: string, pattern: string): string[] {
  const found: string[] = [];
  let visits = 0;
  const walk = (at: string, segments: readonly string[]): void => {
    if (++visits > MAX_VISITS) reject(`the pattern reaches more than ${MAX_VISITS} files`);
    const [segment, ...rest] = segments;
    const kind = files.kind(at);
    if (segment === undefined && kind === "file") found.push(path.relative(root, at).replaceAll(path.sep, "/"));
    if (segment === undefined || kind !== "directory") return;
    if (!SPECIAL.test(segment)) return walk(path.join(at, segment), rest);
    if (segment === "**") walk(at, rest.length > 0 ? rest : ["*"]);
    for (const name of files.list(at).filter(nameMatcher(segment))) {
      walk(path.join(at, name), segment === "**" ? segments : rest);
    }
  };
  for (const plain of alternatives(path.posix.normalize(pattern))) walk(root, plain.split("/").filter(Boolean));
  return found;
}
