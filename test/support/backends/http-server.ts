// A server for the http backend, with a state and a lock at every path.
import http from "node:http";
import { text } from "node:stream/consumers";
import { listen } from "../ports.ts";

export async function startStateServer(t) {
  const [states, locks] = [new Map<string, string>(), new Map<string, string>()];

  function answer(method, { pathname, searchParams }: URL, body): [number, string?] {
    const lock = locks.get(pathname);
    const isHolder = (id) => lock === undefined || JSON.parse(lock).ID === id;
    switch (method) {
      case "GET":
        return states.has(pathname) ? [200, states.get(pathname)] : [404];
      case "LOCK":
        if (lock) return [423, lock];
        locks.set(pathname, body);
        return [200];
      case "UNLOCK":
        // Terraform's force-unlock sends no body.
        if (body && !isHolder(JSON.parse(body).ID)) return [409, lock];
        locks.delete(pathname);
        return [200];
      case "POST":
        if (!isHolder(searchParams.get("ID")) || (searchParams.has("ID") && !lock)) return [409, lock];
        states.set(pathname, body);
        return [200];
      default:
        return [405];
    }
  }

  const server = http.createServer((request, response) => {
    const respond = (body) => {
      const [status, reply] = answer(request.method, new URL(request.url!, "http://server"), body);
      response.writeHead(status).end(reply);
    };
    text(request).then(respond, () => response.destroy());
  });
  t.after(() => server.close().closeAllConnections());
  return { port: await listen(server), states, locks };
}
