import path from "node:path";
import { fail } from "../../../base/diagnostics.ts";
import { readBytes } from "../../../base/files.ts";
import { MAX_STATE_BYTES } from "../../../state/backend.ts";
import { parseState, serializeState } from "../../../state/format.ts";
import { EMPTY_STATE, type State } from "../../../state/state.ts";
import { type Command, LOCK_FLAGS, UNUSED_VARIABLE_FLAGS } from "../../command.ts";
import { readStandardInput } from "../../standard-input.ts";
import { editState } from "../../state-access.ts";

/** Why `pushed` should not replace `stored`, if there is a reason. */
function objection(pushed: State, stored: State): string | undefined {
  if (stored.instances.size === 0 && stored.outputs.size === 0) return undefined;
  if (pushed.lineage && stored.lineage && pushed.lineage !== stored.lineage) {
    return `cannot import state with lineage "${pushed.lineage}" over unrelated state with lineage "${stored.lineage}"`;
  }
  if (pushed.serial < stored.serial) {
    return `cannot import state with serial ${pushed.serial} over newer state with serial ${stored.serial}`;
  }
  const differs = pushed.serial === stored.serial && !serializeState(pushed).equals(serializeState(stored));
  return differs ? "cannot overwrite existing state with a different state that has the same serial" : undefined;
}

export const command: Command = {
  operands: "FILE",
  arity: [1, 1],
  description:
    'Replaces the state with that in a file, or with "-" on standard input. Refuses an older or unrelated one.',
  flags: {
    force: { help: "Replace the state whatever its lineage and serial." },
    ...LOCK_FLAGS,
    ...UNUSED_VARIABLE_FLAGS,
    "ignore-remote-version": {},
  },
  async run(context, args) {
    const name = args.operands[0]!;
    const bytes =
      name === "-"
        ? await readStandardInput(context, MAX_STATE_BYTES)
        : readBytes(path.resolve(context.cwd, name), name, MAX_STATE_BYTES);
    const pushed = parseState(bytes, name === "-" ? "standard input" : name);
    if (pushed === EMPTY_STATE) fail("Error reading source state", "The input is empty.");
    await editState(context, args, { operation: "state-push" }, async (session) => {
      const reason = args.boolean("force") ? undefined : objection(pushed, session.state);
      if (reason) fail("Failed to write state", `${reason}. Use -force to replace it anyway.`);
      await session.replace(pushed);
    });
    return 0;
  },
};
