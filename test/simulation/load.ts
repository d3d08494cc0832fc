// Bundles the simulation with the source. A bundle loads nothing lazily, which would let real time into virtual time.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { packagePath } from "../../src/base/package.ts";
import type { PlantedBug } from "./planted.ts";

let bundles = 0;

function planting(bug: PlantedBug) {
  const plant = ({ path: file }) => {
    if (file !== packagePath(bug.file)) return undefined;
    const pieces = fs.readFileSync(file, "utf8").split(bug.replace);
    if (pieces.length !== 2) throw new Error(`${bug.file} must hold this exactly once: ${bug.replace}`);
    return { contents: pieces.join(bug.with), loader: "ts" as const };
  };
  return { name: "plant", setup: (builder) => builder.onLoad({ filter: RegExp(path.basename(bug.file)) }, plant) };
}

export async function loadSimulation<T = typeof import("./scenario.ts")>(entry: string, bug?: PlantedBug): Promise<T> {
  const outfile = packagePath("dist", `simulation-${process.pid}-${++bundles}.js`);
  await build({
    entryPoints: [packagePath("test", "simulation", entry)],
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    target: "node20",
    plugins: bug ? [planting(bug)] : [],
  });
  try {
    return await import(pathToFileURL(outfile).href);
  } finally {
    fs.rmSync(outfile);
  }
}
