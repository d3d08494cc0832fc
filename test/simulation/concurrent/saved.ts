// Terraform can carry on after a kill with every result that is more than a moment old. Other runs see none early.
import { spell } from "./cloud.ts";
import type { Estate } from "./estate.ts";
import type { Run } from "./run.ts";

/** The pause between a run's timed writes grows with the number of runs on the state. */
const PAUSE_PER_RUN_MS = 2000;
const TO_WRITE_MS = 1000;

/** For any moment at which the run is at work, since a kill could come then. Kills must be all that has gone wrong. */
export function checkSavedSoon({ world, runs, stored }: Estate, run: Run) {
  if (world.faults > runs.filter(({ process }) => process.killed).length) return;
  const isListed = ({ command, endedAt, process }: Run) =>
    command.verb !== "plan" && (process.killed || endedAt >= run.startedAt);
  const dueBefore = world.now - TO_WRITE_MS - PAUSE_PER_RUN_MS * runs.filter(isListed).length;
  const latest = new Map(run.requests.map((request) => [request.id, request]));
  for (const [id, request] of latest) {
    if (!(run.journalledAt.get(request)! < dueBefore)) continue;
    world.count("result saved in time");
    if (spell(stored.objects.get(id)) !== spell(request.fields))
      world.violate("saved-soon", `The ${request.action} of ${id} was only in the journal of ${run.name}.`);
  }
}

/** For a run that is still at work: no plan so far has started from an object that it made. */
export function checkUnseen({ world, runs }: Estate, run: Run) {
  if (run.takesWholeState || run.mayHaveLapsed) return;
  const made = new Set(run.requests.flatMap(({ action, id }) => (action === "create" ? id : [])));
  for (const { name, plans } of runs) {
    const seen = plans.flatMap(({ prior }) => [...prior.values()]).find(({ id }) => made.has(id));
    if (seen)
      world.violate("isolated", `${name} planned from ${seen.id} before ${run.name}, which made it, had ended.`);
  }
}
