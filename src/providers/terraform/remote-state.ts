/** `terraform_remote_state`: the root outputs of another state. */
import { attributeOf, isMapping, objectValue, stringAttribute, unmarkDeep } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { failAt } from "../builtin.ts";

/** `config` is an object. Resolves to undefined if the workspace has no state. */
export type ReadRemoteState = (
  backendType: string,
  config: Value,
  workspace: string,
  signal: AbortSignal,
) => Promise<ReadonlyMap<string, Value> | undefined>;

const NOT_AN_OBJECT = { config: "Invalid backend configuration", defaults: "Invalid default values" };

export function validateRemoteState(config: Value): void {
  for (const [name, summary] of Object.entries(NOT_AN_OBJECT)) {
    const given = attributeOf(config, name);
    if (!given || given.kind === "null" || given.kind === "unknown" || isMapping(given)) continue;
    failAt([name], summary, `The argument "${name}" must be an object.`);
  }
}

export async function readOutputs(config: Value, read: ReadRemoteState, signal: AbortSignal): Promise<Value> {
  validateRemoteState(config);
  const workspace = stringAttribute(config, "workspace") ?? "default";
  const backend = stringAttribute(config, "backend") ?? "";
  const stored = await read(backend, objectValue(entriesOf(attributeOf(config, "config"))), workspace, signal);
  if (!stored) {
    failAt(
      ["workspace"],
      "Unable to find remote state",
      `The ${backend} backend holds no state for the workspace "${workspace}".`,
    );
  }
  const outputs = objectValue([...entriesOf(attributeOf(config, "defaults")), ...stored]);
  return objectValue([...entriesOf(config), ["outputs", unmarkDeep(outputs)]]);
}

function entriesOf(value: Value | undefined): ReadonlyMap<string, Value> {
  return value && isMapping(value) ? value.entries : new Map();
}
