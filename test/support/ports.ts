import { randomInt } from "node:crypto";
import { once } from "node:events";
import net from "node:net";

/** Listens on loopback, by default on a port that the system picks. */
export async function listen(server: net.Server, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return (server.address() as net.AddressInfo).port;
}

/** Below the range from which the system picks, so that no outgoing connection takes it before the server does. */
export async function freePort() {
  for (;;) {
    const server = net.createServer();
    const port = await listen(server, randomInt(10_000, 32_000)).catch(() => undefined);
    if (!port) continue;
    await once(server.close(), "close");
    return port;
  }
}
