// Fails when a folder of src/ imports from one above it. docs/architecture.md explains the order.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const LAYERS = "base values hcl cloud install providers state engine config sdk ui emulator cli".split(" ");
const SOURCE = fileURLToPath(new URL("../src", import.meta.url));
const RELATIVE_IMPORT = /(?:from|import)\s*\(?\s*"(\.[^"]*\.ts)"/g;

const layerOf = (file) => path.relative(SOURCE, file).split(path.sep)[0];

function mayImport(from, to) {
  // The emulator must not share a misreading with the code that it tests.
  if (from === "emulator") return to === "emulator" || to === "base";
  return LAYERS.includes(to) && LAYERS.indexOf(to) <= LAYERS.indexOf(from);
}

for (const name of fs
  .readdirSync(SOURCE, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))) {
  const file = path.join(SOURCE, name);
  for (const [, specifier] of fs.readFileSync(file, "utf8").matchAll(RELATIVE_IMPORT)) {
    const target = layerOf(path.resolve(path.dirname(file), specifier));
    if (mayImport(layerOf(file), target)) continue;
    console.error(`src/${name}: ${layerOf(file)} may not import from ${target}`);
    process.exitCode = 1;
  }
}
