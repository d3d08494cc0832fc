/** The line in which a plugin says where it listens. */
import type net from "node:net";
import type { KeyAndCertificate } from "./certificate.ts";

export type Protocol = 5 | 6;

export interface Handshake {
  readonly protocol: Protocol;
  readonly endpoint: net.NetConnectOpts;
  /** In DER. */
  readonly certificate: Buffer;
}

export function handshakeEnvironment(client: KeyAndCertificate, socketFolder: string): Record<string, string> {
  return {
    TF_PLUGIN_MAGIC_COOKIE: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    PLUGIN_PROTOCOL_VERSIONS: "5,6",
    PLUGIN_UNIX_SOCKET_DIR: socketFolder,
    PLUGIN_MIN_PORT: "10000",
    PLUGIN_MAX_PORT: "25000",
    PLUGIN_CLIENT_CERT: client.cert,
  };
}

/** Throws an `Error` whose message completes "The plugin ...". */
export function parseHandshake(line: string): Handshake {
  const [core, version, network, address = "", transport, certificate] = line.trim().split("|");
  if (core !== "1" || network === undefined) {
    throw new Error(`printed ${JSON.stringify(line.slice(0, 200))} where a provider's handshake belongs`);
  }
  if ((version !== "5" && version !== "6") || transport !== "grpc") {
    throw new Error(`speaks protocol ${version} over ${transport ?? "netrpc"}; Tandem speaks 5 and 6 over gRPC`);
  }
  if (!certificate) throw new Error("offered no TLS certificate, so anyone on this machine could drive it");
  const port = /^127\.0\.0\.1:(\d+)$/.exec(address)?.[1];
  if (network !== "unix" && !(network === "tcp" && port)) throw new Error(`listens on ${address}, which is not local`);
  return {
    protocol: version === "5" ? 5 : 6,
    endpoint: network === "unix" ? { path: address } : { host: "127.0.0.1", port: Number(port), noDelay: true },
    certificate: Buffer.from(certificate, "base64"),
  };
}
