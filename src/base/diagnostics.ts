import { formatRange } from "./source.ts";
import type { SourceRange } from "./source.ts";

/** The two sides of a test's failed assertion, as JSON text with secrets masked. */
export interface Comparison {
  readonly actual: string;
  readonly expected: string;
  /** Their difference. Each line starts with `-`, `+` or a space. */
  readonly lines: readonly string[];
  readonly warning?: string;
}

/** Why something cannot be planned yet. Spelt as in `show -json`. */
export type DeferralReason =
  | "instance_count_unknown"
  | "resource_config_unknown"
  | "provider_config_unknown"
  | "absent_prereq"
  | "unknown"
  | "deferred_prereq"
  | "deferred_dependent";

export interface Diagnostic {
  readonly severity: "error" | "warning";
  /** A stable name, given where a program may want to react to this diagnostic. */
  readonly code?: string;
  readonly summary: string;
  readonly detail?: string;
  readonly subject?: SourceRange;
  /** In a run over many roots, the one that it concerns. The file of its `subject` is named from there. */
  readonly root?: string;
  /** The resource instance or provider configuration that it concerns. */
  readonly address?: string;
  /** The argument that a provider blames. The engine turns it into `subject`. */
  readonly attribute?: readonly (string | number)[];
  /** The deprecated output or attribute that a value came from. */
  readonly deprecatedAt?: string;
  /** What the expression's references held, such as `var.size` `is 3`. Never a sensitive value. */
  readonly values?: readonly { readonly traversal: string; readonly statement: string }[];
  /** The variable, output, resource instance or `check` block whose custom condition does not hold. */
  readonly checked?: string;
  readonly comparison?: Comparison;
  /** Under `-defer` this is no error: what it concerns is put off to a later round. */
  readonly deferral?: DeferralReason;
}

/** A failure that the user can act on. Anything else that is thrown is a bug in Tandem. */
export class DiagnosticError extends Error {
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(({ summary, detail }) => (detail ? `${summary}: ${detail}` : summary)).join("\n"));
    this.diagnostics = diagnostics;
  }
}

export function error(summary: string, detail?: string, subject?: SourceRange): Diagnostic {
  return { severity: "error", summary, detail, subject };
}

export function warning(summary: string, detail?: string, subject?: SourceRange): Diagnostic {
  return { severity: "warning", summary, detail, subject };
}

export function fail(summary: string, detail?: string, subject?: SourceRange): never {
  throw new DiagnosticError([error(summary, detail, subject)]);
}

/** For a value without which there can be no plan at all. Among many roots, the whole root then waits for it. */
export function failUntilKnown(summary: string, detail?: string, subject?: SourceRange): never {
  throw new DiagnosticError([{ ...error(summary, detail, subject), code: "not-known-yet" }]);
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some((diagnostic) => diagnostic.severity === "error");
}

export function throwIfErrors(diagnostics: readonly Diagnostic[]): void {
  if (hasErrors(diagnostics)) throw new DiagnosticError(diagnostics);
}

/** The diagnostics that a caught error carries. A bug is thrown on. */
export function diagnosticsOf(thrown: unknown): readonly Diagnostic[] {
  if (thrown instanceof DiagnosticError) return thrown.diagnostics;
  throw thrown;
}

/** For a file whose faulty line may hold a credential: the error names the place, and does not show it. */
export function withoutExcerpts(thrown: unknown): DiagnosticError {
  return new DiagnosticError(
    diagnosticsOf(thrown).map(({ subject, ...diagnostic }) =>
      subject
        ? { ...diagnostic, detail: `${formatRange(subject)}: ${diagnostic.detail ?? diagnostic.summary}` }
        : diagnostic,
    ),
  );
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** `ENOENT` and its kind. */
export function systemCode(thrown: unknown): string | undefined {
  return thrown instanceof Error && "code" in thrown && typeof thrown.code === "string" ? thrown.code : undefined;
}
