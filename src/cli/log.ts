/** The log that TF_LOG and its kin turn on. It has one level. */
import { appendFileSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../base/diagnostics.ts";
import type { Environment } from "../base/package.ts";
import type { Output } from "./context.ts";

function levelsIn(env: Environment): string[] {
  return [env.TF_LOG, env.TF_LOG_CORE, env.TF_LOG_PROVIDER].map((level) => level?.toLowerCase() || "off");
}

export function isLogging(env: Environment): boolean {
  return levelsIn(env).some((level) => level !== "off");
}

/** A relative TF_LOG_PATH is taken from `cwd`. */
export function openLog(env: Environment, cwd: string, stderr: Output): (message: string) => void {
  if (!isLogging(env)) return () => {};
  const asJson = levelsIn(env).includes("json");
  let file = env.TF_LOG_PATH;
  return (message) => {
    const time = new Date().toISOString();
    const line = asJson
      ? `${JSON.stringify({ "@level": "debug", "@message": message, "@timestamp": time })}\n`
      : `${time} [DEBUG] ${message}\n`;
    if (!file) return void stderr.write(line);
    try {
      appendFileSync(path.resolve(cwd, file), line, { mode: 0o600 });
    } catch (thrown) {
      file = undefined;
      stderr.write(`Logging here, since TF_LOG_PATH cannot be written: ${messageOf(thrown)}\n${line}`);
    }
  };
}
