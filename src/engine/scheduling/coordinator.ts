import type { ConflictKey } from "./key-table.ts";

/** Queues separate runs on the same conflict keys. It is advisory: when it is down it warns, and grants everything. */
export interface Coordinator {
  /** Resolves to the function that frees the keys. Rejects only when `signal` aborts. */
  acquire(
    keys: readonly ConflictKey[],
    signal: AbortSignal,
    onWait: (key: string, behind: string) => void,
  ): Promise<() => void>;
  close(): Promise<void>;
}
