import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { WHOLE_STATE } from "../../../src/base/footprint.ts";
import { parseLockInfo } from "../../../src/state/lock/info.ts";
import { listWorkspaces } from "../../../src/state/workspaces.ts";
import { basicContract, networkContract, restoredJournalContract } from "../../support/backends/contract.ts";
import { oneReadUnit } from "../../support/backends/read-units.ts";
import { initialized, processContract } from "../../support/backends/process-contract.ts";
import { create, namesIn, thing, userAt } from "../../support/backends/runs.ts";
import { standInPlace } from "../../support/backends/s3-stand-in.ts";
import { claim, SHARING, sharingContract } from "../../support/backends/sharing-contract.ts";
import { s3Sites, shared } from "../../support/backends/sites.ts";
import { AWS_KEYS } from "../../support/servers.ts";
import { startProcess } from "../../support/project.ts";
import { needsTools, ROOT } from "../../support/tools.ts";

const sites = shared(s3Sites);
const [lockFile, dynamo, both] = ["lockFile", "dynamo", "both"].map((kind) => async () => (await sites())[kind]);

/** A place whose settings are changed by `config`, and whose STS is answered by `sts`. */
async function placeWith(t, config, sts = "") {
  const place = await (await lockFile())(t);
  place.network.decide = ({ method }) => (method === "POST" ? { body: sts } : undefined);
  const endpoints = { ...place.config.endpoints, sts: place.config.endpoints.s3 };
  return { ...place, config: { ...place.config, endpoints, ...config } };
}

describe("s3", { ...needsTools, concurrency: 4 }, () => {
  // With the default lease.
  processContract("s3 with a lock file", lockFile, { lease: "20s" });
  processContract("s3 with DynamoDB", dynamo, { lease: "3s", peers: ["tofu"] });
  basicContract("s3 with a lock file", lockFile);
  restoredJournalContract("s3 with a lock file", lockFile);
  basicContract("s3 with DynamoDB", dynamo);
  basicContract("s3 with both locks", both);
  sharingContract("s3 with a lock file", lockFile);
  sharingContract("s3 with both locks", both);
  networkContract("s3 with both locks", both);

  test("OpenTofu can force-unlock Tandem's locks, and reads a state whose digest was never filled in", async (t) => {
    const place = await (await both())(t);
    const user = await userAt(t, place, { settings: { retryAttempts: 1 } });
    const project = await initialized(t, place, "", {}, "tofu");
    const session = await user.open();
    await session.conclude(session.state);
    place.network.decide = ({ body, headers }) =>
      body.includes('"Digest"') || String(headers["x-amz-target"]).endsWith("DeleteItem") ? "reset" : undefined;
    const [, id] = /force-unlock (\S+)/.exec((await session.close()).at(-1)!.detail!)!;
    place.network.heal();
    await project.tofu.ok("force-unlock", "-force", id);
    assert.equal(JSON.parse((await project.tofu.ok("state", "pull")).stdout).lineage, session.state.lineage);
    await project.tofu.ok("plan");
  });

  test("a run that shares the state leaves no outdated digest, though one was stored between its rounds", async (t) => {
    const place = await (await both())(t);
    const project = await initialized(t, place, "", {}, "tofu");
    const session = await claim(await userAt(t, place, SHARING), "a");
    await create(session, "a");
    await session.unclaim();
    await (await userAt(t, place)).run((whole) => create(whole, "b"));
    await session.claim(WHOLE_STATE);
    await create(session, "c");
    assert.deepEqual(await session.close(), []);
    assert.equal(JSON.parse((await project.tofu.ok("state", "pull")).stdout).resources.length, 3);
  });

  test("the journal and the lock are written with the state's encryption and ACL", async (t) => {
    const place = await standInPlace(t);
    const config = { ...place.config, encrypt: true, kms_key_id: "my-key", acl: "private" };
    await (await userAt(t, { ...place, config })).run((session) => create(session, "a"));
    const puts = place.network.requests.filter(({ method }) => method === "PUT");
    assert.deepEqual(
      new Set(puts.map(({ url }) => /tfstate(\.\w+)?(\/\d|$)/.exec(url)![1])),
      new Set([".tflock", ".tandem", undefined]),
    );
    for (const { headers } of puts) {
      assert.deepEqual(
        [
          headers["x-amz-server-side-encryption"],
          headers["x-amz-server-side-encryption-aws-kms-key-id"],
          headers["x-amz-acl"],
        ],
        ["aws:kms", "my-key", "private"],
      );
    }
  });

  test("a role is assumed with the keys of a profile, and its keys sign the requests", async (t) => {
    const keys = `<AccessKeyId>tandem</AccessKeyId><SecretAccessKey>${AWS_KEYS.AWS_SECRET_ACCESS_KEY}</SecretAccessKey><Expiration>2099-01-01T00:00:00Z</Expiration>`;
    const sts = `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
    const assume_role = { role_arn: "arn:aws:iam::123456789012:role/state", external_id: "outside", duration: "20m" };
    const place = await placeWith(
      t,
      { profile: "team", shared_credentials_files: ["keys"], shared_config_files: ["keys"], assume_role },
      sts,
    );
    const user = await userAt(t, place);
    fs.writeFileSync(path.join(user.cwd, "keys"), "[team]\naws_access_key_id = own\naws_secret_access_key = own\n");
    await user.run((session) => create(session, "a"));
    const [{ headers, body }] = place.network.requests;
    const form = new URLSearchParams(body.toString());
    assert.deepEqual(
      [form.get("RoleArn"), form.get("ExternalId"), form.get("DurationSeconds")],
      [assume_role.role_arn, "outside", "1200"],
    );
    assert.match(headers.authorization, /Credential=own\//);
  });

  test("credentials for an account that is not allowed touch nothing", async (t) => {
    const place = await placeWith(t, { allowed_account_ids: ["111"] }, "<Account>222</Account>");
    await assert.rejects((await userAt(t, place)).open(), /AWS account 222/);
    assert.deepEqual(new Set(place.network.requests.map(({ method }) => method)), new Set(["POST"]));
  });

  test("a key with spaces, accents and signs works, also on a server with no conditional writes", async (t) => {
    const place = await placeWith(t, { key: `é +&(${Math.random()})=*/app`, use_lockfile: false });
    place.network.decide = ({ headers }) =>
      headers["if-match"] || headers["if-none-match"] ? { status: 501, body: "" } : undefined;
    const user = await userAt(t, place);
    for (const name of ["a", "b"]) await user.run((session) => create(session, name));
    assert.deepEqual(
      [namesIn(await user.read()), await user.backend.open("default").journals.list()],
      [["a", "b"], []],
    );
  });

  test("the lock is renewed while the main thread is busy", { timeout: 300_000 }, async (t) => {
    const place = await (await lockFile())(t);
    const { cwd, backend: observer } = await userAt(t, place);
    const script = `
      import { createBackend } from "./src/state/backends/catalog.ts";
      import { userOf } from "./test/support/backends/runs.ts";
      await userOf(await createBackend(JSON.parse(process.argv[1])), { settings: { leaseMs: 1000 } }).open();
      console.log("busy");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;
    const spec = JSON.stringify({ type: "s3", config: place.config, env: place.env, cwd, dataDir: cwd });
    const holder = startProcess(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, spec], {
      cwd: ROOT,
    });
    t.after(() => holder.child.kill("SIGKILL"));
    await holder.printed(/busy/);
    const beats = new Set();
    // A lock that is taken has one beat, so the other two are renewals.
    while (beats.size < 3 && holder.child.exitCode === null) {
      beats.add((await sleep(100, observer.open("default").lock.inspect(), { signal: t.signal })).beat);
    }
    assert.equal(beats.size, 3);
  });

  test("whoever may not list the default prefix has the default workspace, as with Terraform", async (t) => {
    const list = async (workspace_key_prefix) => {
      const place = await placeWith(t, { workspace_key_prefix });
      place.network.decide = () => ({ status: 403, body: "<Error><Code>AccessDenied</Code></Error>" });
      const { backend, around } = await userAt(t, place);
      return listWorkspaces(backend, around);
    };
    assert.deepEqual(await list("env:"), ["default"]);
    await assert.rejects(list("own"), /AccessDenied/);
  });

  test("on a table with one read unit, a chain of 200 reads the lock 3 times, and renews it with no read", async (t) => {
    const place = await (await dynamo())(t);
    const table = oneReadUnit(place.network, 3);
    const user = await userAt(t, place, { settings: { leaseMs: 600_000, snapshotMs: 100 } });
    await user.run(async (session) => {
      for (let i = 0; i < 200; i++) await session.commit([thing(`r${i}`)]);
      const item = JSON.parse(
        place.network.requests.find(({ body }) => body.includes("TandemHolder"))!.body.toString(),
      ).Item;
      await user.backend.open("default").lock.renew(parseLockInfo(item.Info.S));
    });
    const writes = place.network.requests.filter(({ headers }) =>
      /(Put|Delete)Item/.test(String(headers["x-amz-target"])),
    );
    assert.deepEqual([table, writes.length], [{ reads: 3, throttled: 0 }, 5]);
  });

  test("a missing bucket is an error, not an empty state", async (t) => {
    await assert.rejects((await userAt(t, await placeWith(t, { bucket: "no-such-bucket" }))).read(), /NoSuchBucket/);
  });
});
