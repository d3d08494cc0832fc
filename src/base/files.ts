/** Reads text files as people save them, and explains file-system failures. */
import { isUtf8 } from "node:buffer";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { DiagnosticError, error, fail, messageOf, systemCode } from "./diagnostics.ts";
import type { SourceFile } from "./source.ts";

const MIB = 1024 * 1024;
export const MAX_TEXT_FILE_BYTES = 64 * MIB;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist",
  ENOSPC: "there is no space left on the disk",
  EDQUOT: "the disk quota is used up",
  EFBIG: "the file would be larger than the system allows",
  EACCES: "permission was denied",
  EPERM: "the operation is not permitted",
  EROFS: "the file system is read-only",
  EISDIR: "it is a directory",
  ENOTDIR: "part of the path is not a directory",
  EEXIST: "something with that name already exists",
  ELOOP: "the path has a loop of symbolic links",
  ENAMETOOLONG: "the name is too long",
  EMFILE: "too many files are open",
  ENFILE: "too many files are open",
  EIO: "the device reported an input/output error",
};

/** `throw fileError(thrown, "write", path)`. An error that did not come from the system is returned as it is. */
export function fileError(thrown: unknown, action: string, name: string, summary?: string): unknown {
  const code = systemCode(thrown);
  if (code === undefined || !/^E[A-Z0-9]+$/.test(code)) return thrown;
  const cause = CAUSES[code] ? `${CAUSES[code]} (${code})` : messageOf(thrown);
  return new DiagnosticError([error(summary ?? `Failed to ${action} file`, `Cannot ${action} ${name}: ${cause}.`)]);
}

function refuseSize(name: string, maxBytes: number): never {
  fail("File too large", `${name} is larger than the limit of ${Math.floor(maxBytes / MIB)} MiB.`);
}

/** Undefined past the limit, even when the size is not known beforehand, as with a pipe. Throws as `fs` does. */
export function readUpTo(path: string, maxBytes: number): Buffer | undefined {
  const descriptor = openSync(path, "r");
  try {
    const { size } = fstatSync(descriptor);
    if (size > maxBytes) return undefined;
    let buffer = Buffer.allocUnsafe(size + 1);
    for (let length = 0; ;) {
      const count = readSync(descriptor, buffer, length, buffer.length - length, null);
      if (count === 0) return buffer.subarray(0, length);
      length += count;
      if (length > maxBytes) return undefined;
      if (length === buffer.length) buffer = Buffer.concat([buffer], Math.min(maxBytes + 1, length * 2 + MIB));
    }
  } finally {
    closeSync(descriptor);
  }
}

export function readBytes(path: string, name: string = path, maxBytes: number = MAX_TEXT_FILE_BYTES): Buffer {
  try {
    return readUpTo(path, maxBytes) ?? refuseSize(name, maxBytes);
  } catch (thrown) {
    throw fileError(thrown, "read", name);
  }
}

function looksLikeUtf16([a, b, c, d]: Uint8Array): boolean {
  if ((a === 0xff && b === 0xfe) || (a === 0xfe && b === 0xff)) return true;
  return d !== undefined && ((a !== 0 && b === 0 && c !== 0 && d === 0) || (a === 0 && b !== 0 && c === 0 && d !== 0));
}

function firstInvalidLine(bytes: Uint8Array): number {
  for (let line = 1, start = 0; ; line++) {
    const end = bytes.indexOf(0x0a, start);
    if (end < 0 || !isUtf8(bytes.subarray(start, end))) return line;
    start = end + 1;
  }
}

function refuseUnreadable(bytes: Uint8Array, name: string, maxBytes: number): void {
  if (bytes.length > maxBytes) refuseSize(name, maxBytes);
  if (looksLikeUtf16(bytes)) {
    fail(
      "Invalid character encoding",
      `${name} is encoded as UTF-16, but it must be UTF-8. Windows PowerShell writes UTF-16 when output is ` +
        "redirected with >. Save the file as UTF-8, for example with Set-Content -Encoding utf8.",
    );
  }
}

/** Decodes UTF-8 and drops a leading byte order mark. Any other encoding is refused by name. */
export function decodeText(bytes: Uint8Array, name: string, maxBytes: number = MAX_TEXT_FILE_BYTES): SourceFile {
  refuseUnreadable(bytes, name, maxBytes);
  if (!isUtf8(bytes)) {
    fail(
      "Invalid character encoding",
      `Line ${firstInvalidLine(bytes)} of ${name} is not valid UTF-8. The file may be in an older encoding ` +
        "such as Windows-1252. Save it as UTF-8.",
    );
  }
  return { name, text: new TextDecoder().decode(bytes) };
}

/** Stands for a byte that is not UTF-8. No decoded text can hold a surrogate on its own. */
export const STRAY_BYTE = /([\udc80-\udcff])/u;
const STRAY_BASE = 0xdc00;
const MULTIBYTE_OR_STRAY = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/**
 * Decodes a file that will be parsed as HCL. Terraform accepts any bytes in a comment, so here those that are not
 * UTF-8 become `STRAY_BYTE`, and the parser refuses them where they matter.
 */
export function decodeSource(bytes: Uint8Array, name: string): SourceFile {
  if (isUtf8(bytes)) return decodeText(bytes, name);
  refuseUnreadable(bytes, name, MAX_TEXT_FILE_BYTES);
  const text = Buffer.from(bytes)
    .toString("latin1")
    .replace(MULTIBYTE_OR_STRAY, (match) => {
      const sequence = Buffer.from(match, "latin1");
      return isUtf8(sequence)
        ? sequence.toString()
        : String.fromCharCode(...Array.from(sequence, (byte) => STRAY_BASE + byte));
    });
  return { name, text: text.replace(/^\ufeff/, "") };
}

/** The reverse of `decodeSource`, without the byte order mark. */
export function encodeSource(text: string): Buffer {
  const parts = text.split(STRAY_BYTE);
  return Buffer.concat(
    parts.map((part, i) => (i % 2 ? Buffer.of(part.charCodeAt(0) - STRAY_BASE) : Buffer.from(part))),
  );
}

/** For a file that will be parsed as HCL. */
export function readTextFile(path: string, name: string = path): SourceFile {
  return decodeSource(readBytes(path, name), name);
}
