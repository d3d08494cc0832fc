import { limitCompiler } from "../../base/compiler-budget.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import { relevanceIn } from "../../config/relevance.ts";
import { hasChanges } from "../../engine/plan.ts";
import type { Question } from "../../service/context.ts";
import { withHeadStart } from "../../service/head-start.ts";
import type { PlannedRun } from "../../service/run.ts";
import { styleFor } from "../../ui/style.ts";
import type { View } from "../../ui/view/view.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { isLogging } from "../log.ts";

/** Logs would tear the frame, and `-no-color` or automation means that a program reads the terminal. */
function suitsLiveView({ stdout, env, color }: Context): boolean {
  const logsHere = isLogging(env) && !env.TF_LOG_PATH;
  const isWatched = stdout.isTTY === true && env.TERM !== "dumb" && !env.TF_IN_AUTOMATION && !env.CI;
  return isWatched && !logsHere && (color || Boolean(env.NO_COLOR));
}

async function openView(context: Context, args: Arguments): Promise<View> {
  const { stdout, stderr, clock, color } = context;
  const options = {
    stdout,
    stderr,
    clock,
    style: styleFor(stdout, color),
    compactWarnings: args.boolean("compact-warnings"),
  };
  if (args.boolean("json")) return new (await import("../../ui/view/json.ts")).JsonView(options);
  if (suitsLiveView(context)) return new (await import("../../ui/view/live.ts")).LiveView(options, stdout);
  return new (await import("../../ui/view/text.ts")).TextView(options);
}

/** Runs a command that plans or applies. Its every word goes through a view, errors included. */
export async function withView(
  outer: Context,
  args: Arguments,
  work: (context: Context, view: View) => Promise<number>,
): Promise<number> {
  let view = await openView(outer, args);
  // The notice of an interrupt is written straight to the terminal.
  outer.signal.addEventListener("abort", () => view.flush());
  function ask(question: Question): Promise<string> {
    view.flush();
    return outer.ask(question);
  }
  const context: Context = {
    ...outer,
    ask,
    prompt: outer.prompt && !args.boolean("json") ? ask : undefined,
    emit(event) {
      if (event.type === "phase") limitCompiler();
      if (event.type === "log" || event.type === "program-output") outer.emit(event);
      else view.event(event);
    },
    print: (message = "") => view.event({ type: "notice", message }),
    report: (diagnostics) => view.diagnostics(diagnostics),
  };
  try {
    const report = args.string("report");
    if (report !== undefined) view = (await import("./report.ts")).withReport(view, outer, report);
    // The working directory's own plugins are of no use to the roots beneath it.
    if (args.boolean("all")) return await work(context, view);
    return await withHeadStart(context, (started) => work(started, view));
  } catch (thrown) {
    view.diagnostics(diagnosticsOf(thrown));
    return 1;
  } finally {
    view.close();
  }
}

export function showPlan(view: View, { plan, project, engine }: PlannedRun): void {
  if (plan && (!plan.errored || hasChanges(plan)))
    view.plan(plan, engine.schema, relevanceIn(project.configuration, plan, engine.schema));
}
