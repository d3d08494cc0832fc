/** The flags that plan, apply, destroy, refresh and import share. */
import { DiagnosticError, diagnosticsOf, error, fail } from "../../base/diagnostics.ts";
import type { PlanOptions } from "../../engine/planning/draft.ts";
import { parseInstanceAddress, parsePattern } from "../../hcl/addresses.ts";
import { INPUT_FLAG, LOCK_FLAGS, STATE_PATH_FLAGS, VARIABLE_FLAGS } from "../command.ts";
import type { Arguments, Flags } from "../flags.ts";

export const RUN_FLAGS: Flags = {
  ...VARIABLE_FLAGS,
  ...INPUT_FLAG,
  ...LOCK_FLAGS,
  ...STATE_PATH_FLAGS,
  parallelism: { value: "N", help: "How many provider calls may run at once. The default is 10." },
  "compact-warnings": { help: "Show only the summaries of warnings." },
};

export const REFRESH_FLAGS: Flags = {
  target: {
    value: "ADDRESS",
    help: "Limit the run to this module, resource or instance and what it needs. May be repeated.",
  },
  ...RUN_FLAGS,
  json: { help: "Print a stream of JSON events." },
};

export const DESTROY_FLAGS: Flags = {
  refresh: { help: "With =false, trust the state and do not read objects first." },
  ...REFRESH_FLAGS,
  "retry-in-doubt": { help: "Take it that the creates in doubt left nothing behind, and send them again." },
};

export const PLAN_FLAGS: Flags = {
  destroy: { help: "Plan to destroy everything." },
  "refresh-only": { help: "Only bring the state up to date with the real objects." },
  replace: { value: "ADDRESS", help: "Replace this instance even if it has not changed. May be repeated." },
  ...DESTROY_FLAGS,
  invoke: { refused: "Tandem does not have actions." },
};

export const APPLYING_FLAGS: Flags = {
  "auto-approve": { help: "Apply without asking." },
  report: { value: "FILE.html", help: "Write a page that shows where the run's time went." },
};

export function parseAddress<T>(what: string, text: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (thrown) {
    throw new DiagnosticError(
      diagnosticsOf(thrown).map(({ summary, detail }) => error(`Invalid ${what} "${text}"`, detail ?? summary)),
    );
  }
}

export function planOptions(args: Arguments): PlanOptions {
  const refreshOnly = args.boolean("refresh-only");
  const refresh = args.boolean("refresh", true);
  const mode = args.boolean("destroy") ? "destroy" : refreshOnly ? "refresh-only" : "normal";
  const replace = args
    .strings("replace")
    .map((text) => parseAddress("force-replace address", text, parseInstanceAddress));
  if (refreshOnly && mode === "destroy")
    fail("Incompatible plan mode options", "Use either -destroy or -refresh-only.");
  if (refreshOnly && !refresh)
    fail("Incompatible refresh options", "-refresh-only with -refresh=false would do nothing.");
  if (replace.length > 0 && mode !== "normal") fail("Unsupported plan mode", `-replace cannot be used with -${mode}.`);
  const unmanaged = replace.find((address) => address.mode !== "managed");
  if (unmanaged) fail(`Invalid force-replace address "${unmanaged.text}"`, "Only managed resources can be replaced.");
  const targets = args.strings("target").map((text) => parseAddress("target", text, parsePattern));
  return { mode, refresh, replace, targets, retryInDoubt: args.boolean("retry-in-doubt") };
}
