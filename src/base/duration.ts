const UNIT_MS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;

/** Reads Go's spelling of a duration, such as `1m30s`, as milliseconds. Undefined if it is not one. */
export function parseDurationMs(text: string): number | undefined {
  if (text === "0") return 0;
  let total = 0;
  let length = 0;
  for (const [term, amount, unit] of text.matchAll(TERM)) {
    total += Number(amount) * UNIT_MS[unit!]!;
    length += term.length;
  }
  return length > 0 && length === text.length ? total : undefined;
}

/** Whole seconds in Go's spelling: `0s`, `1m30s`, `2h0m5s`. */
export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}h` : ""}${hours || minutes ? `${minutes}m` : ""}${seconds % 60}s`;
}
