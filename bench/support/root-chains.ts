// Chains of three small AWS roots: a network, a security group in it, and a service that names the group.
const HEAD = `terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
provider "aws" {}
`;

const LAYERS = [
  {
    name: "network",
    text: (chain: string) => `resource "aws_vpc" "main" {
      cidr_block = "10.0.0.0/16"
      tags       = { Name = "${chain}" }
    }
    resource "aws_subnet" "main" {
      vpc_id     = aws_vpc.main.id
      cidr_block = "10.0.1.0/24"
    }
    output "id" { value = aws_vpc.main.id }`,
  },
  {
    name: "security",
    follows: "network",
    text: (chain: string) => `variable "id" { type = string }
    resource "aws_security_group" "main" {
      name   = "${chain}"
      vpc_id = var.id
    }
    resource "aws_cloudwatch_log_group" "main" { name = "${chain}" }
    output "id" { value = aws_security_group.main.id }`,
  },
  {
    name: "service",
    follows: "security",
    text: (chain: string) => `variable "id" { type = string }
    variable "revision" { default = "1" }
    resource "aws_sns_topic" "main" { name = "${chain}" }
    resource "aws_ssm_parameter" "main" {
      name  = "${chain}"
      type  = "String"
      value = "\${var.id} \${var.revision}"
    }`,
  },
];

/** The estate has this many chains. A larger one repeats them. */
export const DISTINCT_CHAINS = 10;

/** `recordedAs` is the root of the first chains that has the same configuration, and so the same state. */
export function chainedRoots(count: number) {
  return Array.from({ length: count }, (_, n) => {
    const { name, follows, text } = LAYERS[n % LAYERS.length];
    const chain = Math.floor(n / LAYERS.length);
    const original = `chain-${chain % DISTINCT_CHAINS}`;
    return {
      dir: `chain-${chain}/${name}`,
      upstream: follows && `chain-${chain}/${follows}`,
      recordedAs: `${original}/${name}`,
      text: `${HEAD}${text(original)}\n`,
    };
  });
}

export function filesForTandem(count: number): Record<string, string> {
  const roots = chainedRoots(count);
  const settings = roots.map(({ dir, upstream }) =>
    upstream ? `root "${dir}" {\n  input "id" { root = "${upstream}" }\n}\n` : "",
  );
  return {
    ...Object.fromEntries(roots.map(({ dir, text }) => [`${dir}/main.tf`, text])),
    "tandem.hcl": settings.join(""),
  };
}

export function filesForTerragrunt(count: number): Record<string, string> {
  // Terragrunt runs in a copy of the folder, so the state's path is spelled out.
  const state = `remote_state {
    backend  = "local"
    config   = { path = "\${get_terragrunt_dir()}/terraform.tfstate" }
    generate = { path = "backend.tf", if_exists = "overwrite" }
  }\n`;
  const inputs = (upstream: string) => `dependency "upstream" { config_path = "../../${upstream}" }
    inputs = { id = dependency.upstream.outputs.id }\n`;
  return Object.fromEntries(
    chainedRoots(count).flatMap(({ dir, upstream, text }) => [
      [`${dir}/main.tf`, text],
      [`${dir}/terragrunt.hcl`, state + (upstream ? inputs(upstream) : "")],
    ]),
  );
}
