/** What the backends that keep state elsewhere have in common. */
import path from "node:path";
import { hashOf } from "../../cloud/exchange.ts";
import type { HttpResponse } from "../../cloud/http.ts";
import { StoreError } from "../backend.ts";
import type { BackendSpec, StateStore } from "../backend.ts";
import { keepCopyIn } from "../disk.ts";
import { fileJournals } from "../journal/file-store.ts";

export * from "../../cloud/exchange.ts";
export { cutInto } from "../journal/object-store.ts";

const HTTP_DATE_PRECISION_MS = 1000;

export function lostLock(location: string): StoreError {
  return new StoreError("lost", `The lock on ${location} expired and was taken, or somebody force-unlocked it.`);
}

export function versionConflict(): StoreError {
  return new StoreError("conflict", "The state is not the version that was read.");
}

/** The slash keeps the peers from seeing a workspace. */
export function recordName(stateName: string, name: string): string {
  return `${stateName}.tandem/${name}`;
}

/** How long before a reply something was changed, at the least, with both times from the server's clock. */
export function idleMs(reply: HttpResponse, changed: string | undefined): number | undefined {
  const idle = Date.parse(reply.headers.date ?? "") - Date.parse(changed ?? "") - HTTP_DATE_PRECISION_MS;
  return idle > 0 ? idle : undefined;
}

/** Where this directory keeps its own files about one remote state. `identity` tells that state from any other. */
export function localFolder({ dataDir, type }: BackendSpec, identity: string): string {
  return path.join(dataDir, "tandem-state", `${type}-${hashOf("sha256", identity, "hex").slice(0, 16)}`);
}

export function localParts(spec: BackendSpec, identity: string): Pick<StateStore, "localJournals" | "keepCopy"> {
  return {
    localJournals: fileJournals(localFolder(spec, identity)),
    keepCopy: (name, bytes) => keepCopyIn(spec.cwd, name, bytes),
  };
}
