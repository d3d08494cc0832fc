import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { forceUnlock } from "../../../src/state/lock/status.ts";
import { basicContract, networkContract, restoredJournalContract } from "../../support/backends/contract.ts";
import { initialized, processContract } from "../../support/backends/process-contract.ts";
import { create, namesIn, userAt } from "../../support/backends/runs.ts";
import { sharingContract } from "../../support/backends/sharing-contract.ts";
import { azureSite, shared } from "../../support/backends/sites.ts";
import { AZURE_KEY } from "../../support/servers.ts";
import { needsTools } from "../../support/tools.ts";

const site = shared(azureSite);
const TENANT = "11111111-1111-1111-1111-111111111111";

/** Answers for Microsoft Entra and the management API, which Azurite does not have. */
function signIn({ headers, url }) {
  if (headers.host.startsWith("management")) return { body: JSON.stringify({ keys: [{ value: AZURE_KEY }] }) };
  if (!headers.host.startsWith("login")) return undefined;
  assert.match(url, new RegExp(`^/${TENANT}/oauth2/v2.0/token`));
  return { body: JSON.stringify({ access_token: "the-token", token_type: "Bearer", expires_in: 3600 }) };
}

describe("azurerm", { concurrency: 4 }, () => {
  describe("with whole processes", needsTools, () => processContract("azurerm", site, { lease: "15s" }));
  basicContract("azurerm", site);
  sharingContract("azurerm", site);
  restoredJournalContract("azurerm", site);
  networkContract("azurerm", site);

  test("a SAS token works, other metadata survives a write, and snapshot keeps the state before", async (t) => {
    const { server } = await site();
    const place = await (await site())(t);
    const blob = `/${place.config.key as string}`;
    await server.request(blob, "", {
      method: "PUT",
      headers: { "x-ms-blob-type": "BlockBlob", "x-ms-meta-owner": "blue" },
    });
    const user = await userAt(t, {
      ...place,
      config: { ...place.config, snapshot: true },
      env: { ...place.env, ARM_ACCESS_KEY: "", ARM_SAS_TOKEN: server.sas },
    });
    await user.run((session) => create(session, "a"));
    assert.equal((await server.request(blob, "", { method: "HEAD" })).headers.get("x-ms-meta-owner"), "blue");
    assert.match(
      await (await server.request("", `restype=container&comp=list&include=snapshots&prefix=${blob.slice(1)}`)).text(),
      /<Snapshot>/,
    );
  });

  test("force-unlock frees the lease without lock info that one reset leaves behind Terraform", async (t) => {
    const { server } = await site();
    const place = await (await site())(t);
    const blob = `/${place.config.key as string}`;
    await server.request(blob, "", { method: "PUT", headers: { "x-ms-blob-type": "BlockBlob" } });
    await server.request(blob, "comp=lease", {
      method: "PUT",
      headers: { "x-ms-lease-action": "acquire", "x-ms-lease-duration": "-1" },
    });
    const user = await userAt(t, place);
    await assert.rejects(user.open(), /tandem force-unlock unnamed/);
    assert.equal(await forceUnlock(user.backend, "default", "unnamed", user.around, async () => undefined), true);
    assert.deepEqual(namesIn((await user.run((session) => create(session, "a"))).state), ["a"]);
  });

  for (const [how, env, proof] of [
    ["a client secret", { ARM_CLIENT_SECRET: "s3cret" }, /client_secret=s3cret/],
    ["an OIDC token", { ARM_USE_OIDC: "true", ARM_OIDC_TOKEN: "a.b.c" }, /client_assertion=a.b.c/],
  ] as const) {
    test(`with ${how}, it signs in through the proxy and looks up the account's key`, async (t) => {
      const place = await (await site())(t);
      place.network.decide = signIn as never;
      const identity = {
        ARM_ACCESS_KEY: "",
        ARM_TENANT_ID: TENANT,
        ARM_CLIENT_ID: "app",
        ARM_SUBSCRIPTION_ID: "sub",
        ...env,
      };
      const config = { ...place.config, resource_group_name: "group" };
      await initialized(t, { ...place, config }, "", identity);
      const [login, keys] = place.network.requests;
      assert.match(login.body.toString(), proof);
      assert.match(keys.url, /subscriptions\/sub\/resourceGroups\/group\/.*\/storageAccounts\/tandem\/listKeys/);
      assert.equal(keys.headers.authorization, "Bearer the-token");
    });
  }
});
