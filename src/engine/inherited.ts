/** Keeps the marks of other roots' secrets beside a plan, since a state must not have them. */
import { markedPaths, markPaths, type Path } from "../values/path.ts";
import { deepMarks, INHERITED, type Marks, type Value } from "../values/value.ts";
import type { Plan } from "./plan.ts";

export const outputAddress = (name: string): string => `output.${name}`;

export class InheritedPaths {
  readonly #byAddress = new Map<string, Path[]>();

  note(address: string, value: Value): void {
    if (deepMarks(value) & INHERITED)
      this.#byAddress.set(address, [...(this.#byAddress.get(address) ?? []), ...markedPaths(value, INHERITED)]);
  }

  forPlan(): Pick<Plan, "inherited"> {
    return this.#byAddress.size > 0 ? { inherited: Object.fromEntries(this.#byAddress) } : {};
  }
}

export function withInherited({ inherited }: Plan, address: string, value: Value, marks: Marks = INHERITED): Value {
  return inherited ? markPaths(value, inherited[address] ?? [], marks) : value;
}
