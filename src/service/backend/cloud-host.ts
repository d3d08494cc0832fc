/** The host of a `cloud` block or `remote` backend, which sources may call `localterraform.com`. */
import { normalizeHost } from "../../base/host.ts";
import { textOf } from "../../base/json-access.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Configuration } from "../../config/load/model.ts";
import { DEFAULT_CLOUD_HOST } from "../../install/login.ts";
import type { RunContext } from "../context.ts";
import { type BackendOverride, declaredByBlock, settingsToJson, withOverrides } from "./declared.ts";
import { isInitializedFrom, readSavedBackend } from "./saved.ts";

function hostIn({ env }: RunContext, type: string, { hostname }: JsonObject): string | undefined {
  if (type !== "cloud" && type !== "remote") return undefined;
  return normalizeHost(textOf(hostname) || (type === "cloud" && env.TF_CLOUD_HOSTNAME) || DEFAULT_CLOUD_HOST);
}

/** As of the last `init`. */
export function savedCloudHost(context: RunContext): string | undefined {
  const saved = readSavedBackend(context.dataDir);
  return saved && hostIn(context, saved.type, saved.config);
}

/** As it will be after an `init` with these overrides. */
export function declaredCloudHost(
  context: RunContext,
  { root, early }: Configuration,
  overrides: readonly BackendOverride[] | undefined,
): string | undefined {
  const { backend: block } = root.module;
  if (!block) return undefined;
  const declared = declaredByBlock(block, early);
  const saved = overrides ? undefined : readSavedBackend(context.dataDir);
  if (saved && isInitializedFrom(declared, saved)) return hostIn(context, saved.type, saved.config);
  return hostIn(context, declared.type, settingsToJson(withOverrides(declared, overrides ?? [], context.cwd)));
}
