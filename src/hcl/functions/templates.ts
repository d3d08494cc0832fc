import { convert } from "../../values/convert.ts";
import { goQuote } from "../../values/go-quote.ts";
import { DYNAMIC, STRING } from "../../values/type.ts";
import { isMapping } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { anyParam, reject, stringParam, textOf } from "./arguments.ts";
import type { FunctionTable } from "./arguments.ts";
import { readText } from "./files.ts";
import { revealing } from "./function.ts";
import type { FunctionContext } from "./function.ts";

const IDENTIFIER = /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u;

/** Rendering is synchronous, so one flag tells whether this call comes from inside a template. */
let rendering = false;

function render(text: string, filename: string, vars: Value, context: FunctionContext): Value {
  if (!isMapping(vars)) reject("invalid vars value: must be a map", 1);
  for (const name of vars.entries.keys()) {
    if (!IDENTIFIER.test(name))
      reject(`invalid template variable name ${revealing(goQuote(name))}: must be an identifier`, 1);
  }
  if (rendering) reject("cannot call templatefile or templatestring from inside another template");
  rendering = true;
  try {
    return context.renderTemplate(text, filename, vars.entries);
  } finally {
    rendering = false;
  }
}

export const templateFunctions: FunctionTable = {
  templatefile: {
    parameters: [stringParam("path"), anyParam("vars")],
    returns: DYNAMIC,
    mayReturnNull: true,
    run: ([path, vars], context) => render(readText(textOf(path), context), textOf(path), vars!, context),
  },
  templatestring: {
    parameters: [stringParam("template"), anyParam("vars")],
    returns: STRING,
    run: ([text, vars], context) => convert(render(textOf(text), "<templatestring argument>", vars!, context), STRING),
  },
};
