/** Small file operations that several installs may be doing at once. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fail, messageOf, systemCode } from "../base/diagnostics.ts";

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A name beside `target` that nobody else is using, so that renaming it into place is atomic. */
export function stagingPath(target: string): string {
  return path.join(path.dirname(target), `.${path.basename(target)}.${randomUUID()}.tmp`);
}

/** Readers see the old text or the new, never a part. */
export function replaceFile(file: string, text: string): void {
  const staging = stagingPath(file);
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(staging, text);
    fs.renameSync(staging, file);
  } catch (thrown) {
    if (fs.existsSync(staging)) fs.rmSync(staging);
    fail(`Failed to write ${path.basename(file)}`, messageOf(thrown));
  }
}

/** Sorted, and empty when there is no such folder. */
export function listFolder(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch (thrown) {
    if (systemCode(thrown) === "ENOENT" || systemCode(thrown) === "ENOTDIR") return [];
    return fail("Failed to read a folder", messageOf(thrown));
  }
}

/** Follows links. */
export function isFolder(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isDirectory();
}
