// An emulated Google Cloud for one test: on a loopback port for whole processes, or with no sockets at all.
import { systemClock } from "../../src/base/clock.ts";
import { type Http, TransportError } from "../../src/cloud/http.ts";
import { Emulator, type EmulatorOptions } from "../../src/emulator/emulator.ts";
import { emulatorEnvironment } from "../../src/emulator/environment.ts";
import { serve } from "../../src/emulator/server.ts";

/** `env` keeps the real plugin and the gcs backend on loopback: pass it to `createProject`. */
export async function startEmulator(t, options: Partial<EmulatorOptions> = {}) {
  const cloud = new Emulator({ clock: systemClock, random: Math.random, ...options });
  const server = await serve(cloud);
  t.after(() => server.close());
  return { cloud, url: server.url, env: emulatorEnvironment(server.url) };
}

/** Hands requests straight to `cloud`, whatever host they name. An aborted request still runs its course there. */
export function emulatedHttp(cloud: Emulator): Http {
  return async (request) => {
    const { method = "GET", url, signal } = request;
    signal?.throwIfAborted();
    const headers = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
    let abort;
    const reply = await new Promise<Awaited<ReturnType<Emulator["handle"]>>>((resolve, reject) => {
      abort = () => reject(signal!.reason);
      signal?.addEventListener("abort", abort);
      const body = Buffer.from(request.body ?? "");
      cloud.handle({ method, url, headers: Object.fromEntries(headers), body }).then(resolve, reject);
    }).finally(() => signal?.removeEventListener("abort", abort));
    if (reply === "reset") throw new TransportError(request, "the connection was reset", { maybeSent: true });
    return reply;
  };
}

/** Every attempt to write a bucket's policy, refused or not. */
export function policyWrites(cloud: Emulator) {
  return cloud.requests.filter(({ method, path }) => method === "PUT" && path.endsWith("/iam"));
}
