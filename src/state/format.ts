/** Terraform's state format 4, read from any tool and written as Terraform writes it. */
import { compareKeys, formatKey, formatModule, formatProvider, formatResource } from "../base/address.ts";
import type { InstanceKey, ModulePath, ResourceAddress } from "../base/address.ts";
import { fail } from "../base/diagnostics.ts";
import { decodeText } from "../base/files.ts";
import { isJsonObject, JsonSyntaxError, parseJson, setMember } from "../base/json.ts";
import type { Json, JsonObject } from "../base/json.ts";
import { TERRAFORM_VERSION } from "../base/package.ts";
import { positionAt } from "../base/source.ts";
import { compareStrings } from "../base/text.ts";
import { parseModulePath } from "../hcl/addresses.ts";
import { typeFromJson, typeToJson, valueFromJson, valueToJson } from "../values/json-codec.ts";
import { ConversionError } from "../values/convert.ts";
import { MAX_STATE_BYTES } from "./backend.ts";
import { refuseEncrypted } from "./codec.ts";
import { goJson, objectFromJson, objectsText, providerFromJson, withListedObject } from "./format-instance.ts";
import { upgradeToFormat4 } from "./format-legacy.ts";
import { inPieces } from "./format-pieces.ts";
import { asCount, expectList, asRecord, asString, causeOfDamage, ShapeError } from "./shape.ts";
import { EMPTY_STATE } from "./state.ts";
import type { InstanceState, State, StateContents, StoredObject, StoredOutput } from "./state.ts";

export { instanceFromJson, instanceToJson, objectFromJson, objectToJson } from "./format-instance.ts";

const FORMAT_VERSION = 4;
const READABLE_VERSIONS = [1, 2, 3, FORMAT_VERSION];
const PIECE_LENGTH = 1024 * 1024;
const LARGE_STATE_BYTES = 8 * 1024 * 1024;

export function outputsFromJson(json: Json | undefined): Map<string, StoredOutput> {
  const outputs = new Map<string, StoredOutput>();
  for (const [name, entry] of Object.entries(asRecord(json ?? {}, "outputs"))) {
    const { value, type, sensitive } = asRecord(entry, `output "${name}"`);
    try {
      outputs.set(name, { value: valueFromJson(value ?? null, typeFromJson(type)), sensitive: sensitive === true });
    } catch (thrown) {
      throw thrown instanceof ConversionError ? new ShapeError(`output "${name}" does not fit its type`) : thrown;
    }
  }
  return outputs;
}

export function outputsToJson(outputs: StateContents["outputs"]): JsonObject {
  const json: Record<string, Json> = {};
  for (const [name, { value, sensitive }] of [...outputs].sort(([a], [b]) => compareStrings(a, b))) {
    const entry = { value: valueToJson(value, value.type), type: typeToJson(value.type) };
    setMember(json, name, sensitive ? { ...entry, sensitive } : entry);
  }
  return json;
}

export function resultsToJsonText({ outputs, checkResults }: Pick<StateContents, "outputs" | "checkResults">): string {
  return goJson({ outputs: outputsToJson(outputs), check_results: checkResults });
}

function keyFromJson(json: Json | undefined): InstanceKey {
  return json === undefined || json === null ? undefined : typeof json === "string" ? json : asCount(json, "index_key");
}

function readResources(resources: Iterable<Json>): Map<string, InstanceState> {
  const instances = new Map<string, InstanceState>();
  const modules = new Map<string, ModulePath>();
  const blockIds = new Map<string, string>();
  let number = 0;
  for (const entry of resources) {
    let place = `resource number ${++number}`;
    try {
      const fields = asRecord(entry, "it");
      const { mode } = fields;
      if (mode !== "managed" && mode !== "data") throw new ShapeError('its mode is not "managed" or "data"');
      const moduleText = asString(fields.module ?? "", "module");
      if (!modules.has(moduleText)) modules.set(moduleText, parseModulePath(moduleText));
      const module = modules.get(moduleText)!;
      const type = asString(fields.type, "type");
      const name = asString(fields.name, "name");
      const resource = (place = formatResource({ module, mode, type, name }));
      let object: StoredObject | undefined;
      for (const item of expectList(fields.instances, "instances")) {
        const json = asRecord(item, "each of instances");
        const key = keyFromJson(json.index_key);
        const text = (place = resource + formatKey(key));
        const provider = providerFromJson(json.provider || fields.provider);
        const instance = instances.get(text) ?? { address: { module, mode, type, name, key, text }, provider };
        object = objectFromJson(json, object, blockIds);
        instances.set(text, withListedObject(instance, json, object));
      }
    } catch (thrown) {
      throw new ShapeError(`in ${place}, ${causeOfDamage(thrown)}`);
    }
  }
  return instances;
}

function versionOf(json: Json, name: string): number {
  const { version, encrypted_data: encrypted } = isJsonObject(json) ? json : ({} as JsonObject);
  if (typeof version === "number" && READABLE_VERSIONS.includes(version)) return version;
  const summary = "Unsupported state file format";
  if (encrypted) refuseEncrypted(name);
  if (typeof version !== "number") fail(summary, `${name} has no numeric "version", so it is not a state file.`);
  const advice = version > FORMAT_VERSION ? " A newer tool wrote it: go on with that tool." : "";
  fail(summary, `${name} uses format version ${version}, and Tandem reads versions 1 to ${FORMAT_VERSION}.${advice}`);
}

function stateFrom(fields: JsonObject, resources: Iterable<Json>): State {
  return {
    lineage: asString(fields.lineage ?? "", "lineage"),
    serial: asCount(fields.serial ?? 0, "serial"),
    instances: readResources(resources),
    outputs: outputsFromJson(fields.outputs),
    checkResults: fields.check_results ?? null,
    ...(fields.tandem_recovery !== undefined && { recovery: fields.tandem_recovery }),
  };
}

/** Undefined if anything is amiss. Reading the whole then says what. */
function parseInPieces(bytes: Uint8Array): State | undefined {
  try {
    const pieces = inPieces(bytes);
    return pieces?.fields.version === FORMAT_VERSION ? stateFrom(pieces.fields, pieces.resources) : undefined;
  } catch {
    return undefined;
  }
}

/** Empty input is `EMPTY_STATE`. */
export function parseState(input: Uint8Array | string, name: string): State {
  if (input.length === 0) return EMPTY_STATE;
  const isLarge = typeof input !== "string" && input.length > LARGE_STATE_BYTES && input.length <= MAX_STATE_BYTES;
  const state = isLarge ? parseInPieces(input) : undefined;
  if (state) return state;
  const source = typeof input === "string" ? { name, text: input } : decodeText(input, name, MAX_STATE_BYTES);
  let json: Json;
  try {
    json = parseJson(source.text);
  } catch (thrown) {
    if (!(thrown instanceof JsonSyntaxError)) throw thrown;
    const { line } = positionAt(source, thrown.offset);
    fail("Unsupported state file format", `${name} could not be parsed as JSON: ${thrown.message}, on line ${line}.`);
  }
  const version = versionOf(json, name);
  try {
    const written = asRecord(json, "it");
    const fields = version === FORMAT_VERSION ? written : upgradeToFormat4(written, version);
    return stateFrom(fields, expectList(fields.resources, "resources"));
  } catch (thrown) {
    fail("Invalid state file", `${name} is damaged: ${causeOfDamage(thrown)}.`);
  }
}

interface Resource extends Omit<ResourceAddress, "module"> {
  readonly module: string;
  readonly instances: InstanceState[];
}

function sortedResources(instances: StateContents["instances"]): Resource[] {
  const resources = new Map<string, Resource>();
  for (const instance of instances.values()) {
    const { module, mode, type, name, key, text } = instance.address;
    const id = text.slice(0, text.length - formatKey(key).length);
    const resource = resources.get(id);
    if (resource) resource.instances.push(instance);
    else resources.set(id, { module: formatModule(module), mode, type, name, instances: [instance] });
  }
  return [...resources.values()].sort(
    (a, b) =>
      compareStrings(a.module, b.module) ||
      compareStrings(a.mode, b.mode) ||
      compareStrings(a.type, b.type) ||
      compareStrings(a.name, b.name),
  );
}

function resourceStart({ module, mode, type, name, instances }: Resource, withProvider: boolean): string {
  const member = (key: string, text: string): string => `\n      "${key}": ${goJson(text)},`;
  const provider = withProvider ? member("provider", formatProvider(instances[0]!.provider)) : "";
  const head =
    (module && member("module", module)) + member("mode", mode) + member("type", type) + member("name", name);
  return `\n    {${head}${provider}\n      "instances": [`;
}

/** Encoded in pieces: what a run has made must be saved even if the whole is longer than a string can be. */
export function serializeState({ serial, lineage, outputs, instances, checkResults }: State, recovery?: Json): Buffer {
  const head = { version: FORMAT_VERSION, terraform_version: TERRAFORM_VERSION, serial, lineage };
  const pieces: Buffer[] = [];
  let text = `${goJson({ ...head, outputs: outputsToJson(outputs) }, 2).slice(0, -2)},\n  "resources": [`;
  for (const [index, resource] of sortedResources(instances).entries()) {
    resource.instances.sort((a, b) => compareKeys(a.address.key, b.address.key));
    // OpenTofu names the provider on each instance if it has a key, and otherwise once, where Terraform looks.
    const keyed = resource.instances.some(({ provider }) => provider.key !== undefined);
    let before = (index === 0 ? "" : ",") + resourceStart(resource, !keyed);
    for (const instance of resource.instances) {
      text += before + objectsText(instance, keyed);
      before = ",";
      if (text.length < PIECE_LENGTH) continue;
      pieces.push(Buffer.from(text));
      text = "";
    }
    text += "\n      ]\n    }";
  }
  text += `${instances.size === 0 ? "" : "\n  "}],${goJson({ check_results: checkResults, tandem_recovery: recovery }, 2).slice(1)}\n`;
  return Buffer.concat([...pieces, Buffer.from(text)]);
}
