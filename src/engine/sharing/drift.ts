/**
 * Confirms drift that a plan found, once other runs have written the state.
 *
 * Planning blocks nobody, so what it took for drift may have been another run's change on its way. If a third run has
 * then put the object back, the state is as the plan saw it and the cloud is not. Only reading again can tell.
 */
import { blockId } from "../../base/address.ts";
import type { InstanceState, StoredObject } from "../../state/state.ts";
import { allSucceed } from "../graph.ts";
import { loadObject, refreshObject } from "../objects/load.ts";
import { store } from "../objects/stored.ts";
import type { SharedPlan } from "../plan.ts";
import { Ephemerals } from "../run/ephemerals.ts";
import { Phase } from "../run/phase.ts";
import { prepareProviders } from "../run/prepare-providers.ts";
import type { Problems } from "../run/problems.ts";
import { ResourceInstance } from "../run/resource-instance.ts";
import { withRetries } from "../run/retry.ts";
import type { Runtime } from "../run/runtime.ts";
import { changedAttributes, restlessAttributes } from "./compare.ts";
import { originsOf } from "./keys.ts";

interface Drifted {
  /** As it was stored when the plan was made. */
  readonly instance: InstanceState;
  readonly object: StoredObject;
  /** Undefined if it was gone. */
  readonly found: InstanceState | undefined;
  readonly restless: readonly string[];
}

function driftAt(runtime: Runtime, plan: SharedPlan, addresses: readonly string[]): Drifted[] {
  const origins = originsOf(plan);
  const vacated = new Set(origins.values());
  return addresses.flatMap((text): Drifted | [] => {
    if (vacated.has(text) && !origins.has(text)) return [];
    const [stored, found] = [plan.stored.instances.get(origins.get(text) ?? text), plan.prior.instances.get(text)];
    const object = stored?.current;
    if (!object || stored.address.mode !== "managed" || (found && found.address.type !== stored.address.type))
      return [];
    const instance = found ? { ...stored, address: found.address } : stored;
    if (!found?.current) return { instance, object, found: undefined, restless: [] };
    // Any run that had changed it would have stored it in the new schema.
    if (found.current.schemaVersion !== object.schemaVersion) return [];
    const restless = restlessAttributes(runtime, instance, found);
    return changedAttributes(instance, found).length > restless.length ? { instance, object, found, restless } : [];
  });
}

async function stillHolds(phase: Phase, { instance, object, found, restless }: Drifted): Promise<boolean> {
  const { address, provider } = found ?? instance;
  const block = phase.runtime.graph.outline.blocks.get(blockId(address));
  const resource = await ResourceInstance.open(phase, address, provider, block);
  const now = await withRetries(resource, { reading: true }, async (call) =>
    refreshObject(resource, await loadObject(resource, object, call), call),
  );
  if (!now || !found) return !now && !found;
  const current = store(now, resource.schema, object);
  return changedAttributes(found, { ...found, current }).every((name) => restless.includes(name));
}

/** Those of the addresses at which the plan found drift that cannot be seen now. A read that fails goes to `problems`. */
export async function refutedDrift(
  runtime: Runtime,
  plan: SharedPlan,
  addresses: readonly string[],
  { problems, applied }: { readonly problems: Problems; readonly applied?: Phase },
): Promise<Set<string>> {
  const drifted = driftAt(runtime, plan, addresses);
  const refuted = new Set(drifted.map(({ instance }) => instance.address.text));
  if (drifted.length === 0) return refuted;
  const { timestamp, prior, mode, changes } = plan;
  const destroying = mode === "destroy";
  const phase =
    applied ?? new Phase(runtime, { phase: "plan", state: prior.instances, timestamp, destroying, problems });
  const ephemerals = new Ephemerals(phase);
  try {
    if (!applied) {
      if (!destroying) phase.values.assume(changes);
      await prepareProviders(
        phase,
        ephemerals,
        new Set(drifted.map(({ instance, found }) => (found ?? instance).provider)),
      );
    }
    if (problems.failed) return refuted;
    await allSucceed(drifted, runtime.clock, (one) =>
      problems.attempt(async () => (await stillHolds(phase, one)) && refuted.delete(one.instance.address.text)),
    );
  } finally {
    await ephemerals.close();
  }
  return refuted;
}
