/** AWS credentials. Static keys are used as they are; anything else loads AWS's own library. */
import { DiagnosticError, fail, messageOf } from "../../../base/diagnostics.ts";
import { parseDurationMs } from "../../../base/duration.ts";
import type { Http } from "../../../cloud/http.ts";
import { StoreError } from "../../backend.ts";
import { exchange, queryString, remembered } from "../remote.ts";
import type { SettingsReader } from "../settings-reader.ts";

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

export type CredentialSource = () => Promise<AwsCredentials>;

export interface StsPlace {
  readonly region: string;
  readonly endpoint: string;
}

type Library = typeof import("@aws-sdk/credential-providers");

interface LibraryRequest {
  readonly method: string;
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly query?: Record<string, string>;
  readonly headers: Record<string, string>;
  readonly body?: string;
}

const RENEW_EARLY_MS = 300_000;

/** Sends the library's requests through our client, so that they take the same proxy and trust the same authorities. */
function requestHandler(http: Http): { handle(request: LibraryRequest): Promise<unknown> } {
  return {
    async handle({ method, protocol, hostname, port, path, query = {}, headers, body }) {
      const url = `${protocol}//${hostname}${port ? `:${port}` : ""}${path}${queryString(query)}`;
      const reply = await exchange(http, { method, url, headers, body });
      return { response: { statusCode: reply.status, headers: reply.headers, body: reply.body } };
    },
  };
}

function staticKeys(settings: SettingsReader): AwsCredentials | undefined {
  const [accessKeyId, secretAccessKey] = [settings.text("access_key"), settings.text("secret_key")];
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken: settings.text("token") };
  if (accessKeyId || secretAccessKey) settings.invalid('"access_key" and "secret_key" must be set together.');
  const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: sessionToken } = settings.spec.env;
  // A profile named in the configuration wins over keys in the environment.
  return id && secret && !settings.text("profile")
    ? { accessKeyId: id, secretAccessKey: secret, sessionToken }
    : undefined;
}

function sharedFile(settings: SettingsReader, name: string, fallback: string | undefined): string | undefined {
  const [file = fallback, another] = settings.list(name);
  if (another) settings.invalid(`Tandem reads only one file from "${name}".`);
  return file && settings.resolve(file);
}

function roleParameters(role: SettingsReader): {
  RoleArn: string;
  RoleSessionName: string;
  DurationSeconds?: number;
  Policy?: string;
  PolicyArns?: { arn: string }[];
} {
  const duration = role.text("duration");
  const durationMs = duration
    ? (parseDurationMs(duration) ?? role.invalid('"duration" must be such as 1h or 15m.'))
    : undefined;
  const arns = role.list("policy_arns");
  return {
    RoleArn: role.required("role_arn", "AWS_ROLE_ARN"),
    RoleSessionName: role.text("session_name", "AWS_ROLE_SESSION_NAME") ?? "tandem",
    DurationSeconds: durationMs && durationMs / 1000,
    Policy: role.text("policy"),
    PolicyArns: arns.length > 0 ? arns.map((arn) => ({ arn })) : undefined,
  };
}

function libraryChain(library: Library, settings: SettingsReader, http: Http, sts: StsPlace): CredentialSource {
  const transport = { requestHandler: requestHandler(http) as never };
  const clientConfig = { ...sts, ...transport };
  const web = settings.nested("assume_role_with_web_identity");
  if (web) {
    const { RoleArn, RoleSessionName, DurationSeconds, Policy, PolicyArns } = roleParameters(web);
    const role = {
      roleArn: RoleArn,
      roleSessionName: RoleSessionName,
      durationSeconds: DurationSeconds,
      policy: Policy,
      policyArns: PolicyArns,
    };
    return () => {
      const webIdentityToken =
        web.text("web_identity_token") ?? web.fileText("web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE");
      return library.fromWebToken({
        ...role,
        webIdentityToken: webIdentityToken ?? web.required("web_identity_token"),
        clientConfig,
      })();
    };
  }
  const profile = settings.text("profile", "AWS_PROFILE");
  // A profile may lead to STS or to single sign-on, so it gets no fixed endpoint.
  const fromFiles = library.fromIni({
    profile,
    filepath: sharedFile(
      settings,
      "shared_credentials_files",
      settings.text("shared_credentials_file", "AWS_SHARED_CREDENTIALS_FILE"),
    ),
    configFilepath: sharedFile(settings, "shared_config_files", settings.variable("AWS_CONFIG_FILE")),
    clientConfig: transport,
  });
  const chain: CredentialSource[] = [() => fromFiles({ callerClientConfig: { region: async () => sts.region } })];
  if (profile) return chain[0]!;
  if (settings.variable("AWS_WEB_IDENTITY_TOKEN_FILE")) chain.unshift(library.fromTokenFile({ clientConfig }));
  const noMetadata =
    settings.flag("skip_metadata_api_check") || settings.variable("AWS_EC2_METADATA_DISABLED") === "true";
  if (settings.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"))
    chain.push(library.fromHttp());
  else if (!noMetadata) chain.push(library.fromInstanceMetadata());
  return library.createCredentialChain(...chain);
}

async function obtain(settings: SettingsReader, http: Http, sts: StsPlace): Promise<AwsCredentials> {
  const keys = settings.nested("assume_role_with_web_identity") ? undefined : staticKeys(settings);
  // OpenTofu still takes a role at the top level.
  const role = settings.nested("assume_role") ?? (settings.text("role_arn") ? settings : undefined);
  if (keys && !role) return keys;
  // The version is pinned, so its advice about the Node that later versions will need is nothing a user can act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const library = await import("@aws-sdk/credential-providers");
  const own = keys ?? (await libraryChain(library, settings, http, sts)());
  if (!role) return own;
  const tags = role.pairs("tags").map(([Key, Value]) => ({ Key, Value }));
  const transitive = role.list("transitive_tag_keys");
  const params = {
    ...roleParameters(role),
    ExternalId: role.text("external_id"),
    SourceIdentity: role.text("source_identity"),
    Tags: tags.length > 0 ? tags : undefined,
    TransitiveTagKeys: transitive.length > 0 ? transitive : undefined,
  };
  const clientConfig = { ...sts, requestHandler: requestHandler(http) as never };
  return library.fromTemporaryCredentials({ masterCredentials: { ...own }, params, clientConfig })();
}

export function awsCredentials(settings: SettingsReader, http: Http, sts: StsPlace): CredentialSource {
  return remembered(
    () =>
      obtain(settings, http, sts).catch((thrown: unknown) => {
        if (thrown instanceof StoreError || thrown instanceof DiagnosticError) throw thrown;
        const { $fault: fault } = thrown as { $fault?: string };
        if (fault === "server") throw new StoreError("transient", `Getting AWS credentials: ${messageOf(thrown)}`);
        fail("No valid credential sources found", `The s3 backend could not get AWS credentials: ${messageOf(thrown)}`);
      }),
    ({ expiration }) => !expiration || expiration.getTime() - Date.now() > RENEW_EARLY_MS,
  );
}
