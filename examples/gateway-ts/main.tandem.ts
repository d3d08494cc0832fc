import { createHash } from "node:crypto";
import { derive, output, text, variable } from "tandem-iac";
import apigateway from "./.tandem/gcp/apigateway.js";
import cloudbuild from "./.tandem/gcp/cloudbuild.js";
import run from "./.tandem/gcp/run.js";
import storage from "./.tandem/gcp/storage.js";

const location = "europe-west1";
const release = variable("release", { default: "1" });
const bucketName = variable("bucket", { default: "tandem-shop-source", description: "Bucket names are global." });

const bucket = storage.v1_bucket("source", { bucket_id: bucketName, location });
const source = storage.v1_object("source", {
  parent: bucket.name,
  object_id: "shop/source.tar.gz",
  source: "./source.tar.gz",
});

const image = text`${location}-docker.pkg.dev/${bucket.project}/shop/shop:${release}`;
const build = cloudbuild.v1_build("image", {
  location,
  source: { storage_source: { bucket: source.bucket, object: source.object_id, generation: source.generation } },
  steps: [{ name: "gcr.io/cloud-builders/docker", args: ["build", "-t", image, "."] }],
  images: [image],
});

const service = run.v2_service("shop", {
  location,
  service_id: "shop",
  template: { containers: [{ image: text`${image}@${build.results.images[0].digest}` }] },
});

const openapi = derive(service.uri, (address) => {
  const document = JSON.stringify({
    swagger: "2.0",
    info: { title: "shop", version: "1.0.0" },
    schemes: ["https"],
    "x-google-backend": { address },
    paths: { "/": { get: { operationId: "home", responses: { 200: { description: "The home page." } } } } },
  });
  const hash = createHash("sha256").update(document).digest("hex");
  return { id: `shop-${hash.slice(0, 8)}`, file: { path: "openapi.json", contents: btoa(document) } };
});

// A config cannot change or be deleted while in use, so a new document gets a new id and the old config goes last.
const api = apigateway.v1_api("shop", { location: "global", api_id: "shop" });
const config = apigateway.v1_api_config(
  "shop",
  { parent: api.name, api_config_id: openapi.id, openapi_documents: [{ document: openapi.file }] },
  { createBeforeDestroy: true },
);
const gateway = apigateway.v1_gateway("shop", {
  location,
  gateway_id: "shop",
  api_config: config.name,
  labels: { release },
});

output("url", text`https://${gateway.default_hostname}`);
