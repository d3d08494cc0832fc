import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import pg from "pg";
import { connectionConfig } from "../../../src/state/backends/pg/conn-str.ts";
import { SettingsReader } from "../../../src/cloud/settings-reader.ts";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { processContract } from "../../support/backends/process-contract.ts";
import { beginCreate, create, namesIn, userAt } from "../../support/backends/runs.ts";
import { claim, SHARING, sharingContract } from "../../support/backends/sharing-contract.ts";
import { pgSite, shared } from "../../support/backends/sites.ts";
import { selfSigned } from "../../support/certificate.ts";
import { tempDir } from "../../support/project.ts";
import { needsTools } from "../../support/tools.ts";

const site = shared(pgSite);
const NO_RENEWAL = { settings: { leaseMs: 3_600_000 } };

describe("pg", { ...needsTools, concurrency: 4 }, () => {
  basicContract("pg", site);
  sharingContract("pg", site);
  networkContract("pg", site);
  processContract("pg", site);

  test("a run that shares the state goes on after a cut connection only if nobody got in", async (t) => {
    const place = await (await site())(t);
    const cutOff = await claim(await userAt(t, place, SHARING), "first");
    await create(cutOff, "first");
    place.network.cut();
    await cutOff.checkpoint("none", null);
    place.network.cut();
    await (
      await userAt(t, place)
    ).run(({ state }) => assert.deepEqual(namesIn(state), ["first"]), { lockTimeoutMs: 60_000 });
    await assert.rejects(beginCreate(cutOff, "second"), /lock was lost/);
    await cutOff.close();
  });

  test("a run whose connection is cut loses no update to a second run that gets in", async (t) => {
    const place = await (await site())(t);
    const [al, bo] = [await userAt(t, place, NO_RENEWAL), await userAt(t, place)];
    const cutOff = await al.open();
    await create(cutOff, "first");
    place.network.cut();
    await bo.run((session) => create(session, "second"), { lockTimeoutMs: 60_000 });
    await assert.rejects(beginCreate(cutOff, "never"), /The state lock was lost/);
    assert.match((await cutOff.close())[0].summary, /The state lock was lost/);
    assert.deepEqual(namesIn((await bo.run(() => undefined)).state), ["first", "second"]);
  });

  test("a role with rights only to the states table works, with its journal on local disk", async (t) => {
    const place = await (await site())(t);
    const config = { ...place.config, schema_name: 'odd "name"' };
    await (await userAt(t, { ...place, config })).run((session) => create(session, "a"));
    const admin = new pg.Client(place.config.conn_str as string);
    await admin.connect();
    await admin.query(
      `CREATE ROLE limited LOGIN; GRANT USAGE ON SCHEMA "odd ""name""" TO limited; GRANT ALL ON "odd ""name""".states TO limited`,
    );
    await admin.end();
    const conn_str = (place.config.conn_str as string).replace("postgres@", "limited@");
    const limited = await userAt(t, { ...place, config: { ...config, conn_str } });
    await limited.run((session) => create(session, "b"));
    assert.match(JSON.stringify(limited.events), /journal is kept on this machine/);
    assert.deepEqual(namesIn(await limited.read()), ["a", "b"]);
  });

  /** Reads the state with these settings added, and with no second try. */
  async function connect(t, settings, env = {}) {
    const { port } = (await site()).server;
    const config = { conn_str: `host=127.0.0.1 port=${port} user=postgres dbname=postgres ${settings}` };
    try {
      await (await userAt(t, { type: "pg", config, env }, { settings: { retryAttempts: 1 } })).read();
      return "connected";
    } catch (thrown) {
      return thrown.message;
    }
  }

  test("each sslmode checks what it should, and a refusal is not retried", async (t) => {
    const { server } = await site();
    await server.query("CREATE ROLE test LOGIN");
    const { file, keyFile } = server.certificate;
    const stranger = selfSigned(t);
    const asTest = (cert, key) => `user=test sslcert=${cert} sslkey=${key}`;
    for (const [settings, expected, env] of [
      ["", /connected/],
      [`sslrootcert=${file}.missing`, /connected/],
      [`sslrootcert=${stranger.file}`, /self-signed/],
      ["sslmode=verify-ca", /self-signed/],
      [`sslmode=verify-ca sslrootcert=${file}.missing`, /does not exist/],
      [`sslmode=verify-ca sslrootcert=${file} host=localhost`, /connected/],
      [`sslmode=verify-full sslrootcert=${file} host=localhost`, /does not match/],
      [`sslmode=verify-full sslrootcert=${file}`, /connected/],
      ["sslmode=verify-full", /connected/, { SSL_CERT_FILE: file }],
      [asTest(file, keyFile), /connected/],
      [asTest(file, stranger.keyFile), /must be a PEM certificate and its key/],
      ["user=test", /requires a valid client certificate/],
    ] as const) {
      const outcome = await connect(t, settings, env);
      assert.match(outcome, expected, settings);
      assert.doesNotMatch(outcome, /tried/, settings);
    }
  });

  test("a run over TLS locks and writes", async (t) => {
    const place = await (await site())(t);
    const conn_str = (place.config.conn_str as string).replace("disable", "require");
    const user = await userAt(t, { ...place, config: { conn_str } });
    await user.run((session) => create(session, "visible"));
    assert.deepEqual(namesIn(await user.read()), ["visible"]);
    assert.ok(!place.network.requests.some(({ body }) => body.includes("visible")));
  });

  test("a password comes from a private password file, and the lack of one is explained", async (t) => {
    await (await site()).server.query("CREATE ROLE guarded LOGIN PASSWORD 'a:b'");
    const HOME = tempDir(t);
    const file = path.join(HOME, ".pgpass");
    assert.match(await connect(t, "user=guarded", { HOME }), /asks for the password of "guarded"\. Put it in/);
    fs.writeFileSync(file, "*:*:other:*:wrong\n127.0.0.1:*:*:guarded:a\\:b\n", { mode: 0o600 });
    assert.equal(await connect(t, "user=guarded", { HOME }), "connected");
    fs.chmodSync(file, 0o644);
    assert.match(await connect(t, "user=guarded", { HOME }), /others may read it/);
  });
});

test("conn_str is read in both of libpq's forms, with its variables, and TLS is required unless disabled", () => {
  const read = (conn_str, env = {}) =>
    connectionConfig(new SettingsReader({ type: "pg", config: { conn_str }, env, cwd: "", dataDir: "" }));
  const pairs = read("host=db port = 6432 password='a b\\'c' search_path=x binary_parameters=yes", { PGUSER: "al" });
  assert.deepEqual(
    [pairs.host, pairs.port, pairs.user, pairs.database, pairs.password, pairs.options],
    ["db", 6432, "al", "al", "a b'c", "-c search_path=x"],
  );
  const url = read("postgres://al:p%40ss@[::1]/app");
  assert.deepEqual([url.host, url.password, url.database, Boolean(url.ssl)], ["::1", "p@ss", "app", true]);
  const socket = read("postgres://al:pw@/app?host=/run/postgresql");
  assert.deepEqual([socket.host, socket.user, socket.database, socket.ssl], ["/run/postgresql", "al", "app", false]);
  assert.throws(() => read("port=abc"), /port must be a number/);
  assert.throws(
    () => read("hunter2"),
    (thrown: Error) => /conn_str/.test(thrown.message) && !/hunter2/.test(thrown.message),
  );
});
