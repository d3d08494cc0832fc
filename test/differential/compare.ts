import fs from "node:fs";
import path from "node:path";
import { observeTandem, observeTerraform, summarizeState } from "./observe.ts";
import { drawScenario } from "./scenario.ts";

/** Where terraform fails and Tandem does not, so that their states part and the seed ends. */
const TERRAFORM_GIVES_UP = [
  // Its rules of order contradict each other. Tandem lets the weakest give way, and warns.
  { name: "endedByCycle", message: "Error: Cycle" },
  // A saved refresh-only plan whose only change is an unknown output. Tandem applies it.
  { name: "endedByUnapplyablePlan", message: "Cannot apply non-applyable plan" },
];

function linesThatDiffer(what, theirs = [], ours = []) {
  const only = (who, lines, others) =>
    lines.filter((line) => !others.includes(line)).map((line) => `${what}, only ${who}: ${line}`);
  return [...only("terraform", theirs, ours), ...only("tandem", ours, theirs)];
}

/** Runs a seed in two folders under `base`, up to its first difference. */
export async function compareSeed(seed, base) {
  const [theirDir, ourDir] = ["terraform", "tandem"].map((name) => path.join(base, name));
  const tally = { steps: 0, changes: 0, constraints: 0, failedApplies: 0, failedPlans: 0 };
  for (const [index, { files, flags }] of drawScenario(seed).entries()) {
    for (const dir of [theirDir, ourDir]) {
      fs.mkdirSync(path.join(dir, "child"), { recursive: true });
      for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), text);
      const state = path.join(dir, "terraform.tfstate");
      if (fs.existsSync(state)) fs.copyFileSync(state, path.join(dir, "state-before-step.json"));
    }
    const theirs = observeTerraform(theirDir, flags);
    const ours = await observeTandem(ourDir, flags);
    const known = ours.planned && TERRAFORM_GIVES_UP.find(({ message }) => theirs.errors.includes(message));
    if (known) return { tally: { ...tally, [known.name]: 1 }, differences: [] };
    // Tandem orders deletes more strictly in two cases: it remembers what a deposed object used, and follows renames.
    const renamed = Array.from(
      Object.values(files)
        .join("")
        .matchAll(/to = terraform_data\.(\w+)/g),
      ([, name]) => name,
    );
    const stricter = renamed.length > 0 || ours.changes?.some((line) => line.includes(" deposed "));
    const ourOrder = ours.order?.filter(
      (line) => !stricter || !line.includes("(destroy)") || theirs.order?.includes(line),
    );
    // After a failure, a delete that only Tandem holds back leaves the two with different states.
    const parted = !theirs.applied && !ours.applied && ourOrder?.length !== ours.order?.length;
    const outcome = ({ planned, applied }) => [planned ? (applied ? "applied" : "failed to apply") : "failed to plan"];
    const differences = [
      ...linesThatDiffer("outcome", outcome(theirs), outcome(ours)),
      ...linesThatDiffer("plan", theirs.changes, ours.changes),
      ...linesThatDiffer("order", theirs.order, ourOrder),
    ];
    const ofState = linesThatDiffer("state", summarizeState(theirDir, renamed), summarizeState(ourDir, renamed));
    if (
      parted &&
      differences.length === 0 &&
      ofState.length > 0 &&
      ofState.every((line) => line.includes("only tandem"))
    ) {
      return { tally: { ...tally, endedByStricterOrder: 1 }, differences: [] };
    }
    differences.push(...ofState);
    if (differences.length > 0) {
      const errors = theirs.applied === ours.applied ? [] : [theirs.errors, ours.errors];
      return { tally, differences: [`seed ${seed}, step ${index + 1} ${flags.join(" ")}`, ...errors, ...differences] };
    }
    tally.steps++;
    tally.changes += theirs.changes?.filter((line) => !line.includes(" no-op")).length ?? 0;
    tally.constraints += theirs.order?.length ?? 0;
    if (!theirs.planned) tally.failedPlans++;
    else if (!theirs.applied) tally.failedApplies++;
  }
  return { tally, differences: [] };
}
