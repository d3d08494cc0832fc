/** The mutually authenticated connection to a plugin. */
import tls from "node:tls";
import { Channel } from "../wire/channel.ts";
import { Http2Client } from "../wire/http2.ts";
import type { KeyAndCertificate } from "./certificate.ts";
import type { Handshake } from "./handshake.ts";

/** The channel lasts no longer than the process. */
export function connect(
  { endpoint, certificate }: Handshake,
  identity: KeyAndCertificate,
  processEnded: Promise<unknown>,
): Promise<Channel> {
  return new Promise((resolve, reject) => {
    // The certificate is pinned below, and not trusted as an authority: naming any makes Node parse all of its own.
    const socket = tls.connect({ ...identity, ...endpoint, ca: [], rejectUnauthorized: false, ALPNProtocols: ["h2"] });
    socket.once("error", (thrown) => reject(new Error(`refused the connection (${thrown.message})`)));
    const client = new Http2Client(socket);
    void Promise.race([client.closed, processEnded]).then(() => {
      // Replies that have already arrived are read first.
      setImmediate(() => client.destroy());
      reject(new Error("closed the connection"));
    });
    // Only the plugin's first frame shows that it accepted our certificate.
    void client.ready.then(() => {
      if (socket.getPeerX509Certificate()?.raw.equals(certificate)) return resolve(new Channel(client));
      reject(new Error("has another certificate than the one that it announced"));
      client.destroy();
    });
  });
}
