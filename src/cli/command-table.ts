import type { CommandEntry } from "./command.ts";

/** By name, in alphabetical order. A subcommand's name has a space. Each is loaded only when it is run. */
export const COMMANDS: Readonly<Record<string, CommandEntry>> = {
  // a to f
  emulator: { summary: "Run a stand-in for Google Cloud on loopback", load: () => import("./commands/emulator.ts") },
  fmt: { summary: "Rewrite configuration files in the canonical layout", load: () => import("./commands/fmt.ts") },

  // g to r

  // s to z
  version: { summary: "Show the version", load: () => import("./commands/version.ts") },
};

/** Terraform's commands that Tandem does not have. */
export const UNSUPPORTED_COMMANDS: readonly string[] = [
  "login",
  "logout",
  "metadata",
  "modules",
  "query",
  "stacks",
  "test",
];
