/** A saved plan: a line that names the format and its version, then gzipped JSON. */
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { fail, messageOf, systemCode } from "../base/diagnostics.ts";
import { fileError, readBytes } from "../base/files.ts";
import { type JsonObject, parseJson, stringifyJson } from "../base/json.ts";
import { TANDEM_VERSION } from "../base/package.ts";
import { type ConfigSnapshot, loadSnapshot, snapshotOf } from "../config/load/configuration.ts";
import type { Configuration } from "../config/load/model.ts";
import { storableVariables, type StoredVariables } from "../config/variables/resolve.ts";
import {
  restorePlan,
  type SavedPlan,
  type SavedValue,
  savePlan,
  valueReader,
  ValueWriter,
} from "../engine/plan-json.ts";
import type { Plan } from "../engine/plan.ts";
import type { InstalledProviders } from "../install/providers/installed.ts";
import { isBareEnvelope, refuseEncrypted } from "../state/codec.ts";
import { PRIVATE_FILE } from "../state/disk.ts";
import type { Value } from "../values/value.ts";
import type { BackendChoice } from "./backend/index.ts";
import { earlyPlaces } from "./configuration.ts";
import type { RunContext } from "./context.ts";
import { encryptionOf } from "./encryption.ts";
import type { LockedRun } from "./run.ts";
import { MAX_PLAN_BYTES, MAX_PLAN_MIB, refusePlanFile, unpackPlan } from "./plan-document.ts";

/** Only a plan that invokes actions or defers is written as 2, so that a Tandem that knows of neither refuses it. */
const FORMAT_VERSION = 2;
const HEADER = /^tandem-plan (\d+)\n/;
/** Before compression. A string in Node holds little more. */

interface Document {
  readonly tandemVersion: string;
  readonly workspace: string;
  /** Its settings are JSON text, since their numbers must keep every digit. */
  readonly backend: { readonly type: string; readonly config: string };
  readonly pluginHashes: readonly (readonly [source: string, hash: string])[];
  readonly configuration: ConfigSnapshot;
  readonly script?: object;
  readonly variables: readonly (readonly [name: string, value: SavedValue])[];
  readonly ephemeralVariables: readonly string[];
  readonly plan: SavedPlan;
  readonly types: readonly string[];
}

export interface PlanFile {
  readonly plan: Plan;
  readonly workspace: string;
  readonly backend: BackendChoice;
  readonly pluginHashes: Document["pluginHashes"];
  readonly configuration: Configuration;
  readonly variables: StoredVariables;
}

function refuseSize(): never {
  fail(
    "The plan is too large to save",
    `Before compression it passes the limit of ${MAX_PLAN_MIB} MiB. Apply without a saved plan, or plan a part with -target.`,
  );
}

/** Refuses what could not be read back. */
export async function encodePlan(plan: Plan, run: LockedRun): Promise<Uint8Array> {
  let json: string;
  try {
    json = JSON.stringify(await documentOf(plan, run));
  } catch (thrown) {
    const passesNodesLimit = systemCode(thrown) === "ERR_STRING_TOO_LONG" || /string length/.test(messageOf(thrown));
    if (passesNodesLimit) refuseSize();
    throw thrown;
  }
  if (Buffer.byteLength(json) > MAX_PLAN_BYTES) refuseSize();
  const bytes = Buffer.concat([
    Buffer.from(`tandem-plan ${plan.invocations || plan.deferred ? FORMAT_VERSION : 1}\n`),
    gzipSync(json, { level: 1 }),
  ]);
  return run.planCodec?.encode(bytes) ?? bytes;
}

async function documentOf(plan: Plan, { project, backend, installed }: LockedRun): Promise<Document> {
  const { configuration, variables, workspace } = project;
  const values = new ValueWriter();
  // Instances that share a value in memory each get a copy here, so the count cannot wait for the end.
  let size = 0;
  function write(value: Value): SavedValue {
    const saved = values.write(value);
    size += saved[1].length;
    return size > MAX_PLAN_BYTES ? refuseSize() : saved;
  }
  const stored = storableVariables(configuration, variables);
  return {
    tandemVersion: TANDEM_VERSION,
    workspace,
    backend: { type: backend.type, config: stringifyJson(backend.config) },
    pluginHashes: Array.from(installed.plugins, ([source, { hash }]) => [source, hash]),
    configuration: snapshotOf(configuration),
    script: await configuration.script?.save(),
    variables: Array.from(stored.values, ([variable, value]) => [variable, write(value)]),
    ephemeralVariables: stored.ephemeral,
    plan: savePlan(plan, { write }),
    types: values.types,
  };
}

export function writePlanFile({ cwd }: RunContext, name: string, bytes: Uint8Array): void {
  try {
    const file = path.resolve(cwd, name);
    // A file that is already there would keep its own, perhaps wider, permissions.
    if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) fs.chmodSync(file, PRIVATE_FILE);
    fs.writeFileSync(file, bytes, { mode: PRIVATE_FILE });
  } catch (thrown) {
    throw fileError(thrown, "write", name, "Failed to write plan file");
  }
}

export function readFileOperand({ cwd }: RunContext, name: string): Buffer {
  return readBytes(path.resolve(cwd, name), name, MAX_PLAN_BYTES);
}

/** A zip archive counts, being what Terraform and OpenTofu save, so that it can be refused by name. */
export function looksLikePlan(bytes: Buffer): boolean {
  return isBareEnvelope(bytes) || /^(tandem-plan |PK)/.test(bytes.toString("latin1", 0, 12));
}

async function decrypted(context: RunContext, stored: Buffer, name: string): Promise<Buffer> {
  const codec = looksLikePlan(stored) ? (await encryptionOf(context))?.plan : undefined;
  if (codec) return Buffer.from((await codec.decode(stored, name)).bytes);
  return isBareEnvelope(stored) ? refuseEncrypted(name) : stored;
}

export async function parsePlanFile(context: RunContext, stored: Buffer, name: string): Promise<PlanFile> {
  const bytes = await decrypted(context, stored, name);
  const header = HEADER.exec(bytes.toString("latin1", 0, 32));
  if (!header) {
    refusePlanFile(
      name,
      looksLikePlan(bytes)
        ? "Plans saved by Terraform or OpenTofu cannot be read. Plan again with Tandem."
        : "It is not a saved plan.",
    );
  }
  const document = unpackPlan(bytes, name, header, FORMAT_VERSION) as Document;
  const read = valueReader(document.types);
  const values = new Map(document.variables.map(([variable, value]) => [variable, read(value)]));
  return {
    plan: restorePlan(document.plan, read),
    workspace: document.workspace,
    backend: { type: document.backend.type, config: parseJson(document.backend.config) as JsonObject },
    pluginHashes: document.pluginHashes,
    configuration: await loadSnapshot(document.configuration, {
      ...earlyPlaces(context),
      workspace: () => document.workspace,
      constant: ({ name: variable }) => values.get(variable),
      script: document.script && (await import("../sdk/load/script.ts")).restoreScript(context, document.script),
    }),
    variables: { values, ephemeral: document.ephemeralVariables },
  };
}

export function refuseOtherPlugins({ pluginHashes }: PlanFile, installed: InstalledProviders): void {
  const changed = pluginHashes.filter(([source, hash]) => (installed.plugins.get(source)?.hash ?? hash) !== hash);
  if (changed.length === 0) return;
  fail(
    "Inconsistent dependency lock file",
    `The plan was made with another build of ${changed.map(([source]) => source).join(", ")}. Plan again.`,
  );
}
