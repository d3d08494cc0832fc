/** The process in which one program runs, with a working directory and an environment of its own. */
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { limitCompiler } from "../../base/compiler-budget.ts";
import { Encoder } from "../api/references.ts";
import { RECORDER } from "../recording.ts";
import type { Component, ProgramRecorder, Recording, RecordedPosition, Term, Within } from "../recording.ts";
import { programFrame, takeTopLevelCall } from "./call-sites.ts";
import { exportedOutputs } from "./exports.ts";
import type { Exports } from "./exports.ts";
import { guards } from "./guards.ts";
import { type Instrumented, originalPosition, withoutGuards } from "./insertions.ts";
import { outputMasker } from "./masking.ts";
import { BUNDLE_NAME, EXPORTS, FOLDER_URL, GUARDS, metaName, SDK_URL, VARIABLES_FD } from "./protocol.ts";
import type { Exchanges, RunnerFailure, RunnerReply, RunnerRequest, VariableReply } from "./protocol.ts";
import { recordReadings } from "./readings.ts";

const FRAME = new RegExp(`${BUNDLE_NAME}:(\\d+):(\\d+)`, "g");
const MAX_CALLS = 3;
const SDK = new URL("sdk.js", import.meta.url).href;

interface Nesting {
  readonly component: Component;
  readonly scopes: readonly string[];
  readonly within?: Within;
}

const send: (reply: RunnerReply) => void = process.send!.bind(process);
const declarations: Recording["declarations"] = [];
const nestings = new AsyncLocalStorage<Nesting>();
const outermost: Nesting = {
  component: {
    name: "",
    providers: new Map(),
    providerUses: new Map(),
    scopedProviders: new Map(),
    dependsOn: [],
    members: [],
  },
  scopes: [],
};
const nesting = (): Nesting => nestings.getStore() ?? outermost;
const thrownWithin = new WeakMap<Error, Within>();
let running = true;
let bundle = "";
let insertions: Instrumented["insertions"] = {};
const original = (position: RecordedPosition): RecordedPosition => originalPosition(insertions, position);
let variables = new Map<string, string>();
const masked = outputMasker();
// It loads while Tandem compiles the program.
const sdkLoaded = import(SDK).then(limitCompiler);

/** The program's own calls that led to the error, innermost first. */
function callsTo({ stack = "" }: Error): RecordedPosition[] {
  return Array.from(stack.matchAll(FRAME), ([, line, column]) => original([Number(line), Number(column)]));
}

/** The innermost of those calls. */
function currentCall(): RecordedPosition | undefined {
  const frame = programFrame();
  if (!frame) return callsTo(new Error())[0];
  return takeTopLevelCall(frame) ?? original([frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1]);
}

function nested<T>(name: string, inner: Omit<Nesting, "within">, work: () => T): T {
  const within = { names: [...(nesting().within?.names ?? []), name], calls: callsTo(new Error()).slice(0, MAX_CALLS) };
  const rethrow = (thrown: unknown): never => {
    if (thrown instanceof Error && !thrownWithin.has(thrown)) thrownWithin.set(thrown, within);
    throw thrown;
  };
  try {
    const result = nestings.run({ ...inner, within }, work);
    return result instanceof Promise ? (result.catch(rethrow) as T) : result;
  } catch (thrown) {
    return rethrow(thrown);
  }
}

function failureOf(thrown: unknown): RunnerFailure {
  if (!(thrown instanceof Error)) return { message: `It threw ${inspect(thrown)}.` };
  const message = thrown.message.replace(/data:text\/javascript;base64,[\w+/=]*/g, "the program");
  return { message, site: callsTo(thrown)[0], within: thrownWithin.get(thrown) };
}

function askForVariable(name: string): string {
  const declaration = declarations.find(({ type, labels }) => type === "variable" && labels?.[0] === name);
  if (!declaration) throw new Error(`valueOf reads only a variable that the program declares, and not var.${name}.`);
  fs.writeFileSync(VARIABLES_FD, `${JSON.stringify(declaration)}\n`);
  const chunks: Buffer[] = [];
  while (!chunks.at(-1)?.includes("\n")) {
    const chunk = Buffer.alloc(65_536);
    const length = fs.readSync(VARIABLES_FD, chunk);
    if (length === 0) throw new Error("Tandem has gone.");
    chunks.push(chunk.subarray(0, length));
  }
  const reply = JSON.parse(Buffer.concat(chunks).toString()) as VariableReply;
  if ("error" in reply) throw new Error(reply.error);
  return reply.json;
}

function installGuards(instrumented: Instrumented): void {
  // A program may deploy a function's text, which must then be as it was written.
  // oxlint-disable-next-line typescript/unbound-method -- it is called with its receiver
  const { toString } = Function.prototype;
  Reflect.set(Function.prototype, "toString", function (this: unknown) {
    return withoutGuards(toString.call(this));
  });
  Object.defineProperty(globalThis, GUARDS, { value: guards });
  insertions = instrumented.insertions;
}

const recorder: ProgramRecorder = {
  callbacks: [],
  readVariable(name) {
    const json = variables.get(name) ?? askForVariable(name);
    variables.set(name, json);
    return json;
  },
  handles: new WeakMap(),
  component: () => nesting().component,
  inComponent: (name, component, work) => nested(name, { component, scopes: [] }, work),
  scopes: () => nesting().scopes,
  inScope: (name, work) => nested(name, { ...nesting(), scopes: [...nesting().scopes, name] }, work),
  site() {
    if (running) return currentCall();
    throw new Error(
      "A callback only transforms plain values: it cannot declare anything or make references. Declare the " +
        "resource outside it, and pass the result of derive as an argument.",
    );
  },
  declare(given) {
    const site = recorder.site();
    const declaration = typeof given === "function" ? given(declarations.length) : given;
    return declarations.push({ ...declaration, site, within: nesting().within }) - 1;
  },
};

async function run({
  code,
  files,
  instrumented,
  marker = "",
  replay,
}: Exchanges["run"]["request"]): Promise<Recording> {
  await sdkLoaded;
  const folder = pathToFileURL(process.cwd() + path.sep).href;
  Object.assign(globalThis, { [RECORDER]: recorder, require: createRequire(folder) });
  for (const [position, file] of files.entries()) {
    const filename = path.resolve(file);
    const meta = { filename, dirname: path.dirname(filename), url: pathToFileURL(filename).href };
    Reflect.set(globalThis, metaName(position), meta);
  }
  const located = (text: string): string =>
    text.replaceAll(FOLDER_URL + marker, () => folder).replaceAll(SDK_URL + marker, () => SDK);
  bundle = located(code);
  if (instrumented) installGuards(instrumented);
  const runs = instrumented ? located(instrumented.code) : bundle;
  const text = Buffer.from(`${runs}\n//# sourceURL=${BUNDLE_NAME}`).toString("base64");
  const endReadings = recordReadings(replay?.readings);
  variables = new Map(replay?.variables);
  let exported: Exports = [];
  Object.defineProperty(globalThis, EXPORTS, { value: (given: Exports) => (exported = given) });

  // As under Node itself, the program has ended when it has nothing left to do. To stop at its last line would miss
  // what a promise that nobody awaited declares, and plan to destroy it.
  process.channel!.unref();
  let finished = false;
  const idle = once(process, "beforeExit");
  try {
    await Promise.race([idle, import(`data:text/javascript;base64,${text}`).then(() => ((finished = true), idle))]);
  } finally {
    process.channel!.ref();
    running = false;
  }
  if (!finished) throw new Error("It awaits a promise that can never settle.");
  // A program that catches its own failure has declared only a part, and the rest would be destroyed.
  if (Number(process.exitCode ?? 0) !== 0) throw new Error(`It set process.exitCode to ${process.exitCode}.`);
  return {
    declarations: [...declarations, ...exportedOutputs(exported, declarations)],
    readings: endReadings(),
    variables: [...variables],
  };
}

async function call({ callback, input }: Exchanges["call"]["request"]): Promise<Term> {
  const encoder = new Encoder();
  const term = encoder.term(await recorder.callbacks[callback]!(JSON.parse(input) as never), "The result");
  if (!encoder.holdsReference) return term;
  throw new Error("The result holds a reference. Pass that in with the others, as in derive([a, b], ([a, b]) => ...).");
}

async function answer(request: RunnerRequest): Promise<unknown> {
  if (request.kind === "run") return run(request);
  if (request.kind === "call") return request.sensitive ? masked(() => call(request)) : call(request);
  return (await import("./fingerprint.ts")).fingerprints(recorder.callbacks, bundle);
}

Error.stackTraceLimit = 30;
// Libraries take `process.send` as a sign that they run under a process manager, and write to it.
delete process.send;
process.on("message", (request: RunnerRequest) => {
  answer(request).then(
    (result) => send({ id: request.id, result }),
    (thrown: unknown) => send({ id: request.id, failure: failureOf(thrown) }),
  );
});
process.on("uncaughtException", (thrown) => send({ failure: failureOf(thrown) }));
process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group, and a run that is winding down may still need its callbacks.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
