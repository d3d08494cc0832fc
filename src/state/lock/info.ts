/** Who holds a lock, in the JSON that Terraform and OpenTofu read and write. */
import { TERRAFORM_VERSION } from "../../base/package.ts";
import { isThisProcessTable, processExists, thisProcess, thisUser } from "./process.ts";
import type { ProcessName } from "./process.ts";

export interface LockInfo {
  readonly id: string;
  readonly operation: string;
  /** Free text that the peers show. Tandem's own facts go here, since a new key would not survive every backend. */
  readonly note: string;
  readonly who: string;
  readonly version: string;
  readonly created: string;
  readonly path: string;
}

export interface TandemHolder {
  /** Infinite for a holder that may not renew. */
  readonly leaseMs: number;
  readonly process?: ProcessName;
  /** How long runs had been queueing for the lock when this one got it. */
  readonly queuedMs: number;
}

const NOTE =
  /^tandem\/1 lease=(?:(\d{1,10})ms|never)(?: pid=([1-9]\d{0,9}) started=(\d+) host=(\w+))?(?: queued=(\d{1,10})ms)?$/;

/** `created` is left for each attempt to fill in. */
export function newLockInfo(id: string, operation: string, path: string, leaseMs: number, anonymous = false): LockInfo {
  const process = anonymous ? undefined : thisProcess();
  const named = process ? ` pid=${process.pid} started=${process.started} host=${process.table}` : "";
  const note = `tandem/1 lease=${Math.ceil(leaseMs)}ms${named}`;
  return {
    id,
    operation,
    note,
    who: anonymous ? "anonymous" : thisUser(),
    version: TERRAFORM_VERSION,
    created: "",
    path,
  };
}

/** What a lock that several runs hold is held for. It names no process, since it outlives the one that took it. */
export const JOINT_OPERATION = "concurrent applies";

export function asJoint(info: LockInfo): LockInfo {
  return { ...info, operation: JOINT_OPERATION, note: info.note.replace(/ pid=.*/, "") };
}

export function withoutExpiry(info: LockInfo): LockInfo {
  return { ...info, note: info.note.replace(/lease=\d+ms/, "lease=never") };
}

export function withQueue(info: LockInfo, queuedMs: number): LockInfo {
  return queuedMs > 0 ? { ...info, note: `${info.note} queued=${Math.ceil(queuedMs)}ms` } : info;
}

/** Undefined for another tool's lock. */
export function tandemHolder(info: LockInfo | undefined): TandemHolder | undefined {
  const match = NOTE.exec(info?.note ?? "");
  if (!match) return undefined;
  const [, lease = Infinity, pid, started = "0", table, queued = 0] = match;
  const process = table ? { pid: Number(pid), started, table } : undefined;
  return { leaseMs: Number(lease), process, queuedMs: Number(queued) };
}

/** Whether the holder's process still exists. Undefined unless it ran where this process can see it. */
export function holderProcessExists(info: LockInfo | undefined): boolean | undefined {
  const process = tandemHolder(info)?.process;
  return process && isThisProcessTable(process) ? processExists(process) : undefined;
}

/** Go drops a fraction's trailing zeros, and OpenTofu can force-unlock only what it would print the same. */
export function goTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.?0*Z$/, "Z");
}

export function formatLockInfo({ id, operation, note, who, version, created, path }: LockInfo): string {
  const fields = { ID: id, Operation: operation, Info: note, Who: who, Version: version, Created: created, Path: path };
  return JSON.stringify(fields).replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}

export function parseLockInfo(text: string): LockInfo | undefined {
  let fields: Record<string, unknown> | null;
  try {
    fields = JSON.parse(text) as Record<string, unknown> | null;
  } catch {
    return undefined;
  }
  // These are shown on a terminal, and anyone who can take the lock can write them.
  const field = (key: string): string =>
    typeof fields?.[key] === "string" ? fields[key].replace(/\p{Cc}/gu, " ") : "";
  if (field("ID") === "") return undefined;
  return {
    id: field("ID"),
    operation: field("Operation"),
    note: field("Info"),
    who: field("Who"),
    version: field("Version"),
    created: field("Created"),
    path: field("Path"),
  };
}
