// Bugs in sharing a state, patched into the source as it is bundled.
import type { PlantedBug } from "../planted.ts";

export const CONCURRENT_BUGS: Record<string, PlantedBug> = {
  // A plan claims only what it writes.
  "missed-read": {
    file: "src/engine/sharing/record.ts",
    replace: "for (const { source } of inputs) reached.add(source);",
    with: "for (const { source } of inputs) if (source.instance?.mode !== 'managed') reached.add(source);",
    breaks: "isolated",
  },
  // It does not read the other inputs of an instance that its changes leave as it is.
  "write-skew": {
    file: "src/engine/sharing/record.ts",
    replace: "return [...tipped];",
    with: "return [];",
    breaks: "serial",
    isRare: true,
  },
  // A run that has lost a swap writes its own copy over what the winner stored.
  "dropped-result": {
    file: "src/state/claims/merging-state.ts",
    replace: "this.reset(stored);",
    with: "this.reset({ ...stored, instances: new Map(this.instances) });",
    breaks: "tracked",
  },
  // Outputs are stored as the run would have them if it were alone.
  "outputs-unmerged": {
    file: "src/engine/sharing/ending.ts",
    replace: "outputs: await mergeOutputs(",
    with: "outputs: own.outputs ?? await mergeOutputs(",
    breaks: "serial",
  },
  // A run's results wait for its end.
  "no-timed-write": {
    file: "src/state/claims/sharing.ts",
    replace: "if (!this.state.needsWriting || ",
    with: "if (true || ",
    breaks: "saved-soon",
    isRare: true,
  },
  // A dead run's journal is removed without being merged.
  "dead-journal-dropped": {
    file: "src/state/claims/merge-journals.ts",
    replace: "await store(member, journals, fences);",
    with: "await store(member, [], fences);",
    breaks: "tracked",
  },
  // Every plan claims everything, which is safe and useless.
  "everything-claimed": {
    file: "src/service/claim.ts",
    replace: "plan.footprint ?? WHOLE_STATE",
    with: "WHOLE_STATE",
    breaks: "overlaps",
    isRare: true,
  },
  // The first run to leave frees the lock for all.
  "early-unlock": {
    file: "src/state/claims/member.ts",
    replace: "frees ? lock.release(joint) : lock.leave?.()",
    with: "lock.release(joint)",
    breaks: "peer-kept-out",
    orBreaks: "converges",
  },
};
