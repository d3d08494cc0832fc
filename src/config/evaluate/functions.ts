/** What function calls need from outside an expression. */
import type { ProviderSource } from "../../base/address.ts";
import type { Clock } from "../../base/clock.ts";
import { diagnosticsOf, fail } from "../../base/diagnostics.ts";
import { didYouMean } from "../../base/text.ts";
import type { Host } from "../../engine/program.ts";
import { functionContext } from "../../hcl/eval/render.ts";
import { variableScope } from "../../hcl/evaluate.ts";
import { callFunction, FunctionError, functionFromSchema, localFiles } from "../../hcl/functions/index.ts";
import type { FileReader } from "../../hcl/functions/index.ts";
import { revealing } from "../../hcl/functions/function.ts";
import type { FunctionHost } from "../../hcl/scope.ts";
import { typeToJson } from "../../values/json-codec.ts";
import { identityKey } from "../../values/set.ts";
import { unknownValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";

export interface FunctionOptions {
  /** Absolute. Relative paths start from it. */
  readonly cwd: string;
  /** How `abspath` spells it. By default, as `cwd` does. */
  readonly spelledCwd?: string;
  /** What `~` stands for. */
  readonly home?: string;
  readonly clock: Pick<Clock, "now">;
  /** What `file` and its kind read. By default, the disk. */
  readonly files?: FileReader;
}

export function functionHost(
  functionContext: FunctionOptions,
  impureUnknown: boolean,
  planTimestamp?: number,
): FunctionHost {
  const { cwd, spelledCwd, home, clock, files = localFiles } = functionContext;
  return { baseDir: cwd, spelledBaseDir: spelledCwd, home, clock, files, impureUnknown, planTimestamp };
}

/** What one pass over an expression may call. */
export interface Callable {
  readonly functions: FunctionHost;
  callProvider(source: ProviderSource, name: string, args: readonly Value[]): Value;
}

type Answer = { readonly value: Value } | { readonly failure: string };

/**
 * Provider functions are asynchronous and expressions are not. A call with no answer yet gives unknown and is sent;
 * the pass's result is dropped, and the expression is evaluated again once every call that it made is answered.
 */
export class FunctionCalls {
  readonly #host: Host;
  readonly #context: FunctionHost;
  readonly #answers = new Map<string, Answer | Promise<void>>();

  constructor(host: Host, context: FunctionHost) {
    this.#host = host;
    this.#context = context;
  }

  async run<T>(work: (callable: Callable) => T): Promise<T> {
    // Each pass must see the same `uuid()`, or it would ask a new question every time.
    let drawn: Map<string, Value> | undefined;
    for (;;) {
      const waiting: Promise<void>[] = [];
      let draws: Map<string, number> | undefined;
      const draw = (name: string, make: () => Value): Value => {
        const count = ((draws ??= new Map()).get(name) ?? 0) + 1;
        draws.set(name, count);
        const key = `${name} ${count}`;
        return (drawn ??= new Map()).get(key) ?? drawn.set(key, make()).get(key)!;
      };
      try {
        const result = work({
          functions: { draw, suspend: (ready) => void waiting.push(ready), ...this.#context },
          callProvider: (source, name, args) => this.#call(source, name, args, waiting),
        });
        if (waiting.length === 0) return result;
      } catch (thrown) {
        diagnosticsOf(thrown);
        if (waiting.length === 0) throw thrown;
      }
      await Promise.all(waiting);
    }
  }

  #call(source: ProviderSource, name: string, given: readonly Value[], waiting: Promise<void>[]): Value {
    const { functions } = this.#host.schema(source);
    const schema =
      functions.get(name) ??
      fail(
        "Unknown provider function",
        `The provider ${source} has no function "${name}".${didYouMean(name, functions.keys())}`,
      );
    const fn = functionFromSchema(schema, (args) => {
      const key = JSON.stringify([source, name, args.map((arg) => [typeToJson(arg.type), identityKey(arg)])]);
      if (!this.#answers.has(key)) this.#answers.set(key, this.#ask(key, source, name, args));
      const answer = this.#answers.get(key)!;
      if ("value" in answer) return answer.value;
      if ("failure" in answer) throw new FunctionError(revealing(answer.failure));
      waiting.push(answer);
      return unknownValue(schema.returns);
    });
    return callFunction(fn, given, functionContext(variableScope(new Map(), this.#context)));
  }

  async #ask(key: string, source: ProviderSource, name: string, args: readonly Value[]): Promise<void> {
    const answer = await Promise.resolve()
      .then(() => this.#host.callFunction(source, name, args))
      .then(
        (value): Answer => ({ value }),
        (thrown: unknown): Answer => ({
          failure: diagnosticsOf(thrown)
            .map(({ summary, detail }) => detail ?? summary)
            .join(" "),
        }),
      );
    this.#answers.set(key, answer);
  }
}
