/** Works out where and as whom the plugin would send its requests, or says why Tandem cannot be sure. */
import { parseDurationMs } from "../../base/duration.ts";
import type { Environment } from "../../base/package.ts";
import { type GoogleIdentity, googleVariable, identityWithEnvironment } from "../../cloud/google/settings.ts";
import { attributeOf, isMapping, isSequence, isWhollyKnown, stringAttribute, type Value } from "../../values/value.ts";

export interface StorageSettings {
  readonly identity: GoogleIdentity;
  /** Ends in `/`. */
  readonly endpoint: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
}

export type Understanding =
  | { readonly kind: "understood"; readonly settings: StorageSettings }
  /** Some of the configuration will be known only when applying. */
  | { readonly kind: "not-known-yet" }
  | { readonly kind: "unfamiliar"; readonly why: string };

const HONOURED = new Set([
  "access_token",
  "billing_project",
  "credentials",
  "iam_credentials_custom_endpoint",
  "impersonate_service_account",
  "impersonate_service_account_delegates",
  "request_reason",
  "request_timeout",
  "scopes",
  "storage_custom_endpoint",
  "universe_domain",
  "user_project_override",
]);
const WITHOUT_EFFECT = new Set([
  "add_terraform_attribution_label",
  "batching",
  "default_labels",
  "deletion_policy",
  "poll_interval",
  "prefer_global_endpoints",
  "project",
  "region",
  "terraform_attribution_label_addition_strategy",
  "zone",
]);
const DEFAULT_TIMEOUT_MS = 30_000;

/** `old` is a plugin before version 4. */
export function understand(config: Value, environment: Environment, old: boolean): Understanding {
  for (const [name, value] of isMapping(config) ? config.entries : []) {
    if (HONOURED.has(name)) {
      if (!isWhollyKnown(value)) return { kind: "not-known-yet" };
    } else if (isSet(value) && !WITHOUT_EFFECT.has(name) && !name.endsWith("_custom_endpoint")) {
      return { kind: "unfamiliar", why: `The provider's configuration sets ${name}.` };
    }
  }
  const why = doubtAbout(config, environment, old);
  return why ? { kind: "unfamiliar", why } : { kind: "understood", settings: settingsOf(config, environment) };
}

function isSet(value: Value): boolean {
  if (value.kind === "bool") return value.value;
  return isSequence(value) ? value.items.length > 0 : value.kind !== "null";
}

function doubtAbout(config: Value, environment: Environment, old: boolean): string | undefined {
  if ((stringAttribute(config, "universe_domain") || "googleapis.com") !== "googleapis.com") {
    return "The provider's configuration sets universe_domain.";
  }
  if (environment.GOOGLE_API_USE_CLIENT_CERTIFICATE?.toLowerCase() === "true") {
    return "GOOGLE_API_USE_CLIENT_CERTIFICATE is set.";
  }
  if (old && stringAttribute(config, "credentials") && googleVariable(environment, "accessToken")) {
    return "Both credentials and GOOGLE_OAUTH_ACCESS_TOKEN are set, and plugins of this age differ on which wins.";
  }
  if (!attributeOf(config, "impersonate_service_account") && googleVariable(environment, "impersonate")) {
    return "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT is set, and this plugin does not impersonate.";
  }
  return undefined;
}

function settingsOf(config: Value, environment: Environment): StorageSettings {
  const text = (name: string): string | undefined => stringAttribute(config, name) || undefined;
  const texts = (name: string): string[] => {
    const list = attributeOf(config, name);
    return list && isSequence(list) ? list.items.flatMap((item) => (item.kind === "string" ? [item.value] : [])) : [];
  };
  const configured = {
    accessToken: text("access_token"),
    credentials: text("credentials"),
    impersonate: text("impersonate_service_account"),
    delegates: texts("impersonate_service_account_delegates"),
    scopes: texts("scopes"),
    iamCredentialsEndpoint: text("iam_credentials_custom_endpoint"),
  };
  const override = attributeOf(config, "user_project_override");
  const overrides =
    override?.kind === "bool"
      ? override.value
      : /^(1|t|true)$/i.test(googleVariable(environment, "userProjectOverride") ?? "");
  const billingProject = overrides && (text("billing_project") ?? googleVariable(environment, "billingProject"));
  const reason = text("request_reason") ?? googleVariable(environment, "requestReason");
  const endpoint = text("storage_custom_endpoint") ?? googleVariable(environment, "storageEndpoint");
  return {
    identity: identityWithEnvironment(configured, environment),
    endpoint: endpoint?.replace(/\/*$/, "/") ?? "https://storage.googleapis.com/storage/v1/",
    headers: {
      ...(billingProject && { "x-goog-user-project": billingProject }),
      ...(reason && { "x-goog-request-reason": reason }),
    },
    timeoutMs: parseDurationMs(text("request_timeout") ?? "") || DEFAULT_TIMEOUT_MS,
  };
}
