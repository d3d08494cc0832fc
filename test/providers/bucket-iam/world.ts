// The real policy writer against the emulator, in virtual time with a round trip of 100 ms.
import { Emulator } from "../../../src/emulator/emulator.ts";
import { PolicyApi } from "../../../src/providers/bucket-iam/api.ts";
import { Arrivals } from "../../../src/providers/bucket-iam/arrivals.ts";
import { Policies } from "../../../src/providers/bucket-iam/policies.ts";
import { emulatedHttp, policyWrites } from "../../support/google.ts";
import { testCall } from "../../support/plugins.ts";
import { seededRandom, virtualClock } from "../../support/virtual-clock.ts";

export const VIEWER = "roles/storage.objectViewer";
export const ADMIN = "roles/storage.objectAdmin";
export const WRITE = { method: "PUT", path: /\/iam/ };

export const user = (name) => `user:${name}@example.com`;
export const users = (count) => Array.from({ length: count }, (_, index) => user(`u${index}`));
export const member = (name, more = {}) => ({
  bucket: "shared",
  role: VIEWER,
  members: [name],
  exclusive: false,
  ...more,
});
export const binding = (members, more = {}) => member("", { members, exclusive: true, ...more });

export function world({ seed = 1, settings = {}, ...options } = {}) {
  const [clock, random] = [virtualClock(), seededRandom(seed)];
  const cloud = new Emulator({ clock, random, latencyMs: 100, ...options });
  const bucket = cloud.storage.addBucket("shared", settings);

  function deployment() {
    const storage = { identity: {}, endpoint: "https://storage.googleapis.com/storage/v1/", headers: {}, timeoutMs: 1 };
    const arrivals = new Arrivals(clock);
    const policies = new Policies({ api: new PolicyApi(emulatedHttp(cloud), storage, clock), arrivals, clock, random });
    const edit =
      (remove) =>
      (grant, call = testCall(), withinMs = 1_200_000) =>
        policies.edit({ grant, remove }, call, withinMs);
    return { policies, arrivals, grant: edit(false), revoke: edit(true) };
  }

  const statuses = () => policyWrites(cloud).map(({ status }) => status);
  return { clock, random, cloud, bucket, deployment, statuses, ...deployment() };
}
