// Configurations in two versions: `v(before, after)` chooses between the parts that differ.

export const REASON_EDITS = (v) => `
resource "terraform_data" "tainted" {}
resource "terraform_data" "asked" {}
resource "terraform_data" "source" { input = ${v(1, 2)} }
resource "terraform_data" "triggered" {
  lifecycle {
    replace_triggered_by  = [terraform_data.source]
    create_before_destroy = true
  }
}
resource "terraform_data" "counted" { count = ${v(2, 1)} }
resource "terraform_data" "keyed" { for_each = toset(${v('["a", "b \\"c\\""]', '["a"]')}) }
resource "terraform_data" "to_keys" { ${v("count = 1", "for_each = { a = 1 }")} }
resource "terraform_data" "to_count" { ${v("for_each = { a = 1 }", "count = 1")} }
resource "terraform_data" "was_single" { ${v("", "for_each = { a = 1 }")} }
resource "terraform_data" "${v("old", "new")}" { input = "${v("a", "b")}" }
module "m" {
  source = "./m"
  count  = ${v(2, 1)}
}
output "kept_with_a_long_name" { value = 1 }
output "${v("gone", "added")}" { value = [1] }
output "secret" {
  value     = "x"
  sensitive = ${v(false, true)}
}
${v(
  `
resource "terraform_data" "dropped" {}
resource "terraform_data" "forgotten" { input = { a = 1 } }
resource "terraform_data" "misplaced" {}`,
  `
resource "terraform_data" "imported" { input = 1 }
resource "terraform_data" "imported_as_is" {}
import {
  to = terraform_data.imported
  id = "one"
}
import {
  to = terraform_data.imported_as_is
  id = "two"
}
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
moved {
  from = terraform_data.misplaced
  to   = terraform_data.nowhere
}
removed {
  from = terraform_data.forgotten
  lifecycle { destroy = false }
}`,
)}`;

export const LOCAL_EDITS = (v) => `
resource "random_password" "p" {
  length           = ${v(8, 9)}
  override_special = "${v("", "!")}"
}
resource "random_shuffle" "s" {
  input   = ${v('["a", "", "c", "d", "e"]', '["a", "", "c", "e"]')}
  keepers = ${v('{ same = "x", empty = "", gone = "y" }', '{ same = sensitive("x"), empty = "z", new = random_password.p.id }')}
}
resource "random_pet" "p" { prefix = ${v('"a"', 'sensitive("a")')} }
resource "tls_private_key" "k" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "c" {
  private_key_pem       = tls_private_key.k.private_key_pem
  validity_period_hours = 100
  allowed_uses          = ["server_auth"]
  dns_names             = ${v('["a.test"]', "[]")}
  subject {
    common_name  = "${v("a", "b")}"
    organization = "Example"
  }
}
resource "local_file" "used" {
  filename = "used.txt"
  content  = ${v('"one\\ntwo\\n"', '"one\\n2\\n"')}
}
resource "local_file" "unused" {
  filename = "unused.txt"
  content  = jsonencode({ a = [1] })
}
resource "local_sensitive_file" "s" {
  filename = "secret.txt"
  content  = random_password.p.result
}
data "local_file" "d" { filename = local_file.used.filename }
locals { digest = local_file.used.content_md5 }
output "digest" { value = local.digest }
`;

export const CLOUD_EDITS = (v) => `
provider "google" {
  project      = "example"
  region       = "us-central1"
  access_token = "unused"
}
resource "terraform_data" "later" {
  input = [google_compute_image.i.raw_disk[0].source, google_storage_bucket.b.labels["team"]]
}
resource "google_storage_bucket" "b" {
  name     = "bucket"
  location = "US"
  labels   = { team = "${v("a", "b")}", empty = "", kept = "k" }
  cors {
    origin = ${v('["a", "b", "c", "d"]', '["a", "b", "c", "", "d"]')}
  }
  cors { method = ["GET"] }
  ${v('cors { method = ["PUT"] }', 'website { main_page_suffix = "index.html" }')}
  lifecycle_rule {
    action { type = "Delete" }
    condition { age = ${v(1, 2)} }
  }
  logging { log_bucket = ${v('"logs"', 'sensitive("logs")')} }
}
resource "google_compute_firewall" "f" {
  name          = "f"
  network       = "default"
  description   = "${v("x", "")}"
  source_ranges = ${v('["10.0.0.0/8", "10.1.0.0/16"]', '["10.0.0.0/8", "10.2.0.0/16"]')}
  target_tags   = ${v('["a"]', '["a", terraform_data.later.id]')}
  allow { protocol = "icmp" }
  allow {
    protocol = "tcp"
    ports    = ${v('["80"]', '["80", "443"]')}
  }
}
resource "google_compute_firewall" "unknown_blocks" {
  name          = "u"
  network       = "default"
  source_ranges = ["10.0.0.0/8"]
  dynamic "allow" {
    for_each = ${v('["tcp"]', 'split(",", terraform_data.later.id)')}
    content { protocol = allow.value }
  }
}
resource "google_compute_image" "i" {
  name     = "i"
  licenses = ${v('["a"]', '["b"]')}
  raw_disk { source = "${v("one", "two")}" }
  guest_os_features { type = "WINDOWS" }
  guest_os_features { type = "${v("GVNIC", "UEFI_COMPATIBLE")}" }
}
resource "google_storage_notification" "n" {
  bucket            = "bucket"
  topic             = "projects/example/topics/t"
  payload_format    = "NONE"
  event_types       = ${v('["OBJECT_DELETE"]', '["OBJECT_DELETE", "OBJECT_ARCHIVE"]')}
  custom_attributes = { kept = "k", a = "${v(1, 2)}" }
}
resource "google_monitoring_alert_policy" "empty_blocks" {
  display_name = "a"
  combiner     = "OR"
  conditions { display_name = "c" }
  ${v("alert_strategy {}", "")}
  timeouts {}
}
resource "google_sql_user" "u" {
  name                = "u"
  instance            = "db"
  password_wo         = "hidden"
  password_wo_version = ${v(1, 2)}
}
${v('resource "google_pubsub_topic" "gone" { name = "gone" }', "")}
resource "helm_release" "r" {
  name          = "r"
  chart         = "./chart"
  values        = ["a: 1\\nb: ${v(2, 3)}\\n", ""]
  set           = [{ name = "same", value = "1" }, { name = "a", value = "${v(1, 2)}" }${v("", ', { name = "b", value = "" }')}]
  set_sensitive = [{ name = "key", value = "${v("x", "y")}" }]
  set_list      = ${v('[{ name = "l", value = ["a"] }]', "null")}
  postrender    = { binary_path = "${v("cat", "tac")}" }
}
`;
