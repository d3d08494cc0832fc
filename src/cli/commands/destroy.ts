import type { Command } from "../command.ts";
import { planAndApply, summarize } from "../run/apply.ts";
import { APPROVAL_FLAG, DESTROY_FLAGS, planOptions } from "../run/flags.ts";
import { withView } from "../run/view.ts";

export const command: Command = {
  description: 'Destroys everything in the state. The same as "apply -destroy".',
  flags: { ...APPROVAL_FLAG, ...DESTROY_FLAGS },
  run: (outer, args) =>
    withView(outer, args, async (context, view) =>
      summarize(view, await planAndApply(context, view, args, { ...planOptions(args), mode: "destroy" }), "destroy"),
    ),
};
