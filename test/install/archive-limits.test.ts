import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import tar from "tar-stream";
import yazl from "yazl";
import { MAX_ARCHIVE_ENTRIES, MAX_UNPACKED_BYTES, unpack } from "../../src/install/archive.ts";
import { tempDir } from "../support/project.ts";
import { zip } from "../support/registry.ts";

/** The first block of a tar file with this one entry. */
async function headerOf(entry) {
  const archive = tar.pack();
  archive.entry(entry).on("error", () => {});
  for await (const chunk of archive) return chunk;
}

function unpacked(t, bytes, format = "tar") {
  const dir = tempDir(t);
  const file = path.join(dir, "archive");
  fs.writeFileSync(file, bytes);
  return unpack({ file, format, name: "archive" }, path.join(dir, "out"), new AbortController().signal);
}

test("an archive that would unpack to too much is refused before its contents are read", async (t) => {
  const header = await headerOf({ name: "big", size: MAX_UNPACKED_BYTES + 1 });
  await assert.rejects(unpacked(t, Buffer.concat([header, Buffer.alloc(2 ** 20)])), /more than 4 GiB/);
});

/** A zip of two small files, each of which claims to unpack to `size` bytes. */
async function zipClaiming(size) {
  const bytes = await zip({ a: "x".repeat(100), b: "x".repeat(100) });
  for (let at = -1; (at = bytes.indexOf("PK\x01\x02", at + 1, "latin1")) >= 0;) bytes.writeUInt32LE(size, at + 24);
  return bytes;
}

test("a zip is held to the sizes that it lists, and refused by their sum before any is unpacked", async (t) => {
  await assert.rejects(unpacked(t, await zipClaiming(10), "zip"), /too many bytes/);
  await assert.rejects(unpacked(t, await zipClaiming(MAX_UNPACKED_BYTES / 2 + 1), "zip"), /more than 4 GiB/);
});

test("a zip with too many entries is refused by its count", async (t) => {
  const archive = new yazl.ZipFile();
  archive.addEmptyDirectory("a");
  archive.end({ forceZip64Format: true });
  const bytes = await buffer(archive.outputStream);
  bytes.writeUInt32LE(MAX_ARCHIVE_ENTRIES + 1, bytes.indexOf("PK\x06\x06", 0, "latin1") + 32);
  await assert.rejects(unpacked(t, bytes, "zip"), /more than 100000 entries/);
});

test("an archive that is empty, or that its decompressor gives up on, is not taken for an empty folder", async (t) => {
  await assert.rejects(unpacked(t, ""), /it is empty/);
  await assert.rejects(unpacked(t, "<html>Please sign in</html>", "bzip2"), /could not decompress it/);
  const whole = execFileSync("bzip2", { input: await headerOf({ name: "a", size: 0 }) });
  await unpacked(t, whole, "bzip2");
  await assert.rejects(unpacked(t, whole.subarray(0, -4), "bzip2"), /could not decompress it/);
});
