import { canonicalSource, formatResource } from "../../../base/address.ts";
import { parseProviderSource } from "../../../install/provider-source.ts";
import { matching } from "../../../state/surgery.ts";
import type { Command } from "../../command.ts";
import { EDIT_FLAGS, editState, requireState } from "../../state-access.ts";

export const command: Command = {
  operands: "FROM_PROVIDER TO_PROVIDER",
  arity: [2, 2],
  description: "Hands every resource that one provider manages in the state to another provider.",
  flags: { "auto-approve": { help: "Do not ask first." }, ...EDIT_FLAGS },
  async run(context, args) {
    const [from, to] = [parseProviderSource(args.operands[0]!), parseProviderSource(args.operands[1]!)];
    const outcome = await editState(context, args, { operation: "state-replace-provider" }, async (session) => {
      const state = requireState(session.state);
      const affected = matching(state.instances, { module: [] }).filter(
        ({ provider }) => (from.hostWritten ? provider.source : canonicalSource(provider.source)) === from.source,
      );
      if (affected.length === 0) return "No matching resources found.";

      const resources = [...new Set(affected.map(({ address }) => `  ${formatResource(address)}\n`))];
      context.print("Tandem will perform the following actions:\n");
      context.print(`  ~ Updating provider:\n    - ${from.source}\n    + ${to.source}\n`);
      context.print(`Changing ${resources.length} resources:\n\n${resources.join("")}`);
      const question = {
        title: "Do you want to make these changes?",
        description: "Only 'yes' will be accepted to continue.",
      };
      if (!args.boolean("auto-approve") && (await context.ask(question)) !== "yes")
        return "Cancelled replacing providers.";

      const instances = new Map(state.instances);
      for (const instance of affected) {
        instances.set(instance.address.text, { ...instance, provider: { ...instance.provider, source: to.source } });
      }
      const { lineage, serial, outputs, checkResults } = state;
      await session.replace({ lineage, serial, outputs, checkResults, instances });
      return `Successfully replaced provider for ${resources.length} resources.`;
    });
    context.print(outcome);
    return 0;
  },
};
