variable "release" {
  type    = string
  default = "1"
}

# This is all that -all needs in order to put this root after ../storage.
data "terraform_remote_state" "storage" {
  backend = "local"
  config  = { path = "../storage/terraform.tfstate" }
}

locals {
  storage = data.terraform_remote_state.storage.outputs
  image   = "europe-west1-docker.pkg.dev/${local.storage.project}/shop/shop:${var.release}"
}

resource "gcp_cloudbuild_v1_build" "image" {
  location = "europe-west1"
  source   = { storage_source = local.storage.source }
  steps    = [{ name = "gcr.io/cloud-builders/docker", args = ["build", "-t", local.image, "."] }]
  images   = [local.image]
}

output "image" {
  value = "${local.image}@${gcp_cloudbuild_v1_build.image.results.images[0].digest}"
}
