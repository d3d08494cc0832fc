/** `moved`, `removed` and `import` blocks. */
import { formatPattern } from "../../base/address.ts";
import type { Import, Module, MovedBlock, Removed } from "../../config/load/model.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { BodyBlock } from "../../hcl/body.ts";
import { builtInName } from "../../hcl/references.ts";
import { formatTraversal } from "../../hcl/static.ts";
import { STRING } from "../../values/type.ts";
import { applySteps, lookUp, targetOf } from "./access.ts";
import { argument, expression, unwrapped } from "./expressions.ts";
import { quoted } from "./literals.ts";
import { Options, providerConfig, repeated } from "./options.ts";
import type { Code } from "./typing.ts";
import { keep, type Statement, type Writer } from "./writer.ts";

/** The constant, if the address is that of a whole block. */
const addressed = (writer: Writer, address: string): string =>
  writer.draft.constants.get(address)?.text ?? quoted(address);

export function movedStatement(writer: Writer, { from, to }: MovedBlock): Statement {
  return { code: { text: writer.call("moved", quoted(formatPattern(from)), addressed(writer, formatPattern(to))) } };
}

export function removedStatement(writer: Writer, { from, destroy, provisioners }: Removed): Statement {
  if (provisioners.length > 0) keep("it has a provisioner");
  const address = quoted(formatPattern(from));
  const text =
    destroy === false
      ? writer.call("forget", address)
      : writer.call("removed", address, destroy && "{ destroy: true }");
  return { code: { text } };
}

/** Whether it is sure to be a map or a set of strings. Of anything else, `each` and an import make different keys. */
function isKeyed(module: Module, given: Expression): boolean {
  const node = unwrapped(given);
  if (node.kind === "object") return true;
  if (node.kind === "for") return node.key !== undefined;
  if (node.kind === "call") {
    const [list] = node.args;
    const isText = (item: Expression): boolean => item.kind === "literal" && item.value.kind === "string";
    if (builtInName(node) === "toset") return list?.kind === "tuple" && list.items.every(isText);
    return ["tomap", "merge", "zipmap"].includes(builtInName(node));
  }
  if (node.kind !== "traversal" || node.steps.length !== 1) return false;
  const name = targetOf(node).address.slice(node.root.length + 1);
  const local = node.root === "local" ? module.locals.get(name) : undefined;
  if (local) return isKeyed(module, local.value);
  const type = node.root === "var" ? module.variables.get(name)?.constraint.type : undefined;
  return type?.kind === "map" || (type?.kind === "set" && type.element.kind === "string");
}

/** Each key stays a key, which it would not as a member. */
function importTarget(writer: Writer, node: Expression): Code {
  if (node.kind === "traversal") return { text: writer.call("reference", quoted(formatTraversal(node))) };
  if (node.kind !== "access") keep("its address cannot be read");
  const start = node.source.kind === "traversal" ? writer.draft.constants.get(formatTraversal(node.source)) : undefined;
  return node.steps.reduce(
    (code, step) => {
      if (step.kind !== "index") return applySteps(writer, code, [step]);
      return lookUp(writer, code, { kind: "literal", value: step.key, range: step.range });
    },
    start ?? importTarget(writer, node.source),
  );
}

export function importStatement(writer: Writer, declared: Import, block: BodyBlock): Statement {
  const { to, by, value, forEach, provider, target } = declared;
  if (forEach && !isKeyed(writer.draft.module, forEach)) keep("its for_each may be a list");
  const options = new Options(writer, block);
  const args = repeated(writer, declared, [`${target.resource.name}_import`], options, () => {
    const node = to.expression;
    options.add("provider", provider && providerConfig(writer, provider));
    return [
      node.kind === "traversal" ? addressed(writer, formatTraversal(node)) : importTarget(writer, node).text,
      by === "id" ? argument(writer, value, { type: STRING }) : `{ identity: ${expression(writer, value).text} }`,
    ];
  });
  return { code: { text: writer.call("imported", ...args, options.text) } };
}
