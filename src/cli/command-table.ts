import { type Command, type CommandEntry, VARIABLE_FLAGS } from "./command.ts";

const applying = () => import("./commands/apply.ts");
const fetching = () => import("./commands/providers/fetching.ts");
const listing = () => import("./commands/state/list.ts");
const editing = () => import("./commands/state/edit.ts");
const signingIn = () => import("./commands/login.ts");
const tainting = () => import("./commands/taint.ts");
const workspaces = () => import("./commands/workspace.ts");

/** For a file that holds several commands. */
function from<Name extends string>(file: () => Promise<Record<NoInfer<Name>, Command>>, name: Name) {
  return async () => ({ command: (await file())[name] });
}

/** By name, in alphabetical order. A subcommand's name has a space. Each is loaded only when it is run. */
export const COMMANDS: Readonly<Record<string, CommandEntry>> = {
  apply: { summary: "Create or update infrastructure", load: applying },
  console: { summary: "Evaluate expressions", load: () => import("./commands/console.ts") },
  convert: { summary: "Turn the root module into TypeScript", load: () => import("./commands/convert.ts") },
  destroy: { summary: "Destroy everything in the state", load: from(applying, "destroy") },
  emulator: { summary: "Run a stand-in for Google Cloud on loopback", load: () => import("./commands/emulator.ts") },
  fmt: { summary: "Rewrite configuration files in the canonical layout", load: () => import("./commands/fmt.ts") },
  "force-unlock": { summary: "Free a state lock", load: () => import("./commands/force-unlock.ts") },
  get: { summary: "Install modules", load: () => import("./commands/get.ts") },
  graph: { summary: "Print the order between resources", load: () => import("./commands/graph.ts") },
  import: { summary: "Bring an existing object into the state", load: () => import("./commands/import.ts") },
  init: { summary: "Install modules and providers, and set up the backend", load: () => import("./commands/init.ts") },
  "lock status": { summary: "Show who holds the state lock", load: () => import("./commands/lock-status.ts") },
  login: { summary: "Keep an API token for a host", load: from(signingIn, "login") },
  logout: { summary: "Forget a host's API token", load: from(signingIn, "logout") },
  "metadata functions": {
    summary: "Print the signatures of the functions",
    load: () => import("./commands/metadata.ts"),
  },
  modules: { summary: "List the modules that are called", load: () => import("./commands/modules.ts") },
  output: { summary: "Show output values", load: () => import("./commands/output.ts") },
  plan: { summary: "Show what would change", load: () => import("./commands/plan.ts") },
  providers: { summary: "Show the providers that are required", load: () => import("./commands/providers/tree.ts") },
  "providers lock": { summary: "Add checksums to the lock file", load: from(fetching, "lock") },
  "providers mirror": { summary: "Download providers into a mirror", load: from(fetching, "mirror") },
  "providers schema": { summary: "Print the providers' schemas", load: () => import("./commands/providers/schema.ts") },
  refresh: { summary: "Bring the state up to date", load: () => import("./commands/refresh.ts") },
  show: { summary: "Show a saved plan or the state", load: () => import("./commands/show.ts") },
  "state dismiss-journal": { summary: "Go on without an unfinished run's results", load: from(editing, "dismiss") },
  "state identities": { summary: "List the identities of resource instances", load: from(listing, "identities") },
  "state list": { summary: "List resource instances", load: from(listing, "list") },
  "state mv": { summary: "Give something another address", load: from(editing, "mv") },
  "state pull": { summary: "Print the state", load: from(listing, "pull") },
  "state push": { summary: "Replace the state", load: from(editing, "push") },
  "state replace-provider": { summary: "Hand resources to another provider", load: from(editing, "reassign") },
  "state rm": { summary: "Forget something without destroying it", load: from(editing, "rm") },
  "state show": { summary: "Show one resource instance", load: () => import("./commands/state/show.ts") },
  taint: { summary: "Mark a resource instance for replacement", load: from(tainting, "taint") },
  test: { summary: "Run the module's tests", load: () => import("./commands/test.ts") },
  untaint: { summary: "Take that mark off", load: from(tainting, "untaint") },
  validate: { summary: "Check the configuration", load: () => import("./commands/validate.ts") },
  version: { summary: "Show the version", load: () => import("./commands/version.ts") },
  "workspace delete": { summary: "Delete a workspace", load: from(workspaces, "remove") },
  "workspace list": { summary: "List the workspaces", load: from(workspaces, "list") },
  "workspace new": { summary: "Create a workspace", load: from(workspaces, "create") },
  "workspace select": { summary: "Switch to a workspace", load: from(workspaces, "select") },
  "workspace show": { summary: "Show the current workspace", load: from(workspaces, "show") },
};

/** Terraform's commands that Tandem does not have. */
export const UNSUPPORTED_COMMANDS: readonly string[] = ["env", "query", "stacks"];

/** A mistake in `tandem.hcl` does not stop these, and `validate` reports it in its own way. */
export const STATELESS_COMMANDS = ["emulator", "fmt", "login", "logout", "metadata functions", "validate", "version"];

/** The backend block may use variables, so whatever can reach the state takes them. */
export async function loadCommand(name: string): Promise<Command> {
  const { command } = await COMMANDS[name]!.load();
  return STATELESS_COMMANDS.includes(name) ? command : { ...command, flags: { ...command.flags, ...VARIABLE_FLAGS } };
}
