/** `terraform_remote_state`: the root outputs of another state. */
import { attributeOf, isMapping, isWhollyKnown, objectValue, stringAttribute } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { failAt } from "../builtin.ts";
import type { Call } from "../provider.ts";

/** `config` is an object. Resolves to undefined if the workspace has no state. */
export type ReadRemoteState = (
  backendType: string,
  config: Value,
  workspace: string,
  call: Call,
) => Promise<ReadonlyMap<string, Value> | undefined>;

/** Throws `DiagnosticError` for a type or a setting that does not exist. Reaches no backend. */
export type CheckBackend = (backendType: string, settings: ReadonlyMap<string, Value>) => Promise<void>;

const NOT_AN_OBJECT = { config: "Invalid backend configuration", defaults: "Invalid default values" };

export async function validateRemoteState(config: Value, check: CheckBackend | undefined): Promise<void> {
  requireObjects(config);
  const [backend, settings] = [stringAttribute(config, "backend"), attributeOf(config, "config")];
  if (backend !== undefined)
    await check?.(backend, entriesOf(settings && isWhollyKnown(settings) ? settings : undefined));
}

function requireObjects(config: Value): void {
  for (const [name, summary] of Object.entries(NOT_AN_OBJECT)) {
    const given = attributeOf(config, name);
    if (!given || given.kind === "null" || given.kind === "unknown" || isMapping(given)) continue;
    failAt([name], summary, `The argument "${name}" must be an object.`);
  }
}

export async function readOutputs(config: Value, read: ReadRemoteState, call: Call): Promise<Value> {
  requireObjects(config);
  const workspace = stringAttribute(config, "workspace") ?? "default";
  const backend = stringAttribute(config, "backend") ?? "";
  const stored = await read(backend, objectValue(entriesOf(attributeOf(config, "config"))), workspace, call);
  if (!stored) {
    failAt(
      ["workspace"],
      "Unable to find remote state",
      `The ${backend} backend holds no state for the workspace "${workspace}".`,
    );
  }
  const outputs = objectValue([...entriesOf(attributeOf(config, "defaults")), ...stored]);
  return objectValue([...entriesOf(config), ["outputs", outputs]]);
}

function entriesOf(value: Value | undefined): ReadonlyMap<string, Value> {
  return value && isMapping(value) ? value.entries : new Map();
}
