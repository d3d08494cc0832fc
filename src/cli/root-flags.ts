/** The flags that run a command over many roots. */
import { fail } from "../base/diagnostics.ts";
import type { Arguments, Flags } from "./flags.ts";

export const ROOT_FLAGS: Flags = {
  all: { help: "Run in every root module beneath this folder, in the order of their dependencies." },
  root: {
    value: "PATH",
    help: "With -all, only the roots at or beneath this path, and their dependents. May be repeated.",
  },
  "changed-since": {
    value: "REF",
    help: "With -all, only the roots that changed since this git ref, and their dependents.",
  },
};

/** Undefined without `-all`. With it, the flags in `singleRoot` are refused. */
export function rootFilter(
  args: Arguments,
  singleRoot: readonly string[] = [],
): { readonly paths: readonly string[]; readonly changedSince?: string } | undefined {
  if (!args.boolean("all")) {
    const stray = ["root", "changed-since"].find((flag) => args.has(flag));
    if (stray) fail(`The -${stray} option needs -all`, "It picks among the roots that -all runs in.");
    return undefined;
  }
  const refused = singleRoot.find((flag) => args.has(flag));
  if (refused)
    fail(
      `The -${refused} option cannot be used with -all`,
      "It concerns one root. Run the command in that root's folder.",
    );
  return { paths: args.strings("root"), changedSince: args.string("changed-since") };
}

/** Those of plan, apply and destroy that name an address or a file in one root. */
export const SINGLE_ROOT_FLAGS = [
  "target",
  "target-file",
  "exclude",
  "exclude-file",
  "replace",
  "invoke",
  "generate-config-out",
  "state",
  "state-out",
  "backup",
];
