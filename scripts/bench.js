// Runs bench/NAME.bench.ts for each name given, or all of them, one after another.
// Whatever follows the names is handed to each benchmark.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const known = fs.readdirSync("bench").flatMap((file) => /^(.*)\.bench\.ts$/.exec(file)?.[1] ?? []);
const given = process.argv.slice(2);
const optionsAt = given.findIndex((word) => !known.includes(word));
const options = optionsAt < 0 ? [] : given.splice(optionsAt);
const names = given.length > 0 ? given : known;
if (given.length === 0 && options.length > 0) {
  console.error(`The benchmarks are: ${known.join(", ")}.`);
  process.exit(1);
}

const benchmarks = names.map((name) => ["--import", "tsx", `bench/${name}.bench.ts`, ...options]);
for (const args of [["scripts/install-tools.js"], ["scripts/build.js"], ...benchmarks]) {
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}
