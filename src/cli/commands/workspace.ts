import path from "node:path";
import { fail } from "../../base/diagnostics.ts";
import { readBytes } from "../../base/files.ts";
import { type Backend, DEFAULT_WORKSPACE, MAX_STATE_BYTES } from "../../state/backend.ts";
import { parseState } from "../../state/format.ts";
import { withSession } from "../../state/session.ts";
import { createWorkspace, deleteWorkspace, listWorkspaces } from "../../state/workspaces.ts";
import { backendFor, checkWorkspaceName, chooseBackend, currentWorkspace, selectWorkspace } from "../backend/index.ts";
import { type Command, LOCK_FLAGS, UNUSED_RUN_FLAGS } from "../command.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { sessionOptions } from "../state-access.ts";

const NAMED = { operands: "NAME", arity: [1, 1] } as const;

/** Works whatever workspace is selected, so that a bad selection can be put right. */
async function openWorkspaces(context: Context): Promise<{ backend: Backend; names: string[] }> {
  const backend = await backendFor(context, chooseBackend(context));
  return { backend, names: await listWorkspaces(backend, context) };
}

function nameToSwitchTo({ env }: Context, args: Arguments): string {
  const name = checkWorkspaceName(args.operands[0]!);
  if (!env.TF_WORKSPACE || env.TF_WORKSPACE === name) return name;
  fail("The workspace is currently overridden using the TF_WORKSPACE environment variable", "Unset it, or change it.");
}

function refuseMissing(name: string): never {
  fail(`Workspace "${name}" doesn't exist.`, 'Create it with "workspace new", or with "workspace select -or-create".');
}

async function createAndSelect(context: Context, args: Arguments, backend: Backend, name: string): Promise<void> {
  const file = args.string("state");
  const seed = file && parseState(readBytes(path.resolve(context.cwd, file), file, MAX_STATE_BYTES), file);
  const options = sessionOptions(context, args, "workspace-new");
  await createWorkspace(backend, name, options);
  if (seed) {
    await withSession(backend, name, options, async (session) => {
      if (session.state.instances.size > 0)
        fail(`Workspace "${name}" already exists`, "Another run has just filled it.");
      await session.replace(seed);
    });
  }
  selectWorkspace(context, name);
  context.print(`Created and switched to workspace "${name}"!`);
  if (!seed) context.print("\nIts state is empty, so a plan here sees nothing that other workspaces have made.");
}

export const list: Command = {
  description: "Lists the workspaces, with a star beside the current one.",
  flags: {},
  async run(context) {
    const { names } = await openWorkspaces(context);
    const current = currentWorkspace(context);
    context.print(names.map((name) => `${name === current ? "*" : " "} ${name}\n`).join(""));
    if (context.env.TF_WORKSPACE)
      context.print("The active workspace is being overridden using the TF_WORKSPACE environment\nvariable.");
    return 0;
  },
};

export const show: Command = {
  description: "Prints the name of the current workspace.",
  flags: UNUSED_RUN_FLAGS,
  async run(context) {
    context.print(currentWorkspace(context));
    return 0;
  },
};

export const create: Command = {
  ...NAMED,
  description: "Creates a workspace, which has a state of its own, and selects it.",
  flags: { ...LOCK_FLAGS, state: { value: "FILE", help: "Start it with a copy of this state." } },
  async run(context, args) {
    const name = nameToSwitchTo(context, args);
    const { backend, names } = await openWorkspaces(context);
    if (names.includes(name)) fail(`Workspace "${name}" already exists`);
    await createAndSelect(context, args, backend, name);
    return 0;
  },
};

export const select: Command = {
  ...NAMED,
  description: "Makes another workspace the current one.",
  flags: { "or-create": { help: "Create it if it does not exist." } },
  async run(context, args) {
    const name = nameToSwitchTo(context, args);
    const { backend, names } = await openWorkspaces(context);
    if (names.includes(name)) {
      selectWorkspace(context, name);
      context.print(`Switched to workspace "${name}".`);
    } else {
      if (!args.boolean("or-create")) refuseMissing(name);
      await createAndSelect(context, args, backend, name);
    }
    return 0;
  },
};

export const remove: Command = {
  ...NAMED,
  description: "Deletes a workspace and its state. Refuses one that still tracks anything.",
  flags: { force: { help: "Delete it even so, leaving its objects unmanaged." }, ...LOCK_FLAGS },
  async run(context, args) {
    const name = args.operands[0]!;
    const { backend, names } = await openWorkspaces(context);
    if (!names.includes(name)) refuseMissing(name);
    if (name === currentWorkspace(context))
      fail(`Workspace "${name}" is your active workspace.`, "Select another one first.");
    if (name === DEFAULT_WORKSPACE) fail("Cannot delete the default workspace");

    const options = sessionOptions(context, args, "workspace-delete");
    const tracked = await withSession(backend, name, options, async ({ state, openIntents }) => {
      const addresses = [...state.instances.values(), ...openIntents.values()].map(({ address }) => address);
      return [...new Set(addresses.filter(({ mode }) => mode === "managed").map(({ text }) => `  - ${text}\n`))];
    });
    if (tracked.length > 0 && !args.boolean("force")) {
      fail(
        "Workspace is not empty",
        `Workspace "${name}" is currently tracking the following resource instances:\n${tracked.join("")}\n` +
          "Destroy them first, or use -force to leave them with nothing managing them.",
      );
    }
    await deleteWorkspace(backend, name, context);
    context.print(`Deleted workspace "${name}"!`);
    if (tracked.length > 0) context.print(`WARNING: "${name}" was non-empty. Its objects may still exist, unmanaged.`);
    return 0;
  },
};
