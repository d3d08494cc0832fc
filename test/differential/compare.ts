import fs from "node:fs";
import path from "node:path";
import { observeTandem, observeTerraform, readState, summarizeState } from "./observe.ts";
import { renamesIn, stricterConstraints } from "./stricter-order.ts";

export interface Step {
  readonly files: Record<string, string>;
  readonly flags: string[];
}

/** Where terraform fails and Tandem does not, so that their states part and the seed ends. */
const TERRAFORM_GIVES_UP = [
  // Its rules of order contradict each other. Tandem lets the weakest give way, and warns.
  { name: "endedByCycle", message: /Error: Cycle/ },
  // A saved refresh-only plan whose only change is an unknown output. Tandem applies it.
  { name: "endedByUnapplyablePlan", message: /Cannot apply non-applyable plan/ },
  // It checks the postcondition of a counted instance that is not yet created. Tandem has nothing to check.
  { name: "endedByMissingSelf", flag: "-refresh-only", message: /Error: Invalid index\n\n.*\n.*\(self\.id\)/ },
];

function linesThatDiffer(what, theirs = [], ours = []) {
  const only = (who, lines, others) =>
    lines.filter((line) => !others.includes(line)).map((line) => `${what}, only ${who}: ${line}`);
  return [...only("terraform", theirs, ours), ...only("tandem", ours, theirs)];
}

function prepare(dir: string, files: Step["files"]) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), text);
  }
  // For whoever looks into a difference.
  const state = path.join(dir, "terraform.tfstate");
  if (fs.existsSync(state)) fs.copyFileSync(state, path.join(dir, "state-before-step.json"));
}

/** Runs the steps in two folders under `base`, up to the first difference. */
export async function compareSteps(steps: readonly Step[], base: string) {
  const [theirDir, ourDir] = ["terraform", "tandem"].map((name) => path.join(base, name));
  const tally = { steps: 0, changes: 0, constraints: 0, stricterConstraints: 0, failedApplies: 0, failedPlans: 0 };
  for (const [index, { files, flags }] of steps.entries()) {
    for (const dir of [theirDir, ourDir]) prepare(dir, files);
    const stateBefore = readState(theirDir);
    const theirs = observeTerraform(theirDir, flags);
    const ours = await observeTandem(ourDir, flags);
    const known =
      ours.planned &&
      TERRAFORM_GIVES_UP.find(({ flag, message }) => (!flag || flags.includes(flag)) && message.test(theirs.errors));
    if (known) return { tally: { ...tally, [known.name]: 1 }, differences: [] };
    const renames = renamesIn(files);
    const stricter = stricterConstraints(theirs.order ?? [], ours.order ?? [], stateBefore, renames);
    const ourOrder = ours.order?.filter((line) => !stricter.includes(line));
    // After a failure, a delete that only Tandem holds back leaves the two with different states.
    const parted = !theirs.applied && !ours.applied && stricter.length > 0;
    const outcome = ({ planned, applied }) => [planned ? (applied ? "applied" : "failed to apply") : "failed to plan"];
    const differences = [
      ...linesThatDiffer("outcome", outcome(theirs), outcome(ours)),
      ...linesThatDiffer("plan", theirs.changes, ours.changes),
      ...linesThatDiffer("order", theirs.order, ourOrder),
    ];
    const renamed = [...renames.values()];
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
      return { tally, differences: [`step ${index + 1} ${flags.join(" ")}`, ...errors, ...differences] };
    }
    tally.steps++;
    tally.changes += theirs.changes?.filter((line) => !line.includes(" no-op")).length ?? 0;
    tally.constraints += theirs.order?.length ?? 0;
    tally.stricterConstraints += stricter.length;
    if (!theirs.planned) tally.failedPlans++;
    else if (!theirs.applied) tally.failedApplies++;
  }
  return { tally, differences: [] };
}
