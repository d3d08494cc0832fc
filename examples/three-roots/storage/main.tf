variable "bucket" {
  description = "Bucket names are global, so choose your own outside the emulator."
  type        = string
  default     = "tandem-three-roots"
}

resource "gcp_storage_v1_bucket" "source" {
  bucket_id = var.bucket
  location  = "europe-west1"
}

resource "gcp_storage_v1_object" "source" {
  parent    = gcp_storage_v1_bucket.source.name
  object_id = "shop/source.tar.gz"
  source    = "${path.module}/source.tar.gz"
}

output "project" {
  value = gcp_storage_v1_bucket.source.project
}

output "source" {
  value = {
    bucket     = gcp_storage_v1_object.source.bucket
    object     = gcp_storage_v1_object.source.object_id
    generation = gcp_storage_v1_object.source.generation
  }
}
