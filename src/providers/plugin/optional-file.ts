/** Files that a run can do without, such as caches and traces: failing to write one is never an error. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/** Replaces a private file in one step, and says whether it could. */
export function writeIfPossible(file: string, content: string | Buffer): boolean {
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(draft, content, { mode: 0o600, flag: "wx" });
    fs.renameSync(draft, file);
    return true;
  } catch {
    removeIfPossible(draft);
    return false;
  }
}

export function removeIfPossible(file: string): void {
  try {
    fs.unlinkSync(file);
  } catch {
    // It is absent, or not ours to remove.
  }
}
