/** Stops an expression that blows up, long before it has used all the memory or time there is. */
import { isMapping, isSequence, sizeOf } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";

/** A value's type takes two levels of JSON for each of its own, and the state must stay readable. */
const MAX_VALUE_DEPTH = 200;
const MAX_VALUE_SIZE = 50_000_000;
const MAX_ELEMENTS = 5_000_000;
const MAX_ITERATIONS = 100_000_000;

/** Thrown, not recorded, so that `try` and `can` do not take it for a mistake to fall back from. */
export class LimitExceeded extends Error {}

export function withinLimits(value: Value): Value {
  if (!isSequence(value) && !isMapping(value)) return value;
  if (value.depth > MAX_VALUE_DEPTH) throw new LimitExceeded(`gives a value nested more than ${MAX_VALUE_DEPTH} deep`);
  if ((isSequence(value) ? value.items.length : value.entries.size) > MAX_ELEMENTS)
    throw new LimitExceeded(`gives a collection of more than ${MAX_ELEMENTS} elements`);
  if (sizeOf(value) > MAX_VALUE_SIZE)
    throw new LimitExceeded(`gives a value that, written out, would hold more than ${MAX_VALUE_SIZE} others`);
  return value;
}

/** What all the loops of one evaluation have done. */
export class LoopBudget {
  #iterations = 0;
  #elements = 0;

  iterate(): void {
    if (++this.#iterations > MAX_ITERATIONS) throw new LimitExceeded(`loops more than ${MAX_ITERATIONS} times`);
  }

  produce(): void {
    if (++this.#elements > MAX_ELEMENTS)
      throw new LimitExceeded(`has loops that make more than ${MAX_ELEMENTS} elements`);
  }
}
