terraform {
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
  }
}

provider "google" {
  poll_interval = "1s"
}

variable "team" {
  type    = string
  default = "red"
}

resource "google_container_cluster" "main" {
  name                = "main"
  location            = "us-central1-a"
  initial_node_count  = 1
  deletion_protection = false
  resource_labels     = { team = var.team }
}

# No pool depends on another.
resource "google_container_node_pool" "pool" {
  for_each = toset(["batch", "system", "web"])

  name       = each.key
  cluster    = google_container_cluster.main.id
  node_count = 1
}
