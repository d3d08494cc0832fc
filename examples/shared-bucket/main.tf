terraform {
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
  }
}

# Each workspace stands for one team's deployment, with a state of its own. All of them grant on the same bucket.
resource "google_storage_bucket_iam_member" "reader" {
  count = 20

  bucket = "shared"
  role   = "roles/storage.objectViewer"
  member = "user:${terraform.workspace}-${count.index}@example.com"
}
