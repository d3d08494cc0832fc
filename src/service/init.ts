/** Prepares a working directory: its modules, its backend, its providers and its bindings. */
import { throwIfErrors } from "../base/diagnostics.ts";
import { parseModuleSource, redactSource } from "../base/module-source.ts";
import type { Configuration } from "../config/load/model.ts";
import type { VariableArgument } from "../config/variables/inputs.ts";
import { ModuleInstaller } from "../install/modules/installer.ts";
import { installProviders, type SharedInstalls } from "../install/providers/install.ts";
import type { Backend } from "../state/backend.ts";
import { readStateAndIntents } from "../state/session.ts";
import { declaredCloudHost } from "./backend/cloud-host.ts";
import { checkBackendType, declaredByBlock } from "./backend/declared.ts";
import { DEFAULT_BACKEND, openBackend } from "./backend/index.ts";
import { type BackendRequest, initBackend } from "./backend/init.ts";
import { readSavedBackend, saveBackend } from "./backend/saved.ts";
import { currentWorkspace } from "./backend/workspace.ts";
import { type LoadTests, readConfiguration, variableInputs } from "./configuration.ts";
import { accept, type RunContext } from "./context.ts";
import { isEncrypted, withEncryption } from "./encryption.ts";
import { installModules, installTestModules } from "./modules.ts";
import { guardProgram } from "./program-guard.ts";
import { providerNeeds } from "./provider-needs.ts";

export interface InitRequest {
  readonly variables: readonly VariableArgument[];
  /** Undefined leaves the backend as it is. */
  readonly backend: BackendRequest | undefined;
  readonly upgrade?: boolean;
  readonly readonlyLock?: boolean;
  readonly skipModules?: boolean;
  /** The only places to install providers from, if any are given. */
  readonly pluginDirs?: readonly string[];
  /** A module source, or the name of a template, to fill the directory from first. */
  readonly fromModule?: string;
  readonly fromTemplate?: string;
  readonly loadTests?: LoadTests;
  readonly sharedInstalls?: SharedInstalls;
}

/** Is told of each stage. `code` is Terraform's name for the message. */
export type Announce = (code: string, message: string) => void;

/** Undefined when the request keeps the state out of reach. */
async function prepareBackend(
  context: RunContext,
  request: BackendRequest | undefined,
  configuration: Configuration,
): Promise<Backend | undefined> {
  const { root, script, early } = configuration;
  const { backend: block } = root.module;
  if (!request) {
    // As in OpenTofu, no key is needed either.
    const isOutOfReach = block || isEncrypted(context, configuration) || readSavedBackend(context.dataDir);
    return isOutOfReach ? undefined : openBackend(context, { choice: DEFAULT_BACKEND });
  }
  const keyed = await withEncryption(context, configuration);
  const backend = await initBackend(keyed, block && declaredByBlock(block, early), request);
  // Commands that do not run the program learn from this record that it has no backend.
  if (script && !block) saveBackend(context.dataDir, undefined);
  return backend;
}

async function helperModules(
  context: RunContext,
  { loadTests, variables, skipModules, upgrade = false }: InitRequest,
  main: Configuration,
): Promise<readonly Configuration[]> {
  if (!loadTests) return [];
  const module = { main, inputs: variableInputs(context, variables) };
  return skipModules ? loadTests(context, module) : installTestModules(context, loadTests, module, upgrade);
}

export async function init(outer: RunContext, request: InitRequest, announce: Announce): Promise<void> {
  let configuration: Configuration | undefined;
  const cloudHost = () => configuration && declaredCloudHost(outer, configuration, request.backend?.overrides);
  const context: RunContext = { ...outer, cloudHost };
  const { upgrade = false, readonlyLock = false, pluginDirs = [], fromModule, fromTemplate } = request;
  if (fromModule) {
    announce("copying_configuration_message", `Copying configuration from "${redactSource(fromModule)}"...`);
    await new ModuleInstaller(context, { upgrade }).copyIntoWorkingDirectory(parseModuleSource(fromModule));
  }

  if (fromTemplate !== undefined) (await import("./typescript.ts")).copyTemplate(context, fromTemplate);

  configuration = await readConfiguration(context, variableInputs(context, request.variables));
  if (configuration.root.module.fileNames.length === 0) {
    throwIfErrors(configuration.diagnostics);
    return announce(
      "output_init_empty_message",
      "Terraform initialized in an empty directory!\nTandem found no configuration files here yet.",
    );
  }
  if (configuration.root.module.calls.size > 0 && !request.skipModules) {
    if (upgrade) announce("upgrading_modules_message", "Upgrading modules...");
    else announce("initializing_modules_message", "Initializing modules...");
    configuration = await installModules(context, request.variables, upgrade, configuration.script);
  }
  throwIfErrors(configuration.diagnostics);
  checkBackendType(configuration.root.module.backend);

  const helpers = await helperModules(context, request, configuration);

  if (request.backend) announce("initializing_backend_message", "Initializing the backend...");
  const backend = await prepareBackend(context, request.backend, configuration);
  const stored = backend && (await readStateAndIntents(backend, currentWorkspace(context), context));
  announce("initializing_provider_plugin_message", "Initializing provider plugins...");
  const needs = providerNeeds(configuration, stored?.state, stored?.intents);
  const warnings = await installProviders(context, [...needs, ...helpers.flatMap((helper) => providerNeeds(helper))], {
    upgrade,
    readonlyLock,
    pluginDirs,
    shared: request.sharedInstalls,
    keepUnusedLocks: stored === undefined,
  });
  guardProgram(context);
  if (configuration.script) await (await import("./typescript.ts")).writeBindings(context, configuration);
  accept(context, [...configuration.diagnostics, ...warnings]);
  // Scripts look for the first line.
  announce(
    "output_init_success_message",
    "\nTerraform has been successfully initialized!\nTandem is ready to plan here.",
  );
}
