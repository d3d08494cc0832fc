import { type Diagnostic, DiagnosticError, diagnosticsOf } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import type { Path } from "../../values/path.ts";
import { Secrets, secretsIn } from "../../values/secrets.ts";
import type { Value } from "../../values/value.ts";

function identityOf({ severity, summary, detail, subject, address, values }: Diagnostic): string {
  const owner = severity === "error" || !subject ? [address, values] : [];
  return JSON.stringify([severity, summary, detail, subject?.source.name, subject?.start, owner]);
}

/** The diagnostics of one phase. Many instances may fail for one reason, which is told once. */
export class Problems {
  readonly list: Diagnostic[] = [];
  readonly #seen = new Set<string>();
  #errors = 0;
  #deferred: Diagnostic[] | undefined;

  get failed(): boolean {
    return this.#errors > 0;
  }

  get isDeferring(): boolean {
    return this.#deferred !== undefined;
  }

  /** If `allowed`, holds back the errors of `work` that only say "not yet", and gives them. Their attempts still fail. */
  async deferring(allowed: boolean | undefined, work: () => Promise<unknown>): Promise<readonly Diagnostic[]> {
    const deferred: Diagnostic[] = [];
    if (allowed) this.#deferred = deferred;
    try {
      await work();
      return deferred;
    } finally {
      this.#deferred = undefined;
    }
  }

  add(diagnostics: readonly Diagnostic[]): void {
    for (const diagnostic of diagnostics) {
      const { severity } = diagnostic;
      if (this.#deferred && diagnostic.deferral && severity === "error") {
        this.#deferred.push(diagnostic);
        continue;
      }
      const key = identityOf(diagnostic);
      if (this.#seen.has(key)) continue;
      this.#seen.add(key);
      this.list.push(diagnostic);
      if (severity === "error") this.#errors++;
    }
  }

  /** Takes back the warnings that have this code. */
  withdraw(code: string): void {
    for (const diagnostic of this.list.splice(0)) {
      if (diagnostic.severity === "warning" && diagnostic.code === code) this.#seen.delete(identityOf(diagnostic));
      else this.list.push(diagnostic);
    }
  }

  /** Resolves to false, having noted why, if the work fails for a reason the user can act on. */
  async attempt(work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (thrown) {
      this.add(diagnosticsOf(thrown));
      return false;
    }
  }
}

export function asWarnings(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.map((diagnostic) => ({ ...diagnostic, severity: "warning" }));
}

/** What a provider's diagnostic is about. */
export interface Owner {
  readonly address: { readonly text: string };
  /** Marked values that the provider was given, and might quote. */
  readonly given: readonly Value[];
  rangeOf(path: Path): SourceRange | undefined;
}

/** Points a provider's diagnostic at the configuration, and takes out any secret that it quotes. */
export function attributeTo(diagnostic: Diagnostic, owner: Owner): Diagnostic {
  if (diagnostic.subject || diagnostic.address) return diagnostic;
  const secrets = new Secrets(owner.given);
  return {
    ...diagnostic,
    summary: secrets.redact(diagnostic.summary),
    detail: diagnostic.detail && secrets.redact(diagnostic.detail),
    address: owner.address.text,
    subject: owner.rangeOf(diagnostic.attribute ?? []),
  };
}

/** Throws what was caught again, with its diagnostics attributed. An interrupt belongs to nobody. */
export function rethrowFor(owner: Owner, thrown: unknown, signal: AbortSignal): never {
  if (signal.aborted && thrown === signal.reason) throw thrown;
  throw new DiagnosticError(diagnosticsOf(thrown).map((diagnostic) => attributeTo(diagnostic, owner)));
}

export function quotesSecret(text: string, values: readonly Value[]): boolean {
  const lower = text.toLowerCase();
  return values.some((value) => secretsIn(value).some((secret) => lower.includes(secret.toLowerCase())));
}
