/** The plugins of many roots that run with one environment. All share their schemas, and some their processes. */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ensure } from "../../../base/collections.ts";
import type { Emit } from "../../../base/events.ts";
import type { ProviderFactory } from "../../provider.ts";
import { pluginFactory, type PluginOptions } from "../index.ts";
import type { PluginSchema } from "../wire/schema.ts";
import { isShareable } from "./folder.ts";
import { SharedProcesses } from "./processes.ts";
import { SharingProvider } from "./sharing-provider.ts";

export class SharedPlugins {
  readonly #emit: Emit;
  readonly #schemas = new Map<string, Promise<PluginSchema>>();
  /** By the plugin's hash. */
  readonly #shared = new Map<string, { readonly factory: ProviderFactory; readonly processes: SharedProcesses }>();
  /** An empty folder, in which no text names a file by chance. */
  #folder: string | undefined;

  /** `emit` is for what a shared process has to say, which belongs to no one root. */
  constructor(emit: Emit) {
    this.#emit = emit;
  }

  factory(given: PluginOptions): ProviderFactory {
    const options = { ...given, schemas: this.#schemas };
    const { source, version, hash, cwd, env, runningAt } = options;
    const own = pluginFactory(options);
    // A build without a version is someone's own, and may do anything.
    if (!isShareable(source) || runningAt || version === undefined) return own;

    const folder = (this.#folder ??= fs.mkdtempSync(path.join(os.tmpdir(), "tandem-shared-")));
    const { factory, processes } = ensure(this.#shared, hash, () => {
      const inFolder = pluginFactory({ ...options, cwd: folder, env: { ...env, PWD: folder }, emit: this.#emit });
      return { factory: inFolder, processes: new SharedProcesses(inFolder) };
    });
    return {
      source,
      version,
      schema: () => factory.schema(),
      create: () => new SharingProvider({ source, processes, own, folders: [cwd, folder], env }),
      close: async () => own.close?.(),
    };
  }

  /** Ends the processes. Any that is needed afterwards starts anew. */
  async close(): Promise<void> {
    const running = [...this.#shared.values()];
    this.#shared.clear();
    await Promise.allSettled(running.map(({ processes }) => processes.close()));
    if (this.#folder !== undefined) fs.rmSync(this.#folder, { recursive: true, force: true });
    this.#folder = undefined;
  }
}
