import { once } from "node:events";
import { fail, messageOf, systemCode } from "../../base/diagnostics.ts";
import { Emulator } from "../../emulator/emulator.ts";
import { emulatorEnvironment } from "../../emulator/environment.ts";
import type { GkeRule } from "../../emulator/gke/operations.ts";
import { serve } from "../../emulator/server.ts";
import type { Command } from "../command.ts";
import type { Arguments } from "../flags.ts";

const DEFAULT_PORT = 4588;

export const command: Command = {
  description: "Runs a stand-in for Google Cloud on 127.0.0.1 until it is interrupted. Everything is kept in memory.",
  flags: {
    port: { value: "N", help: `The port to listen on, or 0 for any free one. ${DEFAULT_PORT} by default.` },
    env: { help: "Only print the shell commands that point Tandem and terraform at an emulator on that port." },
    latency: { value: "DURATION", help: "The time of a round trip. None by default." },
    "write-limit": { help: "Refuse a second change to a bucket or object within one second." },
    "account-delay": { value: "DURATION", help: "How long a new service account stays unknown to Storage." },
    "gke-rule": { value: "RULE", help: 'One operation at a time per "pool" (the default) or per "cluster".' },
    "gke-operation": { value: "DURATION", help: "How long a GKE operation takes. 3s by default." },
    operation: { value: "DURATION", help: "How long any other operation, rollout or build takes. 1s by default." },
    bucket: { value: "NAME", help: "Start with this bucket. May be repeated." },
    cluster: { value: "NAME", help: "Start with this cluster, in demo-project and us-central1-a. May be repeated." },
  },

  async run({ clock, random, signal, print }, args) {
    const port = portOf(args);
    if (args.boolean("env")) {
      const variables = Object.entries(emulatorEnvironment(`http://127.0.0.1:${port}`));
      for (const [name, value] of variables) print(`export ${name}='${value}'`);
      return 0;
    }

    const cloud = new Emulator({
      clock,
      random,
      latencyMs: args.durationMs("latency"),
      writeLimit: args.boolean("write-limit"),
      accountDelayMs: args.durationMs("account-delay"),
      gkeRule: gkeRuleOf(args),
      operationMs: args.durationMs("operation"),
      gkeOperationMs: args.durationMs("gke-operation"),
    });
    try {
      for (const name of args.strings("bucket")) cloud.storage.addBucket(name);
      for (const name of args.strings("cluster")) cloud.gke.addCluster(name);
    } catch (thrown) {
      fail("Invalid -bucket or -cluster", messageOf(thrown));
    }
    const server = await serve(cloud, port).catch((thrown: unknown) =>
      fail(`Cannot listen on port ${port}`, `The system said ${systemCode(thrown)}. Choose another with -port.`),
    );
    print(`Emulating Google Cloud at ${server.url}. To use it from another shell:`);
    print(`  eval "$(tandem emulator -env -port=${new URL(server.url).port})"`);
    if (!signal.aborted) await once(signal, "abort");
    await server.close();
    return 0;
  },
};

function portOf(args: Arguments): number {
  const port = args.string("port") ?? String(DEFAULT_PORT);
  if (!/^\d+$/.test(port) || Number(port) > 65535) fail("Invalid -port", `It must be from 0 to 65535, not "${port}".`);
  return Number(port);
}

function gkeRuleOf(args: Arguments): GkeRule {
  const rule = args.string("gke-rule") ?? "pool";
  if (rule !== "pool" && rule !== "cluster")
    fail("Invalid -gke-rule", `It must be "pool" or "cluster", not "${rule}".`);
  return rule;
}
