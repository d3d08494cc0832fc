/** Chooses a proxy by the rules of Go programs, so that one environment serves Tandem and its plugins alike. */
import net from "node:net";
import type { Environment } from "../base/package.ts";

/** Throws if the variable that applies is not a usable proxy. */
export function proxyFor(target: URL, environment: Environment): URL | undefined {
  const variable = target.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const setting = environment[variable] || environment[variable.toLowerCase()];
  if (!setting) return undefined;

  const host = bareHost(target);
  const port = portOf(target);
  const exemptions = (environment.NO_PROXY || environment.no_proxy || "").toLowerCase().split(",");
  if (isLoopback(host) || exemptions.some((exemption) => exempts(exemption.trim(), host, port))) return undefined;

  const text = setting.includes("://") ? setting : `http://${setting}`;
  if (!URL.canParse(text) || !/^https?:/i.test(text)) throw new Error(`${variable} must be an http:// or https:// URL`);
  return new URL(text);
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  if (!proxy.username) return {};
  const pair = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  return { "proxy-authorization": `Basic ${Buffer.from(pair).toString("base64")}` };
}

/** Without the brackets of an IPv6 address. */
export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

function isLoopback(host: string): boolean {
  return host === "localhost" || inRange(host, "127.0.0.0", 8) || inRange(host, "::1", 128);
}

function exempts(exemption: string, host: string, port: number): boolean {
  if (exemption === "*") return true;
  const range = /^(.+)\/(\d+)$/.exec(exemption);
  if (range) return inRange(host, range[1]!, Number(range[2]));

  const withPort = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(exemption);
  if (withPort && Number(withPort[3]) !== port) return false;
  const name = withPort ? (withPort[1] ?? withPort[2]!) : exemption;
  if (net.isIP(name)) return inRange(host, name, net.isIPv4(name) ? 32 : 128);
  if (name === "" || net.isIP(host)) return false;
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inRange(host: string, network: string, prefixBits: number): boolean {
  const version = net.isIP(network);
  if (version === 0 || net.isIP(host) !== version || prefixBits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new net.BlockList();
  list.addSubnet(network, prefixBits, family);
  return list.check(host, family);
}
