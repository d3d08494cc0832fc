/**
 * The credentials that are not static keys, in Terraform's order. The first source that is set up is the only one
 * asked: if it fails, going on to the next would act on the state as somebody else.
 */
import os from "node:os";
import path from "node:path";
import { fromHttp, fromIni, fromInstanceMetadata } from "@aws-sdk/credential-providers";
import { messageOf } from "../../../base/diagnostics.ts";
import type { Http } from "../../../cloud/http.ts";
import { readIfPresent } from "../../disk.ts";
import { SettingsReader } from "../settings-reader.ts";
import type { AwsCredentials, StsPlace } from "./credentials.ts";
import { roleFrom, Sts } from "./sts.ts";

const DEFAULT_PROFILE = "default";

function fromWebIdentity(block: SettingsReader, sts: Sts): Promise<AwsCredentials> {
  const token =
    block.text("web_identity_token") ??
    block.fileText("web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE") ??
    block.required("web_identity_token");
  return sts.assumeRoleWithToken(token, roleFrom(block));
}

function sharedFile(settings: SettingsReader, kind: "config" | "credentials", fallback: string | undefined): string {
  const [file = fallback, another] = settings.list(`shared_${kind}_files`);
  if (another) settings.invalid(`Tandem reads only one file from "shared_${kind}_files".`);
  return file ? settings.resolve(file) : path.join(settings.variable("HOME") ?? os.homedir(), ".aws", kind);
}

function profilesIn(file: string): string[] {
  const headers = (readIfPresent(file)?.toString() ?? "").matchAll(/^\s*\[\s*(?:profile\s+)?["']?(.*?)["']?\s*\]/gm);
  return Array.from(headers, ([, name]) => name!);
}

/** Undefined if the profile says nothing about credentials. */
async function fromProfile(settings: SettingsReader, sts: Sts): Promise<AwsCredentials | undefined> {
  const profile = settings.text("profile", "AWS_PROFILE") ?? DEFAULT_PROFILE;
  const olderSetting = settings.text("shared_credentials_file", "AWS_SHARED_CREDENTIALS_FILE");
  const filepath = sharedFile(settings, "credentials", olderSetting);
  const configFilepath = sharedFile(settings, "config", settings.variable("AWS_CONFIG_FILE"));
  try {
    return await fromIni({
      profile,
      filepath,
      configFilepath,
      clientConfig: sts.transport,
      roleAssumer: (own, role) => sts.assumeRole(own, role),
      roleAssumerWithWebIdentity: (role) => sts.assumeRoleWithToken(role.WebIdentityToken, role),
    })({ callerClientConfig: { region: async () => sts.place.region } });
  } catch (thrown) {
    // The library tells this case from a source that failed only by its words.
    if (!messageOf(thrown).startsWith(`Could not resolve credentials using profile: [${profile}]`)) throw thrown;
  }
  if (profile === DEFAULT_PROFILE || [filepath, configFilepath].flatMap(profilesIn).includes(profile)) return undefined;
  throw new Error(`there is no profile "${profile}" in ${filepath} or ${configFilepath}.`);
}

async function fromMachine(settings: SettingsReader): Promise<AwsCredentials> {
  if (settings.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
    return fromHttp()();
  }
  const advice = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile that has credentials.";
  const disabled = settings.variable("AWS_EC2_METADATA_DISABLED")?.toLowerCase() === "true";
  if (disabled || settings.flag("skip_metadata_api_check")) throw new Error(advice);
  return fromInstanceMetadata()().catch((thrown: unknown) => {
    throw new Error(`${advice}\nThe instance's metadata service was tried last: ${messageOf(thrown)}`);
  });
}

async function ownCredentials(settings: SettingsReader, sts: Sts): Promise<AwsCredentials> {
  const block = settings.nested("assume_role_with_web_identity");
  if (block) return fromWebIdentity(block, sts);
  if (settings.variable("AWS_WEB_IDENTITY_TOKEN_FILE") && !settings.text("profile")) {
    return fromWebIdentity(new SettingsReader(settings.spec, {}), sts);
  }
  return (await fromProfile(settings, sts)) ?? fromMachine(settings);
}

/** With a `role`, its credentials in place of one's own. */
export async function resolveCredentials(
  settings: SettingsReader,
  { keys, role }: { readonly keys?: AwsCredentials; readonly role?: SettingsReader },
  http: Http,
  place: StsPlace,
): Promise<AwsCredentials> {
  const sts = new Sts(http, place);
  const own = keys ?? (await ownCredentials(settings, sts));
  return role ? sts.assumeRole(own, roleFrom(role)) : own;
}
