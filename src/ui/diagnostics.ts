/** Errors and warnings, laid out as Terraform lays them out. */
import type { Diagnostic } from "../base/diagnostics.ts";
import type { JsonObject } from "../base/json.ts";
import { positionAt } from "../base/source.ts";
import type { SourceFile, SourceRange } from "../base/source.ts";
import { plural } from "../base/text.ts";
import { excerptOf } from "./excerpt.ts";
import { oneLine, paint, printable, wrap } from "./style.ts";
import type { Style } from "./style.ts";

export interface Streams {
  readonly stdout: { write(text: string): unknown };
  readonly stderr: { write(text: string): unknown };
}

/** Warnings go first, to standard output, with those alike folded into one. Errors go to standard error. */
export function writeDiagnostics(
  diagnostics: readonly Diagnostic[],
  { stdout, stderr }: Streams,
  style: Style,
  compactWarnings = false,
): void {
  const errors = diagnostics.filter(({ severity }) => severity === "error").sort(bySource);
  const warnings = groupAlike(diagnostics.filter(({ severity }) => severity === "warning").sort(bySource));
  if (warnings.length > 0) {
    const compact = compactWarnings && errors.length === 0;
    stdout.write(compact ? renderCompact(warnings, style) : warnings.map((all) => renderAlike(all, style)).join(""));
  }
  if (errors.length > 0) stderr.write(errors.map((diagnostic) => renderDiagnostic(diagnostic, style)).join(""));
}

function bySource({ subject: a }: Diagnostic, { subject: b }: Diagnostic): number {
  if (!a || !b) return Number(Boolean(a)) - Number(Boolean(b));
  return a.source.name === b.source.name ? a.start - b.start : a.source.name < b.source.name ? -1 : 1;
}

/** A warning with no place in the source, or from a check block, says something of its own each time. */
function groupAlike(warnings: readonly Diagnostic[]): Diagnostic[][] {
  const groups = new Map<unknown, Diagnostic[]>();
  for (const warning of warnings) {
    const key = warning.subject && !warning.summary.startsWith("Check block") ? warning.summary : warning;
    if (groups.has(key)) groups.get(key)!.push(warning);
    else groups.set(key, [warning]);
  }
  return [...groups.values()];
}

function renderAlike(alike: readonly Diagnostic[], style: Style): string {
  const [first, others] = [alike[0]!, alike.length - 1];
  if (others === 0) return renderDiagnostic(first, style);
  const more = `(and ${others === 1 ? "one more similar warning" : plural(others, "more similar warning")} elsewhere)`;
  return renderDiagnostic({ ...first, detail: first.detail ? `${first.detail}\n\n${more}` : more }, style);
}

function renderCompact(groups: readonly Diagnostic[][], style: Style): string {
  const entries = groups.map((alike) => {
    const { summary, subject } = alike[0]!;
    const more = alike.length > 1 ? ` (and ${alike.length - 1} more)` : "";
    return `- ${oneLine(summary)}\n${subject ? `  on ${placeOf(subject)}${more}\n` : ""}`;
  });
  const heading = paint(style, "Warnings:", "bold", "yellow");
  return `\n${heading}\n\n${entries.join("")}\nLeave out -compact-warnings to see them in full.\n`;
}

function placeOf({ source, start }: SourceRange): string {
  return `${oneLine(source.name)} line ${positionAt(source, start).line}`;
}

function labelOf({ severity }: Diagnostic): string {
  return severity === "error" ? "Error" : "Warning";
}

export function diagnosticHeadline(diagnostic: Diagnostic): string {
  return `${labelOf(diagnostic)}: ${diagnostic.summary}`;
}

/** Ends in a newline. With colour it has a rule down its left side; without, a blank line above. */
export function renderDiagnostic(diagnostic: Diagnostic, style: Style): string {
  const ink = diagnostic.severity === "error" ? "red" : "yellow";
  const summary = printable(diagnostic.summary).split("\n");
  const lines = summary.map((line) => paint(style, line, "bold"));
  lines[0] = paint(style, `${labelOf(diagnostic)}: `, "bold", ink) + lines[0];

  const place = renderPlace(diagnostic, style);
  if (place.length > 0) lines.push("", ...place);
  if (diagnostic.deprecatedAt) lines.push("", `  The deprecation originates from ${oneLine(diagnostic.deprecatedAt)}`);
  if (diagnostic.detail) lines.push("", wrap(printable(diagnostic.detail), style.width - (style.color ? 3 : 1)));

  const body = lines.join("\n");
  if (!style.color) return `\n${body}\n`;
  const ruled = body.split("\n").map((line) => `${paint(style, "│", ink)} ${line}\n`);
  return `${paint(style, "╷", ink)}\n${ruled.join("")}${paint(style, "╵", ink)}\n`;
}

function renderPlace({ root, address, subject, values, comparison }: Diagnostic, style: Style): string[] {
  const lines = address ? [`  with ${oneLine(address)}${subject ? "," : ""}`] : [];
  if (root !== undefined) lines.unshift(`  in root ${oneLine(root)}${address || subject ? "," : ""}`);
  if (!subject) return lines;

  const { context, firstLine, code, highlight } = excerptOf(subject);
  lines.push(`  on ${placeOf(subject)}${context ? `, in ${oneLine(context)}` : ""}:`);
  let offset = 0;
  code.split("\n").forEach((line, i) => {
    const [from, to] = highlight.map((at) => Math.max(at - offset, 0));
    const marked = paint(style, printable(line.slice(from, to)), "underline");
    const text = printable(line.slice(0, from)) + marked + printable(line.slice(to));
    lines.push(`${String(firstLine + i).padStart(4)}: ${text}`);
    offset += line.length + 1;
  });

  const notes = comparison?.warning ? [`Warning: ${comparison.warning}`] : [];
  const hasDiff = comparison !== undefined && comparison.lines.length > 0;
  if (hasDiff) notes.push("Diff:", "--- actual", "+++ expected", ...comparison.lines.map(printable));
  for (const { traversal, statement } of hasDiff ? [] : (values ?? [])) {
    const [first, ...rest] = printable(statement).split("\n");
    notes.push(`${paint(style, oneLine(traversal), "bold")} ${first}`, ...rest.map((line) => `  ${line}`));
  }
  if (notes.length > 0) lines.push(`    ${paint(style, "├────────────────", "grey")}`);
  return [...lines, ...notes.map((note) => `    ${paint(style, "│", "grey")} ${note}`), ...(hasDiff ? [""] : [])];
}

/** The form used by `validate -json` and the event stream. */
export function diagnosticToJson(diagnostic: Diagnostic): JsonObject {
  const { severity, summary, detail, address, subject, values, deprecatedAt, comparison } = diagnostic;
  const json = { severity, summary, detail: detail ?? "", address, root: diagnostic.root };
  if (!subject) return json;
  const { source, start, end } = subject;
  const { context, firstLine, code, highlight } = excerptOf(subject);
  return {
    ...json,
    range: { filename: source.name, start: positionToJson(source, start), end: positionToJson(source, end) },
    snippet: {
      context: context ?? null,
      code,
      start_line: firstLine,
      highlight_start_offset: byteOffset(code, highlight[0]),
      highlight_end_offset: byteOffset(code, highlight[1]),
      values: (values ?? []).map(({ traversal, statement }) => ({ traversal, statement })),
      test_assertion_expr: comparison && {
        lhs: comparison.actual,
        rhs: comparison.expected,
        warning: comparison.warning ?? "",
        show_verbose: false,
      },
    },
    deprecation_origin_description: deprecatedAt,
  };
}

function positionToJson(source: SourceFile, offset: number): JsonObject {
  return { ...positionAt(source, offset), byte: byteOffset(source.text, offset) };
}

function byteOffset(text: string, offset: number): number {
  return Buffer.byteLength(text.slice(0, offset));
}
