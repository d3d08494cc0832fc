/** The flags that plan, apply, destroy, refresh and import share. */
import type { AddressPattern } from "../../base/address.ts";
import { fail } from "../../base/diagnostics.ts";
import {
  parseActionAddress,
  parseDoubtAddress,
  parseExclusion,
  parseReplacement,
  parseTarget,
  type ChangeRequest,
  type RequestOptions,
} from "../../service/request.ts";
import type { SelectionRequest } from "../../service/selection.ts";
import { INPUT_FLAG, LOCK_FLAGS, STATE_PATH_FLAGS, stateAccess, VARIABLE_FLAGS, variablesOf } from "../command.ts";
import { type Arguments, type Flags, isBoolean } from "../flags.ts";

export const RUN_FLAGS: Flags = {
  ...VARIABLE_FLAGS,
  ...INPUT_FLAG,
  ...LOCK_FLAGS,
  ...STATE_PATH_FLAGS,
  parallelism: {
    value: "N",
    help: "The most provider calls at once. By default 10 changes, and as many reads as keep pace.",
  },
  "compact-warnings": { help: "Show only the summaries of warnings." },
  concise: { refused: "OpenTofu's shorter output is not built." },
  "consolidate-warnings": { refused: "OpenTofu's choice of how to group warnings is not built." },
  "consolidate-errors": { refused: "OpenTofu's choice of how to group errors is not built." },
  deprecation: { value: "MODULES", refused: "OpenTofu's filter for deprecation warnings is not built." },
  "show-sensitive": { refused: "A plan's text always hides sensitive values. Use show -json on a saved plan." },
};

export const REFRESH_FLAGS: Flags = {
  target: {
    value: "ADDRESS",
    help: "Limit the run to this module, resource or instance and what it needs. May be repeated.",
  },
  "target-file": { value: "FILE", help: "Like -target, with an address on each line of this file." },
  exclude: {
    value: "ADDRESS",
    help: "Leave out this module, resource or instance and what needs it. May be repeated.",
  },
  "exclude-file": { value: "FILE", help: "Like -exclude, with an address on each line of this file." },
  ...RUN_FLAGS,
  json: { help: "Print a stream of JSON events." },
};

export const DESTROY_FLAGS: Flags = {
  refresh: { help: "With =false, trust the state and do not read objects first." },
  defer: { help: "Put off what cannot be planned yet. An apply goes on in rounds until nothing is left." },
  ...REFRESH_FLAGS,
  "retry-in-doubt": {
    optionalValue: "ADDRESS",
    help: "Take it that the creates in doubt, or those at this address, left nothing behind. May be repeated.",
  },
};

export const PLAN_FLAGS: Flags = {
  destroy: { help: "Plan to destroy everything." },
  "refresh-only": { help: "Only bring the state up to date with the real objects." },
  "minimal-refresh": { help: "Plan against the state, and read only the objects that would change." },
  replace: { value: "ADDRESS", help: "Replace this instance even if it has not changed. May be repeated." },
  ...DESTROY_FLAGS,
  invoke: { value: "ADDRESS", help: "Run this action, and change nothing else." },
};

export const APPLYING_FLAGS: Flags = {
  "auto-approve": { help: "Apply without asking." },
  "suppress-forget-errors": { help: "Let a destroy succeed although destroy = false leaves objects behind." },
  report: { value: "FILE.html", help: "Write a page that shows where the run's time went." },
};

/** Addresses narrow the flag, even beside a bare one. */
function retryInDoubt(args: Arguments): RequestOptions["retryInDoubt"] {
  const addresses = args.strings("retry-in-doubt").filter((value) => !isBoolean(value));
  return addresses.length > 0 ? addresses.map(parseDoubtAddress) : args.boolean("retry-in-doubt");
}

export function runOptions(args: Arguments): RequestOptions {
  // As in Terraform, zero means the default.
  const parallelism = args.wholeNumber("parallelism") || undefined;
  return {
    ...stateAccess(args),
    variables: variablesOf(args),
    parallelism,
    retryInDoubt: retryInDoubt(args),
    suppressForgetErrors: args.boolean("suppress-forget-errors"),
  };
}

export function selectionOf(args: Arguments): SelectionRequest {
  return {
    targets: args.strings("target").map(parseTarget),
    excludes: args.strings("exclude").map(parseExclusion),
    targetFiles: args.strings("target-file"),
    excludeFiles: args.strings("exclude-file"),
  };
}

function actionToInvoke(args: Arguments, destroy: boolean): AddressPattern | undefined {
  const [first, second] = args.strings("invoke").map(parseActionAddress);
  if (!first) return undefined;
  if (second) fail("Invalid arguments", "Only one action can be invoked at a time.");
  const other = destroy
    ? "destroy"
    : ["target", "target-file", "exclude", "exclude-file", "replace"].find((flag) => args.has(flag));
  if (other) fail("Invalid arguments", `-invoke cannot be used with -${other}.`);
  return first;
}

export function planRequest(args: Arguments, destroy = args.boolean("destroy")): ChangeRequest {
  const refreshOnly = args.boolean("refresh-only");
  const refresh = args.boolean("refresh", true);
  const replace = args.strings("replace").map(parseReplacement);
  if (refreshOnly && destroy) fail("Incompatible plan mode options", "Use either -destroy or -refresh-only.");
  if (refreshOnly && !refresh)
    fail("Incompatible refresh options", "-refresh-only with -refresh=false would do nothing.");
  if (replace.length > 0 && (destroy || refreshOnly))
    fail("Unsupported plan mode", `-replace cannot be used with -${destroy ? "destroy" : "refresh-only"}.`);
  const minimal = args.boolean("minimal-refresh");
  if (minimal && (destroy || refreshOnly || !refresh))
    fail(
      "Incompatible refresh options",
      "-minimal-refresh cannot be used with -destroy, -refresh-only or -refresh=false.",
    );
  const shared = {
    ...runOptions(args),
    ...selectionOf(args),
    generateConfig: Boolean(args.string("generate-config-out")),
  };
  const invoke = actionToInvoke(args, destroy);
  const defer = args.has("defer") ? args.boolean("defer") : undefined;
  if (defer && (invoke || refreshOnly))
    fail("Incompatible plan mode options", `-defer cannot be used with -${invoke ? "invoke" : "refresh-only"}.`);
  if (invoke) return { ...shared, mode: "normal", refresh, invoke };
  if (refreshOnly) return { ...shared, mode: "refresh-only" };
  if (destroy) return { ...shared, mode: "destroy", refresh, defer };
  return { ...shared, mode: "normal", refresh: minimal ? "minimal" : refresh, replace, defer };
}
