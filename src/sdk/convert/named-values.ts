/** Variables, local values, outputs and checks. */
import type { Check, OutputBlock, Variable } from "../../config/load/model.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { Attribute, BodyBlock } from "../../hcl/body.ts";
import { isPrimitiveType } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { expression, sourceText, staticMembers, typeText } from "./expressions.ts";
import { numberLiteral, quoted, stringLiteral } from "./literals.ts";
import { conditions, Options, referenceList } from "./options.ts";
import { resourceStatement } from "./resources.ts";
import { attributeOf } from "./units.ts";
import type { Statement, Writer } from "./writer.ts";

/** The constraints whose TypeScript type `variable` works out by itself. */
const SIMPLE_TYPE = /^((list|set|map)\()*(string|number|bool)\)*$/;

/** Whether it is written as plain data of just this type. */
function isPlainly(node: Expression, type: Type): boolean {
  if (node.kind === "literal") {
    const { value } = node;
    return value.kind === type.kind && (value.kind !== "number" || numberLiteral(value.value) !== undefined);
  }
  if (!("element" in type)) return false;
  if (node.kind === "tuple") return type.kind !== "map" && node.items.every((item) => isPlainly(item, type.element));
  if (node.kind !== "object" || type.kind !== "map" || !staticMembers(node)) return false;
  return node.items.every(({ value }) => isPlainly(value, type.element));
}

export function variableStatement(writer: Writer, variable: Variable, block: BodyBlock): Statement {
  const { name, description, deprecated } = variable;
  const [constraint, fallback] = ["type", "default"].map((key) => attributeOf(block, key)?.expression);
  const isSimple = constraint !== undefined && SIMPLE_TYPE.test(sourceText(constraint));
  const isTyped =
    isSimple && (!fallback || sourceText(fallback) === "null" || isPlainly(fallback, variable.constraint.type));
  const type = isTyped ? variable.constraint.type : undefined;

  const options = new Options(writer, block);
  options.add("description", description !== undefined && stringLiteral(description));
  options.add("type", constraint ? typeText(writer, constraint) : "null");
  options.add("default", fallback && expression(writer, fallback).text);
  options.add("nullable", !variable.nullable && "false");
  options.add("sensitive", variable.sensitive && "true");
  options.add("ephemeral", variable.ephemeral && "true");
  options.add("const", variable.constant && "true");
  options.add("deprecated", deprecated !== undefined && stringLiteral(deprecated));
  if (variable.validations.length > 0) {
    const validations = writer.draft.names.lend("value", (text) =>
      writer.withConstant(
        `var.${name}`,
        { text, type },
        () => `(${text}) => ${conditions(writer, variable.validations)}`,
      ),
    );
    options.add("validations", validations, "validation");
  }
  if (!isTyped) writer.imports.add("type Untyped");
  const text = `${writer.sdk("variable")}${isTyped ? "" : "<Untyped>"}(${quoted(name)}, ${options.text})`;
  return { code: { text, type }, names: [name, `${name}_var`] };
}

export function localStatement(writer: Writer, { name, expression: node }: Attribute): Statement {
  const { text, type, plain } = expression(writer, node);
  const isKnown = !plain || (type !== undefined && isPrimitiveType(type));
  return {
    code: { text: writer.call("local", quoted(name), text), type: isKnown ? type : undefined },
    names: [name, `${name}_local`],
  };
}

export function outputStatement(writer: Writer, output: OutputBlock, block: BodyBlock): Statement {
  const { description, deprecated } = output;
  const constraint = attributeOf(block, "type")?.expression;
  const value = expression(writer, output.value).text;
  const options = new Options(writer, block);
  options.add("description", description !== undefined && stringLiteral(description));
  options.add("type", constraint && typeText(writer, constraint));
  options.add("sensitive", output.sensitive && "true");
  options.add("ephemeral", output.ephemeral && "true");
  options.add("deprecated", deprecated && stringLiteral(deprecated.message));
  options.add("dependsOn", referenceList(writer, output.dependsOn));
  options.add("preconditions", conditions(writer, output.preconditions), "precondition");
  return { code: { text: writer.call("output", quoted(output.name), value, options.text) } };
}

export function checkStatement(writer: Writer, { name, assertions }: Check, block: BodyBlock): Statement {
  const { module, names } = writer.draft;
  const inner = block.body.items().find((item) => "body" in item && item.type === "data");
  const address = inner && "body" in inner ? `data.${inner.labels.join(".")}` : "";
  const data = module.resources.get(address);
  if (!inner || !("body" in inner) || !data)
    return { code: { text: writer.call("check", quoted(name), conditions(writer, assertions)) } };
  const {
    code,
    names: [wanted = data.name],
  } = resourceStatement(writer, data, inner);
  const build = names.lend(wanted, (text) => {
    const declared = writer.statements([{ text: `const ${text} = ${code.text}`, span: writer.layout.spanOf(inner) }]);
    return `() => {\n${declared}return ${writer.withConstant(address, { text, type: code.type }, () => conditions(writer, assertions))};\n}`;
  });
  return { code: { text: writer.call("check", quoted(name), build) } };
}
