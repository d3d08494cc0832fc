/** Converts between grants and the two resource types' values, leaving the state that the plugin would leave. */
import { parseDurationMs } from "../../base/duration.ts";
import type { BlockSchema, ResourceSchema } from "../../values/schema.ts";
import { setValue } from "../../values/set.ts";
import { STRING } from "../../values/type.ts";
import { attributeOf, isMapping, isSequence, listValue, objectValue, stringAttribute } from "../../values/value.ts";
import { stringValue, type Value } from "../../values/value.ts";
import { type Condition, type Grant, normalMember, type Policy } from "./policy.ts";

const COMMON_FIELDS = "bucket condition condition.description condition.expression condition.title etag id role";
const OPTIONAL_FIELDS = new Set(["timeouts", "timeouts.create"]);

/** The types that Tandem writes, each with the field that names its members. */
export const MEMBER_FIELDS: ReadonlyMap<string, string> = new Map([
  ["google_storage_bucket_iam_member", "member"],
  ["google_storage_bucket_iam_binding", "members"],
]);

/** A later plugin may give these types a meaning that this code would get wrong. */
export function isFamiliarSchema(type: string, schema: ResourceSchema | undefined): boolean {
  if (schema?.version !== 0 || schema.identity) return false;
  const fields = fieldNames(schema.block).filter((name) => !OPTIONAL_FIELDS.has(name));
  return fields.sort().join() === [...COMMON_FIELDS.split(" "), MEMBER_FIELDS.get(type)!].sort().join();
}

function fieldNames({ attributes, blocks }: BlockSchema): string[] {
  const nested = [...blocks].flatMap(([name, { block }]) => [
    name,
    ...fieldNames(block).map((inner) => `${name}.${inner}`),
  ]);
  return [...attributes.keys(), ...nested];
}

/** Undefined if the value is null, or lacks a part. */
export function grantOf(value: Value): Grant | undefined {
  const [bucket, role, member] = ["bucket", "role", "member"].map((name) => stringAttribute(value, name));
  const exclusive = attributeOf(value, "members") !== undefined;
  if (bucket === undefined || role === undefined || (!exclusive && member === undefined)) return undefined;
  const listed = itemsOf(value, "members").flatMap((item) => (item.kind === "string" ? [item.value] : []));
  const [condition] = itemsOf(value, "condition").map(conditionOf);
  return { bucket: bucket.replace(/^b\//, ""), role, members: exclusive ? listed : [member!], condition, exclusive };
}

function conditionOf(block: Value): Condition | undefined {
  const [title, description, expression] = CONDITION_FIELDS.map((name) => stringAttribute(block, name) || undefined);
  return title || description || expression ? { title, description, expression } : undefined;
}

const CONDITION_FIELDS = ["title", "description", "expression"] as const;

function itemsOf(value: Value, name: string): readonly Value[] {
  const attribute = attributeOf(value, name);
  return attribute && isSequence(attribute) ? attribute.items : [];
}

export function createTimeoutMs(value: Value): number | undefined {
  const timeouts = attributeOf(value, "timeouts");
  return parseDurationMs((timeouts && stringAttribute(timeouts, "create")) ?? "");
}

/** Null once a member is no longer in the policy. A binding stays, with no members. */
export function refreshedValue(prior: Value, grant: Grant, policy: Policy): Value | null {
  const holders = policy.holders(grant).map(stringValue);
  if (grant.exclusive)
    return withAttributes(prior, { ...common(prior, grant, policy), members: setValue(STRING, holders) });
  return holders[0] ? withAttributes(prior, { ...common(prior, grant, policy), member: holders[0] }) : null;
}

/** A binding keeps the planned spelling of its members until the next refresh, as it does with the plugin. */
export function appliedValue(planned: Value, grant: Grant, policy: Policy, lowerCaseIds: boolean): Value {
  const attributes = { ...common(planned, grant, policy), id: stringValue(idOf(grant, lowerCaseIds)) };
  if (grant.exclusive) return withAttributes(planned, attributes);
  const member = policy.holders(grant)[0] ?? normalMember(grant.members[0]!);
  return withAttributes(planned, { ...attributes, member: stringValue(member) });
}

/** The plugin's plan and import leave notes in the private data for its own next call, which would remove them. */
export function withoutNotes(data: Uint8Array | undefined): Uint8Array | undefined {
  const text = Buffer.from(data ?? []).toString();
  const rest = text.replace(/^\{(?:"_new_extra_shim":\{\}|"\.import_before_read":true),?/, "{");
  return rest === text ? data : Buffer.from(rest === "{}" ? "null" : rest);
}

function idOf({ bucket, role, members, condition, exclusive }: Grant, lowerCaseIds: boolean): string {
  const member = exclusive ? [] : members.map((name) => (lowerCaseIds ? name.toLowerCase() : normalMember(name)));
  return [
    "b",
    bucket,
    role,
    ...member,
    ...(condition ? CONDITION_FIELDS.map((name) => condition[name] ?? "") : []),
  ].join("/");
}

function common(value: Value, { bucket, condition }: Grant, { etag }: Policy): Record<string, Value> {
  const attributes = { bucket: stringValue(`b/${bucket}`), etag: stringValue(etag) };
  const [block] = itemsOf(value, "condition");
  if (!block) return attributes;
  const described = withAttributes(block, { description: stringValue(condition?.description ?? "") });
  return { ...attributes, condition: listValue(block.type, [described]) };
}

function withAttributes(value: Value, attributes: Record<string, Value>): Value {
  return objectValue(new Map([...(isMapping(value) ? value.entries : []), ...Object.entries(attributes)]), value.type);
}
