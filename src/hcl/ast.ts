/** The syntax tree that both the native and the JSON syntax parse to. Nodes are immutable. */
import type { SourceRange } from "../base/source.ts";
import type { Value } from "../values/value.ts";
import type { HclFunction } from "./functions/function.ts";

/** `.name`, or `[key]` with a literal key. */
export type TraversalStep =
  | { readonly kind: "attribute"; readonly name: string; readonly range: SourceRange }
  | { readonly kind: "index"; readonly key: Value; readonly range: SourceRange };

/** `var.sizes["small"].cpu`: a name, and the steps after it that are plain from the text. */
export interface Traversal {
  readonly kind: "traversal";
  readonly root: string;
  /** Without the root. */
  readonly steps: readonly TraversalStep[];
  readonly range: SourceRange;
}

export interface Literal {
  readonly kind: "literal";
  readonly value: Value;
  readonly range: SourceRange;
}

export type AccessStep =
  | TraversalStep
  | { readonly kind: "computed"; readonly key: Expression; readonly range: SourceRange }
  /** `[*]` or `.*`, with the steps that apply to each element. */
  | { readonly kind: "splat"; readonly each: readonly AccessStep[]; readonly range: SourceRange };

/** Steps applied to any expression. A traversal's own static steps stay in `source`. */
export interface Access {
  readonly kind: "access";
  readonly source: Expression;
  readonly steps: readonly AccessStep[];
  readonly range: SourceRange;
}

export interface FunctionCall {
  readonly kind: "call";
  /** With its namespace, as in `provider::time::rfc3339_parse`. */
  readonly name: string;
  readonly nameRange: SourceRange;
  readonly args: readonly Expression[];
  /** The last argument is followed by `...`. */
  readonly expandsLast: boolean;
  /** Stands in for looking `name` up, in a call that another front end made. */
  readonly implementation?: HclFunction;
  readonly range: SourceRange;
}

export interface TupleConstructor {
  readonly kind: "tuple";
  readonly items: readonly Expression[];
  readonly range: SourceRange;
}

export interface ObjectItem {
  /** A bare name here is that name, not a reference. */
  readonly key: Expression;
  readonly value: Expression;
}

export interface ObjectConstructor {
  readonly kind: "object";
  readonly items: readonly ObjectItem[];
  /** In JSON a repeated key is an error; in the native syntax the last one wins. */
  readonly json?: boolean;
  readonly range: SourceRange;
}

export interface ForExpression {
  readonly kind: "for";
  readonly keyName?: string;
  readonly valueName: string;
  readonly collection: Expression;
  /** Present when the result is an object. */
  readonly key?: Expression;
  readonly value: Expression;
  readonly condition?: Expression;
  readonly grouped: boolean;
  /** Another front end made it of a `dynamic` block, whose content may never be evaluated. */
  readonly dormant?: boolean;
  readonly range: SourceRange;
}

export interface Conditional {
  readonly kind: "conditional";
  readonly condition: Expression;
  readonly whenTrue: Expression;
  readonly whenFalse: Expression;
  readonly range: SourceRange;
}

export type BinaryOperator = "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "%";

/** Operators of one precedence, applied from left to right. Held flat, so that a long sum is not a deep tree. */
export interface OperatorExpression {
  readonly kind: "operation";
  readonly first: Expression;
  readonly rest: readonly { readonly operator: BinaryOperator; readonly operand: Expression }[];
  readonly range: SourceRange;
}

export interface Unary {
  readonly kind: "unary";
  readonly operator: "-" | "!";
  readonly operand: Expression;
  readonly range: SourceRange;
}

/** Parts joined into a string. A template of text alone parses to a `Literal`. */
export interface Template {
  readonly kind: "template";
  readonly parts: readonly Expression[];
  readonly range: SourceRange;
}

/** `(inner)` and `"${inner}"` give the value unchanged. `join` is `%{ for }`: it joins the strings that `inner` gives. */
export interface Wrapper {
  readonly kind: "parentheses" | "interpolation" | "join";
  readonly inner: Expression;
  readonly range: SourceRange;
}

/** A template when evaluated in a scope, plain text when read as a constant, an expression when read statically. */
export interface JsonString {
  readonly kind: "json-string";
  readonly text: string;
  readonly range: SourceRange;
}

export type Expression =
  | Literal
  | Traversal
  | Access
  | FunctionCall
  | TupleConstructor
  | ObjectConstructor
  | ForExpression
  | Conditional
  | OperatorExpression
  | Unary
  | Template
  | Wrapper
  | JsonString;
