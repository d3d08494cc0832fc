// A run that nothing else can be said to conflict with must not wait, plan again or be refused.
import { type Commit, everyAddressOf, partNameAt, blockOf, type Part } from "./commit.ts";
import type { Estate } from "./estate.ts";
import type { Run } from "./run.ts";
import type { Shown } from "./shown.ts";

/** Enough for eight runs to take turns at the claims. */
const PROMPT_MS = 3000;

const addressesOfPart = (commit: Commit, name: string) => {
  const part = commit.allParts.find((one) => one.name === name)!;
  return [false, true].flatMap((renamed) => everyAddressOf({ ...part, renamed }));
};

const wiringOf = (part?: Part) =>
  JSON.stringify([part?.input, part?.parent, part?.after, part?.sizeFrom, part?.renamed]);

function closure(start: Iterable<string>, next: (address: string) => readonly string[]) {
  const found = new Set(start);
  for (const address of found) for (const other of next(address)) found.add(other);
  return found;
}

/** The most that a plan can be said to write and to read, given the other commits that are about. */
function reach(shown: Shown, commits: readonly Commit[]) {
  const { commit, changes, drifted, rebindings } = shown;
  const rewired = commit.allParts.filter(({ name }) =>
    commits.some((other) => other.part(name) && wiringOf(other.part(name)) !== wiringOf(commit.part(name))),
  );
  const readsOf = (address: string) =>
    commits.flatMap((one) => (one.part(partNameAt(address)) ? one.mayRead(one.part(partNameAt(address))) : []));
  const readersOf = (address: string) =>
    commits.flatMap((one) => one.parts.filter((part) => one.mayRead(part).includes(address)).flatMap(everyAddressOf));
  const reshaped = [
    ...rewired.map(({ name }) => name),
    ...rebindings.map(({ from, to }) => partNameAt(from ?? to!)),
  ].flatMap((name) => addressesOfPart(commit, name));
  // As in Terraform, a targeted run clears the create_before_destroy that an object has from a reader outside the targets.
  const inheritsOrder = (address: string) =>
    [...closure(readersOf(address), readersOf)].some((reader) => commit.part(partNameAt(reader))?.createFirst);
  const restamped = shown.isTargeted ? shown.unchanged.filter(inheritsOrder) : [];
  const writes = closure([...changes.map(({ address }) => address), ...drifted, ...reshaped, ...restamped], readersOf);
  return { writes, reads: closure(writes, readsOf) };
}

function mayConflict(one: Shown, other: Shown, commits: readonly Commit[]) {
  const [mine, theirs] = [reach(one, commits), reach(other, commits)];
  const meets = (writes: Set<string>, reads: Set<string>) => [...writes].some((address) => reads.has(address));
  const disagree = one.commit.allResults.some(
    ({ name }) => JSON.stringify(one.commit.result(name)) !== JSON.stringify(other.commit.result(name)),
  );
  // A target that matches nothing may still store outputs, from objects that are not there.
  const storesOnlyOutputs = other.isTargeted && other.changes.length === 0;
  const sharesOutput = storesOnlyOutputs && [...other.outputs.keys()].some((name) => one.outputs.has(name));
  return disagree || sharesOutput || meets(mine.writes, theirs.reads) || meets(theirs.writes, mine.reads);
}

function isIndependent(run: Run, estate: Estate) {
  const [first] = run.plans;
  if (!first || run.takesWholeState || run.command.verb !== "apply" || first.mode !== "normal") return false;
  const meets = (from: number, to: number) => from <= run.endedAt && to >= run.conceivedAt;
  if (estate.peerVisits.some(({ from, to }) => meets(from, to))) return false;
  const commits = [estate.base, ...new Set(estate.runs.map(({ command }) => command.commit))];
  return estate.runs.every((other) => {
    if (other === run || other === run.command.saved || !meets(other.startedAt, other.endedAt)) return true;
    if (other.takesWholeState) return false;
    if (other.command.verb === "plan") return true;
    return other.plans.every((plan) => plan.mode === "normal" && !mayConflict(first, plan, commits));
  });
}

/** Only for a story in which nothing has gone wrong. */
export function checkOverlap(estate: Estate) {
  const { world, runs } = estate;
  for (const run of runs.filter((one) => isIndependent(one, estate))) {
    const complain = (what: string) => world.violate("overlaps", `${run.name} conflicts with no run, and yet ${what}.`);
    if (!run.succeeded) return complain("failed");
    if (run.plans.length > 1) return complain("had to plan again");
    if (run.beganAt! - run.askedAt! > PROMPT_MS) return complain(`waited ${run.beganAt! - run.askedAt!} ms`);
    const isMeanwhile = ({ at }) => at > run.shown!.plannedAt && at < run.endedAt;
    if (runs.some((other) => other !== run && other.requests.some(isMeanwhile))) world.count("independent run judged");
  }
}

/** Notes what two runs that were at work together had in common. */
export function countOverlaps({ world, runs }: Estate) {
  const active = runs.filter(({ succeeded, requests }) => succeeded && requests.length > 0);
  for (const run of active) {
    for (const other of active.filter((one) => one !== run)) {
      if (other.endedAt > run.shown!.plannedAt && other.endedAt < run.beganAt! && run.command.saved)
        world.count("plan survives another's change");
      if (other.beganAt! > run.beganAt! || other.endedAt < run.beganAt!) continue;
      world.count("changes overlap");
      const blocks = run.requests.map(({ address }) => blockOf(address));
      if (other.requests.some(({ address }) => blocks.includes(blockOf(address))))
        world.count("changes overlap in one block");
      if ([...run.shown!.outputs.keys()].some((name) => other.shown!.outputs.has(name)))
        world.count("output combines two runs");
    }
  }
}
