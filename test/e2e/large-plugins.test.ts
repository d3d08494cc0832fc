import assert from "node:assert/strict";
import { test } from "node:test";
import { startEmulator } from "../support/google.ts";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

for (const version of ["3.51.0", "7.33.0"]) {
  test(`the Google plugin ${version} plans a bucket`, needsTools, async (t) => {
    const config = `
      terraform {
        required_providers { google = { version = "${version}" } }
      }
      provider "google" { project = "p" }
      resource "google_storage_bucket" "b" {
        name     = "b"
        location = "EU"
        versioning { enabled = true }
      }`;
    const { tandem } = createProject(t, { "main.tf": config }, (await startEmulator(t)).env);
    await tandem.ok("init");
    const { stdout } = await tandem.ok("plan");
    assert.match(stdout, /self_link += \(known after apply\)[^]*\+ versioning \{[^]*Plan: 1 to add/);
  });
}

test("the helm plugin renders a local chart", needsTools, async (t) => {
  const { tandem } = createProject(t, {
    "chart/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n",
    "chart/templates/a.yaml": "kind: ConfigMap\nmetadata:\n  name: {{ .Values.who }}\n",
    "main.tf": `
      data "helm_template" "t" {
        name  = "r"
        chart = "./chart"
        set   = [{ name = "who", value = "tandem" }]
      }
      output "manifest" { value = data.helm_template.t.manifest }`,
  });
  await tandem.ok("init");
  await tandem.ok("apply", "-auto-approve");
  assert.match((await tandem.ok("output", "-raw", "manifest")).stdout, /name: tandem/);
});
