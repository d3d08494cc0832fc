/** What both kinds of saved plan share: a line that gives the format's version, then gzipped JSON. */
import { gunzipSync } from "node:zlib";
import { fail, systemCode } from "../base/diagnostics.ts";
import { TANDEM_VERSION } from "../base/package.ts";

export const MAX_PLAN_MIB = 500;
export const MAX_PLAN_BYTES = MAX_PLAN_MIB * 2 ** 20;

export function refusePlanFile(name: string, detail: string): never {
  fail(`Failed to load "${name}" as a plan file`, detail);
}

/** `header` is the first line, with the version as its group. Gzip's checksum vouches for the shape of what follows. */
export function unpackPlan(bytes: Buffer, name: string, header: RegExpExecArray, newestVersion: number): unknown {
  const [line, version] = header;
  if (Number(version) > newestVersion)
    refusePlanFile(name, `It has format ${version}, from a newer Tandem than ${TANDEM_VERSION}.`);
  try {
    return JSON.parse(gunzipSync(bytes.subarray(line.length), { maxOutputLength: MAX_PLAN_BYTES }).toString());
  } catch (thrown) {
    if (systemCode(thrown) === "ERR_BUFFER_TOO_LARGE")
      refusePlanFile(name, `Unpacked, it passes the limit of ${MAX_PLAN_MIB} MiB.`);
    return refusePlanFile(name, "It is damaged or incomplete. Plan again.");
  }
}
