/** A root's state, locked from before the first plan until the root is done. */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { fail } from "../../base/diagnostics.ts";
import type { Configuration } from "../../config/load/model.ts";
import { parseState, serializeState } from "../../state/format.ts";
import { OpenSession } from "../../state/open-session.ts";
import { type StateSession, withSession } from "../../state/session.ts";
import type { State } from "../../state/state.ts";
import { requireLocalExecution } from "../../state/workspaces.ts";
import { type BackendChoice, chooseBackend, currentWorkspace, openBackend } from "../backend/index.ts";
import { accept, type RunContext } from "../context.ts";
import { encryptionOf, isEncrypted, withEncryption } from "../encryption.ts";
import type { RequestOptions } from "../request.ts";
import { sessionOptions } from "../state/access.ts";
import { inTurn, stateKey } from "../state/turns.ts";

export interface HeldState {
  /** With its encryption settled. */
  readonly context: RunContext;
  readonly backend: BackendChoice;
  readonly session: StateSession;
  /** Saves and unlocks. Throws if that fails. */
  readonly release: () => Promise<void>;
}

/** Reads no more of the configuration than says where the state is, since the rest may wait for other roots. */
export async function holdState(given: RunContext, options: RequestOptions, saved?: BackendChoice): Promise<HeldState> {
  const context = { ...given, encryption: (await encryptionOf(given)) ?? null };
  accept(context, context.encryption?.warnings ?? []);
  const backend = saved ?? (await chooseBackend(context));
  const workspace = currentWorkspace(context);
  const opened = await openBackend(context, { choice: backend });
  await requireLocalExecution(opened, workspace, context);
  const turn = options.takesTurns ? await stateKey(context.cwd, backend, opened, workspace) : undefined;

  return new Promise((resolve, reject) => {
    const untilReleased = (session: StateSession): Promise<void> =>
      new Promise((done) => {
        function release(): Promise<void> {
          done();
          return ended;
        }
        resolve({ context, backend, session, release });
      });
    const locked = () =>
      withSession(opened, workspace, sessionOptions(context, options, "OperationTypeApply"), untilReleased);
    const ended = turn === undefined ? locked() : inTurn(context, turn, options.lockTimeoutMs === undefined, locked);
    ended.catch(reject);
  });
}

function compressed(state: State): () => State {
  const bytes = deflateRawSync(serializeState(state), { level: 1 });
  return () => parseState(inflateRawSync(bytes), "the state");
}

export function packState({ session }: HeldState): void {
  if (session instanceof OpenSession) session.pack(compressed);
}

/** Only running a TypeScript program tells whether it has changed its backend or gained encryption since `init`. */
export async function confirmOpening({ context }: HeldState, configuration: Configuration): Promise<void> {
  await chooseBackend(context, configuration);
  if (context.encryption || !isEncrypted(context, configuration)) return;
  // This leaves the note by which the next run knows.
  await withEncryption({ ...context, encryption: undefined }, configuration);
  fail(
    "The state was opened without its encryption",
    "This root's encryption is new, and is now noted. Nothing was changed: run the command again.",
  );
}
