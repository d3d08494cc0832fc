/** Names a process so that another on the same machine can prove that it has ended. */
import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import os from "node:os";
import { systemCode } from "../../base/diagnostics.ts";

export interface ProcessName {
  readonly pid: number;
  /** Tells it from a later process with the same id. "0" where the system does not say. */
  readonly started: string;
  /** Stands for the table in which `pid` has its meaning: containers share a kernel, and may share a host name. */
  readonly table: string;
}

const STATE_FIELD = 0;
const START_TIME_FIELD = 19;

function linuxStatus(pid: number): string[] | undefined {
  try {
    const line = readFileSync(`/proc/${pid}/stat`, "latin1");
    return line.slice(line.lastIndexOf(")") + 2).split(" ");
  } catch {
    return undefined;
  }
}

function processTable(): string | undefined {
  const parts = [os.hostname(), String(process.getuid?.())];
  try {
    if (process.platform === "linux") {
      parts.push(readFileSync("/proc/sys/kernel/random/boot_id", "latin1"), readlinkSync("/proc/self/ns/pid"));
    } else {
      const addresses = Object.values(os.networkInterfaces()).flatMap((list) => list?.map(({ mac }) => mac) ?? []);
      parts.push(...[...new Set(addresses)].sort());
    }
  } catch {
    return undefined;
  }
  return createHash("sha256").update(parts.join("\0")).digest("hex").slice(0, 16);
}

export function thisProcess(): ProcessName | undefined {
  const table = processTable();
  if (table === undefined) return undefined;
  return { pid: process.pid, started: linuxStatus(process.pid)?.[START_TIME_FIELD] ?? "0", table };
}

export function thisUser(): string {
  try {
    return `${os.userInfo().username}@${os.hostname()}`;
  } catch {
    // A container's user often has no entry in /etc/passwd.
    return `@${os.hostname()}`;
  }
}

export function isThisProcessTable({ table }: ProcessName): boolean {
  return table === processTable();
}

export function processExists({ pid, started }: ProcessName): boolean {
  const status = linuxStatus(pid);
  if (status) return status[STATE_FIELD] !== "Z" && (started === "0" || status[START_TIME_FIELD] === started);
  try {
    process.kill(pid, 0);
    return true;
  } catch (thrown) {
    return systemCode(thrown) !== "ESRCH";
  }
}
