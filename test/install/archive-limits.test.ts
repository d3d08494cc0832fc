import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import tar from "tar-stream";
import { MAX_UNPACKED_BYTES, unpack } from "../../src/install/archive.ts";
import { tempDir } from "../support/project.ts";

/** The first block of a tar file with this one entry. */
async function headerOf(entry) {
  const archive = tar.pack();
  archive.entry(entry).on("error", () => {});
  for await (const chunk of archive) return chunk;
}

function unpacked(t, bytes) {
  const dir = tempDir(t);
  const file = path.join(dir, "a.tar");
  fs.writeFileSync(file, bytes);
  return unpack({ file, format: "tar", name: "a.tar" }, path.join(dir, "out"), new AbortController().signal);
}

test("an archive that would unpack to too much is refused before its contents are read", async (t) => {
  const header = await headerOf({ name: "big", size: MAX_UNPACKED_BYTES + 1 });
  await assert.rejects(unpacked(t, Buffer.concat([header, Buffer.alloc(2 ** 20)])), /more than 4 GiB/);
});
