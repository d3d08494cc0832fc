/** HTML in which whatever is interpolated is text, unless it was itself made here. */

export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Part = string | number | Html | readonly Html[];

function sourceOf(part: Part): string {
  if (part instanceof Html) return part.source;
  if (typeof part === "object") return part.map(sourceOf).join("");
  return String(part).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

export function html(literals: TemplateStringsArray, ...parts: readonly Part[]): Html {
  return new Html(literals.reduce((source, literal, i) => source + sourceOf(parts[i - 1]!) + literal));
}
