// Bundles src/ into dist/.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { writeCodeCache } from "./code-cache.js";
import { emitDeclarations } from "./declarations.js";
import { buildCatalog } from "./gcp-catalog/index.js";
import { tuneBundle } from "./tune-bundle.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const COMMAND = "src/cli/tandem.entry.ts";
const RUNNER = "src/sdk/runner/program-runner.entry.ts";
const SDK = "src/sdk/api/sdk.entry.ts";
const common = { bundle: true, platform: "node", target: "node20", packages: "external", logLevel: "warning" };

// A file named NAME.entry.ts starts a process or thread of its own and becomes dist/NAME.js.
const entryPoints = fs
  .readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".entry.ts"))
  .map((file) => ({ in: path.join("src", file), out: path.basename(file, ".entry.ts") }))
  .filter((entry) => ![COMMAND, RUNNER, SDK].some((file) => entry.in === path.normalize(file)));

// V8 checks only the length of the source, so an old cache must never lie beside a new bundle.
for (const stale of ["dist/chunks", "dist/tandem.cache"]) fs.rmSync(stale, { recursive: true, force: true });
await Promise.all([
  build({ ...common, entryPoints, outdir: "dist", chunkNames: "chunks/[name]-[hash]", splitting: true, format: "esm" }),
  // Every run of a TypeScript program loads these two, and one file each is quickest.
  build({ ...common, entryPoints: [SDK], outfile: "dist/sdk.js", format: "esm" }),
  build({
    ...common,
    entryPoints: [RUNNER],
    outfile: "dist/program-runner.cjs",
    format: "cjs",
    define: { "import.meta.url": "bundleUrl" },
    banner: { js: '"use strict"; const bundleUrl = require("node:url").pathToFileURL(__filename).href;' },
  }),
  // The command is one script, the only form for which Node 20 takes a code cache. What is imported
  // dynamically still runs only on demand. bin/tandem.js calls the function that the script evaluates to.
  build({
    ...common,
    entryPoints: [COMMAND],
    outfile: "dist/tandem.cjs",
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "bundleUrl" },
    banner: { js: '(function (require, bundleUrl) {"use strict";' },
    footer: { js: "})" },
  }),
]);
tuneBundle();
writeCodeCache();
emitDeclarations();
await buildCatalog();
