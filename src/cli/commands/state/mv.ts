import path from "node:path";
import { fail } from "../../../base/diagnostics.ts";
import { parsePattern } from "../../../hcl/addresses.ts";
import type { OpenIntent } from "../../../state/recorder.ts";
import type { StateSession } from "../../../state/session.ts";
import { applyMoves, intentMoves, type Move, planMove } from "../../../state/surgery.ts";
import { goQuote } from "../../../values/go-quote.ts";
import type { Command } from "../../command.ts";
import { EDIT_FLAGS, editState, requireState } from "../../state-access.ts";

function refuseOpenCreates(intents: readonly OpenIntent[]): void {
  const create = intents.find(({ action }) => action === "create");
  if (!create) return;
  fail(
    `The create of ${create.address.text} was interrupted`,
    "Another state would know nothing of it, and could make the object twice. Settle it with tandem apply first.",
  );
}

export const command: Command = {
  operands: "SOURCE DESTINATION",
  arity: [2, 2],
  description: "Gives a resource instance, a resource or a module another address, in this state or in another file.",
  flags: {
    "dry-run": { help: "Only list what would be moved." },
    ...EDIT_FLAGS,
    "state-out": { value: "FILE", help: "Move into this state file, which is created if need be." },
    "backup-out": { value: "FILE", help: "Keep the previous contents of the -state-out file here." },
  },
  async run(context, args) {
    const [from, to] = [parsePattern(args.operands[0]!), parsePattern(args.operands[1]!)];
    const dryRun = args.boolean("dry-run");
    const [state, stateOut] = [args.string("state"), args.string("state-out")];

    async function move(source: StateSession, target: StateSession): Promise<Move[]> {
      const moves = planMove(requireState(source.state).instances, from, target.state.instances, to);
      const intents = intentMoves(source.openIntents.values(), source.state.instances, from, to);
      if (source !== target) refuseOpenCreates(intents.map(({ id }) => source.openIntents.get(id)!));
      if (dryRun) return moves;
      const { taken, added } = applyMoves(source.state.instances, moves, from.resource !== undefined);
      if (source === target) {
        await source.commit([...taken, ...added], [], intents);
      } else {
        // In this order a kill leaves the objects in both states, never in neither.
        await target.commit(added);
        await source.commit(taken);
      }
      return moves;
    }

    const operation = "state-mv";
    const paths = { state, backup: args.string("backup") };
    if (args.has("backup-out") && !stateOut) fail("Invalid command line options", "-backup-out needs -state-out.");
    const moves = await editState(context, args, { operation, paths }, (source, file) => {
      if (!stateOut || path.resolve(context.cwd, stateOut) === file) return move(source, source);
      const other = { operation, paths: { state: stateOut, backup: args.string("backup-out") } };
      return editState(context, args, other, (target) => move(source, target));
    });
    for (const one of moves)
      context.print(`${dryRun ? "Would move" : "Move"} ${goQuote(one.from)} to ${goQuote(one.to)}`);
    if (!dryRun) context.print(`Successfully moved ${moves.length} object(s).`);
    return 0;
  },
};
