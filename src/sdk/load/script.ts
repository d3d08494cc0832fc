/** Runs a folder's TypeScript program, or brings one back from a saved plan. */
import { DiagnosticError, diagnosticsOf, fail } from "../../base/diagnostics.ts";
import { lineRange } from "../../base/source.ts";
import type { SourceRange } from "../../base/source.ts";
import type { Script } from "../../config/load/model.ts";
import type { VariableInputs } from "../../config/variables/inputs.ts";
import type { Recording } from "../recording.ts";
import type { Fingerprints, Runnable } from "../runner/protocol.ts";
import type { Bundle } from "./bundle.ts";
import { Callbacks } from "./callbacks.ts";
import type { Reach, SavedAnswers } from "./callbacks.ts";
import { compileProgram } from "./compile.ts";
import { Lowering } from "./lower.ts";
import { plainVariable } from "./plain-variables.ts";
import { ProgramProcess } from "./process.ts";
import type { RunnerOutcome, RunnerContext } from "./process.ts";
import { locator, sourcesOf } from "./sites.ts";
import type { Locate } from "./sites.ts";

/** Each version only adds to the one before. */
const SAVED_VERSION = 2;
const PLAN_AGAIN = "The saved plan cannot be applied";

interface SavedScript extends SavedAnswers {
  readonly version: number;
  readonly fileNames: readonly string[];
  readonly bundle: Bundle;
  readonly recording: Recording;
  readonly fingerprints: Fingerprints;
}

const runnable = ({ code, files, marker }: Bundle): Runnable => ({ code, files, marker });

function resultOf<T>(outcome: RunnerOutcome<T>, locate: Locate): T {
  if ("result" in outcome) return outcome.result;
  fail("The TypeScript program failed", outcome.failure.message, locate(outcome.failure.site, outcome.failure.within));
}

function blocksOf(recording: Recording, firstFile: string, locate: Locate, callbacks: Callbacks): Script["blocks"] {
  const nowhere = lineRange({ name: firstFile, text: "" }, 1);
  return recording.declarations.map((declaration) => {
    const range = locate(declaration.site, declaration.within) ?? nowhere;
    return new Lowering(range, callbacks.asFunction, locate).block(declaration);
  });
}

export async function runScript(
  context: RunnerContext,
  fileNames: readonly string[],
  inputs: VariableInputs,
): Promise<Script> {
  // It starts up while the bundle is made.
  const runner = new ProgramProcess(context);
  // The program sees only an error's text, and may catch it. Without the value, whatever it declares is a guess.
  let notKnownYet: DiagnosticError | undefined;
  runner.serveVariables((variable) => {
    try {
      return plainVariable(variable, inputs, fileNames[0]!);
    } catch (thrown) {
      if (thrown instanceof DiagnosticError && thrown.diagnostics[0]?.code === "not-known-yet") notKnownYet = thrown;
      throw thrown;
    }
  });
  try {
    const { bundle, instrumented } = await compileProgram(context.cwd, fileNames, context.dataDir);
    const running = runner.ask("run", { ...runnable(bundle), instrumented });
    const locate = locator(bundle.sourceMap);
    const outcome = await running;
    if (notKnownYet) throw notKnownYet;
    const recording = resultOf(outcome, locate);
    const callbacks = new Callbacks(() => Promise.resolve(runner), locate);
    const blocks = blocksOf(recording, fileNames[0]!, locate, callbacks);
    if (callbacks.ranges.size === 0) runner.close();
    return {
      fileNames,
      blocks,
      imported: () => sourcesOf(bundle.sourceMap),
      prepare: () => Promise.resolve(),
      async save(): Promise<SavedScript> {
        const fingerprints = callbacks.ranges.size > 0 ? resultOf(await runner.ask("fingerprint", {}), locate) : [];
        return { version: SAVED_VERSION, fileNames, bundle, recording, fingerprints, ...callbacks.save() };
      },
    };
  } catch (thrown) {
    runner.close();
    throw thrown;
  }
}

/** What it declares comes from the plan. The saved bundle runs only to get back callbacks that have yet to be called. */
export function restoreScript(context: RunnerContext, stored: object): Script {
  const saved = stored as SavedScript;
  if (saved.version > SAVED_VERSION) fail(PLAN_AGAIN, "Another version of Tandem ran its TypeScript. Plan again.");
  const { fileNames, bundle, recording } = saved;
  const locate = locator(bundle.sourceMap);
  let runner: ProgramProcess | undefined;
  let replayed: Promise<Fingerprints> | undefined;

  async function replay(range: SourceRange): Promise<Fingerprints> {
    runner = new ProgramProcess(context);
    runner.serveVariables(() => fail("It reads a variable that it did not read when the plan was made."));
    try {
      const { readings, variables } = recording;
      const instrumented = bundle.guarded ? (await import("./instrument.ts")).instrument(bundle.code) : undefined;
      resultOf(await runner.ask("run", { ...runnable(bundle), instrumented, replay: { readings, variables } }), locate);
      return resultOf(await runner.ask("fingerprint", {}), locate);
    } catch (thrown) {
      const { detail, subject = range } = diagnosticsOf(thrown)[0]!;
      return fail(
        PLAN_AGAIN,
        `Its program had to run again for the sake of a callback, and failed: ${detail}`,
        subject,
      );
    }
  }

  const reach: Reach = async (id, range) => {
    if (saved.fingerprints[id] === null) {
      const detail =
        'This callback has yet to run, and Tandem cannot check that its "this" is what it was when the plan was made. Copy what it needs into a constant, and plan again.';
      fail(PLAN_AGAIN, detail, range);
    }
    const fingerprints = await (replayed ??= replay(range));
    if (fingerprints[id] === saved.fingerprints[id]) return runner!;
    return fail(
      PLAN_AGAIN,
      "This callback has yet to run, and something that it uses is not what it was when the plan was made: a file, an " +
        "environment variable, a random value, or a variable that callbacks assign to. Pass that value through the " +
        "first argument of derive, where the plan keeps it, and plan again.",
      range,
    );
  };

  const callbacks = new Callbacks(reach, locate, saved);
  return {
    fileNames,
    blocks: blocksOf(recording, fileNames[0]!, locate, callbacks),
    save: () => Promise.resolve(saved),
    async prepare() {
      for (const id of saved.deferred) await reach(id, callbacks.ranges.get(id)!);
    },
  };
}
