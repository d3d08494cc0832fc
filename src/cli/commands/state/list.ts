import { type AddressPattern, formatPattern } from "../../../base/address.ts";
import { fail } from "../../../base/diagnostics.ts";
import { isJsonObject } from "../../../base/json.ts";
import { parsePattern } from "../../../hcl/addresses.ts";
import type { InstanceState, State } from "../../../state/state.ts";
import { matching } from "../../../state/surgery.ts";
import type { Command } from "../../command.ts";
import { readCurrentState, requireState, STATE_FLAG } from "../../state-access.ts";

function lookUp(state: State, pattern: AddressPattern): InstanceState[] {
  const found = matching(state.instances, pattern);
  if (found.length > 0) return found;
  const kind = !pattern.resource ? "module" : pattern.resource.key === undefined ? "resource" : "resource instance";
  fail(`Unknown ${kind}`, `The current state contains no ${kind} ${formatPattern(pattern)}.`);
}

function idOf({ current }: InstanceState): unknown {
  return isJsonObject(current?.attributes) ? current.attributes.id : current?.flatAttributes?.id;
}

export const command: Command = {
  operands: "[ADDRESS...]",
  arity: [0, Infinity],
  description: "Lists the resource instances in the state, or those under the given modules and resources.",
  flags: { ...STATE_FLAG, id: { value: "ID", help: 'List only the instances whose "id" attribute is this.' } },
  async run(context, args) {
    const patterns = args.operands.map((text) => parsePattern(text));
    const state = requireState(await readCurrentState(context, args));
    const found =
      patterns.length > 0
        ? patterns.flatMap((pattern) => lookUp(state, pattern))
        : matching(state.instances, { module: [] });
    const id = args.string("id");
    const listed = found.filter((instance) => !id || idOf(instance) === id);
    context.stdout.write(listed.map(({ address }) => `${address.text}\n`).join(""));
    return 0;
  },
};
