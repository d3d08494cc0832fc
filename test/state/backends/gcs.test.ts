import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import {
  basicContract,
  impatientClock,
  networkContract,
  restoredJournalContract,
} from "../../support/backends/contract.ts";
import { processContract } from "../../support/backends/process-contract.ts";
import { beginCreate, create, intentsIn, namesIn, noticed, userAt } from "../../support/backends/runs.ts";
import { sharingContract } from "../../support/backends/sharing-contract.ts";
import { gcsSite, shared } from "../../support/backends/sites.ts";
import { needsTools } from "../../support/tools.ts";

const site = shared(gcsSite);

describe("gcs", { concurrency: 4 }, () => {
  basicContract("gcs", site);
  sharingContract("gcs", site);
  restoredJournalContract("gcs", site);
  networkContract("gcs", site);

  test("the journal is encrypted with the state's own key", async (t) => {
    const place = await (await site())(t);
    const keyed = await userAt(t, {
      ...place,
      config: { ...place.config, encryption_key: Buffer.alloc(32, 7).toString("base64") },
    });
    await keyed.run((session) => beginCreate(session, "a"));
    await assert.rejects((await userAt(t, place)).read(), /\.tandem.*encryption key does not match/);
    await keyed.run((session) => assert.deepEqual(intentsIn(session), ["a"]));
  });

  test("where the bucket's policy forbids a journal, it is kept on local disk, with a warning", async (t) => {
    const place = await (await site())(t);
    place.network.decide = ({ url }) => (url.includes(".tandem") ? "forbidden" : undefined);
    const user = await userAt(t, place);
    await user.run((session) => Promise.all([create(session, "a"), beginCreate(session, "b")]));
    assert.match(JSON.stringify(user.events), /journal is kept on this machine/);
    await user.run((session) => assert.deepEqual([namesIn(session.state), intentsIn(session)], [["a"], ["b"]]));
  });

  test("a journal that is listed and may not be read stops an apply, and is left for a run that may", async (t) => {
    const place = await (await site())(t);
    const user = await userAt(t, place);
    await user.run((session) => beginCreate(session, "a"));
    place.network.decide = ({ url }) => (/\.tandem.*alt=media/.test(url) ? "forbidden" : undefined);
    await assert.rejects(user.open(), /A state journal cannot be read/);
    place.network.heal();
    await user.run((session) => assert.deepEqual(intentsIn(session), ["a"]));
  });

  // A token with the devstorage.read_write scope gets 403 on PATCH (talkiq/gcloud-aio#928).
  test("a holder that may not renew is never taken for dead, and still notices a force-unlock", async (t) => {
    const place = await (await site())(t);
    place.network.decide = ({ method }) => (method === "PATCH" ? "forbidden" : undefined);
    for (const forced of [false, true]) {
      const [emit, pinned] = noticed(/may not renew the state lock/);
      const session = await (await userAt(t, place, { emit, anonymous: true, settings: { leaseMs: 1000 } })).open();
      await pinned;
      const waiter = await userAt(t, place, { clock: impatientClock() });
      await assert.rejects(waiter.open({ lockTimeoutMs: 30_000 }), /lease=never.*There is no telling/s);
      const { lock } = waiter.backend.open("default");
      if (forced) await Promise.all([once(session.lost, "abort"), lock.forceRelease(await lock.inspect())]);
      else await create(session, "a");
      assert.deepEqual([await session.close(), await lock.inspect()], [[], undefined]);
    }
  });

  test("a journal that may not be deleted is emptied, so that it is never replayed", async (t) => {
    const place = await (await site())(t);
    place.network.decide = ({ method, url }) =>
      method === "DELETE" && url.includes(".tandem") ? "forbidden" : undefined;
    const user = await userAt(t, place);
    await user.run((session) => create(session, "a"));
    await user.run((session) => session.replace({ ...session.state, instances: new Map() }));
    assert.deepEqual(namesIn(await user.read()), []);
  });
});

describe("gcs, with whole processes", { ...needsTools, concurrency: 3 }, () =>
  processContract("gcs", site, { lease: "3s" }),
);
