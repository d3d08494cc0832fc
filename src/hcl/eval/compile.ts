/** Turns an expression into a closure, once. */
import { stringValue } from "../../values/value.ts";
import type { Expression, JsonString } from "../ast.ts";
import { jsonTemplate } from "../parse.ts";
import { compileAccess, compileTraversal } from "./access.ts";
import { compileCall } from "./calls.ts";
import { compileConditional } from "./conditional.ts";
import { compileObject, compileTuple } from "./constructors.ts";
import { reportThrown } from "./frame.ts";
import type { Compiled } from "./frame.ts";
import { compileFor } from "./loops.ts";
import { compileOperation, compileUnary } from "./operators.ts";
import { compileJoin, compileTemplate } from "./templates.ts";

export function compile(node: Expression): Compiled {
  switch (node.kind) {
    case "literal":
      return () => node.value;
    case "traversal":
      return compileTraversal(node);
    case "access":
      return compileAccess(node);
    case "call":
      return compileCall(node);
    case "tuple":
      return compileTuple(node);
    case "object":
      return compileObject(node);
    case "for":
      return compileFor(node);
    case "conditional":
      return compileConditional(node);
    case "operation":
      return compileOperation(node);
    case "unary":
      return compileUnary(node);
    case "template":
      return compileTemplate(node);
    case "join":
      return compileJoin(node);
    case "parentheses":
    case "interpolation":
      return compile(node.inner);
    case "json-string":
      return compileJsonString(node);
  }
}

function compileJsonString(node: JsonString): Compiled {
  let template: Compiled | undefined;
  return (frame) => {
    if (!frame.scope) return stringValue(node.text);
    try {
      template ??= compile(jsonTemplate(node));
    } catch (thrown) {
      return reportThrown(frame, thrown, node.range);
    }
    return template(frame);
  };
}

const compiledRoots = new WeakMap<Expression, Compiled>();

export function compiled(expression: Expression): Compiled {
  let run = compiledRoots.get(expression);
  if (!run) compiledRoots.set(expression, (run = compile(expression)));
  return run;
}
