/** Runs one step of an apply, and tells how it went. */
import { DiagnosticError, error } from "../../base/diagnostics.ts";
import type { Call } from "../../providers/provider.ts";
import type { StoredObject } from "../../state/state.ts";
import { isWhollyKnown, type Value } from "../../values/value.ts";
import { isOpenDoubt, stillInDoubt } from "../in-doubt.ts";
import { propose } from "../objects/proposal.ts";
import { store } from "../objects/stored.ts";
import type { PlanDoubt } from "../plan.ts";
import { readData } from "../run/data.ts";
import type { Phase } from "../run/phase.ts";
import { displayId, ResourceInstance } from "../run/resource-instance.ts";
import { withRetries } from "../run/retry.ts";
import { deleteObject } from "./delete.ts";
import { Sender } from "./sender.ts";
import type { StateWriter } from "./state-writer.ts";
import type { Task } from "./steps.ts";
import { create, update } from "./write.ts";

export interface Applying {
  readonly phase: Phase;
  readonly writer: StateWriter;
  /** By address: the earlier creates that the plan left open. */
  readonly doubts: ReadonlyMap<string, readonly PlanDoubt[]>;
}

const STILL_UNKNOWN = error(
  "Configuration contains unknown value",
  "It refers to something that this apply does not make.",
);

async function readAndStore(resource: ResourceInstance, writer: StateWriter, config: Value, task: Task): Promise<void> {
  const keep = (current: StoredObject | undefined): Promise<void> =>
    writer.put({ ...writer.instance(resource.address, resource.providerAddress), current });
  const { stored } = await readData(resource, config, task.step).catch(async (thrown: unknown) => {
    // A check's failed read does not fail the run, and Terraform keeps its arguments if planning read it too.
    if (task.change.reason === "read_because_check_nested")
      await keep(store({ value: config }, resource.schema, { dependencies: [] }));
    throw thrown;
  });
  await keep(stored.current);
}

export async function runTask({ phase, writer, doubts }: Applying, task: Task): Promise<void> {
  const { step, change, block } = task;
  const { address } = change;
  const { emit } = phase.runtime;
  let started = false;
  let finished = false;

  function starting(call: Call): Call {
    const objectId = step.action === "create" ? undefined : displayId(change.before);
    if (!started) emit({ type: "step-started", step, objectId });
    started = true;
    return call;
  }

  try {
    const resource = await ResourceInstance.open(phase, address, change.provider, block);
    const earlier = doubts.get(address.text)?.filter(({ intent }) => writer.isOpen(intent)) ?? [];
    const sender = new Sender(
      resource,
      writer,
      step.action === "create" ? earlier.filter(({ repeated }) => repeated) : [],
    );
    const blocker = earlier.find(isOpenDoubt);
    // A replacement that could not go on to its create must not begin with its delete.
    if (blocker && (step.action === "create" || change.action === "delete-create"))
      resource.fail(stillInDoubt(blocker));
    if (step.action === "delete") {
      const changing = [resource.markSecrets(change.before)];
      await withRetries(resource, { step, changing }, (call) => deleteObject(resource, sender, task, starting(call)));
      emit({ type: "step-finished", step, result: "done" });
      return;
    }

    await resource.checkConditions("precondition");
    const config = await resource.desired();
    if (!isWhollyKnown(config)) resource.fail(STILL_UNKNOWN);
    if (step.action === "read") {
      finished = true;
      await readAndStore(resource, writer, config, task);
    } else {
      const write = step.action === "create" ? create : update;
      // The configuration has the values that were unknown when planning, and the plan has the provider's defaults.
      const expected = resource.rules.keys.length > 0 ? propose(resource.schema.block, change.after, config) : config;
      const changing = step.action === "create" ? [expected] : [resource.markSecrets(change.before), expected];
      const writing = { resource, sender, task, config, leavesTrace: writer.hasFootprint };
      const value = await withRetries(resource, { step, changing }, (call) => write(writing, starting(call)));
      phase.values.set(address, value);
      finished = true;
      emit({ type: "step-finished", step, result: "done", objectId: displayId(value) });
    }
    await resource.checkConditions("postcondition")?.catch((thrown: unknown) => {
      if (thrown instanceof DiagnosticError) emit({ type: "postcondition-failed", step, cause: thrown.message });
      throw thrown;
    });
  } catch (thrown) {
    const doubted =
      thrown instanceof DiagnosticError && thrown.diagnostics.some(({ code }) => code === "create-in-doubt");
    const undoubted = !started && thrown === phase.signal.reason ? "skipped" : "failed";
    const cause = thrown instanceof DiagnosticError ? thrown.message : undefined;
    if (!finished) emit({ type: "step-finished", step, result: doubted ? "in-doubt" : undoubted, cause });
    throw thrown;
  }
}
