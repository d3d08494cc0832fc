/** Evaluates a program's outputs and checks against other objects than its plan had. */
import type { StateContents, StoredOutput } from "../../state/state.ts";
import type { Plan } from "../plan.ts";
import { withOutputs } from "../planning/outputs.ts";
import type { Block, Conclusion } from "../program.ts";
import { concludePhase } from "../run/conclusion.ts";
import { Phase } from "../run/phase.ts";
import type { Runtime } from "../run/runtime.ts";

export interface Reevaluated extends Pick<Conclusion, "checks" | "diagnostics"> {
  /** As the state would have them, so undefined for one that is null. Those that have no value here are left out. */
  readonly outputs: ReadonlyMap<string, StoredOutput | undefined>;
}

interface ReevaluateOptions {
  readonly failedChecks?: Iterable<Block>;
  /** In a plan, what differs at every call, such as `timestamp()`, is unknown. */
  readonly phase?: "plan" | "apply";
}

/** Asks nothing of the cloud. A resource has the instances that are given, whichever the configuration declares. */
export function phaseOver(
  runtime: Runtime,
  { timestamp }: Plan,
  instances: StateContents["instances"],
  name: ReevaluateOptions["phase"] = "apply",
): Phase {
  // An interrupted run still stores its outputs.
  const { signal } = new AbortController();
  const options = { state: instances, timestamp, signal, keysFromState: true, conditionsWarn: true };
  const phase = new Phase(runtime, { phase: name, ...options });
  for (const block of runtime.graph.outline.blocks.values()) phase.settle(block);
  return phase;
}

export async function reevaluate(
  runtime: Runtime,
  plan: Plan,
  instances: StateContents["instances"],
  { failedChecks = [], phase: name }: ReevaluateOptions = {},
): Promise<Reevaluated> {
  const phase = phaseOver(runtime, plan, instances, name);
  const blocks = [...runtime.graph.outline.blocks.values()];
  for (const block of failedChecks) phase.failCheck(block);
  for (const block of blocks.filter(({ hasConditions }) => hasConditions)) {
    await phase.problems.attempt(async () => {
      for (const address of await phase.expand(block)) {
        if (!instances.get(address.text)?.current) continue;
        await phase.problems.attempt(() => phase.evaluation.checkConditions(address, "precondition"));
        await phase.problems.attempt(() => phase.evaluation.checkConditions(address, "postcondition"));
      }
    });
  }
  const { outputs, checks } = await concludePhase(phase);
  const known = new Map([...outputs].filter(([, { value }]) => value.kind !== "unknown"));
  const stored = withOutputs(new Map(), known);
  return {
    outputs: new Map(Array.from(known.keys(), (name) => [name, stored.get(name)])),
    checks,
    diagnostics: phase.problems.list,
  };
}
