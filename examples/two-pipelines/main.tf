variable "database_version" {
  default = 15
}

variable "site_release" {
  default = "v1"
}

resource "terraform_data" "network" {
  input = "10.0.0.0/16"
}

resource "terraform_data" "database" {
  input            = { network = terraform_data.network.id, version = var.database_version }
  triggers_replace = var.database_version

  # Stands for a long upgrade, which lasts for as long as there is a file named hold.
  provisioner "local-exec" {
    command = "touch upgrading; while [ -e hold ]; do sleep 0.1; done; rm upgrading"
  }
}

resource "terraform_data" "site" {
  input = { network = terraform_data.network.id, release = var.site_release }
}

output "running" {
  value = "site ${terraform_data.site.output.release}, database ${terraform_data.database.output.version}"
}
