/** Reading a data source, which planning and applying both do. */
import { diagnosticsOf, error } from "../../base/diagnostics.ts";
import type { Step } from "../../base/events.ts";
import type { InstanceState } from "../../state/state.ts";
import { isWhollyKnown, unmarkDeep, type Value } from "../../values/value.ts";
import { store, withMarksOf } from "../objects/stored.ts";
import type { Block } from "../program.ts";
import type { Phase } from "./phase.ts";
import { asWarnings } from "./problems.ts";
import { displayId, type ResourceInstance } from "./resource-instance.ts";
import { withRetries } from "./retry.ts";

export interface DataResult {
  readonly value: Value;
  readonly stored: InstanceState;
}

/** `partly` lets the answer hold unknowns. */
export function askData(resource: ResourceInstance, config: Value, step: Step, partly = false): Promise<Value> {
  const { address, provider } = resource;
  return withRetries(resource, { step, reading: true }, async (call) => {
    await resource.validate(config, call);
    const read = async (): Promise<Value> => {
      const result = await provider.readData(address.type, unmarkDeep(config), call);
      if (result.kind === "null" || !(partly || isWhollyKnown(result))) {
        resource.fail(
          error("Provider produced invalid object", "A data source's result was null or held unknown values."),
        );
      }
      return resource.markSecrets(withMarksOf(result, config));
    };
    return resource.announced(step, undefined, read, displayId);
  });
}

export function acceptData(resource: ResourceInstance, value: Value): DataResult {
  const { address, schema } = resource;
  resource.phase.values.set(address, value);
  const current = store({ value }, schema, { dependencies: [] });
  return { value, stored: { address, provider: resource.providerAddress, current } };
}

export async function readData(resource: ResourceInstance, config: Value, step: Step): Promise<DataResult> {
  return acceptData(resource, await askData(resource, config, step));
}

/** Like `Problems.attempt`, except that a data source inside a `check` fails its check and only warns. */
export async function attemptData(phase: Phase, block: Block, work: () => Promise<void>): Promise<boolean> {
  if (block.check === undefined) return phase.problems.attempt(work);
  try {
    await work();
    return true;
  } catch (thrown) {
    phase.failCheck(block);
    phase.problems.add(thrown === phase.signal.reason ? diagnosticsOf(thrown) : asWarnings(diagnosticsOf(thrown)));
    return false;
  }
}
