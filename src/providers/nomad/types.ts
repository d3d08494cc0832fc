/** Apart from the provider itself, so that `init` can choose between it and the plugin without loading it. */
export const NOMAD_BUILTIN_TYPES = [
  "nomad_acl_policy",
  "nomad_acl_role",
  "nomad_acl_token",
  "nomad_job",
  "nomad_namespace",
  "nomad_node_pool",
  "nomad_variable",
] as const;

export type NomadType = (typeof NOMAD_BUILTIN_TYPES)[number];
