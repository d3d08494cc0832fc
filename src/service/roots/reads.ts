/** The states that a configuration's `terraform_remote_state` blocks name, as far as is known before a plan. */
import { formatModule } from "../../base/address.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { Foresight } from "../../config/evaluate/foresight.ts";
import type { RepetitionBinding } from "../../config/evaluate/instance.ts";
import { type Configuration, type ModuleTree, type Resource, resourceKey } from "../../config/load/model.ts";
import type { Variable } from "../../config/load/model.ts";
import { DEFAULT_WORKSPACE } from "../../state/backend.ts";
import { backendType } from "../../state/backends/catalog.ts";
import { placeOf, type StatePlace } from "../../state/backends/place.ts";
import { tryConvert } from "../../values/convert.ts";
import { STRING } from "../../values/type.ts";
import { isMapping, isWhollyKnown, objectValue, stringValue, unmarkDeep, type Value } from "../../values/value.ts";
import { checkSetting, settingsToJson } from "../backend/declared.ts";
import type { RunContext } from "../context.ts";
import type { RemoteRead } from "./root.ts";

/** Stands in for a setting that is not known yet. No real one holds it. */
export const NOT_KNOWN = "\u{10FFFF}";

export interface ForeseenRead {
  readonly address: string;
  readonly range: SourceRange;
  /** Undefined if too little is known. Otherwise, any part but its name may hold `NOT_KNOWN`. */
  readonly place?: StatePlace;
  /** Its place is wholly known, and so is that it has this instance. */
  readonly certain: boolean;
}

type Surroundings = Pick<RunContext, "cwd" | "env">;

/** Undefined for a read that cannot succeed. The data source says why. */
export async function placeOfRead(
  { cwd, env }: Surroundings,
  { type, config, workspace }: RemoteRead,
): Promise<StatePlace | undefined> {
  try {
    const given = isMapping(config) ? unmarkDeep(config).entries : [];
    const settings = new Map(Array.from(given, ([name, value]) => [name, checkSetting(type, name, value)]));
    return await placeOf({ type, config: settingsToJson({ type, settings }), cwd, env }, workspace);
  } catch (thrown) {
    diagnosticsOf(thrown);
    return undefined;
  }
}

/** A setting that is not text never names a state, but for the blocks that hold text. */
function knownPart(value: Value, isText: (name: string) => boolean): Value {
  const entries = isMapping(value) ? [...value.entries] : [];
  return objectValue(
    entries.flatMap(([name, member]): [string, Value][] => {
      if (isWhollyKnown(member)) return [[name, member]];
      if (isText(name)) return [[name, stringValue(NOT_KNOWN)]];
      if (name === "workspaces") return [[name, objectValue([["name", stringValue(NOT_KNOWN)]])]];
      if (name === "endpoints") return [[name, objectValue([["s3", stringValue(NOT_KNOWN)]])]];
      return [];
    }),
  );
}

function textOf(value: Value | undefined, absent: string): string {
  if (!value || value.kind === "null") return absent;
  const text = tryConvert(value, STRING);
  return text?.kind === "string" ? text.value : NOT_KNOWN;
}

function foresee(module: Foresight, { body }: Resource, binding: RepetitionBinding): RemoteRead | undefined {
  const { attributes } = body.partialContent({ attributes: ["backend", "config", "workspace"] });
  const [backend, config = objectValue([]), workspace] = ["backend", "config", "workspace"].map((name) => {
    const expression = attributes.get(name)?.expression;
    return expression && unmarkDeep(module.evaluate(expression, binding));
  });
  const type = textOf(backend, NOT_KNOWN);
  if (config.kind === "unknown") return undefined;
  try {
    const { settings } = backendType(type);
    const known = knownPart(config, (name) => settings.get(name)?.kind === "string");
    return { type, config: known, workspace: textOf(workspace, DEFAULT_WORKSPACE) };
  } catch (thrown) {
    diagnosticsOf(thrown);
    return undefined;
  }
}

const isRemoteState = ({ mode, type }: Resource): boolean => mode === "data" && type === "terraform_remote_state";

/** The modules that hold such a block, and their callers. No other is expanded. */
function leadingToReads({ modules }: Configuration): Set<ModuleTree> {
  const trees = new Set(modules.filter(({ module }) => [...module.resources.values()].some(isRemoteState)));
  for (const { caller } of trees) if (caller) trees.add(caller.parent);
  return trees;
}

export async function foreseeReads(
  context: Surroundings,
  configuration: Configuration,
  given: (variable: Variable) => Value | undefined,
): Promise<ForeseenRead[]> {
  const wanted = leadingToReads(configuration);
  const reads = new Map<string, ForeseenRead>();
  const root = new Foresight(configuration.root, { early: configuration.early, given, depth: 0 });
  const pending = [{ module: root, exists: true }];
  for (const { module, exists } of pending) {
    for (const resource of [...module.tree.module.resources.values()].filter(isRemoteState)) {
      const address = [formatModule(module.tree.path), resourceKey(resource)].filter(Boolean);
      const instances = module.instancesOf(resource);
      for (const binding of instances ?? [{}]) {
        const read = foresee(module, resource, binding);
        const found = read && (await placeOfRead(context, read));
        const place = found?.name.includes(NOT_KNOWN) ? undefined : found;
        const certain = Boolean(exists && instances && place) && !JSON.stringify(place).includes(NOT_KNOWN);
        const foreseen = { address: address.join("."), range: resource.range, place, certain };
        reads.set(JSON.stringify([address, place, certain]), foreseen);
      }
    }
    for (const tree of module.tree.children.values()) {
      if (!tree.caller || !wanted.has(tree)) continue;
      const instances = module.instancesOf(tree.caller.call);
      for (const binding of instances ?? [{}])
        pending.push({ module: module.child(tree, binding), exists: exists && instances !== undefined });
    }
  }
  return [...reads.values()];
}
