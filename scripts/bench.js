// Runs bench/NAME.bench.ts for each name given, or all of them, one after another.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const known = fs.readdirSync("bench").flatMap((file) => /^(.*)\.bench\.ts$/.exec(file)?.[1] ?? []);
const names = process.argv.length > 2 ? process.argv.slice(2) : known;
if (!names.every((name) => known.includes(name))) {
  console.error(`The benchmarks are: ${known.join(", ")}.`);
  process.exit(1);
}

const benchmarks = names.map((name) => ["--import", "tsx", `bench/${name}.bench.ts`]);
for (const args of [["scripts/install-tools.js"], ["scripts/build.js"], ...benchmarks]) {
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}
