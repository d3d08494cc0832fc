import type { Command } from "../command.ts";
import { planAndApply } from "../run/apply.ts";
import { planOptions, REFRESH_FLAGS } from "../run/flags.ts";
import { withView } from "../run/view.ts";

export const command: Command = {
  description: 'Brings the state up to date with the real objects, without asking. "apply -refresh-only" asks first.',
  flags: { ...REFRESH_FLAGS, refresh: {} },
  run: (outer, args) =>
    withView(outer, args, async (context, view) => {
      const options = { ...planOptions(args), mode: "refresh-only", refresh: true, keepOutputs: true } as const;
      const applied = await planAndApply(context, view, args, options, { silent: true });
      if (applied) view.applied(undefined, applied.outputs);
      return applied ? 0 : 1;
    }),
};
