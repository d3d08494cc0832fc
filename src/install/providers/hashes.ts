/** The two hash schemes of a lock file: `zh:` of a zip, and `h1:` of what it unpacks to. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileError } from "../../base/files.ts";
import { compareStrings } from "../../base/text.ts";

const CHUNK_BYTES = 1024 * 1024;

export async function digestFile(file: string, algorithm = "sha256"): Promise<string> {
  const hash = createHash(algorithm);
  try {
    for await (const chunk of fs.createReadStream(file, { highWaterMark: CHUNK_BYTES })) hash.update(chunk as Buffer);
  } catch (thrown) {
    throw fileError(thrown, "read", file);
  }
  return hash.digest("hex");
}

export async function hashZip(file: string): Promise<string> {
  return `zh:${await digestFile(file)}`;
}

export function packageFiles(folder: string, prefix = ""): string[] {
  return fs
    .readdirSync(path.join(folder, prefix), { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() ? packageFiles(folder, `${prefix}${entry.name}/`) : prefix + entry.name))
    .sort(compareStrings);
}

export async function hashFiles(folder: string, names: readonly string[]): Promise<string> {
  const hash = createHash("sha256");
  for (const name of names) hash.update(`${await digestFile(path.join(folder, name))}  ${name}\n`);
  return `h1:${hash.digest("base64")}`;
}

/** Changes whenever one of the files does: the change time cannot be set back. */
export function identifyFiles(folder: string, names: readonly string[]): string {
  const hash = createHash("sha256");
  for (const name of names) {
    const { dev, ino, size, mtimeNs, ctimeNs } = fs.statSync(path.join(folder, name), { bigint: true });
    hash.update(`${name}\0${dev} ${ino} ${size} ${mtimeNs} ${ctimeNs}\n`);
  }
  return hash.digest("hex");
}
