/** Tandem's end of the process that runs a program. It keeps Tandem alive only while a request is open. */
import { spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/diagnostics.ts";
import type { Emit } from "../../base/events.ts";
import { packagePath } from "../../base/package.ts";
import type { Environment } from "../../base/package.ts";
import type { RecordedDeclaration } from "../recording.ts";
import { RUNNER_FILE, VARIABLES_FD } from "../runner/protocol.ts";
import type { Exchanges, RunnerFailure, RunnerReply, VariableReply } from "../runner/protocol.ts";

const LIMIT_MINUTES = 10;
const PATIENCE_MS = 30_000;

export interface RunnerContext {
  readonly cwd: string;
  /** Where the compiled program may be kept. */
  readonly dataDir?: string;
  readonly env: Environment;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly emit: Emit;
  readonly atEnd?: (cleanup: () => void) => void;
}

export type RunnerOutcome<T> = { readonly result: T } | { readonly failure: RunnerFailure };

export class ProgramProcess {
  readonly #context: RunnerContext;
  readonly #child: ChildProcess;
  readonly #open = new Map<number, (outcome: RunnerOutcome<unknown>) => void>();
  #lastId = 0;
  #ended: RunnerFailure | undefined;

  constructor(context: RunnerContext) {
    const { cwd, env, emit } = context;
    this.#context = context;
    const child = spawn(process.execPath, [packagePath("dist", RUNNER_FILE)], {
      cwd,
      env,
      stdio: ["ignore", "pipe", "pipe", "ipc", "pipe"],
    });
    this.#child = child;
    context.atEnd?.(() => this.close());
    for (const stream of [child.stdout, child.stderr] as Socket[]) {
      stream.setEncoding("utf8").on("data", (text: string) => emit({ type: "program-output", text }));
      stream.unref();
    }
    // A failure here is the process ending, which is reported below.
    this.#variables.on("error", () => {}).unref();
    child.on("message", (reply: RunnerReply) => {
      if (reply.id !== undefined) this.#open.get(reply.id)?.(reply);
      else if ("failure" in reply) this.#end(reply.failure);
    });
    child.on("error", ({ message }) => this.#end({ message }));
    child.on("exit", (code, signal) =>
      this.#end({ message: `Its process ended early, with ${signal ?? `code ${code}`}.` }),
    );
  }

  ask<Kind extends keyof Exchanges>(
    kind: Kind,
    request: Exchanges[Kind]["request"],
  ): Promise<RunnerOutcome<Exchanges[Kind]["reply"]>> {
    if (this.#ended) return Promise.resolve({ failure: this.#ended });
    const id = ++this.#lastId;
    const answered = new AbortController();
    return new Promise((resolve) => {
      this.#open.set(id, (outcome) => {
        this.#open.delete(id);
        answered.abort(null);
        this.#hold();
        resolve(outcome as RunnerOutcome<Exchanges[Kind]["reply"]>);
      });
      this.#hold();
      this.#child.send({ ...request, id, kind });
      this.#watch(answered.signal).catch(() => {});
    });
  }

  /** `read` gives the JSON of a variable that the program wants as a plain value. */
  serveVariables(read: (variable: RecordedDeclaration) => string): void {
    const reply = (line: string): VariableReply => {
      try {
        return { json: read(JSON.parse(line) as RecordedDeclaration) };
      } catch (thrown) {
        return { error: messageOf(thrown) };
      }
    };
    createInterface(this.#variables)
      .on("line", (line) => this.#variables.write(`${JSON.stringify(reply(line))}\n`))
      .on("error", () => {});
  }

  get #variables(): Socket {
    return this.#child.stdio[VARIABLES_FD] as Socket;
  }

  close(): void {
    this.#end({ message: "It has been closed." });
  }

  /** Rejects once the answer has come. */
  async #watch(answered: AbortSignal): Promise<void> {
    const { clock, signal, emit } = this.#context;
    // A quick callback gets to finish, so that an interrupted apply can record what it has done.
    for (let waitedMs = 1000; ; waitedMs += 1000) {
      await clock.sleep(1000, answered);
      if (signal.aborted) return this.#end({ message: "It was interrupted." });
      if (waitedMs === PATIENCE_MS) {
        const text = "Waiting for the TypeScript program. An open connection or a timer keeps it from ending.\n";
        emit({ type: "program-output", text });
      }
      if (waitedMs >= LIMIT_MINUTES * 60_000) return this.#end({ message: `It ran for ${LIMIT_MINUTES} minutes.` });
    }
  }

  #hold(): void {
    for (const handle of [this.#child, this.#child.channel]) handle?.[this.#open.size > 0 ? "ref" : "unref"]();
  }

  #end(failure: RunnerFailure): void {
    this.#ended ??= failure;
    this.#child.kill("SIGKILL");
    for (const settle of this.#open.values()) settle({ failure: this.#ended });
  }
}
