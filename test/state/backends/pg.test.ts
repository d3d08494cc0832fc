import assert from "node:assert/strict";
import { describe, test } from "node:test";
import pg from "pg";
import { connectionConfig } from "../../../src/state/backends/pg/conn-str.ts";
import { SettingsReader } from "../../../src/state/backends/settings-reader.ts";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { processContract } from "../../support/backends/process-contract.ts";
import { beginCreate, create, namesIn, userAt } from "../../support/backends/runs.ts";
import { pgSite, shared } from "../../support/backends/sites.ts";
import { needsTools } from "../../support/tools.ts";

const site = shared(pgSite);
const NO_RENEWAL = { settings: { leaseMs: 3_600_000 } };

describe("pg", { ...needsTools, concurrency: 4 }, () => {
  basicContract("pg", site);
  networkContract("pg", site);
  processContract("pg", site);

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
});

test("conn_str is read in both of libpq's forms, with its variables, and TLS is required unless disabled", () => {
  const read = (conn_str, env = {}) =>
    connectionConfig(new SettingsReader({ type: "pg", config: { conn_str }, env, cwd: "", dataDir: "" }));
  const pairs = read("host=db port = 6432 password='a b\\'c' search_path=x sslmode=verify-full", { PGUSER: "al" });
  assert.deepEqual(
    [pairs.host, pairs.port, pairs.user, pairs.database, pairs.password, pairs.options],
    ["db", 6432, "al", "al", "a b'c", "-c search_path=x"],
  );
  assert.deepEqual(
    Object.entries(pairs.ssl!).filter(([, value]) => value),
    [["rejectUnauthorized", true]],
  );
  const url = read("postgres://al:p%40ss@[::1]/app");
  assert.deepEqual([url.host, url.password, url.database, Boolean(url.ssl)], ["::1", "p@ss", "app", true]);
  assert.throws(
    () => read("hunter2"),
    (thrown: Error) => /conn_str/.test(thrown.message) && !/hunter2/.test(thrown.message),
  );
});
