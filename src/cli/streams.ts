/** Keeps a failure to print from ending a run, and from going unnoticed. */
import fs from "node:fs";
import { systemCode } from "../base/diagnostics.ts";

/** Calls `onLoss` once if output could not be stored. A reader that has gone, such as `head`, wanted no more. */
export function guardStreams(onLoss: (cause: unknown) => void): void {
  const { stdout, stderr } = process;
  let lost = false;
  function failed(cause: unknown): void {
    if (lost || ["EPIPE", "ECONNRESET"].includes(systemCode(cause) ?? "") || stdout.isTTY) return;
    lost = true;
    onLoss(cause);
  }
  stderr.on("error", () => {});
  stdout.on("error", failed);
  // After a plain `fstatSync` of a pipe, Node 20's `require` stops following links, which breaks an install by pnpm.
  if (!fs.fstatSync(stdout.fd, { bigint: true }).isFile()) return;
  // Node takes a short write to a file for a whole one, so `state pull > copy` on a full disk would seem to succeed.
  stdout._write = (chunk: Buffer, _encoding, done): void => {
    try {
      if (!lost) fs.writeFileSync(stdout.fd, chunk);
    } catch (thrown) {
      failed(thrown);
    }
    done();
  };
}
