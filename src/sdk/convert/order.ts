/** The order of a program's statements: that of the files, except that whatever is used comes before its use. */
import type { Expression } from "../../hcl/ast.ts";
import { references } from "../../hcl/references.ts";
import { asTraversal, formatTraversal } from "../../hcl/static.ts";
import { targetOf } from "./access.ts";
import { attributeOf, type Unit } from "./units.ts";

const FIRST = ["terraform", "variable", "provider"];

function providersNamedIn(node: Expression | undefined): string[] {
  if (!node) return [];
  if (node.kind === "object") return node.items.flatMap(({ value }) => providersNamedIn(value));
  const traversal = asTraversal(node) ?? (node.kind === "access" ? asTraversal(node.source) : undefined);
  return traversal ? [`provider.${formatTraversal(traversal, traversal.steps[0]?.kind === "attribute" ? 1 : 0)}`] : [];
}

/** The addresses that it mentions. Some may be those of no unit. */
export function needsOf({ kind, item }: Pick<Unit, "kind" | "item">): string[] {
  if (!("body" in item)) return references(item.expression).map((traversal) => targetOf(traversal).address);
  const providers = providersNamedIn(attributeOf(item, kind === "module" ? "providers" : "provider")?.expression);
  // A resource gets its provider's default configuration without naming it.
  const named = providers.filter((address) => kind === "module" || kind === "import" || address.split(".").length > 2);
  return [...named, ...references(item.body).map((traversal) => targetOf(traversal).address)];
}

function rankOf({ kind, layout }: Unit): number {
  if (FIRST.includes(kind)) return FIRST.indexOf(kind);
  if (kind === "output") return FIRST.length + 2;
  return FIRST.length + (layout.source.name === "main.tf" ? 0 : 1);
}

/** In a circle, the one that is reached first comes last. It does not recurse, since a chain may be of any length. */
export function inDependencyOrder(units: readonly Unit[], needs: (unit: Unit) => readonly Unit[]): Unit[] {
  const ordered: Unit[] = [];
  const seen = new Set<Unit>();
  const path: { readonly unit: Unit; readonly rest: Iterator<Unit, undefined> }[] = [];
  const enter = (unit: Unit): void => {
    if (!seen.has(unit)) path.push({ unit, rest: needs(unit).values() });
    seen.add(unit);
  };
  for (const unit of units.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    enter(unit);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { value: next } = top.rest.next();
      if (next) enter(next);
      else ordered.push(path.splice(-1)[0]!.unit);
    }
  }
  return ordered;
}
