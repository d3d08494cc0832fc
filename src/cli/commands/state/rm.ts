import { fail } from "../../../base/diagnostics.ts";
import { parsePattern } from "../../../hcl/addresses.ts";
import { matching, removal } from "../../../state/surgery.ts";
import type { Command } from "../../command.ts";
import { EDIT_FLAGS, editState, requireState } from "../../state-access.ts";

export const command: Command = {
  operands: "ADDRESS...",
  arity: [1, Infinity],
  description: "Forgets resource instances, whole resources or whole modules, without destroying anything.",
  flags: { "dry-run": { help: "Only list what would be removed." }, ...EDIT_FLAGS },
  async run(context, args) {
    const patterns = args.operands.map((text) => parsePattern(text));
    const dryRun = args.boolean("dry-run");
    const found = await editState(context, args, { operation: "state-rm" }, async (session) => {
      const { instances } = requireState(session.state);
      const doomed = [...new Set(patterns.flatMap((pattern) => matching(instances, pattern)))];
      if (!dryRun) await session.commit(doomed.map(removal));
      return doomed;
    });
    if (found.length === 0 && !dryRun) {
      fail("Invalid target address", 'No matching objects found. "tandem state list" shows what there is.');
    }
    context.stdout.write(
      found.map(({ address }) => `${dryRun ? "Would remove" : "Removed"} ${address.text}\n`).join(""),
    );
    if (!dryRun) context.print(`Successfully removed ${found.length} resource instance(s).`);
    else if (found.length === 0) context.print("Would have removed nothing.");
    return 0;
  },
};
