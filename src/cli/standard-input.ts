import { addAbortSignal } from "node:stream";
import { fail } from "../base/diagnostics.ts";
import type { Context } from "./context.ts";

/** Reads to the end, unless the input passes the limit or the run is interrupted first. */
export async function readStandardInput({ stdin, signal }: Context, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(signal, stdin()) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) fail("Input too large", `It is larger than the limit of ${maxBytes / 2 ** 20} MiB.`);
      chunks.push(chunk);
    }
  } catch (thrown) {
    throw signal.aborted ? signal.reason : thrown;
  }
  return Buffer.concat(chunks);
}
