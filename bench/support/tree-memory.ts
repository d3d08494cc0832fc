// Watches the memory of a process and all its descendants, through Linux's /proc.
import fs from "node:fs";

const SAMPLE_EVERY_MS = 100;

/** Undefined if the process has just ended. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Processes that run one program share its pages, so those count once. */
function residentKiB(top: number): number {
  const processes = fs.readdirSync("/proc").flatMap((pid) => {
    const status = /^\d+$/.test(pid) && unlessGone(() => fs.readFileSync(`/proc/${pid}/status`, "utf8"));
    const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status || "")?.[1] ?? 0);
    return status ? { pid: Number(pid), parent: field("PPid"), field } : [];
  });
  const tree = processes.filter(({ pid }) => pid === top);
  for (const { pid } of tree) tree.push(...processes.filter(({ parent }) => parent === pid));

  let ownKiB = 0;
  const mappedKiB = new Map<number | undefined, number>();
  for (const { pid, field } of tree) {
    const program = unlessGone(() => fs.statSync(`/proc/${pid}/exe`).ino);
    ownKiB += field("RssAnon") + field("RssShmem");
    mappedKiB.set(program, Math.max(mappedKiB.get(program) ?? 0, field("RssFile")));
  }
  return [...mappedKiB.values()].reduce((sum, size) => sum + size, ownKiB);
}

/** Gives the function that stops watching, and tells the peak in MiB. */
export function watchMemory(pid: number): () => number {
  let peakKiB = 0;
  const timer = setInterval(() => (peakKiB = Math.max(peakKiB, residentKiB(pid))), SAMPLE_EVERY_MS);
  return () => {
    clearInterval(timer);
    return peakKiB / 1024;
  };
}
