// Bundles src/ into dist/. Each dynamic import becomes a chunk, so a command loads only what it uses.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { emitDeclarations } from "./declarations.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

// A file named NAME.entry.ts starts a process or thread of its own and becomes dist/NAME.js.
const entryPoints = fs
  .readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".entry.ts"))
  .map((file) => ({ in: path.join("src", file), out: path.basename(file, ".entry.ts") }));

fs.rmSync("dist/chunks", { recursive: true, force: true });
await build({
  entryPoints,
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
});
emitDeclarations();
