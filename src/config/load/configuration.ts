/** Loads the root module and every module that it calls. */
import { canonicalSource } from "../../base/address.ts";
import { diagnosticsOf, fail, hasErrors } from "../../base/diagnostics.ts";
import { redactSource } from "../../base/module-source.ts";
import { formatRange } from "../../base/source.ts";
import { parseVersion, satisfies } from "../../base/versions.ts";
import type { ModuleManifest } from "../../install/module-manifest.ts";
import { ConfigProblems } from "../problems.ts";
import { checkArguments } from "./calls.ts";
import { type Dialect, settledDialect } from "./dialect.ts";
import { type EarlyInputs, EarlyScope } from "./early.ts";
import { filesInMemory, joinPath } from "./files.ts";
import type { ConfigFiles } from "./files.ts";
import type { Configuration, Module, ModuleRequest, ModuleTree, Script } from "./model.ts";
import { loadModule } from "./module.ts";
import type { LoadedModule } from "./module.ts";
import { checkProviderInstances } from "./provider-instances.ts";
import { checkProviders } from "./providers.ts";
import { requestFor } from "./sources.ts";

const MAX_MODULE_DEPTH = 64;
const MAX_MODULE_CALLS = 100_000;

/**
 * Gives the directory of a call whose source is not local, relative to the working directory. Calls come one at a
 * time, parents first, so this may install the module. Throws `DiagnosticError` if it cannot.
 */
export type ResolveModule = (request: ModuleRequest) => string | Promise<string>;

export interface LoadOptions extends EarlyInputs {
  /** The setting. Without it, the root's files decide. */
  readonly dialect?: Dialect;
  /** The root module, relative to the working directory. By default, that directory itself. */
  readonly dir?: string;
  readonly files: ConfigFiles;
  readonly resolveModule: ResolveModule;
  readonly script?: Script;
  /** Where local calls led when a plan was saved, by key. */
  readonly localDirs?: ReadonlyMap<string, string>;
  /** Is asked about the directory of each call. A configuration with modules left out cannot be run. */
  readonly leavesOut?: (dir: string) => boolean;
}

interface GrowingTree extends ModuleTree {
  readonly children: Map<string, ModuleTree>;
}

/** Resolves calls to what `init` installed. */
export function installedModules(manifest: ModuleManifest): ResolveModule {
  return ({ key, source, version, call }) => {
    const advice = 'Run "tandem init" to install all modules required by this configuration.';
    const record =
      manifest.get(key) ?? fail("Module not installed", `This module is not yet installed. ${advice}`, call.range);
    if (canonicalSource(record.source) !== canonicalSource(source.text)) {
      const detail = `This module was installed from ${redactSource(record.source)}. ${advice}`;
      fail("Module source has changed", detail, call.source.range);
    }
    const installed = parseVersion(record.version ?? "");
    if (version && !(installed && satisfies(installed, version.constraints))) {
      const detail = `The installed version (${record.version ?? "none"}) is not one that "${version.text}" allows. ${advice}`;
      fail("Module version requirements have changed", detail, call.version?.range);
    }
    return record.dir;
  };
}

function checkPlacement(problems: ConfigProblems, { module, caller }: ModuleTree): void {
  if (!caller) return;
  if (module.backend)
    problems.warn(
      "Backend configuration ignored",
      "Only the root module says where the state is kept.",
      module.backend.range,
    );
  if (module.encryption) {
    const detail = `${formatRange(module.encryption.range)}: Only the root module says how the state is encrypted.`;
    problems.warn("Encryption configuration ignored", detail);
  }
}

/** Throws only if the root directory cannot be read. Every other mistake is in the result's `diagnostics`. */
export async function loadConfiguration(options: LoadOptions): Promise<Configuration> {
  const problems = new ConfigProblems();
  const texts = new Map<string, string>();
  const files: ConfigFiles = {
    list: (dir) => options.files.list(dir),
    read: (file) => texts.set(file, options.files.read(file)).get(file)!,
  };
  const loaded = new Map<string, LoadedModule>();
  const modules: ModuleTree[] = [];
  const rootDir = joinPath(options.dir ?? ".");
  const dialect = settledDialect(options.dialect, files.list(rootDir) ?? []);

  function moduleIn(dir: string, request?: ModuleRequest): Module {
    const script = request ? undefined : options.script;
    if (!loaded.has(dir))
      loaded.set(dir, problems.take(loadModule(dir, files, { dialect, subject: request?.call.range, script })));
    return loaded.get(dir)!.module;
  }

  /** Links are followed, so that `../x` in a linked module is beside the real one. */
  function localDir(parent: ModuleTree, { key, source }: ModuleRequest): string {
    const written = joinPath(parent.module.dir, source.text);
    return options.localDirs?.get(key) ?? options.files.realPath?.(written) ?? written;
  }

  async function childOf(parent: ModuleTree, request: ModuleRequest): Promise<GrowingTree | undefined> {
    const { source, call } = request;
    const dir = source.kind === "local" ? localDir(parent, request) : joinPath(await options.resolveModule(request));
    for (let above: ModuleTree | undefined = parent; above; above = above.caller?.parent) {
      if (above.module.dir === dir)
        fail("Module calls itself", `The module in ${dir} would contain itself without end.`, call.range);
    }
    if (options.leavesOut?.(dir)) return undefined;
    const path = [...parent.path, { name: call.name }];
    return { path, module: moduleIn(dir, request), caller: { ...request, parent }, children: new Map() };
  }

  /** False once a limit is reached: going on would only reach it again. */
  async function grow(tree: GrowingTree): Promise<boolean> {
    modules.push(tree);
    checkPlacement(problems, tree);
    checkProviders(problems, tree);
    checkProviderInstances(problems, tree, options);
    if (tree.caller && !hasErrors(loaded.get(tree.module.dir)!.diagnostics))
      checkArguments(problems, tree.caller.call, tree.module);
    for (const call of tree.module.calls.values()) {
      if (tree.path.length >= MAX_MODULE_DEPTH || modules.length > MAX_MODULE_CALLS) {
        const detail = `Modules may be nested ${MAX_MODULE_DEPTH} deep, with ${MAX_MODULE_CALLS} calls in all.`;
        problems.error("Too many nested modules", detail, call.range);
        return false;
      }
      try {
        const child = await childOf(tree, requestFor(tree, call, options, dialect));
        if (!child) continue;
        tree.children.set(call.name, child);
        if (!(await grow(child))) return false;
      } catch (thrown) {
        problems.add(diagnosticsOf(thrown));
      }
    }
    return true;
  }

  const root: GrowingTree = { path: [], module: moduleIn(rootDir), children: new Map() };
  await grow(root);
  const early = new EarlyScope(root, options);
  return { root, modules, dialect, early, script: options.script, files: texts, diagnostics: problems.diagnostics };
}

/** All that is needed to load a configuration again, as plain data for a saved plan. */
export interface ConfigSnapshot {
  readonly files: readonly (readonly [path: string, text: string])[];
  /** The root module has the empty key. */
  readonly dirs: readonly (readonly [key: string, dir: string])[];
  readonly dialect?: Dialect;
}

export function snapshotOf({ files, modules, dialect }: Configuration): ConfigSnapshot {
  return { dialect, files: [...files], dirs: modules.map(({ caller, module }) => [caller?.key ?? "", module.dir]) };
}

export function loadSnapshot(
  snapshot: ConfigSnapshot,
  inputs: EarlyInputs & Pick<LoadOptions, "script"> = {},
): Promise<Configuration> {
  const dirs = new Map(snapshot.dirs);
  return loadConfiguration({
    ...inputs,
    dialect: snapshot.dialect,
    dir: dirs.get(""),
    localDirs: dirs,
    files: filesInMemory(new Map(snapshot.files), [...dirs.values()]),
    resolveModule: ({ key, call }) =>
      dirs.get(key) ?? fail("Module not installed", "The saved plan lacks this module.", call.range),
  });
}
