// Drives a provider directly, with no engine: a factory for a plugin, and one object's lifecycle.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { instanceAddress } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import { pluginFactory } from "../../src/providers/plugin/index.ts";
import { emptyValue, impliedType, nullWriteOnly } from "../../src/values/block.ts";
import { convert } from "../../src/values/convert.ts";
import { impliedJsonValue, valueToJson } from "../../src/values/json-codec.ts";
import { unknownAsNull } from "../../src/values/transform.ts";
import { nullValue, objectValue } from "../../src/values/value.ts";
import { tempDir } from "./project.ts";
import { cleanEnvironment, pluginBinary } from "./tools.ts";

/** A call for the resource `test.NAME` that records what it is told. */
export function testCall(name = "x", signal = new AbortController().signal) {
  const seen = { warnings: [], waits: [], released: [], checkpoints: [] };
  return {
    ...seen,
    signal,
    address: instanceAddress({ module: [], mode: "managed", type: "test", name }, undefined),
    warn: (diagnostic) => void seen.warnings.push(diagnostic),
    waiting: (reason) => void seen.waits.push(reason),
    releaseSlot: (as) => void seen.released.push(as),
    checkpoint: async (progress) => void seen.checkpoints.push(progress),
  };
}

/** A block's value from plain JSON. What is left out is null, or empty for a nested block. */
export function blockValue(block, given = {}) {
  const entries = new Map(emptyValue(block).entries);
  for (const [name, json] of Object.entries(given)) {
    const inner = block.blocks.get(name)?.block;
    const type = impliedType(block).attributes.get(name);
    const filled = (item) => plain(blockValue(inner, item));
    const complete = inner ? (Array.isArray(json) ? json.map(filled) : filled(json)) : json;
    entries.set(name, json?.kind && json.type ? json : convert(impliedJsonValue(complete), type));
  }
  return objectValue(entries);
}

/** Plain JSON, with null for what is unknown. */
export function plain(value) {
  const known = unknownAsNull(value);
  return JSON.parse(JSON.stringify(valueToJson(known, known.type)));
}

/** A factory for the real plugin `type`, or for `options.executable`. It is closed when the test ends. */
export function openPlugin(t, type, { version, env, ...options } = {}) {
  const closers = [];
  t.after(async () => {
    for (const close of closers.toReversed()) await close();
  });
  const dir = tempDir(t);
  const events = [];
  const settings = {
    source: `registry.terraform.io/hashicorp/${type}`,
    version: version ?? "1.0.0",
    executable: options.executable ?? pluginBinary(type, version),
    hash: `${type} ${version}`,
    cwd: dir,
    env: { ...cleanEnvironment(dir), ...env },
    cacheDir: path.join(dir, "cache"),
    dataDir: path.join(dir, "data"),
    emit: (event) => events.push(event),
    clock: systemClock,
    ...options,
  };
  const factory = pluginFactory(settings);
  closers.push(() => factory.close());
  const configured = async (config = {}) => {
    const driver = await drive(factory);
    closers.push(() => driver.provider.close());
    await driver.configure(config);
    return driver;
  };
  return { factory, settings, events, dir, configured };
}

/** The plugins of that name which `parent` started. */
export function pluginsOf(parent, type) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).split("\n");
  const mine = rows.map((row) => row.trim().split(/\s+/)).filter((row) => Number(row[1]) === parent.pid);
  return mine.filter((row) => row[2].includes(`terraform-provider-${type}`)).map((row) => Number(row[0]));
}

export async function drive(factory) {
  const schema = await factory.schema();
  const provider = factory.create();

  async function configure(given) {
    const config = blockValue(schema.config, given);
    await provider.validateConfig(config, testCall());
    await provider.configure(config, testCall());
  }

  /** With `given` null it plans a delete. */
  async function plan(type, given, prior?, call = testCall()) {
    const { block } = schema.managed.get(type);
    const nothing = nullValue(impliedType(block));
    prior ??= { value: nothing };
    const config = given ? blockValue(block, given) : nothing;
    const kept = ([name, value]) =>
      value.kind === "null" && block.attributes.get(name)?.computed ? (prior.value.entries?.get(name) ?? value) : value;
    const proposed = given ? objectValue([...config.entries].map((entry) => [entry[0], kept(entry)])) : nothing;
    const reply = await provider.plan({ type, prior, proposed: nullWriteOnly(block, proposed), config }, call);
    return { ...reply, request: { type, prior: prior.value, planned: reply.planned, config } };
  }

  async function change(type, given, prior?) {
    const outcome = await provider.apply((await plan(type, given, prior)).request, testCall());
    assert.equal(outcome.kind, "done", JSON.stringify(outcome.diagnostics));
    return outcome.object;
  }

  return { schema, provider, configure, plan, change };
}
