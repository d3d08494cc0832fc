import type { ResourceRule } from "./rule.ts";

const prefixed = (prefix: string, names: string): string[] => names.split(" ").map((name) => `${prefix}_${name}`);

/** Making one of these leaves nothing outside the state. That is no opinion about a cloud, so it always applies. */
export const STATE_ONLY_RULE: ResourceRule = {
  types: [
    "terraform_data",
    "null_resource",
    ...prefixed("random", "bytes id integer password pet shuffle string uuid uuid4 uuid7"),
    ...prefixed("time", "offset rotating sleep static"),
    ...prefixed("tls", "cert_request locally_signed_cert private_key self_signed_cert"),
  ],
  repeatableCreate: "state-only",
};

const THROTTLED =
  /\b(?:Error|[Ss]tatus ?[Cc]ode|HTTP|[Ss]tatus|response code)[ :=]{1,2}429\b|Too ?Many ?Requests|ThrottlingException|RequestLimitExceeded|rateLimitExceeded|Throttling: Rate exceeded/;

export const COMMON_RULES: readonly ResourceRule[] = [
  {
    types: ["local_file", "local_sensitive_file", "nomad_namespace", "nomad_acl_policy"],
    repeatableCreate: "upsert",
  },
  { types: ["*"], retries: [{ kind: "throttle", matches: (text) => THROTTLED.test(text) }] },
];
