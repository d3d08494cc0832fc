import { diagnosticsOf, error } from "../../base/diagnostics.ts";
import type { Step } from "../../base/events.ts";
import { Secrets } from "../../values/secrets.ts";
import { CONCEALING, deepMarks, unmarkDeep, type Value } from "../../values/value.ts";
import type { ProvisionerBlock } from "../program.ts";
import type { ResourceInstance } from "../run/resource-instance.ts";

export async function runProvisioners(
  resource: ResourceInstance,
  step: Step,
  blocks: readonly ProvisionerBlock[],
  self: Value,
): Promise<void> {
  const { runtime, evaluation, signal } = resource.phase;
  for (const block of blocks) {
    signal.throwIfAborted();
    const { type: provisioner, range } = block;
    const { config, connection } = await evaluation.provisionerConfig(resource.address, block, self);
    const secrets = new Secrets([connection]);
    const hide = (text: string): string => secrets.redact(text);
    const marks = deepMarks(config);
    const suppressed = `(output suppressed due to ${marks & CONCEALING ? "sensitive" : "ephemeral"} value in config)`;
    const output = (line: string): void =>
      runtime.emit({ type: "provisioner-output", step, provisioner, line: marks ? suppressed : hide(line) });

    runtime.emit({ type: "provisioner-started", step, provisioner });
    try {
      const implementation = runtime.provisioners.get(provisioner)!;
      implementation.validate?.(unmarkDeep(config), unmarkDeep(connection));
      await implementation.run(unmarkDeep(config), output, signal, unmarkDeep(connection));
      runtime.emit({ type: "provisioner-finished", step, provisioner, ok: true });
    } catch (thrown) {
      runtime.emit({ type: "provisioner-finished", step, provisioner, ok: false });
      const failures = diagnosticsOf(thrown).map(({ summary, detail }) => ({
        ...(marks ? error(`${provisioner} provisioner error`, suppressed) : error(summary, detail && hide(detail))),
        subject: range,
        address: resource.address.text,
      }));
      if (block.onFailure === "fail" || signal.aborted) resource.fail(...failures);
    }
  }
}
