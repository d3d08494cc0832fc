import { compareStrings } from "../../base/text.ts";
import type { StoredOutput } from "../../state/state.ts";
import { identical } from "../../values/equality.ts";
import { unknownAsNull } from "../../values/transform.ts";
import { DYNAMIC, typesEqual } from "../../values/type.ts";
import { isWhollyKnown, mark, nullValue, SENSITIVE, unmarkDeep } from "../../values/value.ts";
import type { OutputChange } from "../plan.ts";
import type { Conclusion } from "../program.ts";

type Outputs = ReadonlyMap<string, StoredOutput>;

const ABSENT: StoredOutput = { value: nullValue(DYNAMIC), sensitive: false };

function change(name: string, action: OutputChange["action"], before: StoredOutput, after: StoredOutput): OutputChange {
  const marks = before.sensitive || after.sensitive ? SENSITIVE : 0;
  return { name, action, before: mark(before.value, marks), after: mark(unmarkDeep(after.value), marks) };
}

function actionFor(before: StoredOutput | undefined, after: StoredOutput): OutputChange["action"] {
  if (after.value.kind === "null" && (before ?? ABSENT).value.kind === "null") return "no-op";
  if (!before) return "create";
  const same = identical(before.value, after.value) && typesEqual(before.value.type, after.value.type);
  return same && before.sensitive === after.sensitive ? "no-op" : "update";
}

/** `removed` names the stored outputs that are to go. */
export function outputChanges(
  stored: Outputs,
  evaluated: Conclusion["outputs"],
  removed: readonly string[],
): OutputChange[] {
  return [
    ...Array.from(evaluated, ([name, after]) =>
      change(name, actionFor(stored.get(name), after), stored.get(name) ?? ABSENT, after),
    ),
    ...removed.map((name) => change(name, "delete", stored.get(name)!, ABSENT)),
  ].sort((a, b) => compareStrings(a.name, b.name));
}

/** The stored outputs, with those that were evaluated and are known. A null output is not stored. */
export function withKnownOutputs(stored: Outputs, evaluated: Conclusion["outputs"]): Map<string, StoredOutput> {
  return withOutputs(stored, new Map([...evaluated].filter(([, { value }]) => isWhollyKnown(value))));
}

export function withOutputs(stored: Outputs, evaluated: Conclusion["outputs"]): Map<string, StoredOutput> {
  const outputs = new Map(stored);
  for (const [name, output] of evaluated) {
    if (output.value.kind === "null") outputs.delete(name);
    else outputs.set(name, { value: unknownAsNull(unmarkDeep(output.value)), sensitive: output.sensitive });
  }
  return outputs;
}
