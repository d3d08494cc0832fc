/** The arguments and variables that Google's Terraform plugin reads, in its order of precedence. */
import type { Environment } from "../../base/package.ts";

/** With neither `accessToken` nor `credentials`, application default credentials are used. */
export interface GoogleIdentity {
  /** A token, or the path of a file that holds one. Wins over `credentials`. */
  readonly accessToken?: string;
  /** JSON, or the path of a file that holds it. */
  readonly credentials?: string;
  readonly impersonate?: string;
  readonly delegates?: readonly string[];
  readonly scopes?: readonly string[];
  /** Where impersonation tokens come from. Ends in `/`. */
  readonly iamCredentialsEndpoint?: string;
}

const VARIABLES = {
  accessToken: ["GOOGLE_OAUTH_ACCESS_TOKEN"],
  credentials: ["GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"],
  impersonate: ["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"],
  iamCredentialsEndpoint: ["GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT"],
  project: ["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"],
  region: ["GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"],
  zone: ["GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE"],
  billingProject: ["GOOGLE_BILLING_PROJECT"],
  userProjectOverride: ["USER_PROJECT_OVERRIDE"],
  requestReason: ["CLOUDSDK_CORE_REQUEST_REASON"],
  storageEndpoint: ["GOOGLE_STORAGE_CUSTOM_ENDPOINT"],
} as const;

export function googleVariable(environment: Environment, setting: keyof typeof VARIABLES): string | undefined {
  return VARIABLES[setting].map((name) => environment[name]).find(Boolean);
}

/** Fills in what the configuration leaves out. A configured credential of either kind hides both kinds of variable. */
export function identityWithEnvironment(configured: GoogleIdentity, environment: Environment): GoogleIdentity {
  const hasCredential = Boolean(configured.accessToken || configured.credentials);
  return {
    ...configured,
    accessToken: hasCredential ? configured.accessToken : googleVariable(environment, "accessToken"),
    credentials: hasCredential ? configured.credentials : googleVariable(environment, "credentials"),
    impersonate: configured.impersonate || googleVariable(environment, "impersonate"),
    iamCredentialsEndpoint: configured.iamCredentialsEndpoint || googleVariable(environment, "iamCredentialsEndpoint"),
  };
}
