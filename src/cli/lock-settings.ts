import { existsSync } from "node:fs";
import path from "node:path";
import type { LockSettings } from "../state/settings.ts";
import type { Workplace } from "./context.ts";

/** Reading settings needs the HCL parser, which most commands that have none to read can do without. */
export async function readLockSettings({
  cwd,
  env,
}: Pick<Workplace, "cwd" | "env">): Promise<LockSettings | undefined> {
  const given =
    existsSync(path.join(cwd, "tandem.hcl")) || Object.keys(env).some((name) => name.startsWith("TANDEM_LOCK_"));
  return given ? (await import("../config/settings/index.ts")).readSettings(cwd, env).lock : undefined;
}
