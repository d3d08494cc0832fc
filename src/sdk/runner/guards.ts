/** What an instrumented program calls with each value that it tests. Anything but a reference passes through. */
import { computed } from "../api/recorder.ts";
import { meaningOf, misuse } from "../api/references.ts";
import { forgetTopLevelCall, noteTopLevelCall } from "./call-sites.ts";

const ADVICE =
  "To branch on a variable, write valueOf(variable(...)). To make a resource conditional, give it the option " +
  "{ enabled: reference }. To choose a value, write derive(reference, (value) => ...). To see whether an optional " +
  "input was given, write input !== undefined.";

/** A whole resource is an object whatever its attributes turn out to be, so JavaScript's answer is right for it. */
function isUndecided(value: unknown): boolean {
  const meaning = meaningOf(value);
  return meaning !== undefined && !meaning.whole;
}

function refusing(use: string): (value: unknown) => unknown {
  return (value) => {
    const meaning = meaningOf(value);
    return meaning && !meaning.whole ? misuse(meaning, use, ADVICE) : value;
  };
}

export const guards = {
  calling: noteTopLevelCall,
  tested: refusing("used as a condition"),
  compared: refusing("compared"),

  /** As `given`, where the result is not used. Only a local value is then evaluated, and not every reference fits in one. */
  present(value: unknown): unknown {
    const meaning = meaningOf(value);
    return meaning?.repetitions || meaning?.inline ? guards.compared(value) : guards.given(value);
  },

  /** The program goes on as if the value were not null, and the engine fails the run if it is. */
  given(value: unknown): unknown {
    if (!isUndecided(value)) return value;
    forgetTopLevelCall();
    return computed("given", (encoder) => ({ kind: "fallback", source: encoder.term(value, "The value") }));
  },

  orElse(value: unknown, otherwise: () => unknown): unknown {
    if (!isUndecided(value)) return value;
    forgetTopLevelCall();
    return computed("fallback", (encoder) => ({
      kind: "fallback",
      source: encoder.term(value, "The value"),
      otherwise: encoder.term(otherwise(), "The right side of ??"),
    }));
  },
};
