import type { InstanceKey } from "../base/address.ts";
import { applyDefaults } from "../hcl/type-constraint.ts";
import type { TypeConstraint } from "../hcl/type-constraint.ts";
import { ConversionError, convert } from "../values/convert.ts";
import { toSafeInteger } from "../values/number.ts";
import { constraintName } from "../values/type-name.ts";
import { deepMarks } from "../values/value.ts";
import type { Value } from "../values/value.ts";

/** Fills in defaults and converts. The keys of a secret are secret too, so its `cause` names none. */
export function conform(
  value: Value,
  constraint: TypeConstraint,
  secret: boolean,
  refuse: (cause: string) => never,
): Value {
  try {
    return convert(applyDefaults(value, constraint), constraint.type);
  } catch (thrown) {
    if (!(thrown instanceof ConversionError)) throw thrown;
    const hidden = secret || deepMarks(value) !== 0;
    return refuse(hidden ? `${constraintName(constraint.type)} required` : thrown.describe());
  }
}

/** Undefined unless the value is a string or a whole number. */
export function keyOf(value: Value): InstanceKey {
  if (value.kind === "string") return value.value;
  return value.kind === "number" ? toSafeInteger(value.value) : undefined;
}
