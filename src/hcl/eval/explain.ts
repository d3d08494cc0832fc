/** Runs compiled code, and turns its faults into diagnostics that say what each reference held. */
import { DiagnosticError, fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { compareStrings, plural } from "../../base/text.ts";
import { typeName } from "../../values/type-name.ts";
import { CONCEALING, isMapping, isSequence } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { Traversal } from "../ast.ts";
import { formatLiteral } from "../literal.ts";
import { references } from "../references.ts";
import type { Scope } from "../scope.ts";
import { formatTraversal } from "../static.ts";
import { compileTraversal } from "./access.ts";
import { newFrame } from "./frame.ts";
import type { Compiled, EvaluationFault, Frame } from "./frame.ts";
import { LimitExceeded, withinLimits } from "./limits.ts";

const MAX_ERRORS = 50;
const MAX_VALUES = 20;
const MAX_SHOWN_LENGTH = 200;

function describeValue(value: Value): string {
  if (value.marks !== 0) return value.marks & CONCEALING ? "has a sensitive value" : "has an ephemeral value";
  const type = typeName(value.type);
  if (value.kind === "unknown") {
    if (value.type.kind === "dynamic") return "will be known only after apply";
    return `is ${type.startsWith("o") ? "an" : "a"} ${type}, known only after apply`;
  }
  if (isMapping(value) || isSequence(value)) {
    const size = isMapping(value) ? value.entries.size : value.items.length;
    if (value.kind === "object") return `is object with ${size === 0 ? "no attributes" : plural(size, "attribute")}`;
    return size === 0 ? `is empty ${type}` : `is ${type} with ${plural(size, "element")}`;
  }
  const text = formatLiteral(value);
  return `is ${text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}...` : text}`;
}

/** The longest start of the reference that has a value. */
function describeReference(reference: Traversal, frame: Frame): [traversal: string, statement: string] | undefined {
  for (let count = reference.steps.length; count >= 0; count--) {
    const start =
      count === reference.steps.length ? reference : { ...reference, steps: reference.steps.slice(0, count) };
    const probe = { ...frame, faults: [] as EvaluationFault[] };
    const value = compileTraversal(start)(probe);
    const [fault] = probe.faults;
    if (!fault) return [formatTraversal(start), describeValue(value)];
    const failedStep = start.steps.findIndex((step) => step.range === fault.diagnostic.subject);
    if (!fault.expression || failedStep < 0) break;
    count = failedStep + 1;
  }
  return undefined;
}

/** What the references in `fault.expression` held. Marked values are named, never shown. */
export function referenceValues({ expression, frame }: Omit<EvaluationFault, "diagnostic">): Diagnostic["values"] {
  const found = expression ? references(expression).slice(0, MAX_VALUES) : [];
  const statements = new Map(found.map((each) => describeReference(each, frame)).filter((pair) => pair !== undefined));
  if (statements.size === 0) return undefined;
  return Array.from(statements, ([traversal, statement]) => ({ traversal, statement })).sort((a, b) =>
    compareStrings(a.traversal, b.traversal),
  );
}

/** A loop makes the same mistake once for each element. The first is enough. */
function distinct(faults: readonly EvaluationFault[]): EvaluationFault[] {
  const byPlace = new Map<string, EvaluationFault>();
  for (const fault of faults) {
    const { summary, detail, subject } = fault.diagnostic;
    const place = `${subject?.source.name}:${subject?.start}:${summary}:${detail}`;
    if (!byPlace.has(place) && byPlace.set(place, fault).size >= MAX_ERRORS) break;
  }
  return [...byPlace.values()];
}

export function run(code: Compiled, scope: Scope | undefined, range: SourceRange): Value {
  const frame = newFrame(scope);
  let value: Value;
  try {
    value = withinLimits(code(frame));
  } catch (thrown) {
    if (thrown instanceof LimitExceeded) fail("Value too large", `This ${thrown.message}, which is the limit.`, range);
    if (!(thrown instanceof RangeError)) throw thrown;
    fail("Value too large", "This gives a value that is too long or too deeply nested to work with.", range);
  }
  if (frame.faults.length === 0) return value;
  throw new DiagnosticError(
    distinct(frame.faults).map((fault) => ({
      ...fault.diagnostic,
      values: fault.diagnostic.values ?? referenceValues(fault),
    })),
  );
}
