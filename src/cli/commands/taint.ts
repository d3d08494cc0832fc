import { fail, warning } from "../../base/diagnostics.ts";
import { parseInstanceAddress } from "../../hcl/addresses.ts";
import { withSession } from "../../state/session.ts";
import { currentWorkspace, openBackend, statePaths } from "../backend/index.ts";
import { type Command, LOCK_FLAGS, STATE_PATH_FLAGS, UNUSED_VARIABLE_FLAGS } from "../command.ts";
import { sessionOptions } from "../state-access.ts";

function marking(tainted: boolean, description: string): Command {
  const verb = tainted ? "taint" : "untaint";
  return {
    operands: "ADDRESS",
    arity: [1, 1],
    description,
    flags: {
      "allow-missing": { help: "Succeed even if the state has no such instance." },
      ...LOCK_FLAGS,
      ...STATE_PATH_FLAGS,
      ...UNUSED_VARIABLE_FLAGS,
      "ignore-remote-version": {},
    },
    async run(context, args) {
      const address = parseInstanceAddress(args.operands[0]!);
      const subject = `Resource instance ${address.text}`;
      if (address.mode !== "managed")
        fail(`${subject} cannot be ${verb}ed`, "Only a managed resource is ever replaced.");
      const backend = await openBackend(context, { paths: statePaths(args) });
      const options = sessionOptions(context, args, verb);
      const found = await withSession(backend, currentWorkspace(context), options, async (session) => {
        const instance = session.state.instances.get(address.text);
        if (!instance?.current) return false;
        if (!tainted && !instance.current.tainted) {
          fail(
            "Resource instance is not tainted",
            `${subject} is not currently tainted, and so it cannot be untainted.`,
          );
        }
        await session.commit([{ ...instance, current: { ...instance.current, tainted } }]);
        return true;
      });
      if (found) {
        context.print(`${subject} has been ${tainted ? "marked as tainted" : "successfully untainted"}.`);
        return 0;
      }
      const detail = `There is no resource instance in the state with the address ${address.text}.`;
      if (!args.boolean("allow-missing")) fail("No such resource instance", detail);
      context.report([warning("No such resource instance", detail)]);
      return 0;
    },
  };
}

export const taint = marking(true, "Marks a resource instance as damaged, so that the next plan replaces it.");
export const untaint = marking(false, "Takes the mark of damage off a resource instance, so that it is not replaced.");
