import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import tls from "node:tls";
import { systemClock } from "../../src/base/clock.ts";
import { selfSignedCertificate } from "../../src/providers/plugin/process/certificate.ts";
import { fragilePlugin, isRunning, until } from "../support/fragile-plugin.ts";
import { blockValue, openPlugin, testCall } from "../support/plugins.ts";

const TYPE = "nomad_namespace";
const [PLAN, APPLY] = ["PlanResourceChange", "ApplyResourceChange"];
const names = (count) => Array.from({ length: count }, (_, i) => `n${i}`);

function open(t, fragile, options = {}) {
  return openPlugin(t, "nomad", { executable: fragile.executable, env: fragile.env, ...options });
}

async function setUp(t, faults, options?) {
  const fragile = fragilePlugin(t, faults);
  const plugin = open(t, fragile, options);
  const driver = await plugin.configured();
  const planAll = (count) =>
    Promise.allSettled(names(count).map((name) => driver.plan(TYPE, { name }, undefined, testCall(name))));
  const warnings = async () => {
    await driver.provider.close();
    return plugin.events.filter((event) => event.type === "diagnostic").map((event) => event.diagnostic);
  };
  const signal = (name) => process.kill(fragile.calls("start").at(-1).pid, name);
  return { fragile, ...plugin, ...driver, planAll, warnings, signal };
}

const failures = (results) => results.flatMap((result, i) => (result.status === "rejected" ? [`n${i}`] : []));

test("one process serves the schema and every call, and is gone after close", async (t) => {
  const { fragile, change, warnings } = await setUp(t, {});
  await change(TYPE, { name: "a" });
  assert.deepEqual(await warnings(), []);
  const [{ pid, socket }, ...others] = fragile.calls("start");
  assert.deepEqual([others, isRunning(pid), fs.existsSync(path.dirname(socket))], [[], false, false]);
});

test("a configuration that passed validation is not sent again, and a different one is", async (t) => {
  const { fragile, provider, schema } = await setUp(t, {});
  for (const name of ["a", "a", "b", "a"]) {
    await provider.validate("managed", TYPE, blockValue(schema.managed.get(TYPE).block, { name }), testCall());
  }
  assert.deepEqual(
    fragile.calls("ValidateResourceTypeConfig").map((call) => call.name),
    ["a", "b"],
  );
});

test("a client without Tandem's certificate cannot reach the plugin", async (t) => {
  const { fragile } = await setUp(t, {});
  const stranger = tls.connect({
    path: fragile.calls("start")[0].socket,
    rejectUnauthorized: false,
    ALPNProtocols: ["h2"],
  });
  await assert.rejects(once(stranger, "data"), /certificate required/);
});

test("a cached schema starts no process, and a damaged or outdated cache is only a miss", async (t) => {
  const fragile = fragilePlugin(t);
  const first = open(t, fragile);
  await first.factory.schema();
  const { cacheDir } = first.settings;
  const fetches = async (options = {}) => {
    const before = fragile.calls("GetSchema").length;
    assert.ok((await open(t, fragile, { cacheDir, ...options }).factory.schema()).managed.get(TYPE));
    return fragile.calls("GetSchema").length - before;
  };
  assert.equal(await fetches(), 0);
  assert.equal(fragile.calls("start").length, 1);

  const folder = path.join(cacheDir, "schemas-v1");
  const file = path.join(folder, fs.readdirSync(folder)[0]);
  fs.writeFileSync(file, fs.readFileSync(file).subarray(0, -1));
  assert.deepEqual([await fetches(), await fetches()], [1, 0]);
  assert.equal(await fetches({ hash: "another build" }), 1);
  assert.equal(await fetches({ env: { ...fragile.env, NOMAD_ADDR: "supplies a default" } }), 1);
  assert.equal(await fetches({ cacheDir: path.join(file, "not a folder") }), 1);
});

test("a plugin that needs the schema call gets it from every process", async (t) => {
  const { fragile, configured } = await setUp(t, { needsSchemaCall: true });
  await configured();
  assert.equal(new Set(fragile.calls("GetSchema").map((call) => call.pid)).size, 2);
});

test("a data race narrows to one call at once, with one warning, and the next run does not crash", async (t) => {
  const { fragile, planAll, warnings, settings } = await setUp(t, { overlap: {} });
  assert.deepEqual(failures(await planAll(20)), []);
  assert.equal(fragile.calls("Configure").length, 2);
  const [warning, ...more] = await warnings();
  assert.deepEqual(more, []);
  assert.match(
    `${warning.summary} ${warning.detail}`,
    /hashicorp\/nomad v1\.0\.0.*concurrent map writes.*restarted it once.*one call at a time/,
  );
  assert.doesNotMatch(fs.readFileSync(/trace is in (\S+)\.$/.exec(warning.detail)[1], "utf8"), /log-secret/);

  const next = await open(t, fragile, { cacheDir: settings.cacheDir }).configured();
  const calls = names(3).map((name) => testCall(name));
  await Promise.all(calls.map((call) => next.plan(TYPE, { name: "x" }, undefined, call)));
  assert.equal(fragile.calls("start").length, 3);
  assert.deepEqual([calls[2].released, calls[2].waits[0].kind], [["batch"], "slot"]);
});

test("any other panic halves the calls in flight until it stops", async (t) => {
  const { planAll, warnings } = await setUp(t, { overlap: { allowed: 4, holdMs: 200, headline: "panic: too busy" } });
  assert.deepEqual(failures(await planAll(16)), []);
  assert.match((await warnings())[0].detail, /restarted it 2 times.*4 calls at a time/);
});

test("a call that panics when alone fails by itself, and leaves no limit behind", async (t) => {
  const { planAll, warnings, settings } = await setUp(t, { on: { method: PLAN, name: "n0", fault: "panic" } });
  const results = await planAll(8);
  assert.deepEqual(failures(results), ["n0"]);
  assert.equal(results[0].reason.diagnostics[0].address, "test.n0");
  assert.match((await warnings())[0].detail, /traced the crash to test\.n0/);
  assert.deepEqual(fs.readdirSync(path.join(settings.cacheDir, "concurrency")), []);
});

test("an interrupted apply is never sent again, and one that was queued is known not to have been sent", async (t) => {
  const { fragile, provider, plan } = await setUp(t, { overlap: { method: APPLY } });
  const plans = await Promise.all(names(5).map((name) => plan(TYPE, { name })));
  const interrupted = await Promise.all(
    plans.slice(0, 2).map(({ request }, i) => provider.apply(request, testCall(`n${i}`))),
  );
  assert.deepEqual(
    interrupted.map(({ kind, retry }) => [kind, retry]),
    [
      ["unknown", true],
      ["unknown", true],
    ],
  );
  assert.equal(fragile.calls(APPLY).length, 2);

  const interrupt = new AbortController();
  const calls = [testCall("n2"), testCall("n3"), testCall("n4", interrupt.signal)];
  const applies = calls.map((call, i) => provider.apply(plans[i + 2].request, call));
  interrupt.abort();
  assert.deepEqual(
    (await Promise.all(applies)).map((outcome) => outcome.kind),
    ["done", "done", "refused"],
  );
  const recovered = (progress) => provider.recover({ type: TYPE, action: "create", progress }, testCall());
  assert.equal((await recovered(calls[2].checkpoints.at(-1))).kind, "refused");
  assert.equal(await recovered(calls[1].checkpoints.at(-1)), undefined);
  assert.equal(await recovered(undefined), undefined);
});

test("kills with progress between them never use up the restarts, blame no call and narrow nothing", async (t) => {
  const { fragile, change, signal, warnings, settings } = await setUp(t, {});
  for (const name of names(8)) {
    signal("SIGKILL");
    await change(TYPE, { name });
  }
  assert.equal(fragile.objects(TYPE).length, 8);
  assert.match((await warnings())[0].detail, /^The plugin was killed by SIGKILL\. Tandem restarted it 8 times\.$/);
  assert.ok(!fs.existsSync(path.join(settings.cacheDir, "concurrency")));
});

test("a plugin that keeps dying is given up on", async (t) => {
  const { fragile, planAll } = await setUp(t, { on: { method: PLAN, fault: "exit" } });
  const results = await planAll(3);
  assert.equal(failures(results).length, 3);
  assert.match(results[0].reason.message, /exited with status 1 again and again/);
  assert.equal(fragile.calls("start").length, 6);
});

test("a frozen plugin is replaced", { timeout: 60_000 }, async (t) => {
  let hurry = false;
  const clock = { ...systemClock, sleep: (ms, signal) => systemClock.sleep(hurry && ms === 2000 ? 10 : ms, signal) };
  const { fragile, plan, signal, warnings, events } = await setUp(t, {}, { clock });
  signal("SIGSTOP");
  hurry = true;
  const planning = plan(TYPE, { name: "a" });
  await until(() => events.length > 0);
  hurry = false;
  await planning;
  assert.ok(!isRunning(fragile.calls("start")[0].pid));
  assert.match((await warnings())[0].detail, /stopped answering/);
});

test("an unreadable reply to an apply leaves its outcome unknown", async (t) => {
  const { provider, plan } = await setUp(t, { on: { method: APPLY, fault: "garbage" } });
  const outcome = await provider.apply((await plan(TYPE, { name: "a" })).request, testCall());
  assert.deepEqual(
    [outcome.kind, outcome.retry, outcome.diagnostics[0].summary],
    ["unknown", false, "Provider returned an invalid reply"],
  );
});

test("a server with another certificate than the plugin announced is sent nothing", async (t) => {
  const fragile = fragilePlugin(t);
  const other = new X509Certificate(selfSignedCertificate().cert).raw.toString("base64");
  const executable = `${fragile.executable}.impostor`;
  const script = `"${fragile.executable}" | { read line; echo "\${line%|*}|${other}"; cat; }`;
  fs.writeFileSync(executable, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  await assert.rejects(open(t, fragile, { executable }).factory.schema(), /has another certificate/);
  assert.deepEqual(
    fragile.calls().map(({ method }) => method),
    ["start"],
  );
});

test("a program that is not a usable plugin is explained", async (t) => {
  const { executable } = fragilePlugin(t);
  for (const [script, expected] of [
    ["echo broken >&2; exit 3", /exited with status 3[^]*broken/],
    ["echo hello; exec sleep 60", /printed "hello"/],
    ["echo '1|4|unix|/x|netrpc|'; exec sleep 60", /speaks protocol 4/],
    ["echo '1|5|unix|/x|grpc|'; exec sleep 60", /no TLS certificate/],
  ]) {
    fs.writeFileSync(executable, `#!/bin/sh\n${script}\n`);
    await assert.rejects(openPlugin(t, "nomad", { executable }).factory.schema(), expected);
  }
  await assert.rejects(
    openPlugin(t, "nomad", { executable: `${executable}.missing` }).factory.schema(),
    /could not be run \(ENOENT\)/,
  );
});
