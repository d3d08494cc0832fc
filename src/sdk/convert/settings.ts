/** What a `terraform` block holds. */
import { constantString } from "../../config/load/arguments.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { Attribute, BodyBlock } from "../../hcl/body.ts";
import { attributeEntries } from "./bodies.ts";
import { expression, staticMembers } from "./expressions.ts";
import { property, quoted } from "./literals.ts";
import { keep, type Statement, type Writer } from "./writer.ts";

const BACKEND_BLOCKS = ["exec", "workspaces"];

function constant(writer: Writer, node: Expression): string {
  const before = writer.calls;
  const holdsNoReference = (inner: Expression): boolean => {
    if (inner.kind === "tuple") return inner.items.every(holdsNoReference);
    return inner.kind === "object"
      ? inner.items.every(({ value }) => holdsNoReference(value))
      : inner.kind === "literal";
  };
  const { text } = expression(writer, node);
  return holdsNoReference(node) && writer.calls === before ? text : keep("it has a setting that is not a constant");
}

/** `blockTypes` may each appear once. */
function settingsObject(writer: Writer, block: BodyBlock, blockTypes: readonly string[]): string {
  const allowed = new Set(blockTypes);
  const entries = block.body.items().flatMap((item) => {
    if ("body" in item ? !allowed.delete(item.type) : allowed.has(item.name))
      keep("it has a setting of an unusual form");
    if (!("body" in item)) return attributeEntries([item], (node) => constant(writer, node));
    return { text: property(item.type, settingsObject(writer, item, [])), span: writer.layout.spanOf(item) };
  });
  return writer.list("{}", entries, writer.layout.spanOf(block));
}

function requirement(writer: Writer, { name, expression: node }: Attribute): string {
  const members: ReadonlyMap<string, { readonly value: Expression }> | undefined =
    node.kind === "object" ? staticMembers(node) : new Map([["version", { value: node }]]);
  if (!members || members.has("configuration_aliases")) keep("it has configuration_aliases");
  const fields = Array.from(members, ([key, { value }]) => property(key, quoted(constantString(value))));
  return writer.call("requireProvider", quoted(name), `{ ${fields.join(", ")} }`);
}

function settingCall(writer: Writer, item: Attribute | BodyBlock): string {
  if (!("body" in item)) {
    if (item.name !== "required_version") keep(`the SDK has no "${item.name}" setting`);
    if (item.expression.kind === "literal" && item.expression.value.kind === "null") keep("it is null");
    return writer.call("requireVersion", quoted(constantString(item.expression)));
  }
  const label = quoted(item.labels[0] ?? "");
  switch (item.type) {
    case "backend":
      return writer.call("backend", label, settingsObject(writer, item, BACKEND_BLOCKS));
    case "provider_meta":
      return writer.call("providerMeta", label, settingsObject(writer, item, []));
    case "encryption":
      return keep("in HCL, the state can be read without running the program");
    default:
      return keep(`the SDK has no "${item.type}" block`);
  }
}

export function settingStatement(writer: Writer, item: Attribute | BodyBlock): Statement {
  if (!("body" in item) || item.type !== "required_providers") return { code: { text: settingCall(writer, item) } };
  const required = item.body.justAttributes().attributes.values();
  const entries = Array.from(required, (entry) => ({ text: requirement(writer, entry), span: entry.range }));
  writer.prelude.push(writer.statements(entries));
  return {};
}
