import { diagnosticsOf } from "../../base/diagnostics.ts";
import { styleFor } from "../../ui/style.ts";
import type { View } from "../../ui/view/view.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";

async function openView({ stdout, stderr, clock, color }: Context, args: Arguments): Promise<View> {
  const options = {
    stdout,
    stderr,
    clock,
    style: styleFor(stdout, color),
    compactWarnings: args.boolean("compact-warnings"),
  };
  if (args.boolean("json")) return new (await import("../../ui/view/json.ts")).JsonView(options);
  return new (await import("../../ui/view/text.ts")).TextView(options);
}

/** Runs a command whose every word goes through a view, errors included. */
export async function withView(
  outer: Context,
  args: Arguments,
  work: (context: Context, view: View) => Promise<number>,
): Promise<number> {
  const view = await openView(outer, args);
  const context: Context = {
    ...outer,
    mayAsk: outer.mayAsk && !args.boolean("json"),
    emit: (event) => (event.type === "log" ? outer.emit(event) : view.event(event)),
    print: (message = "") => view.event({ type: "notice", message }),
    report: (diagnostics) => view.diagnostics(diagnostics),
    ask(question) {
      view.flush();
      return outer.ask(question);
    },
  };
  try {
    return await work(context, view);
  } catch (thrown) {
    view.diagnostics(diagnosticsOf(thrown));
    return 1;
  } finally {
    view.close();
  }
}
