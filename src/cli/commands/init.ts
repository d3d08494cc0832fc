import { type Diagnostic, diagnosticsOf, fail, throwIfErrors } from "../../base/diagnostics.ts";
import { type JsonObject, stringifyJson } from "../../base/json.ts";
import { TERRAFORM_VERSION } from "../../base/package.ts";
import type { Configuration } from "../../config/load/model.ts";
import { parseModuleSource, redactSource } from "../../install/module-source.ts";
import { ModuleInstaller } from "../../install/modules/installer.ts";
import { installProviders } from "../../install/providers/install.ts";
import { NOMAD_BUILTIN_TYPES } from "../../providers/nomad/types.ts";
import type { Backend } from "../../state/backend.ts";
import { readStateAndIntents } from "../../state/session.ts";
import { diagnosticHeadline, diagnosticToJson } from "../../ui/diagnostics.ts";
import { currentWorkspace, lockOptions, openBackend } from "../backend/index.ts";
import { declaredByBlock } from "../backend/declared.ts";
import { initBackend } from "../backend/init.ts";
import { readSavedBackend, saveBackend } from "../backend/saved.ts";
import { type Command, INPUT_FLAG, LOCK_FLAGS, UNUSED_RUN_FLAGS, VARIABLE_FLAGS } from "../command.ts";
import { readConfiguration, variableInputs } from "../configuration.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { providerNeeds } from "../provider-needs.ts";
import { installModules } from "./get.ts";

/** `code` is the `message_code` that the line has under `-json`. */
type Announce = (code: string, message: string) => void;

/** Undefined when `-backend=false` keeps the state out of reach. */
async function prepareBackend(
  context: Context,
  args: Arguments,
  announce: Announce,
  { root, script }: Configuration,
): Promise<Backend | undefined> {
  if (!args.boolean("backend", args.boolean("cloud", true))) {
    if (root.module.backend || readSavedBackend(context.dataDir)) return undefined;
    return openBackend(context, { declared: null });
  }
  announce("initializing_backend_message", "Initializing the backend...");
  const { backend: block } = root.module;
  const backend = await initBackend(context, {
    declared: block ? declaredByBlock(block) : null,
    backendConfig: args.strings("backend-config"),
    migrateState: args.boolean("migrate-state"),
    reconfigure: args.boolean("reconfigure"),
    forceCopy: args.boolean("force-copy"),
    ...lockOptions(args),
  });
  // Commands that do not run the program learn from this record that it has no backend.
  if (script && !block) saveBackend(context.dataDir, undefined);
  return backend;
}

async function initialize(context: Context, args: Arguments, announce: Announce): Promise<void> {
  const upgrade = args.boolean("upgrade");
  const lockMode = args.string("lockfile");
  if (lockMode && lockMode !== "readonly") fail("Invalid init options", 'The only -lockfile mode is "readonly".');
  if (lockMode && upgrade) fail("Invalid init options", "The -upgrade flag conflicts with -lockfile=readonly.");
  const template = args.string("from-module");
  if (template) {
    announce("copying_configuration_message", `Copying configuration from "${redactSource(template)}"...`);
    await new ModuleInstaller(context, { upgrade }).copyIntoWorkingDirectory(parseModuleSource(template));
  }

  const starter = args.string("from-template");
  if (starter !== undefined) (await import("../typescript.ts")).copyTemplate(context, starter);

  let configuration = await readConfiguration(context, variableInputs(context, args));
  if (configuration.root.module.fileNames.length === 0) {
    throwIfErrors(configuration.diagnostics);
    return announce(
      "output_init_empty_message",
      "Tandem initialized in an empty directory!\n\nThere are no configuration files here yet.",
    );
  }
  if (configuration.root.module.calls.size > 0 && args.boolean("get", true)) {
    if (upgrade) announce("upgrading_modules_message", "Upgrading modules...");
    else announce("initializing_modules_message", "Initializing modules...");
    configuration = await installModules(context, args, upgrade, configuration.script);
  }
  throwIfErrors(configuration.diagnostics);

  const backend = await prepareBackend(context, args, announce, configuration);
  const stored = backend && (await readStateAndIntents(backend, currentWorkspace(context), context));
  announce("initializing_provider_plugin_message", "Initializing provider plugins...");
  const warnings = await installProviders(context, providerNeeds(configuration, stored?.state, stored?.intents), {
    nomadTypes: NOMAD_BUILTIN_TYPES,
    upgrade,
    readonlyLock: lockMode === "readonly",
    pluginDirs: args.strings("plugin-dir"),
    keepUnusedLocks: stored === undefined,
  });
  if (configuration.script) await (await import("../typescript.ts")).writeBindings(context, configuration);
  context.report([...configuration.diagnostics, ...warnings]);
  announce("output_init_success_message", "\nTandem has been successfully initialized!");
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
  const print = (line = ""): void => write("info", line.replace(/^- /, ""), { type: "log" });
  function report(diagnostics: readonly Diagnostic[]): void {
    for (const one of diagnostics) {
      const level = one.severity === "error" ? "error" : "warn";
      write(level, diagnosticHeadline(one), { diagnostic: diagnosticToJson(one), type: "diagnostic" });
    }
  }
  const emit: Context["emit"] = (event) => {
    if (event.type === "notice") print(event.message);
    else if (event.type === "diagnostic") report([event.diagnostic]);
    else context.emit(event);
  };
  write("info", `Terraform ${TERRAFORM_VERSION}`, { terraform: TERRAFORM_VERSION, type: "version", ui: "1.3" });
  try {
    const announce: Announce = (code, message) => write("info", message, { message_code: code, type: "init_output" });
    await initialize({ ...context, print, report, emit, mayAsk: false }, args, announce);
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
    cloud: {},
    "ignore-remote-version": {},
    "test-directory": { value: "DIR" },
  },
  async run(context, args) {
    if (args.boolean("json")) return initializeAsJson(context, args);
    await initialize(context, args, (_code, message) => context.print(message));
    return 0;
  },
};
