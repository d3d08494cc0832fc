import type { Random } from "./clock.ts";

export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** The pause after failed attempt number `attempt` (from 1). Jitter keeps rivals that collided out of step. */
export function backoffMs({ firstMs, maxMs }: Backoff, attempt: number, random: Random): number {
  const ceiling = Math.min(maxMs, firstMs * 2 ** (attempt - 1));
  return ceiling * (0.5 + random() / 2);
}
