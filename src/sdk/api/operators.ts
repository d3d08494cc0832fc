/** Terraform's operators, for references. JavaScript's own cannot wait for a value. */
import type { Operator } from "../recording.ts";
import { expression } from "./recorder.ts";
import type { Flag, Input, Numeric, Ref, Untyped } from "./types.ts";

type Chain<Operand, Result> = (first: Input<Operand>, ...rest: readonly Input<Operand>[]) => Ref<Result>;
type Comparison<Operand> = (left: Input<Operand>, right: Input<Operand>) => Ref<boolean>;

function binary(name: string, operator: Operator): (...operands: readonly unknown[]) => never {
  return (...operands) => {
    if (operands.length < 2) throw new TypeError(`${name} needs two operands.`);
    return expression(name, (encoder) => ({ kind: "operation", operator, operands: encoder.terms(operands) }));
  };
}

function unary(name: string, operator: "!" | "-"): (operand: unknown) => never {
  return (operand) =>
    expression(name, (encoder) => ({ kind: "unary", operator, operand: encoder.term(operand, "The operand") }));
}

export const and: Chain<Flag, boolean> = binary("and", "&&");
export const or: Chain<Flag, boolean> = binary("or", "||");
export const not: (operand: Input<Flag>) => Ref<boolean> = unary("not", "!");

/** As in Terraform, values of different types are never equal. */
export const eq: Comparison<unknown> = binary("eq", "==");
export const ne: Comparison<unknown> = binary("ne", "!=");
export const lt: Comparison<Numeric> = binary("lt", "<");
export const lte: Comparison<Numeric> = binary("lte", "<=");
export const gt: Comparison<Numeric> = binary("gt", ">");
export const gte: Comparison<Numeric> = binary("gte", ">=");

export const add: Chain<Numeric, number> = binary("add", "+");
export const subtract: Chain<Numeric, number> = binary("subtract", "-");
export const multiply: Chain<Numeric, number> = binary("multiply", "*");
export const divide: Chain<Numeric, number> = binary("divide", "/");
export const modulo: Chain<Numeric, number> = binary("modulo", "%");
export const negate: (operand: Input<Numeric>) => Ref<number> = unary("negate", "-");

/** `condition ? whenTrue : whenFalse`. An error in the branch that is not taken does not count. */
export function when(condition: Input<Flag>, whenTrue: unknown, whenFalse: unknown): Untyped;
export function when<T>(condition: Input<Flag>, whenTrue: Input<T>, whenFalse: Input<T>): Ref<T>;
export function when(condition: unknown, whenTrue: unknown, whenFalse: unknown): unknown {
  return expression("when", (encoder) => ({
    kind: "conditional",
    condition: encoder.term(condition, "The condition"),
    whenTrue: encoder.term(whenTrue, "The first result"),
    whenFalse: encoder.term(whenFalse, "The second result"),
  }));
}
