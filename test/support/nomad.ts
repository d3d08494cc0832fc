// A real Nomad server with ACLs, on loopback. It runs no client, which would probe cloud metadata addresses.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, listen } from "./ports.ts";
import { cleanEnvironment, tool } from "./tools.ts";

const START_TIMEOUT_MS = 60_000;

/** `api` resolves to the parsed reply, or to undefined for a 404. The caller must `stop` it. */
export async function startNomad(attemptsLeft = 2) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "tandem-nomad-"));
  // Nomad asks Consul about itself even with every Consul feature off.
  const consul = http.createServer((_request, response) => response.writeHead(403).end());
  const consulPort = await listen(consul);
  const [httpPort, rpc, serf] = [await freePort(), await freePort(), await freePort()];
  const config = {
    data_dir: path.join(dir, "data"),
    bind_addr: "127.0.0.1",
    disable_update_check: true,
    ports: { http: httpPort, rpc, serf },
    advertise: { http: "127.0.0.1", rpc: "127.0.0.1", serf: "127.0.0.1" },
    server: { enabled: true, bootstrap_expect: 1 },
    client: { enabled: false },
    acl: { enabled: true },
    consul: {
      address: `127.0.0.1:${consulPort}`,
      auto_advertise: false,
      server_auto_join: false,
      client_auto_join: false,
    },
  };
  fs.writeFileSync(path.join(dir, "server.json"), JSON.stringify(config));
  const agent = spawn(tool("nomad"), ["agent", "-config", "server.json"], {
    cwd: dir,
    env: cleanEnvironment(dir),
    stdio: "ignore",
  });
  const exited = once(agent, "exit");
  const address = `http://127.0.0.1:${httpPort}`;
  const token = randomUUID();

  async function api(method, route, body?) {
    const headers = route === "/acl/bootstrap" ? {} : { "x-nomad-token": token };
    const response = await fetch(`${address}/v1${route}`, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    if (response.status === 404) return undefined;
    if (!response.ok) throw new Error(`${method} ${route}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : null;
  }

  async function stop() {
    agent.kill("SIGKILL");
    await exited;
    consul.close().closeAllConnections();
    fs.rmSync(dir, { recursive: true, force: true });
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  async function eventually(step) {
    for (;;) {
      try {
        return await step();
      } catch (thrown) {
        if (agent.exitCode !== null || Date.now() > deadline) throw thrown;
        await sleep(100);
      }
    }
  }

  try {
    await eventually(() => api("POST", "/acl/bootstrap", { BootstrapSecret: token }));
    await eventually(() => api("PUT", "/var/ready", { Items: { a: "b" } }));
    await api("DELETE", "/var/ready");
  } catch (thrown) {
    await stop();
    // Another test may have taken one of the ports in the moment that they were free.
    if (attemptsLeft > 0) return startNomad(attemptsLeft - 1);
    throw thrown;
  }
  return { address, token, api, stop, env: { NOMAD_ADDR: address, NOMAD_TOKEN: token } };
}

/**
 * Stands between a provider and Nomad. `intercept(request, forward)` resolves to the reply to give, or to nothing
 * to cut the connection. `forward()` resolves to Nomad's reply.
 */
export async function nomadProxy(t, nomad, intercept, createServer = http.createServer) {
  const handle = async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const forward = async () => {
      const headers = { "x-nomad-token": request.headers["x-nomad-token"] ?? "" };
      const reply = await fetch(nomad.address + request.url, {
        method: request.method,
        headers,
        body: body.length ? body : undefined,
      });
      return { status: reply.status, index: reply.headers.get("x-nomad-index"), text: await reply.text() };
    };
    const reply = await intercept(request, forward);
    if (reply) response.writeHead(reply.status, reply.index ? { "x-nomad-index": reply.index } : {}).end(reply.text);
    else request.socket.destroy();
  };
  const server = createServer(
    (request, response) => void handle(request, response).catch(() => request.socket.destroy()),
  );
  const port = await listen(server);
  t.after(() => server.close().closeAllConnections());
  return { server, port, address: `http://127.0.0.1:${port}` };
}
