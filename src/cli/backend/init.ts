/** The backend's part of `init`. */
import { fail, warning } from "../../base/diagnostics.ts";
import { DEFAULT_WORKSPACE } from "../../state/backend.ts";
import type { Backend } from "../../state/backend.ts";
import { backendType } from "../../state/backends/catalog.ts";
import { readState, withSession } from "../../state/session.ts";
import type { SessionOptions } from "../../state/session.ts";
import { EMPTY_STATE } from "../../state/state.ts";
import { listWorkspaces, requireWorkspaces } from "../../state/workspaces.ts";
import { stringValue } from "../../values/value.ts";
import type { Context } from "../context.ts";
import { findDeclaredBackend, settingsToJson, withOverrides } from "./declared.ts";
import type { DeclaredBackend } from "./declared.ts";
import { backendFor, currentWorkspace, DEFAULT_BACKEND, describeChange, selectWorkspace } from "./index.ts";
import type { OpenOptions } from "./index.ts";
import { migrateStates } from "./migrate.ts";
import { blockHash, hasSameSettings, isInitializedFrom, readSavedBackend, saveBackend } from "./saved.ts";
import type { SavedBackend } from "./saved.ts";

export interface InitBackendOptions extends Pick<OpenOptions, "declared"> {
  readonly backendConfig?: readonly string[];
  readonly migrateState?: boolean;
  readonly reconfigure?: boolean;
  readonly forceCopy?: boolean;
  readonly lock?: boolean;
  readonly lockTimeoutMs?: number;
}

async function askForMissing(context: Context, { type, settings }: DeclaredBackend): Promise<DeclaredBackend> {
  const complete = new Map(settings);
  for (const name of context.mayAsk ? (backendType(type).required ?? []) : []) {
    if (complete.get(name)?.kind === "string") continue;
    const answer = await context.ask({ title: name, description: `The ${type} backend needs this setting.` });
    complete.set(name, stringValue(answer.trim()));
  }
  return { type, settings: complete };
}

async function settleWorkspace(context: Context, backend: Backend, session: SessionOptions): Promise<void> {
  const current = currentWorkspace(context);
  // Credentials often reach one state only, and may not list the others.
  if (current === DEFAULT_WORKSPACE) return;
  const names = await listWorkspaces(backend, session);
  if (names.includes(current)) return;
  // With nothing to choose from, a first apply is what makes the workspace.
  if (context.env.TF_WORKSPACE && names.length === 1) return void requireWorkspaces(backend);
  const summary = `Currently selected workspace "${current}" does not exist`;
  if (context.env.TF_WORKSPACE || (!context.mayAsk && names.length > 1))
    fail(summary, `The backend has: ${names.join(", ")}.`);
  const description = names.map((name, i) => `${i + 1}. ${name}`).join("\n");
  const number =
    names.length === 1 ? "1" : await context.ask({ title: `${summary}. Choose one by its number.`, description });
  selectWorkspace(
    context,
    names[Number(number) - 1] ?? fail("Invalid selection", `Enter a number from 1 to ${names.length}.`),
  );
}

async function switchBackend(
  context: Context,
  options: InitBackendOptions,
  session: SessionOptions,
  saved: SavedBackend | undefined,
  wanted: SavedBackend | undefined,
): Promise<Backend> {
  const [from, to] = [
    await backendFor(context, saved ?? DEFAULT_BACKEND),
    await backendFor(context, wanted ?? DEFAULT_BACKEND),
  ];
  const copied = await migrateStates(context, { from, to, session, forceCopy: options.forceCopy ?? false });
  await settleWorkspace(context, to, session);
  // Bad credentials or a wrong name should stop init, and not the first plan.
  await readState(to, currentWorkspace(context), session);
  saveBackend(context.dataDir, wanted);
  for (const name of backendType(to.type).superseded ?? []) {
    const detail = `"${name}" does not limit Tandem, which retries as the lock block of tandem.hcl says.`;
    if (wanted?.config[name] !== undefined) context.report([warning("Backend setting has no effect", detail)]);
  }
  // Left in place, these would be offered for copying again, over newer states. Each keeps its backup.
  for (const name of saved ? [] : copied) {
    await withSession(from, name, session, async (local) => {
      await local.commit([], [...local.openIntents.keys()]);
      await local.replace(EMPTY_STATE);
    });
  }
  context.print(
    wanted
      ? `\nSuccessfully configured the backend "${wanted.type}"! Tandem will automatically\nuse this backend unless the backend configuration changes.`
      : `\nSuccessfully unset the backend "${saved?.type}". Tandem will now operate locally.`,
  );
  return to;
}

/** Gives the backend, from whose state `init` may want to learn which providers are needed. */
export async function initBackend(context: Context, options: InitBackendOptions): Promise<Backend> {
  const { reconfigure, lock, lockTimeoutMs } = options;
  const migrate = options.migrateState || options.forceCopy;
  if (reconfigure && options.migrateState) {
    fail("Invalid init options", "The -migrate-state and -reconfigure options are mutually-exclusive.");
  }
  const session = { ...context, operation: "init", lock, lockTimeoutMs };
  const declared = options.declared === undefined ? findDeclaredBackend(context.cwd) : (options.declared ?? undefined);
  const saved = reconfigure ? undefined : readSavedBackend(context.dataDir);
  const overrides = (options.backendConfig ?? []).filter(Boolean);
  const keep = async (choice: SavedBackend): Promise<Backend> => {
    const backend = await backendFor(context, choice);
    await settleWorkspace(context, backend, session);
    return backend;
  };

  if (!declared && overrides.length > 0) {
    context.report([
      warning("Missing backend configuration", "-backend-config has no effect without a backend block."),
    ]);
  }
  if (!declared && !saved) {
    if (reconfigure) saveBackend(context.dataDir, undefined);
    return backendFor(context, DEFAULT_BACKEND);
  }
  if (declared && saved && !options.backendConfig?.length && isInitializedFrom(declared, saved)) return keep(saved);

  const complete = declared && (await askForMissing(context, withOverrides(declared, overrides, context.cwd)));
  const wanted = complete && {
    type: complete.type,
    config: settingsToJson(complete.settings),
    hash: blockHash(declared),
  };
  if (wanted && saved && hasSameSettings(complete, saved)) {
    saveBackend(context.dataDir, wanted);
    return keep(wanted);
  }
  if (saved && !migrate) {
    fail(
      "Backend configuration changed",
      `Reason: ${describeChange(declared, saved)}\n\nTo copy the state to the new place, run "tandem init -migrate-state". ` +
        'To use the new place as it is, run "tandem init -reconfigure".',
    );
  }
  return switchBackend(context, options, session, saved, wanted);
}
