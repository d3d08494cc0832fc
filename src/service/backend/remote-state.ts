import type { Call } from "../../providers/provider.ts";
import { DEFAULT_WORKSPACE } from "../../state/backend.ts";
import { backendType, NOT_BUILT } from "../../state/backends/catalog.ts";
import { readState } from "../../state/session.ts";
import { EMPTY_STATE, type StateContents } from "../../state/state.ts";
import { requireWorkspaces } from "../../state/workspaces.ts";
import { isMapping, unmarkDeep, type Value } from "../../values/value.ts";
import type { RunContext } from "../context.ts";
import { behind, encryptionOf } from "../encryption.ts";
import { checkSetting, settingsToJson } from "./declared.ts";
import { type BackendChoice, bareBackend, checkWorkspaceName } from "./index.ts";

/** A backend that Tandem lacks is refused only when it is read, since the block may have no instances. */
export function checkRemoteBackend(type: string, settings: ReadonlyMap<string, Value>): void {
  if (NOT_BUILT.includes(type)) return;
  backendType(type);
  for (const [name, value] of settings) checkSetting(type, name, value);
}

/** Plain data, so that a saved plan can look there again. It can hold credentials. */
export interface RemotePlace extends BackendChoice {
  readonly workspace: string;
  /** What the reader's `encryption` block calls this source. */
  readonly source: string;
}

/** `config` is the place's settings as they were written. Undefined if there is no state. */
export type ServeRemoteState = (place: RemotePlace, config: Value) => Promise<StateContents["outputs"] | undefined>;

export async function readStoredOutputs(
  context: RunContext,
  { type, config, workspace, source }: RemotePlace,
  signal = context.signal,
): Promise<StateContents["outputs"] | undefined> {
  const codec = (await encryptionOf(context))?.remote(source);
  const backend = await behind(codec, await bareBackend(context, { type, config }));
  if (checkWorkspaceName(workspace) !== DEFAULT_WORKSPACE) requireWorkspaces(backend);
  const state = await readState(backend, backend.workspaces?.only ?? workspace, { ...context, signal });
  return state === EMPTY_STATE ? undefined : state.outputs;
}

/** The root outputs of another state, for `terraform_remote_state`. Undefined if that workspace has no state. */
export async function readRemoteState(
  context: RunContext,
  type: string,
  config: Value,
  workspace: string,
  { signal, address }: Pick<Call, "signal" | "address">,
): Promise<ReadonlyMap<string, Value> | undefined> {
  const given = isMapping(config) ? unmarkDeep(config).entries : [];
  const settings = new Map(Array.from(given, ([name, value]) => [name, checkSetting(type, name, value)]));
  // OpenTofu's name for `module.a.data.terraform_remote_state.b` is `a.b`.
  const source = (address?.text ?? "").replace("data.terraform_remote_state.", "").replace(/^module\./, "");
  const place = { type, config: settingsToJson({ type, settings }), workspace, source };
  const outputs = await (context.serveRemoteState?.(place, config) ?? readStoredOutputs(context, place, signal));
  return outputs && new Map(Array.from(outputs, ([name, { value }]) => [name, value]));
}
