import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { systemClock } from "../../src/base/clock.ts";
import { stringValue } from "../../src/values/value.ts";
import { startEmulator } from "../support/google.ts";
import { blockValue, openPlugin, plain, pluginsOf, testCall } from "../support/plugins.ts";
import { needsTools } from "../support/tools.ts";

describe("real plugins", needsTools, () => {
  test("an object goes through create, upgrade, read, replacement and delete", async (t) => {
    const { provider, plan, change } = await openPlugin(t, "random").configured();
    const created = await change("random_id", { byte_length: 4 });
    const attributes = plain(created.value);
    assert.match(attributes.hex, /^[0-9a-f]{8}$/);

    const stored = { version: 0, attributes: { ...attributes, long_gone: 1 } };
    assert.deepEqual(plain(await provider.upgrade("random_id", stored, testCall())), attributes);
    assert.deepEqual(plain((await provider.read("random_id", created, testCall())).value), attributes);
    assert.deepEqual((await plan("random_id", { byte_length: 5 }, created)).requiresReplace, [["byte_length"]]);
    assert.equal(await change("random_id", null, created), null);
  });

  test("an older stored object is upgraded, and a newer one refused", async (t) => {
    const { provider } = await openPlugin(t, "random").configured();
    const old = { version: 1, attributes: { id: "abc", result: "abc", length: 3, number: true } };
    assert.equal(plain(await provider.upgrade("random_string", old, testCall())).numeric, true);
    await assert.rejects(
      provider.upgrade("random_string", { ...old, version: 99 }, testCall()),
      /newer provider version/,
    );
  });

  test("a plugin's error names the argument that it blames", async (t) => {
    const { provider, schema } = await openPlugin(t, "random").configured();
    const config = blockValue(schema.managed.get("random_string").block, { length: 0 });
    const { diagnostics } = await provider
      .validate("managed", "random_string", config, testCall())
      .catch((thrown) => thrown);
    assert.deepEqual(diagnostics[0].attribute, ["length"]);
  });

  test("imports, ephemeral resources, functions and data sources reach the plugin", async (t) => {
    const random = await openPlugin(t, "random").configured();
    assert.equal(plain((await random.provider.import("random_id", { id: "AAEC" }, testCall())).value).hex, "000102");

    const config = blockValue(random.schema.ephemeral.get("random_password").block, { length: 9 });
    await random.provider.validate("ephemeral", "random_password", config, testCall());
    const opened = await random.provider.openEphemeral("random_password", config, testCall());
    assert.equal(plain(opened.value).result.length, 9);
    await random.provider.closeEphemeral("random_password", opened, testCall());

    const time = await openPlugin(t, "time").configured();
    const parse = (text) => time.provider.callFunction("rfc3339_parse", [stringValue(text)], testCall());
    assert.equal(plain(await parse("2020-02-03T00:00:00Z")).day, 3);
    await assert.rejects(parse("soon"), /not a valid RFC3339/);

    const local = openPlugin(t, "local");
    fs.writeFileSync(path.join(local.dir, "note"), "é".repeat(3_000_000));
    const { provider, schema } = await local.configured();
    const read = await provider.readData(
      "local_file",
      blockValue(schema.data.get("local_file").block, { filename: "note" }),
      testCall(),
    );
    assert.equal(plain(read).content.length, 3_000_000);
  });

  for (const version of ["3.51.0", "7.33.0"]) {
    test(`google ${version} plans a bucket, with its schema fresh and then cached`, async (t) => {
      const { env } = await startEmulator(t);
      const first = openPlugin(t, "google", { version, env });
      const second = openPlugin(t, "google", { version, env, cacheDir: first.settings.cacheDir });
      for (const plugin of [first, second]) {
        const { plan, schema } = await plugin.configured({ project: "p", access_token: "t" });
        const reply = await plan("google_storage_bucket", {
          name: "b",
          location: "EU",
          versioning: [{ enabled: true }],
        });
        assert.equal(reply.legacy, true);
        assert.equal(reply.planned.value.entries.get("self_link").kind, "unknown");
        assert.deepEqual(plain(reply.planned.value).versioning, [{ enabled: true }]);
        if (plugin === second)
          assert.ok([...schema.managed.keys()].every((type) => schema.managed.get(type).block.attributes.size));
      }
    });
  }

  test("helm, on protocol 6, renders a local chart from nested attributes", async (t) => {
    const helm = openPlugin(t, "helm");
    fs.mkdirSync(path.join(helm.dir, "chart/templates"), { recursive: true });
    fs.writeFileSync(path.join(helm.dir, "chart/Chart.yaml"), "apiVersion: v2\nname: c\nversion: 1.0.0\n");
    fs.writeFileSync(
      path.join(helm.dir, "chart/templates/a.yaml"),
      "kind: ConfigMap\nmetadata:\n  name: {{ .Values.who }}\n",
    );
    const { provider, schema } = await helm.configured();
    const { block } = schema.data.get("helm_template");
    assert.equal(block.attributes.get("set").nested.nesting, "set");
    assert.equal(schema.managed.get("helm_release").block.attributes.get("set_wo").writeOnly, true);
    const config = blockValue(block, {
      name: "r",
      chart: "./chart",
      set: [{ name: "who", value: "tandem", type: null }],
    });
    assert.match(plain(await provider.readData("helm_template", config, testCall())).manifest, /name: tandem/);
  });

  test("a slow call outlasts more liveness probes than Go's server allows pings", async (t) => {
    let [intervals, begin, stop] = [0, () => {}, () => {}];
    const begun = new Promise<void>((resolve) => (begin = resolve));
    // Too few intervals are hurried for a busy machine to look like a silent plugin.
    const sleep = async (ms, signal) => {
      if (ms !== 2000) return systemClock.sleep(ms, signal);
      await begun;
      if (++intervals <= 8) return systemClock.sleep(30, signal);
      stop();
      return systemClock.sleep(ms, signal);
    };
    const time = openPlugin(t, "time", { clock: { ...systemClock, sleep } });
    const { provider, plan } = await time.configured();
    const { request } = await plan("time_sleep", { create_duration: "1h" });
    stop = () => void provider.stop();
    begin();
    const outcome = await provider.apply(request, testCall());
    assert.match(JSON.stringify(outcome.diagnostics), /context canceled/);
    assert.deepEqual([outcome.kind, intervals > 8, time.events], ["failed", true, []]);
  });

  test("a real panic is blamed on its call, and the plugin serves the next", async (t) => {
    const random = openPlugin(t, "random");
    const { provider, plan, change } = await random.configured();
    const outcome = await provider.apply((await plan("random_id", { byte_length: -1 })).request, testCall("bad"));
    assert.deepEqual([outcome.kind, outcome.retry], ["unknown", false]);
    assert.match(outcome.diagnostics[0].detail, /panic: runtime error: makeslice.*test\.bad/);
    await change("random_id", { byte_length: 1 });
    await provider.close();

    const warnings = random.events.filter((event) => event.type === "diagnostic");
    assert.equal(warnings.length, 1);
    const [, trace] = /trace is in (\S+)\.$/.exec(warnings[0].diagnostic.detail);
    assert.match(fs.readFileSync(trace, "utf8"), /goroutine \d+/);
    assert.equal(fs.statSync(trace).mode & 0o777, 0o600);
  });

  test("no call is left hanging, wherever in the traffic a kill lands", { timeout: 120_000 }, async (t) => {
    const { provider, plan } = await openPlugin(t, "random").configured();
    const outcomes = [];
    const killed = new Set();
    const work = async (worker) => {
      for (let i = 0; killed.size < 12; i++) {
        const { request } = await plan("random_id", { byte_length: 4 });
        if (outcomes.push(await provider.apply(request, testCall(`w${worker}_${i}`))) % 40 > 0) continue;
        for (const pid of pluginsOf(process, "random").filter((one) => !killed.has(one))) {
          killed.add(pid);
          process.kill(pid, "SIGKILL");
        }
      }
    };
    await Promise.all(Array.from({ length: 10 }, (_, worker) => work(worker)));
    assert.ok(outcomes.every((outcome) => outcome.kind === "done" || outcome.retry));
  });

  test("logs are passed on only under TF_LOG", async (t) => {
    for (const [env, logged] of [
      [{}, false],
      [{ TF_LOG: "trace" }, true],
    ]) {
      const random = openPlugin(t, "random", { env });
      const { change, provider } = await random.configured();
      await change("random_id", { byte_length: 1 });
      await provider.close();
      assert.equal(
        random.events.some((event) => event.type === "log"),
        logged,
      );
    }
  });
});
