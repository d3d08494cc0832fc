/** One plugin process, from its launch to the reason that it ended. */
import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type ProviderSource, providerType } from "../../../base/address.ts";
import type { Clock } from "../../../base/clock.ts";
import { messageOf, systemCode } from "../../../base/diagnostics.ts";
import type { Environment } from "../../../base/package.ts";
import type { Secrets } from "../../../values/secrets.ts";
import { startSubprocess } from "../../subprocess/subprocess.ts";
import type { Subprocess } from "../../subprocess/subprocess.ts";
import type { Channel } from "../wire/channel.ts";
import { selfSignedCertificate } from "./certificate.ts";
import { handshakeEnvironment, parseHandshake } from "./handshake.ts";
import type { Protocol } from "./handshake.ts";
import { StderrWatcher } from "./stderr.ts";
import type { Panic } from "./stderr.ts";

export interface LaunchOptions {
  readonly source: ProviderSource;
  readonly executable: string;
  readonly cwd: string;
  readonly env: Environment;
  readonly clock: Clock;
  /** Given only when the user asked for logs. */
  readonly log?: (line: string) => void;
  readonly secrets?: Pick<Secrets, "redact">;
}

export interface Death {
  /** Completes "The plugin ...". */
  readonly cause: string;
  readonly panic?: Panic;
  /** It was ended by a signal that Tandem did not send, or stopped answering. A new process may well work. */
  readonly external: boolean;
}

/** The process ended before it could be called. */
export class LaunchFailed extends Error {
  readonly death: Death;
  /** The last of its stderr. */
  readonly output: string;

  constructor(death: Death, output: string) {
    super(death.cause);
    this.death = death;
    this.output = output;
  }
}

const POSIX = process.platform !== "win32";
const HANDSHAKE_TIMEOUT_MS = 60_000;
const EXIT_TIMEOUT_MS = 2000;
const PROBE_INTERVAL_MS = 2000;
const MAX_SILENT_INTERVALS = 10;
const SMALL_PLUGIN_BYTES = 32 * 1024 * 1024;
const MAX_HANDSHAKE_CHARS = 64 * 1024;
/** A socket's whole path must fit in 103 bytes on macOS, and 38 are added to this. */
const MAX_TEMP_PATH_BYTES = 60;

/** What the rest needs of a running plugin, whoever started it. */
export type PluginLink = Pick<PluginProcess, "protocol" | "channel" | "ended" | "usable" | "close">;

export class PluginProcess {
  protocol!: Protocol;
  channel!: Channel;
  /** Resolves once the process is gone and has been cleaned up after. */
  readonly ended: Promise<Death>;
  readonly #child: ChildProcess;
  readonly #subprocess: Subprocess;
  readonly #clock: Clock;
  readonly #stderr: StderrWatcher;
  readonly #alive = new AbortController();
  #killedFor: Death | undefined;
  #closing = false;

  static async launch(options: LaunchOptions): Promise<PluginProcess> {
    const client = selfSignedCertificate();
    let plugin: PluginProcess;
    try {
      const temp = Buffer.byteLength(os.tmpdir()) > MAX_TEMP_PATH_BYTES && POSIX ? "/tmp" : os.tmpdir();
      const folder = fs.mkdtempSync(path.join(temp, "tandem-plugin-"));
      plugin = new PluginProcess(options, handshakeEnvironment(client, folder), folder);
    } catch (thrown) {
      throw new LaunchFailed(notRunnable(thrown), "");
    }

    const started = new AbortController();
    plugin.#after(HANDSHAKE_TIMEOUT_MS, started.signal, () => plugin.#kill("did not start within a minute", false));
    try {
      // TLS loads while the plugin starts.
      const [line, { connect }] = await Promise.all([plugin.#firstLine(), import("./connect.ts")]);
      const handshake = parseHandshake(line);
      plugin.protocol = handshake.protocol;
      plugin.channel = await connect(handshake, client, plugin.ended).catch(async (thrown: unknown) => {
        await plugin.#awaitExit(messageOf(thrown), false);
        throw thrown;
      });
    } catch (thrown) {
      plugin.#kill(messageOf(thrown), false);
      throw new LaunchFailed(await plugin.ended, plugin.#stderr.tail.trim());
    } finally {
      started.abort();
    }
    plugin.#attend(options);
    return plugin;
  }

  private constructor(
    { source, executable, cwd, env, clock, log, secrets }: LaunchOptions,
    handshake: Environment,
    folder: string,
  ) {
    this.#clock = clock;
    this.#stderr = new StderrWatcher(log, secrets);
    const quiet = log ? {} : silence(source);
    const removeFolder = (): void => fs.rmSync(folder, { recursive: true, force: true });
    try {
      this.#subprocess = startSubprocess(executable, [], {
        cwd,
        env: { ...quiet, ...collectorSetting(executable), ...env, ...handshake },
        stdio: ["ignore", "pipe", "pipe"],
        // A plugin ignores Ctrl-C by itself, but only once it has started.
        ignoring: "HUP INT",
        folder,
      });
    } catch (thrown) {
      removeFolder();
      throw thrown;
    }
    this.#child = this.#subprocess.child;
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => this.#stderr.write(text));
    this.ended = this.#exit().finally(() => {
      this.#subprocess.release();
      removeFolder();
    });
  }

  get usable(): boolean {
    return !this.#alive.signal.aborted && this.channel.open;
  }

  /** Call it when idle: calls in flight are lost. */
  async close(): Promise<void> {
    this.#closing = true;
    // The plugin exits before it replies.
    this.channel.call("/plugin.GRPCController/Shutdown", {}).catch(() => {});
    await this.#awaitExit("did not shut down", false);
  }

  async #exit(): Promise<Death> {
    const child = this.#child;
    const drained = new Promise((resolve) => child.once("close", resolve));
    const failure = await new Promise<unknown>((resolve) =>
      child.on("error", resolve).once("exit", () => resolve(null)),
    );
    this.#alive.abort();
    if (failure) return notRunnable(failure);
    const { exitCode, signalCode } = child;

    if (!this.#closing) {
      // Whatever it started must not go on working beside its successor.
      this.#subprocess.kill();
      const read = new AbortController();
      await Promise.race([drained, new Promise<void>((resolve) => this.#after(EXIT_TIMEOUT_MS, read.signal, resolve))]);
      read.abort();
    }
    child.stdout?.destroy();
    child.stderr?.destroy();
    const panic = signalCode === null || signalCode === "SIGABRT" ? this.#stderr.panic() : undefined;
    if (panic) return { cause: `crashed (${panic.headline})`, panic, external: false };
    if (signalCode) return this.#killedFor ?? { cause: `was killed by ${signalCode}`, external: true };
    return { cause: `exited with status ${exitCode}`, external: false };
  }

  #firstLine(): Promise<string> {
    return new Promise((resolve, reject) => {
      let text = "";
      const read = (chunk: string): void => {
        text += chunk;
        if (!text.includes("\n") && text.length < MAX_HANDSHAKE_CHARS) return;
        this.#child.stdout!.off("data", read).resume();
        resolve(text.split("\n", 1)[0]!);
      };
      this.#child.stdout?.setEncoding("utf8").on("data", read);
      this.ended.then(({ cause }) => reject(new Error(cause)), reject);
    });
  }

  #attend({ log }: LaunchOptions): void {
    const { channel } = this;
    // Provider code that prints blocks unless this stream is read.
    channel.subscribe("/plugin.GRPCStdio/StreamStdio", log && ((message) => log(message.text(2).trimEnd())));
    void channel.closed.then(() => this.#awaitExit("dropped its connection", true));
    this.#watchForSilence(0);
  }

  /** Counts intervals and not elapsed time, so that a pause of Tandem itself is not held against the plugin. */
  #watchForSilence(silentIntervals: number): void {
    if (silentIntervals >= MAX_SILENT_INTERVALS) return this.#kill("stopped answering", true);
    let silent = silentIntervals > 0 || this.channel.busy;
    if (silent) void this.channel.probe().then(() => (silent = false));
    this.#after(PROBE_INTERVAL_MS, this.#alive.signal, () => this.#watchForSilence(silent ? silentIntervals + 1 : 0));
  }

  /** Gives the process a moment to end by itself, which tells more than killing it would. */
  async #awaitExit(cause: string, external: boolean): Promise<void> {
    this.#after(EXIT_TIMEOUT_MS, this.#alive.signal, () => this.#kill(cause, external));
    await this.ended;
  }

  #kill(cause: string, external: boolean): void {
    if (this.#alive.signal.aborted) return;
    this.#killedFor ??= { cause, external };
    this.#subprocess.kill();
  }

  #after(ms: number, unless: AbortSignal, action: () => void): void {
    this.#clock.sleep(ms, unless).then(action, () => {});
  }
}

/** The SDKs trace every call unless told not to, which doubles a plugin's CPU time. Providers log each request too. */
function silence(source: ProviderSource): Environment {
  const name = providerType(source).replaceAll("-", "_").toUpperCase();
  return { TF_LOG_SDK: "off", [`TF_LOG_PROVIDER_${name}`]: "off" };
}

/** A small plugin spends about a quarter less CPU when Go collects less often. A large one's heap is too big to let grow. */
function collectorSetting(executable: string): Environment {
  return fs.statSync(executable).size < SMALL_PLUGIN_BYTES ? { GOGC: "600" } : {};
}

function notRunnable(thrown: unknown): Death {
  return { cause: `could not be run (${systemCode(thrown) ?? messageOf(thrown)})`, external: false };
}
