/** The two hash schemes of a lock file: `zh:` of a zip, and `h1:` of what it unpacks to. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileError } from "../../base/files.ts";
import { compareStrings } from "../../base/text.ts";

const CHUNK_BYTES = 1024 * 1024;

/** Reads one chunk while it hashes another. A stream would take fresh memory for each, which costs as much again. */
async function* chunksOf(file: string): AsyncIterable<Buffer> {
  const handle = await fs.promises.open(file);
  try {
    const buffers = [Buffer.allocUnsafe(CHUNK_BYTES), Buffer.allocUnsafe(CHUNK_BYTES)];
    const readNext = () => handle.read(buffers.reverse()[0]!, 0, CHUNK_BYTES);
    for (let read = await readNext(); read.bytesRead > 0;) {
      const next = readNext();
      yield read.buffer.subarray(0, read.bytesRead);
      read = await next;
    }
  } finally {
    await handle.close();
  }
}

export async function digestFile(file: string, algorithm = "sha256"): Promise<string> {
  const hash = createHash(algorithm);
  try {
    for await (const chunk of chunksOf(file)) hash.update(chunk);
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
