import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import {
  decodeSource,
  decodeText,
  encodeSource,
  fileError,
  MAX_TEXT_FILE_BYTES,
  readTextFile,
} from "../../src/base/files.ts";
import { tempDir } from "../support/project.ts";

test("a byte order mark is dropped, and other encodings are refused by name", () => {
  assert.equal(decodeText(Buffer.from("\ufeffé = 1"), "a.tf").text, "é = 1");
  for (const bytes of [Buffer.from("\ufeffa = 1", "utf16le"), Buffer.from("a = 1", "utf16le").swap16()]) {
    assert.throws(() => decodeText(bytes, "a.tf"), /a\.tf is encoded as UTF-16/);
  }
  assert.throws(
    () => decodeText(Buffer.from("a = 1\n# café\n", "latin1"), "a.tf"),
    /Line 2 of a\.tf is not valid UTF-8/,
  );
});

test("a configuration file keeps bytes that are not UTF-8, and can be written back unchanged", () => {
  const bytes = Buffer.concat([Buffer.from('a = "é💀" # '), Buffer.from([0xe9, 0x20, 0xed, 0xb2, 0x80])]);
  const { text } = decodeSource(bytes, "a.tf");
  assert.ok(text.startsWith('a = "é💀" # '));
  assert.deepEqual(encodeSource(text), bytes);
});

test("a file past the size limit is refused", (t) => {
  const file = path.join(tempDir(t), "big.tf");
  fs.writeFileSync(file, "");
  fs.truncateSync(file, MAX_TEXT_FILE_BYTES + 1);
  assert.throws(() => readTextFile(file, "big.tf"), /big\.tf is larger than the limit of 64 MiB/);
});

test("a system error names the file and the cause, and a bug stays a bug", (t) => {
  assert.throws(() => readTextFile(tempDir(t), "main.tf"), /Cannot read main\.tf: it is a directory/);
  const full = Object.assign(new Error("write failed"), { code: "ENOSPC" });
  assert.match(String(fileError(full, "write", "state")), /Cannot write state: there is no space left/);
  const bug = new TypeError("not a function");
  assert.equal(fileError(bug, "write", "state"), bug);
});
