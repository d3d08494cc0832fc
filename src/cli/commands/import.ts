import { blockId } from "../../base/address.ts";
import { fail, throwIfErrors } from "../../base/diagnostics.ts";
import { shellQuote } from "../../base/text.ts";
import { parseInstanceAddress } from "../../hcl/addresses.ts";
import type { Command } from "../command.ts";
import { requireWorkingDirectory } from "../configuration.ts";
import { parseAddress, RUN_FLAGS } from "../run/flags.ts";
import { askForProject, backendOf, withLockedRun } from "../run/locked.ts";
import { accept } from "../run/project.ts";
import { withView } from "../run/view.ts";

export const command: Command = {
  operands: "ADDRESS ID",
  arity: [2, 2],
  description: "Brings an existing object into the state, under a resource that the configuration declares.",
  flags: {
    ...RUN_FLAGS,
    config: { value: "DIR" },
    target: { value: "ADDRESS" },
    "ignore-remote-version": {},
  },
  run: (outer, args) =>
    withView(outer, args, async (context) => {
      requireWorkingDirectory(context, args.string("config"), "import -config");
      const to = parseAddress("address", args.operands[0]!, parseInstanceAddress);
      if (to.mode !== "managed") fail("A managed resource address is required", "A data source cannot be imported.");
      const project = await askForProject(context, args);
      if (!project.program.outline.blocks.has(blockId(to))) {
        fail(
          `resource address "${to.text}" does not exist in the configuration`,
          `Add a resource block for ${blockId(to)} first.`,
        );
      }
      const backend = backendOf(context, project);
      await withLockedRun(context, args, { project, backend, operation: "import" }, async ({ engine, session }) => {
        if (session.state.instances.get(to.text)?.current) {
          fail(
            "Resource already managed by Terraform",
            `To import over it, first run: tandem state rm ${shellQuote(to.text)}`,
          );
        }
        const { plan, diagnostics } = await engine.plan(session, {
          mode: "refresh-only",
          refresh: false,
          targets: [{ module: to.module, resource: to }],
          import: { to, by: { id: args.operands[1]! } },
        });
        accept(context, diagnostics);
        throwIfErrors(await engine.apply(plan!, session));
      });
      context.print(`\nImport successful!\n\n${to.text} is now in the state.\n`);
      return 0;
    }),
};
