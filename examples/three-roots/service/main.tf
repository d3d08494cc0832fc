variable "image" {
  description = "With -all, ../tandem.hcl feeds it from the build."
  type        = string
}

resource "gcp_run_v2_service" "shop" {
  location   = "europe-west1"
  service_id = "shop"
  template   = { containers = [{ image = var.image }] }
}

output "url" {
  value = gcp_run_v2_service.shop.uri
}
