/** The backends and their settings. A backend's code is loaded only when it is used. */
import { fail } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { didYouMean } from "../../base/text.ts";
import { STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import type { Backend, BackendSpec } from "../backend.ts";
import type { StatePaths } from "./local/index.ts";

export interface BackendType {
  /** Exactly Terraform's, since its hash of a configuration covers every one of them. */
  readonly settings: ReadonlyMap<string, Type>;
  readonly openTofuSettings?: ReadonlyMap<string, Type>;
  readonly required?: readonly string[];
  load(): Promise<{ readonly createBackend: (spec: BackendSpec, paths: StatePaths) => Backend }>;
}

function typed(...groups: [type: Type, names: string][]): Map<string, Type> {
  return new Map(groups.flatMap(([type, names]) => names.split(/\s+/).map((name) => [name, type] as const)));
}



const TYPES: Readonly<Record<string, BackendType>> = {
  local: { settings: typed([STRING, "path workspace_dir"]), load: () => import("./local/index.ts") },
};

const NOT_BUILT = ["consul", "cos", "kubernetes", "oci", "oss", "remote", "cloud"];

export function backendType(name: string, subject?: SourceRange): BackendType {
  if (Object.hasOwn(TYPES, name)) return TYPES[name]!;
  const known = Object.keys(TYPES);
  const detail = NOT_BUILT.includes(name)
    ? `Tandem does not support the "${name}" backend. It has ${known.join(", ")}.`
    : `There is no backend type named "${name}".${didYouMean(name, known)}`;
  return fail("Unsupported backend type", detail, subject);
}

export async function createBackend(spec: BackendSpec, paths: StatePaths = {}): Promise<Backend> {
  const type = backendType(spec.type);
  for (const name of type.required ?? []) {
    if (!spec.config[name]) fail("Missing Required Value", `The ${spec.type} backend needs the setting "${name}".`);
  }
  return (await type.load()).createBackend(spec, paths);
}
