// Google's own Node clients, in REST mode, use the emulator: so it cannot merely share the provider's misreadings.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ApiGatewayServiceClient } from "@google-cloud/api-gateway";
import { CloudBuildClient } from "@google-cloud/cloudbuild";
import { ServicesClient } from "@google-cloud/run";
import { Storage } from "@google-cloud/storage";
import { OAuth2Client } from "google-auth-library";
import { systemClock } from "../../src/base/clock.ts";
import { serve } from "../../src/emulator/server.ts";
import { GATEWAY, REGION, service, world } from "../providers/gcp/world.ts";

// The clients would otherwise look for a metadata server, or go through the machine's proxy.
process.env.METADATA_SERVER_DETECTION = "none";
for (const name of ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"]) delete process.env[name];

const place = () => world({ clock: systemClock, operationMs: 50 });

/** The clients take a host and a port but no path, so each API gets a port of its own. */
async function clientOf(t, Client, cloud, api) {
  const handle = (raw) =>
    cloud.handle({ ...raw, url: raw.url.replace(/^http:\/\/[^/]+/, `https://${api}.googleapis.com`) });
  const server = await serve({ handle, clearFaults() {} } as never);
  t.after(() => server.close());
  const authClient = new OAuth2Client();
  authClient.setCredentials({ access_token: "token" });
  const { hostname: apiEndpoint, port } = new URL(server.url);
  return new Client({
    fallback: true,
    protocol: "http",
    apiEndpoint,
    port: Number(port),
    authClient,
    projectId: "demo-project",
  });
}

const finished = async (starting) => (await (await starting)[0].promise())[0];

test("the API Gateway client follows operations to an API, a config and a gateway", async (t) => {
  const client = await clientOf(t, ApiGatewayServiceClient, place().cloud, "apigateway");
  const api = await finished(
    client.createApi({ parent: "projects/demo-project/locations/global", apiId: "shop", api: {} }),
  );
  assert.equal(api.state, 2);
  const apiConfig = { openapiDocuments: [{ document: { path: "a.yaml", contents: Buffer.from("swagger") } }] };
  const config = await finished(client.createApiConfig({ parent: api.name, apiConfigId: "v1", apiConfig }));
  const { name } = await finished(
    client.createGateway({ parent: REGION, gatewayId: "shop", gateway: { apiConfig: config.name } }),
  );
  const changed = await finished(
    client.updateGateway({ gateway: { name, displayName: "Shop" }, updateMask: { paths: ["display_name"] } }),
  );
  assert.equal(changed.displayName, "Shop");
  await assert.rejects(client.deleteApi({ name: api.name }), /nested resources/);
  await finished(client.deleteGateway({ name }));
  await assert.rejects(client.getGateway({ name }), /not found/);
});

test("the Cloud Build client follows a regional build's operation, which the global route does not know", async (t) => {
  const client = await clientOf(t, CloudBuildClient, place().cloud, "cloudbuild");
  const start = (args) =>
    client.createBuild({ parent: REGION, build: { steps: [{ name: "bash", args }], tags: args } });
  const { id } = await finished(start(["true"]));
  assert.equal((await client.getBuild({ name: `${REGION}/builds/${id}` }))[0].status, "SUCCESS");
  await assert.rejects(client.getBuild({ projectId: "demo-project", id }), /not found/);
  await assert.rejects(finished(start(["false"])), /Build step failure/);
  assert.deepEqual(
    (await client.listBuilds({ parent: REGION, filter: 'tags="true"' }))[0].map((build) => build.id),
    [id],
  );
});

test("a service that the Cloud Run client made is imported with no change", async (t) => {
  const { cloud, converge } = place();
  const client = await clientOf(t, ServicesClient, cloud, "run");
  const create = (serviceId, image) =>
    client.createService({ parent: REGION, serviceId, service: { template: { containers: [{ image }] } } });
  const { name, uri } = await finished(create("shop", "example/shop"));
  assert.match(uri, /^https:/);
  await assert.rejects(finished(create("other", "broken")), /failed to start/);
  await assert.rejects(client.deleteService({ name, etag: "stale" }), /Conflict/);
  assert.deepEqual(
    (await converge(`${service()}\nimport {\n to = gcp_run_v2_service.it\n id = "${name}"\n}`)).changes,
    [],
  );
});

test("the clients read what the provider made", async (t) => {
  const { cloud, ok, stored } = place();
  await ok(GATEWAY);
  const nameOf = (address) => stored(address).attributes.name;
  const gateways = await clientOf(t, ApiGatewayServiceClient, cloud, "apigateway");
  const [{ uri, template }] = await (
    await clientOf(t, ServicesClient, cloud, "run")
  ).getService({ name: nameOf("gcp_run_v2_service.shop") });
  const [config] = await gateways.getApiConfig({ name: nameOf("gcp_apigateway_v1_api_config.shop"), view: "FULL" });
  assert.ok(config.openapiDocuments[0].document.contents.toString().includes(uri));
  const [build] = await (
    await clientOf(t, CloudBuildClient, cloud, "cloudbuild")
  ).getBuild({ name: nameOf("gcp_cloudbuild_v1_build.image") });
  assert.ok(template.containers[0].image.endsWith(build.results.images[0].digest));

  const server = await serve(cloud);
  t.after(() => server.close());
  const { bucket, object } = build.source.storageSource;
  const files = new Storage({ apiEndpoint: server.url, projectId: "demo-project" }).bucket(bucket);
  assert.equal((await files.file(object).download())[0].length, stored("gcp_storage_v1_object.source").attributes.size);
  await files.file("theirs").save("their bytes", { resumable: true });
  assert.equal(cloud.storage.bucket(bucket).objects.get("theirs").content.toString(), "their bytes");
});
