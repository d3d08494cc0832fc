variable "release" {
  type    = string
  default = "1"
}

variable "bucket" {
  description = "Bucket names are global, so choose your own outside the emulator."
  type        = string
  default     = "tandem-shop-source"
}

locals {
  region = "europe-west1"
  image  = "${local.region}-docker.pkg.dev/${gcp_storage_v1_bucket.source.project}/shop/shop:${var.release}"
}

resource "gcp_storage_v1_bucket" "source" {
  bucket_id = var.bucket
  location  = local.region
}

resource "gcp_storage_v1_object" "source" {
  parent    = gcp_storage_v1_bucket.source.name
  object_id = "shop/source.tar.gz"
  source    = "${path.module}/source.tar.gz"
}

resource "gcp_cloudbuild_v1_build" "image" {
  location = local.region
  source = {
    storage_source = {
      bucket     = gcp_storage_v1_object.source.bucket
      object     = gcp_storage_v1_object.source.object_id
      generation = gcp_storage_v1_object.source.generation
    }
  }
  steps  = [{ name = "gcr.io/cloud-builders/docker", args = ["build", "-t", local.image, "."] }]
  images = [local.image]
}

resource "gcp_run_v2_service" "shop" {
  location   = local.region
  service_id = "shop"
  template = {
    containers = [{ image = "${local.image}@${gcp_cloudbuild_v1_build.image.results.images[0].digest}" }]
  }
}

resource "gcp_apigateway_v1_api" "shop" {
  location = "global"
  api_id   = "shop"
}

locals {
  openapi = templatefile("${path.module}/openapi.yaml", { backend = gcp_run_v2_service.shop.uri })
}

# A config cannot change, and cannot be deleted while a gateway uses it. So a new document gets a new id,
# and the old config goes only after the gateway has moved.
resource "gcp_apigateway_v1_api_config" "shop" {
  parent            = gcp_apigateway_v1_api.shop.name
  api_config_id     = "shop-${substr(sha256(local.openapi), 0, 8)}"
  openapi_documents = [{ document = { path = "openapi.yaml", contents = base64encode(local.openapi) } }]

  lifecycle {
    create_before_destroy = true
  }
}

resource "gcp_apigateway_v1_gateway" "shop" {
  location   = local.region
  gateway_id = "shop"
  api_config = gcp_apigateway_v1_api_config.shop.name
  labels     = { release = var.release }
}

output "url" {
  value = "https://${gcp_apigateway_v1_gateway.shop.default_hostname}"
}
