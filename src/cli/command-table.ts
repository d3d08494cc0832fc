import type { CommandEntry } from "./command.ts";

/** By name, in alphabetical order. A subcommand's name has a space. Each is loaded only when it is run. */
export const COMMANDS: Readonly<Record<string, CommandEntry>> = {
  // a to f
  emulator: { summary: "Run a stand-in for Google Cloud on loopback", load: () => import("./commands/emulator.ts") },
  fmt: { summary: "Rewrite configuration files in the canonical layout", load: () => import("./commands/fmt.ts") },

  // g to r
  get: { summary: "Install modules", load: () => import("./commands/get.ts") },
  graph: { summary: "Print the order between resources", load: () => import("./commands/graph.ts") },
  init: { summary: "Install modules and providers, and set up the backend", load: () => import("./commands/init.ts") },
  output: { summary: "Show output values", load: () => import("./commands/output.ts") },
  providers: { summary: "Show the providers that are required", load: () => import("./commands/providers/tree.ts") },
  "providers lock": {
    summary: "Add checksums to the lock file",
    load: async () => ({ command: (await import("./commands/providers/fetching.ts")).lock }),
  },
  "providers mirror": {
    summary: "Download providers into a mirror",
    load: async () => ({ command: (await import("./commands/providers/fetching.ts")).mirror }),
  },

  // s to z
  "state list": { summary: "List resource instances", load: () => import("./commands/state/list.ts") },
  "state mv": { summary: "Give something another address", load: () => import("./commands/state/mv.ts") },
  "state pull": { summary: "Print the state", load: () => import("./commands/state/pull.ts") },
  "state push": { summary: "Replace the state", load: () => import("./commands/state/push.ts") },
  "state replace-provider": {
    summary: "Hand resources to another provider",
    load: () => import("./commands/state/replace-provider.ts"),
  },
  "state rm": { summary: "Forget something without destroying it", load: () => import("./commands/state/rm.ts") },
  taint: {
    summary: "Mark a resource instance for replacement",
    load: async () => ({ command: (await import("./commands/taint.ts")).taint }),
  },
  untaint: {
    summary: "Take that mark off",
    load: async () => ({ command: (await import("./commands/taint.ts")).untaint }),
  },
  version: { summary: "Show the version", load: () => import("./commands/version.ts") },
  "workspace delete": {
    summary: "Delete a workspace",
    load: async () => ({ command: (await import("./commands/workspace.ts")).remove }),
  },
  "workspace list": {
    summary: "List the workspaces",
    load: async () => ({ command: (await import("./commands/workspace.ts")).list }),
  },
  "workspace new": {
    summary: "Create a workspace",
    load: async () => ({ command: (await import("./commands/workspace.ts")).create }),
  },
  "workspace select": {
    summary: "Switch to a workspace",
    load: async () => ({ command: (await import("./commands/workspace.ts")).select }),
  },
  "workspace show": {
    summary: "Show the current workspace",
    load: async () => ({ command: (await import("./commands/workspace.ts")).show }),
  },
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
