/** HCL's expressions as calls of the SDK, which lowers them to the same expressions again. */
import type {
  BinaryOperator,
  Expression,
  ForExpression,
  FunctionCall,
  Literal,
  ObjectConstructor,
  OperatorExpression,
  Template,
  TupleConstructor,
  Unary,
} from "../../hcl/ast.ts";
import { asProviderCall, builtInName } from "../../hcl/references.ts";
import { bareKey } from "../../hcl/static.ts";
import { formatNumber } from "../../values/number.ts";
import { BOOL, DYNAMIC, listType, NUMBER, STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { resultKind, type ResultKind } from "../api/functions.ts";
import type * as operators from "../api/operators.ts";
import { MAX_OPERATIONS } from "../api/recorder.ts";
import { applySteps, iterable, listCode, reference } from "./access.ts";
import { isPlainName, numberLiteral, property, quoted, stringLiteral, templateText } from "./literals.ts";
import { ANY, type Code, fits, innerSlot, type Slot } from "./typing.ts";
import { keep, type Writer } from "./writer.ts";

const OPERATORS: Readonly<Record<BinaryOperator, readonly [name: keyof typeof operators, takes: Type, gives: Type]>> = {
  "||": ["or", BOOL, BOOL],
  "&&": ["and", BOOL, BOOL],
  "==": ["eq", DYNAMIC, BOOL],
  "!=": ["ne", DYNAMIC, BOOL],
  "<": ["lt", NUMBER, BOOL],
  "<=": ["lte", NUMBER, BOOL],
  ">": ["gt", NUMBER, BOOL],
  ">=": ["gte", NUMBER, BOOL],
  "+": ["add", NUMBER, NUMBER],
  "-": ["subtract", NUMBER, NUMBER],
  "*": ["multiply", NUMBER, NUMBER],
  "/": ["divide", NUMBER, NUMBER],
  "%": ["modulo", NUMBER, NUMBER],
};

const RESULTS: Readonly<Record<ResultKind, Type | undefined>> = {
  string: STRING,
  number: NUMBER,
  bool: BOOL,
  strings: listType(STRING),
  numbers: listType(NUMBER),
  other: undefined,
};

export function unwrapped(node: Expression): Expression {
  return node.kind === "parentheses" || node.kind === "interpolation" ? unwrapped(node.inner) : node;
}

export const sourceText = ({ range }: Expression): string => range.source.text.slice(range.start, range.end);

const isHeredoc = ({ range }: Expression): boolean => range.source.text.startsWith("<<", range.start);

/** A type constraint, as it was written. */
export function typeText(writer: Writer, node: Expression): string {
  writer.dropComments(node.range);
  const written = sourceText(node);
  if (written === "list" || written === "map") return quoted(`${written}(any)`);
  // A heredoc in a default keeps its line endings.
  return stringLiteral(written.includes("<<") ? written : written.replaceAll("\r\n", "\n"));
}

function literal(writer: Writer, node: Literal): Code {
  const { value } = node;
  if (value.kind === "string") return { text: stringLiteral(value.value, isHeredoc(node)), type: STRING, plain: true };
  if (value.kind === "bool") return { text: String(value.value), type: BOOL, plain: true };
  if (value.kind !== "number") return { text: "null", type: DYNAMIC, plain: true };
  const text = numberLiteral(value.value);
  if (text !== undefined) return { text, type: NUMBER, plain: true };
  return { text: writer.call("decimal", quoted(formatNumber(value.value))), type: NUMBER };
}

function staticKey(key: Expression): string | undefined {
  if (key.kind !== "literal") return bareKey(key);
  return key.value.kind === "string" ? key.value.value : bareKey(key);
}

/** Undefined unless JavaScript can write it as an object: every key is plain from the text, and none is repeated. */
export function staticMembers({
  items,
}: ObjectConstructor): Map<string, ObjectConstructor["items"][number]> | undefined {
  const members = new Map<string, ObjectConstructor["items"][number]>();
  for (const item of items) {
    const key = staticKey(item.key);
    if (key === undefined || members.has(key)) return undefined;
    members.set(key, item);
  }
  return members;
}

function tuple(writer: Writer, { items, range }: TupleConstructor, slot: Slot): string {
  const entries = items.map((item) => ({ text: fitted(writer, item, slot), span: item.range }));
  return writer.list("[]", entries, range);
}

/** Undefined unless it can be a JavaScript object, and each member has a slot. */
function plainObject(
  writer: Writer,
  node: ObjectConstructor,
  slotFor: (name: string) => Slot | undefined,
): string | undefined {
  const members = staticMembers(node);
  if (!members || ![...members.keys()].every(slotFor)) return undefined;
  const entries = Array.from(members, ([name, { key, value }]) => ({
    text: property(name, fitted(writer, value, slotFor(name) ?? ANY)),
    span: { start: key.range.start, end: value.range.end },
  }));
  return writer.list("{}", entries, node.range);
}

function object(writer: Writer, node: ObjectConstructor): Code {
  const text = plainObject(writer, node, () => ANY);
  if (text !== undefined) return { text, type: DYNAMIC, plain: true };
  const entries = node.items.map(({ key, value }) => {
    const name = bareKey(key);
    if (name === undefined && key.kind === "traversal") keep("a key is a reference without parentheses");
    const written = name === undefined ? fitted(writer, key, { type: STRING }) : quoted(name);
    return {
      text: `[${written}, ${write(writer, value).text}]`,
      span: { start: key.range.start, end: value.range.end },
    };
  });
  return { text: writer.call("objectOf", writer.list("[]", entries, node.range)) };
}

function template(writer: Writer, node: Template, keepsLines: boolean): Code {
  let [text, pending] = ["", ""];
  for (const part of node.parts) {
    if (part.kind === "literal" && part.value.kind === "string") pending += part.value.value;
    else
      [text, pending] = [
        `${text}${templateText(pending, keepsLines)}\${${fitted(writer, part, { type: STRING })}}`,
        "",
      ];
  }
  return { text: `${writer.sdk("text")}\`${text}${templateText(pending, keepsLines)}\``, type: STRING };
}

function operation(writer: Writer, { first, rest }: OperatorExpression): Code {
  let left = write(writer, first);
  let operands: string[] = [];
  for (const [i, { operator, operand }] of rest.entries()) {
    const [name, takes, gives] = OPERATORS[operator];
    const slot = { type: takes };
    if (operands.length === 0) operands.push((fits(left, slot) ? left : writer.untyped(left)).text);
    operands.push(fitted(writer, operand, slot));
    if (takes === gives && rest[i + 1]?.operator === operator) continue;
    [left, operands] = [{ text: writer.call(name, ...operands), type: gives }, []];
  }
  return left;
}

function unary(writer: Writer, { operator, operand }: Unary): Code {
  if (operator === "!") return { text: writer.call("not", fitted(writer, operand, { type: BOOL })), type: BOOL };
  const text = fitted(writer, operand, { type: NUMBER });
  // The sign of a zero would be lost on the way to the engine.
  if (/^\d/.test(text) && text !== "0") return { text: `-${text}`, type: NUMBER, plain: true };
  return { text: writer.call("negate", text), type: NUMBER };
}

/** `(value, key) => body`, without the parameters that the body has no use for. */
function visitor(writer: Writer, node: ForExpression, element: Type | undefined, body: () => string): string {
  const { names } = writer.draft;
  return names.lend(node.valueName, (value) =>
    names.lend(node.keyName ?? "key", (key) => {
      const withValue = () => writer.bind(node.valueName, { text: value, type: element }, body);
      const { result: inner, used: usesKey } = writer.bind(node.keyName ?? "", { text: key }, withValue);
      const parameters = usesKey ? [value, key] : inner.used ? [value] : [];
      return `(${parameters.join(", ")}) => (${inner.result})`;
    }),
  );
}

function loop(writer: Writer, node: ForExpression): Code {
  const { text: collection, element } = iterable(writer, write(writer, node.collection));
  const { key, condition } = node;
  let value: Code = { text: "" };
  const make = visitor(writer, node, element, () => {
    value = write(writer, node.value);
    return key ? `[${fitted(writer, key, { type: STRING })}, ${value.text}]` : value.text;
  });
  const filter = condition && visitor(writer, node, element, () => fitted(writer, condition, { type: BOOL }));
  if (key) return { text: writer.call(node.grouped ? "groupsOf" : "mapOf", collection, make, filter) };
  return listCode(writer.call("listOf", collection, make, filter), value);
}

function providerCall(writer: Writer, node: FunctionCall, provider: string, name: string): Code {
  const owner = writer.binding(provider);
  const schema = writer.draft.schemaOf(provider).functions.get(name);
  if (!schema || node.expandsLast || !isPlainName(name)) keep(`the bindings cannot make this call of ${node.name}`);
  const args = node.args.map((arg, i) => {
    const parameter = schema.parameters[i] ?? schema.variadic ?? keep(`${node.name} has too many arguments`);
    return fitted(writer, arg, { type: parameter.type, nullable: parameter.allowNull });
  });
  writer.calls++;
  return { text: `${owner}.functions.${name}(${args.join(", ")})`, type: schema.returns };
}

function call(writer: Writer, node: FunctionCall): Code {
  const target = asProviderCall(node);
  if (target) return providerCall(writer, node, target.provider, target.name);
  const name = builtInName(node);
  const kind = name === "convert" ? "other" : (resultKind(name) ?? keep(`there is no function named "${name}"`));
  const args = node.args.map((arg, i) => {
    const text = name === "convert" && i === 1 ? typeText(writer, arg) : write(writer, arg).text;
    return {
      text: node.expandsLast && i === node.args.length - 1 ? writer.call("spread", text) : text,
      span: arg.range,
    };
  });
  return { text: `${writer.sdk("fn")}.${name}${writer.list("()", args, node.range)}`, type: RESULTS[kind] };
}

/** What follows a reference in parentheses is neither checked against a schema nor part of a dependency. */
function accessed(writer: Writer, source: Expression): Code {
  const inner = unwrapped(source);
  const code = write(writer, inner);
  const isShielded = inner !== source && inner.kind === "traversal" && !["var", "local"].includes(inner.root);
  return isShielded && !writer.lookUp(inner.root) ? { text: writer.call("loose", code.text) } : code;
}

function write(writer: Writer, node: Expression): Code {
  switch (node.kind) {
    case "literal":
      return literal(writer, node);
    case "traversal":
      return reference(writer, node);
    case "access":
      return applySteps(writer, accessed(writer, node.source), node.steps);
    case "call":
      return call(writer, node);
    case "tuple":
      return { text: tuple(writer, node, ANY), type: DYNAMIC, plain: true };
    case "object":
      return object(writer, node);
    case "for":
      return loop(writer, node);
    case "conditional": {
      const branches = [node.whenTrue, node.whenFalse].map((branch) => write(writer, branch).text);
      return { text: writer.call("when", fitted(writer, node.condition, { type: BOOL }), ...branches) };
    }
    case "operation":
      return operation(writer, node);
    case "unary":
      return unary(writer, node);
    case "template":
      return template(writer, node, writer.layout.hasSeveralLines(node.range));
    case "join":
      return { text: `${writer.sdk("fn")}.join("", ${write(writer, node.inner).text})`, type: STRING };
    case "parentheses":
    case "interpolation":
      return write(writer, node.inner);
    case "json-string":
      return keep("it is written in JSON");
  }
}

/** Code that the compiler accepts in this slot. */
function fitted(writer: Writer, given: Expression, slot: Slot): string {
  const node = unwrapped(given);
  const { kind } = slot.type;
  if (node.kind === "tuple" && (kind === "list" || kind === "set")) return tuple(writer, node, innerSlot(slot) ?? ANY);
  const isRecord = node.kind === "object" && (kind === "map" || kind === "object");
  const members = isRecord ? plainObject(writer, node, (name) => innerSlot(slot, name)) : undefined;
  if (members !== undefined) return members;
  const code = write(writer, node);
  return (fits(code, slot) ? code : writer.untyped(code)).text;
}

/** A larger one would be evaluated by itself, where no conditional around it could pass over its errors. */
function withinLimit<T>(writer: Writer, work: () => T): T {
  const before = writer.calls;
  const result = work();
  return writer.calls - before < MAX_OPERATIONS
    ? result
    : keep(`an expression has ${MAX_OPERATIONS} operations or more`);
}

export function expression(writer: Writer, node: Expression): Code {
  return withinLimit(writer, () => write(writer, node));
}

export function argument(writer: Writer, node: Expression, slot: Slot): string {
  return withinLimit(writer, () => fitted(writer, node, slot));
}
