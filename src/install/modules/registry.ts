/** The module registry protocol. */
import { fail } from "../../base/diagnostics.ts";
import { textOf } from "../../base/json-access.ts";
import { isJsonObject } from "../../base/json.ts";
import type { RemoteSource } from "../../base/module-source.ts";
import { compareVersions, type Constraint, newestAllowed, parseVersion } from "../../base/versions.ts";
import { badReply, type Network, parseReply } from "../network.ts";
import { referredSource } from "./getters.ts";

export interface Release {
  readonly version: string;
  readonly source: RemoteSource;
}

/** The newest release that the constraints allow, and where its package is. */
export async function findRelease(
  network: Network,
  { host, name }: { readonly host: string; readonly name: string },
  constraints: readonly Constraint[],
): Promise<Release> {
  const tokenHost = network.registryAt(host);
  const base = (await network.service(tokenHost, "modules.v1")) + name;
  const listing = await network.findJson({ url: `${base}/versions`, tokenHost });
  if (!listing) fail("Module not found", `the registry at ${tokenHost} has no module ${name}.`);
  const module: unknown = Array.isArray(listing.modules) ? listing.modules[0] : undefined;
  if (!isJsonObject(module) || !Array.isArray(module.versions)) badReply(`${base}/versions`, "lists no versions");
  // The registry's own spelling, which may begin with a "v", is the one that its URLs take.
  const versions = module.versions.filter(isJsonObject).flatMap(({ version }) => {
    const parsed = parseVersion(textOf(version));
    return parsed ? { ...parsed, text: textOf(version) } : [];
  });
  const chosen = newestAllowed(versions, constraints);
  if (!chosen) {
    const newest = versions.sort(compareVersions).at(-1);
    const hint = newest ? ` The newest is ${newest.text}.` : "";
    fail("Unresolvable module version constraint", `no version at ${tokenHost} matches the version constraint.${hint}`);
  }

  const url = `${base}/${chosen.text}/download`;
  const response = await network.get({ url, tokenHost });
  const location = response.headers["x-terraform-get"] ?? parseReply(response, url).location;
  return { version: parseVersion(chosen.text)!.text, source: referredSource(location, url) };
}
