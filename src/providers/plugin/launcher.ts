/** Starts a plugin's processes and gets its schema, from the cache or from the first of them. */
import { ensure } from "../../base/collections.ts";
import { DiagnosticError, error, fail, throwIfErrors } from "../../base/diagnostics.ts";
import { logLevels } from "../../base/log-levels.ts";
import type { PluginOptions } from "./index.ts";
import { readLogLine } from "./log-line.ts";
import { PluginProvider } from "./plugin-provider.ts";
import type { Death, PluginLink } from "./process/plugin-process.ts";
import { SchemaCache } from "./schema-cache.ts";
import type { RawSchema } from "./schema-cache.ts";
import type { CrashReport } from "./supervision/crash-report.ts";
import type { RunningPlugin } from "./supervision/supervisor.ts";
import { CallRejected, ConnectionLost, GRPC_STATUS } from "./wire/channel.ts";
import { isMalformed, readDiagnostics } from "./wire/messages.ts";
import { METHODS } from "./wire/methods.ts";
import type { RpcMethod } from "./wire/methods.ts";
import { decodeSchema } from "./wire/schema.ts";
import type { PluginSchema } from "./wire/schema.ts";

const MAX_LAUNCH_ATTEMPTS = 5;

export class Launcher {
  readonly #options: PluginOptions;
  readonly #report: CrashReport;
  #loading: Promise<PluginSchema> | undefined;
  /** The process that was started for the schema, until a provider takes it over. */
  #spare: PluginLink | undefined;

  constructor(options: PluginOptions, report: CrashReport) {
    this.#options = options;
    this.#report = report;
  }

  schema(): Promise<PluginSchema> {
    const { schemas, hash, runningAt } = this.#options;
    const load = (): Promise<PluginSchema> => this.#loadSchema();
    return (this.#loading ??= schemas && !runningAt ? ensure(schemas, hash, load) : load());
  }

  async start(): Promise<RunningPlugin> {
    const schema = await this.schema();
    const spare = this.#spare;
    this.#spare = undefined;
    const process = spare?.usable
      ? spare
      : await this.#launch(async (fresh) => {
          if (!schema.schemaCallOptional) await ask(fresh, METHODS.schema);
          return fresh;
        });
    return { process, provider: new PluginProvider(this.#report.provider, process, schema) };
  }

  async close(): Promise<void> {
    await this.#loading?.catch(() => {});
    const spare = this.#spare;
    this.#spare = undefined;
    await spare?.close();
  }

  async #loadSchema(): Promise<PluginSchema> {
    const { cacheDir, hash, env, runningAt } = this.#options;
    // Nothing tells one build of a plugin under development from the next.
    const cache = runningAt ? undefined : new SchemaCache(cacheDir, hash, env);
    const cached = cache?.read();
    if (cached) return decodeSchema(this.#report.provider, cached);
    return this.#launch(async (process) => {
      const raw = await fetchSchema(process);
      const schema = decodeSchema(this.#report.provider, raw);
      cache?.write(raw);
      this.#spare = process;
      return schema;
    });
  }

  /** Tries again only when the process was killed from outside: any other failure would just happen again. */
  async #launch<T>(prepare: (process: PluginLink) => Promise<T>): Promise<T> {
    const { LaunchFailed, PluginProcess } = await import("./process/plugin-process.ts");
    const { env, emit, executable, secrets, runningAt, headStart } = this.#options;
    const report = this.#report;
    const least = logLevels(env).provider;
    const log = (line: string): void => {
      const entry = readLogLine(line, least, secrets);
      if (entry) emit({ type: "log", provider: report.provider, ...entry });
    };

    for (let attempt = 1; ; attempt++) {
      let process: PluginLink | undefined;
      let death: Death;
      let output = "";
      try {
        process = runningAt
          ? await (await import("./process/attach.ts")).attach(report.provider, runningAt)
          : await (headStart?.take(executable, secrets) ??
              PluginProcess.launch({ ...this.#options, log: least && log }));
        return await prepare(process);
      } catch (thrown) {
        if (thrown instanceof LaunchFailed) ({ death, output } = thrown);
        else if (thrown instanceof ConnectionLost && process) death = await process.ended;
        else {
          await process?.close();
          if (!(thrown instanceof CallRejected || isMalformed(thrown))) throw thrown;
          fail("Failed to load plugin schemas", `${report.provider} did not give its schema: ${thrown.message}.`);
        }
      }
      if (death.external || death.panic) report.died(death, []);
      if (!death.external || attempt === MAX_LAUNCH_ATTEMPTS) {
        const said = death.panic ? report.traceNote : output && `\n\nIt wrote:\n${output}`;
        const detail = `The plugin ${report.provider} (${executable}) ${death.cause}.${said}`;
        throw new DiagnosticError([{ ...error("Failed to start the plugin", detail), code: "provider-down" }]);
      }
      report.restarted();
    }
  }
}

async function fetchSchema(process: PluginLink): Promise<RawSchema> {
  const schemas = await ask(process, METHODS.schema);
  const identities = await ask(process, METHODS.identitySchemas).catch((thrown: unknown) => {
    if (thrown instanceof CallRejected && thrown.status === GRPC_STATUS.unimplemented) return Buffer.alloc(0);
    throw thrown;
  });
  return { protocol: process.protocol, schemas, identities };
}

async function ask({ channel, protocol }: PluginLink, method: RpcMethod): Promise<Buffer> {
  const reply = await channel.call(method.paths[protocol], {});
  throwIfErrors(readDiagnostics(reply, method.reply.diagnostics));
  return reply.raw;
}
