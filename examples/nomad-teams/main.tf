# With no required_providers block, Tandem uses its built-in Nomad provider.
# It reads the server's address and a management token from NOMAD_ADDR and NOMAD_TOKEN.

variable "teams" {
  type = set(any)
  default = [
    "analytics", "billing", "catalog", "checkout", "data",
    "delivery", "edge", "growth", "identity", "inventory",
    "media", "messaging", "mobile", "payments", "platform",
    "pricing", "reviews", "search", "security", "support",
  ]
}

resource "nomad_namespace" "teams" {
  for_each = var.teams

  name        = each.key
  description = "Jobs of the ${each.key} team"
}

resource "nomad_acl_policy" "policies" {
  for_each = var.teams

  name        = each.key
  description = "Full use of the ${each.key} namespace"
  rules_hcl   = <<-EOT
    namespace "${nomad_namespace.teams[each.key].name}" {
      policy = "write"
    }
  EOT
}

resource "nomad_acl_token" "tokens" {
  for_each = nomad_acl_policy.policies

  name     = "${each.key}-deploy"
  type     = "client"
  policies = [each.value.name]
}

output "secret_ids" {
  value     = { for team, token in nomad_acl_token.tokens : team => token.secret_id }
  sensitive = true
}
