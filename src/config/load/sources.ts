/** Works out a call's `source` and `version`. */
import { fail, failUntilKnown } from "../../base/diagnostics.ts";
import { parseModuleSource } from "../../base/module-source.ts";
import { parseConstraints } from "../../base/versions.ts";
import type { Expression } from "../../hcl/ast.ts";
import { tryConvert } from "../../values/convert.ts";
import { STRING } from "../../values/type.ts";
import { RESTRICTING, SENSITIVE } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { Dialect } from "./dialect.ts";
import { type EarlyInputs, EarlyScope } from "./early.ts";
import type { ModuleBlock, ModuleRequest, ModuleTree } from "./model.ts";

function textOf(written: Value, { range }: Expression, argument: "source" | "version"): string | undefined {
  if (written.marks & RESTRICTING) {
    const secrecy = written.marks & SENSITIVE ? "Sensitive" : "Ephemeral";
    const summary = argument === "source" ? `${secrecy} value not allowed` : "Invalid version constraint";
    fail(summary, `A module's ${argument} is shown and stored, so it must not be sensitive or ephemeral.`, range);
  }
  const value =
    tryConvert(written, STRING) ?? fail("Unsuitable value type", `A module's ${argument} must be a string.`, range);
  if (value.kind === "unknown")
    failUntilKnown(`Unknown module ${argument}`, "It must be known before anything is planned.", range);
  return value.kind === "string" ? value.value : undefined;
}

export function requestFor(
  parent: ModuleTree,
  call: ModuleBlock,
  inputs: EarlyInputs,
  dialect?: Dialect,
): ModuleRequest {
  function early(expression: Expression, argument: "source" | "version"): string | undefined {
    // Terraform lets a branch that is not taken refer to anything, and OpenTofu does not.
    const constant = dialect === "opentofu" ? undefined : new EarlyScope(parent, inputs, "const").evaluate(expression);
    const isKnown = constant !== undefined && constant.kind !== "unknown";
    return textOf(isKnown ? constant : new EarlyScope(parent, inputs).evaluate(expression), expression, argument);
  }
  const writtenSource =
    early(call.source, "source") ?? fail("Invalid module source", "It must not be null.", call.source.range);
  const source = parseModuleSource(writtenSource, call.source.range);
  const text = call.version && early(call.version, "version");
  if (text && source.kind !== "registry") {
    fail(
      "Invalid registry module source address",
      'Only a module from a registry can have a "version".',
      call.source.range,
    );
  }
  return {
    key: [...parent.path.map(({ name }) => name), call.name].join("."),
    source,
    writtenSource,
    version: text ? { text, constraints: parseConstraints(text, "module", call.version?.range) } : undefined,
    call,
  };
}
