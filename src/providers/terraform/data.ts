/** `terraform_data`: a value kept in state, with a lifecycle and nothing behind it. */
import { fail } from "../../base/diagnostics.ts";
import { identical } from "../../values/equality.ts";
import { DYNAMIC, mapType, STRING, typesEqual } from "../../values/type.ts";
import {
  attributeOf,
  nullValue,
  objectValue,
  orderedObjectValue,
  stringValue,
  unknownValue,
} from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { decodeStoredForm } from "../builtin.ts";
import type { MoveRequest, PlanReply, PlanChangeRequest } from "../provider.ts";
import { attributesOnly } from "./schema.ts";

const NOTHING = nullValue(DYNAMIC);
const NEW_ID = unknownValue(STRING, { notNull: true });
const NULL_RESOURCE = attributesOnly({ id: { type: STRING }, triggers: { type: mapType(STRING) } });

function field(object: Value, name: string): Value {
  return attributeOf(object, name) ?? NOTHING;
}

function dataObject(id: Value, input: Value, output: Value, triggers: Value): Value {
  return orderedObjectValue(
    new Map().set("id", id).set("input", input).set("output", output).set("triggers_replace", triggers),
  );
}

/** A change of type alone counts as a change. */
function unchanged(before: Value, after: Value): boolean {
  return identical(before, after) && typesEqual(before.type, after.type);
}

export function planTerraformData({ prior, proposed }: PlanChangeRequest): PlanReply {
  if (proposed.kind === "null") return { planned: { value: proposed }, requiresReplace: [] };
  const input = field(proposed, "input");
  const triggers = field(proposed, "triggers_replace");
  const creating = prior.value.kind === "null";
  if (creating || !unchanged(field(prior.value, "triggers_replace"), triggers)) {
    const output = input.kind === "null" ? input : unknownValue(input.type);
    const value = dataObject(NEW_ID, input, output, triggers);
    return { planned: { value }, requiresReplace: creating ? [] : [["triggers_replace"]] };
  }
  if (unchanged(field(prior.value, "input"), input)) return { planned: { value: proposed }, requiresReplace: [] };
  const value = dataObject(field(proposed, "id"), input, unknownValue(input.type), triggers);
  return { planned: { value }, requiresReplace: [] };
}

export function applyData(planned: Value, newId: () => string): Value {
  const id = field(planned, "id");
  const input = field(planned, "input");
  const output = field(planned, "output");
  return dataObject(
    id.kind === "unknown" ? stringValue(newId()) : id,
    input,
    output.kind === "unknown" ? input : output,
    field(planned, "triggers_replace"),
  );
}

export function importData(id: string): Value {
  return dataObject(stringValue(id), NOTHING, NOTHING, NOTHING);
}

export function moveToData({ fromProvider, fromType, stored }: MoveRequest): Value {
  if (!fromProvider.endsWith("/hashicorp/null") || fromType !== "null_resource") {
    fail(
      "Unsupported source for a move",
      `Only a null_resource can become a terraform_data, and this is a ${fromType}.`,
    );
  }
  const old = decodeStoredForm(fromType, stored, { version: 0, block: NULL_RESOURCE });
  const triggers = field(old, "triggers");
  // The same triggers, written as a literal in the new block, are an object and not a map.
  return dataObject(
    field(old, "id"),
    NOTHING,
    NOTHING,
    triggers.kind === "map" ? objectValue(triggers.entries) : NOTHING,
  );
}
