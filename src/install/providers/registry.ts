/** The provider registry protocol. A package is offered only once its checksum is found in a signed list. */
import { displaySource, OPENTOFU_REGISTRY, type ProviderSource, sourceHost, withoutHost } from "../../base/address.ts";
import { fail } from "../../base/diagnostics.ts";
import { textOf } from "../../base/json-access.ts";
import { isJsonObject } from "../../base/json.ts";
import { parseVersion } from "../../base/versions.ts";
import { badReply, followLink, type Network, type JsonReply } from "../network.ts";
import type { PackageId } from "./layout.ts";
import type { Origin, RemotePackage } from "./origin.ts";
import { signerOf } from "./signature.ts";

export function registry(network: Network): Origin {
  async function ask(source: ProviderSource, what: string): Promise<{ url: string; reply: JsonReply | undefined }> {
    const tokenHost = network.registryAt(sourceHost(source));
    const url = `${await network.service(tokenHost, "providers.v1")}${withoutHost(source)}/${what}`;
    return { url, reply: await network.findJson({ url, tokenHost }) };
  }
  return {
    async versions(source) {
      const { url, reply = { versions: [] } } = await ask(source, "versions");
      if (!Array.isArray(reply.versions)) badReply(url, "lists no versions");
      return reply.versions.filter(isJsonObject).flatMap(({ version }) => parseVersion(textOf(version)) ?? []);
    },
    async locate(id) {
      const { url, reply } = await ask(id.source, `${id.version.text}/download/${id.platform.replace("_", "/")}`);
      return reply && describePackage(network, id, url, reply);
    },
  };
}

async function describePackage(network: Network, id: PackageId, url: string, reply: JsonReply): Promise<RemotePackage> {
  const { protocols, filename, shasum, signing_keys: signingKeys } = reply;
  if (Array.isArray(protocols) && protocols.length > 0 && !protocols.some((one) => /^[56](\.|$)/.test(String(one)))) {
    fail(
      "Incompatible provider version",
      `it speaks plugin protocol ${protocols.join(", ")}, and Tandem needs 5 or 6.`,
    );
  }
  if (typeof shasum !== "string" || typeof filename !== "string") badReply(url, "gave no filename and checksum");
  const archive = { url: followLink(reply.download_url, url, "download_url") };
  const listed = isJsonObject(signingKeys) ? signingKeys.gpg_public_keys : undefined;
  const keys = Array.isArray(listed) ? listed.filter(isJsonObject).map((key) => textOf(key.ascii_armor)) : [];
  // OpenTofu's registry has no key for many community providers, and OpenTofu itself installs those.
  const signed = keys.length > 0 || sourceHost(id.source) !== OPENTOFU_REGISTRY;
  const [sums, signature] = await Promise.all([
    network.get({ url: followLink(reply.shasums_url, url, "shasums_url") }),
    signed ? network.get({ url: followLink(reply.shasums_signature_url, url, "shasums_signature_url") }) : undefined,
  ]);
  const keyId = signature && (await signerOf(sums.body, signature.body, keys));

  const lines = [...sums.body.toString().matchAll(/^([0-9a-f]{64}) [ *](.+?)\r?$/gm)];
  if (!lines.some(([, sum, name]) => name === filename && sum === shasum.toLowerCase())) {
    fail("Checksum mismatch", `the release's list of checksums does not have ${shasum} for ${filename}.`);
  }
  return {
    kind: "remote",
    expected: [`zh:${shasum.toLowerCase()}`],
    vouched: lines.map(([, sum]) => `zh:${sum}`),
    signed,
    authentication: signed ? `signed, key ID ${keyId}` : "verified checksum; the registry has no signing key for it",
    download: (file) => network.download(archive, file, `${displaySource(id.source)} v${id.version.text}`),
  };
}
