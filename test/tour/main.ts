// npm run tour [-- NUMBER...]: provokes each failure that Tandem exists to end, and checks that it was survived.
import { cleanupScope } from "../support/cleanup.ts";
import { needsTools } from "../support/tools.ts";
import { STOPS } from "./stops.ts";

const wanted = process.argv.slice(2).map(Number);
if (wanted.some((number) => !STOPS[number - 1])) {
  console.error(`Name the stops by number, from 1 to ${STOPS.length}.`);
  process.exit(1);
}

const say = (label, text) => console.log(`   ${label.padEnd(9)} ${text}`);
const counts = { survived: 0, skipped: 0, failed: 0 };
const scope = cleanupScope();
process.once("SIGINT", () => void scope.close().finally(() => process.exit(130)));

console.log("Everything here runs on this machine, against emulators. No account is needed.");
for (const [index, stop] of STOPS.entries()) {
  if (wanted.length > 0 && !wanted.includes(index + 1)) continue;
  console.log(`\n${index + 1}. ${stop.title}`);
  if (stop.needs && needsTools.skip) {
    say("Skipped", `It uses ${stop.needs}. Install micromamba, then: npm run tools`);
    counts.skipped++;
    continue;
  }
  const began = performance.now();
  try {
    await stop.run(scope, say);
    say("Took", `${((performance.now() - began) / 1000).toFixed(1)} s`);
    counts.survived++;
  } catch (thrown) {
    say("FAILED", thrown.message);
    counts.failed++;
  } finally {
    await scope.close();
  }
}
console.log(`\n${counts.survived} survived, ${counts.skipped} skipped, ${counts.failed} failed.`);
process.exitCode = counts.failed > 0 ? 1 : 0;
