import type { Clock } from "../../base/clock.ts";
import type { Holder, StateLock } from "../backend.ts";
import { holderProcessExists, tandemHolder } from "./info.ts";

export type HolderVerdict =
  | "alive"
  | "dead"
  /** It gives no sign of life, and never will. Its age proves nothing. */
  | "unknown"
  /** Within a lease period it will have renewed or expired. */
  | "undecided";

/** Judges a holder from successive looks at the lock. It never compares the clocks of two machines. */
export class HolderWatch {
  readonly #expiry: StateLock["expiry"];
  readonly #clock: Clock;
  #last?: Holder;
  #unchangedSince = 0;
  #seenToRenew = false;

  constructor(lock: Pick<StateLock, "expiry">, clock: Clock) {
    this.#expiry = lock.expiry;
    this.#clock = clock;
  }

  judge(holder: Holder): HolderVerdict {
    const sameHolder = this.#last?.id === holder.id;
    if (!sameHolder || this.#last?.beat !== holder.beat) {
      this.#seenToRenew = sameHolder;
      this.#unchangedSince = this.#clock.elapsed();
    }
    this.#last = holder;
    this.#unchangedSince = Math.min(this.#unchangedSince, this.#clock.elapsed() - (holder.idleMs ?? 0));

    if (holder.liveness) return holder.liveness;
    const tandem = tandemHolder(holder.info);
    if (!tandem || this.#expiry === "never") return "unknown";
    const exists = holderProcessExists(holder.info);
    if (exists === false) return "dead";
    if (tandem.leaseMs === Infinity) return exists ? "alive" : "unknown";
    const silentMs = this.#clock.elapsed() - this.#unchangedSince;
    if (this.#expiry === "heartbeat" && silentMs >= tandem.leaseMs) return "dead";
    // A store that has not expired a lease after twice its period has been getting renewals.
    return this.#seenToRenew || silentMs >= 2 * tandem.leaseMs ? "alive" : "undecided";
  }
}

export function describeHolder({ id, info }: Holder, noun: "lock" | "run" = "lock"): string {
  if (!info) return id ? `an unnamed run (lock ${id})` : "an unnamed run";
  return `${info.who} (${info.operation.replace(/^OperationType/, "").toLowerCase()} since ${info.created}, ${noun} ${id})`;
}

export function formatHolder({ id, info }: Holder): string {
  const rows = {
    ID: id,
    Path: info?.path,
    Operation: info?.operation,
    Who: info?.who,
    Version: info?.version,
    Created: info?.created,
    Info: info?.note,
  };
  return formatRows("Lock Info:", rows);
}

export function formatRows(title: string, rows: Readonly<Record<string, string | undefined>>): string {
  const lines = Object.entries(rows).filter(([, text]) => text);
  return [title, ...lines.map(([label, text]) => `  ${`${label}:`.padEnd(11)}${text}`)].join("\n");
}
