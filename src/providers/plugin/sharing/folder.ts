/**
 * Says when a plugin's working directory cannot change what it does.
 *
 * The plugins listed here write no local file, and read only those that an argument or a variable names in full. So the
 * directory matters only to a call in which some text, taken as a relative path, leads to something that exists.
 */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { ProviderSource } from "../../../base/address.ts";
import type { Environment } from "../../../base/package.ts";
import { attributeOf, type Value } from "../../../values/value.ts";
import { stringsIn } from "../../../values/strings.ts";

const SHAREABLE = /^registry\.(terraform\.io|opentofu\.org)\/(hashicorp|opentofu)\/(aws|null|random|time|tls)$/;
const MAX_PATH_LENGTH = 4096;
/** An AWS profile with one of these runs a command or reads a file, which may be named from the directory. */
const LOCAL_PROFILE_SETTING = /^\s*(credential_process|web_identity_token_file|ca_bundle)\s*=/im;

export function isShareable(source: ProviderSource): boolean {
  return SHAREABLE.test(source);
}

export function namesFileIn(folders: readonly string[], texts: readonly string[]): boolean {
  const paths = texts.filter((text) => text !== "" && text.length < MAX_PATH_LENGTH && !path.isAbsolute(text));
  // Joining would resolve `..` by its spelling, where the system follows links.
  return paths.some((text) => folders.some((folder) => fs.existsSync(folder + path.sep + text)));
}

function readIfPossible(file: string): string {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

export function configurationNeedsFolder(
  source: ProviderSource,
  config: Value,
  env: Environment,
  folders: readonly string[],
): boolean {
  if (namesFileIn(folders, stringsIn(config))) return true;
  if (!source.endsWith("/aws")) return false;
  const variables = Object.entries(env).flatMap(([name, text]) => (/^(AWS|SSL)_/.test(name) && text ? [text] : []));
  if (namesFileIn(folders, variables)) return true;

  const home = env.HOME || os.homedir();
  const configured = ["shared_config_files", "shared_credentials_files", "shared_credentials_file"]
    .flatMap((name) => attributeOf(config, name) ?? [])
    .flatMap(stringsIn);
  // The plugin expands variables in these, so where they lead cannot be told.
  if (configured.some((file) => file.includes("$"))) return true;
  const files = [env.AWS_CONFIG_FILE || "~/.aws/config", env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials"];
  return [...files, ...configured].some((file) => LOCAL_PROFILE_SETTING.test(readIfPossible(file.replace(/^~/, home))));
}
