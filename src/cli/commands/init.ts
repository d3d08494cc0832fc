import { type Diagnostic, diagnosticsOf, fail } from "../../base/diagnostics.ts";
import { type JsonObject, stringifyJson } from "../../base/json.ts";
import { TERRAFORM_VERSION } from "../../base/package.ts";
import type { BackendOverride } from "../../service/backend/declared.ts";
import type { BackendRequest } from "../../service/backend/init.ts";
import { plural } from "../../base/text.ts";
import { init, type InitRequest } from "../../service/init.ts";
import type { AnnounceInRoot } from "../../service/roots/each.ts";
import { testLoader } from "../../testing/files/loader.ts";
import { diagnosticHeadline, diagnosticToJson } from "../../ui/diagnostics.ts";
import { oneLine } from "../../ui/style.ts";
import {
  type Command,
  INPUT_FLAG,
  LOCK_FLAGS,
  stateAccess,
  TEST_DIRECTORY_FLAG,
  UNUSED_RUN_FLAGS,
  VARIABLE_FLAGS,
  variablesOf,
} from "../command.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { ROOT_FLAGS, rootFilter } from "../root-flags.ts";

function parseOverride(text: string): BackendOverride {
  const equals = text.indexOf("=");
  return equals < 0 ? { file: text } : { name: text.slice(0, equals).trim(), text: text.slice(equals + 1) };
}

function backendRequest(args: Arguments): BackendRequest {
  const [migrate, reconfigure] = [args.boolean("migrate-state"), args.boolean("reconfigure")];
  if (migrate && reconfigure)
    fail("Invalid init options", "The -migrate-state and -reconfigure options are mutually-exclusive.");
  const overrides = args.has("backend-config")
    ? args.strings("backend-config").filter(Boolean).map(parseOverride)
    : undefined;
  return { ...stateAccess(args), overrides, migrate, reconfigure, forceCopy: args.boolean("force-copy") };
}

function initRequest(args: Arguments): InitRequest {
  const upgrade = args.boolean("upgrade");
  const lockMode = args.string("lockfile");
  if (lockMode && lockMode !== "readonly") fail("Invalid init options", 'The only -lockfile mode is "readonly".');
  if (lockMode && upgrade) fail("Invalid init options", "The -upgrade flag conflicts with -lockfile=readonly.");
  return {
    variables: variablesOf(args),
    backend: args.boolean("backend", args.boolean("cloud", true)) ? backendRequest(args) : undefined,
    upgrade,
    readonlyLock: lockMode === "readonly",
    skipModules: !args.boolean("get", true),
    pluginDirs: args.strings("plugin-dir"),
    fromModule: args.string("from-module"),
    fromTemplate: args.string("from-template"),
    loadTests: testLoader(args.string("test-directory")),
  };
}

async function initialize(context: Context, args: Arguments, announce: AnnounceInRoot): Promise<void> {
  const filter = rootFilter(args, ["from-module", "from-template"]);
  if (!filter) return init(context, initRequest(args), announce);
  const { initAll } = await import("../../service/roots/each.ts");
  const roots = await initAll(context, initRequest(args), filter, announce);
  announce("output_init_success_message", `\nTandem has initialized ${plural(roots.length, "root")}.`);
}

/** The roots of `-all` work side by side, so each of their lines says whose it is. */
function initializeAsText(context: Context, args: Arguments): Promise<void> {
  function print(message: string, root?: string): void {
    if (root === undefined) return context.print(message);
    for (const line of message.split("\n").filter(Boolean)) context.print(`[${oneLine(root)}] ${line}`);
  }
  const emit: Context["emit"] = (event) =>
    event.type === "notice" ? print(event.message, event.root) : context.emit(event);
  return initialize({ ...context, emit }, args, (_code, message, root) => print(message, root));
}

async function initializeAsJson(context: Context, args: Arguments): Promise<number> {
  function write(level: string, message: string, fields: JsonObject): void {
    const timestamp = new Date(context.clock.now()).toISOString();
    const envelope = {
      "@level": level,
      "@message": message.trim(),
      "@module": "terraform.ui",
      "@timestamp": timestamp,
    };
    context.print(stringifyJson({ ...envelope, ...fields }));
  }
  function report(diagnostics: readonly Diagnostic[]): void {
    for (const one of diagnostics) {
      const level = one.severity === "error" ? "error" : "warn";
      write(level, diagnosticHeadline(one), { diagnostic: diagnosticToJson(one), type: "diagnostic" });
    }
  }
  const emit: Context["emit"] = (event) => {
    if (event.type === "notice") write("info", event.message.replace(/^- /, ""), { type: "log", root: event.root });
    else if (event.type === "diagnostic") report([event.diagnostic]);
    else context.emit(event);
  };
  write("info", `Terraform ${TERRAFORM_VERSION}`, { terraform: TERRAFORM_VERSION, type: "version", ui: "1.3" });
  try {
    const announce: AnnounceInRoot = (code, message, root) =>
      write("info", message, { message_code: code, type: "init_output", root });
    await initialize({ ...context, emit, prompt: undefined }, args, announce);
    return 0;
  } catch (thrown) {
    report(diagnosticsOf(thrown));
    return 1;
  }
}

export const command: Command = {
  description:
    "Prepares the working directory: installs modules and providers, and sets up the backend. Safe to repeat.",
  flags: {
    ...UNUSED_RUN_FLAGS,
    backend: { help: "With =false, leave the backend as it is." },
    "backend-config": { value: "FILE|NAME=VALUE", help: "Add to the backend block's settings. May be repeated." },
    "force-copy": { help: "Migrate the state without asking." },
    "from-module": {
      value: "SOURCE",
      help: "First copy this module into the directory, which must have no configuration.",
    },
    "from-template": { value: "NAME", help: 'First start a new project. The only template is "typescript".' },
    get: { help: "With =false, install no modules." },
    ...INPUT_FLAG,
    json: { help: "Print a stream of JSON messages." },
    ...LOCK_FLAGS,
    lockfile: { value: "MODE", help: 'With "readonly", never change the lock file.' },
    "migrate-state": { help: "Copy the state to a backend that has changed." },
    "plugin-dir": { value: "DIR", help: "Install providers from this mirror and nowhere else. May be repeated." },
    reconfigure: { help: "Use a backend that has changed, without copying the state." },
    upgrade: { help: "Take the newest modules and providers that the constraints allow." },
    ...VARIABLE_FLAGS,
    ...ROOT_FLAGS,
    cloud: {},
    "ignore-remote-version": {},
    ...TEST_DIRECTORY_FLAG,
  },
  async run(context, args) {
    if (args.boolean("json")) return initializeAsJson(context, args);
    await initializeAsText(context, args);
    return 0;
  },
};
