/** Makes outputs of the values that a program's files export. */
import { types } from "node:util";
import { Encoder, isPlainObject, meaningOf } from "../api/references.ts";
import type { Recording } from "../recording.ts";

export type Exports = readonly (readonly [file: string, exported: Readonly<Record<string, unknown>>])[];

/** Anything that is or holds a resource, a function or the like is exported for other files to use. */
function isValue(value: unknown, holders: readonly unknown[] = []): boolean {
  const meaning = meaningOf(value);
  if (meaning) return !meaning.block && !meaning.repetitions;
  if (typeof value === "number") return Number.isFinite(value);
  if (Object(value) !== value) return typeof value !== "symbol";
  if (types.isProxy(value) || holders.includes(value)) return false;
  if (!Array.isArray(value) && !isPlainObject(value)) return false;
  return Object.values(value).every((member) => isValue(member, [...holders, value]));
}

/** A call of `output` with the same name wins. */
export function exportedOutputs(files: Exports, declared: Recording["declarations"]): Recording["declarations"] {
  const explicit = new Set(declared.filter(({ type }) => type === "output").map(({ labels }) => labels?.[0]));
  const seen = new Map<string, unknown>();
  const outputs: Recording["declarations"] = [];
  for (const [file, exported] of files) {
    for (const [name, value] of Object.entries(exported)) {
      if (name === "default" || value === undefined || explicit.has(name) || !isValue(value)) continue;
      // One file may pass on what another exports.
      if (seen.get(name) === value) continue;
      seen.set(name, value);
      const settings = [
        ["value", new Encoder().term(value, name)],
        ["sensitive", { kind: "address", start: "inferred", steps: [] }],
      ] as const;
      outputs.push({ type: "output", labels: [name], settings, site: { file, name } });
    }
  }
  return outputs;
}
