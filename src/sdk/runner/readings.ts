import type { Readings } from "../recording.ts";

const MAX_READINGS = 100_000;

/**
 * Notes what `Date` and `Math.random` give the program. With `replay`, gives the same again for as long as it lasts.
 * Returns the function that ends both.
 */
export function recordReadings(replay: Readings | undefined): () => Readings {
  const noted: Readings = { times: [], randoms: [] };
  let recording = true;
  function tap(kind: keyof Readings, read: () => number): () => number {
    return () => {
      const log = noted[kind];
      if (!recording || log.length >= MAX_READINGS) return read();
      log.push(replay?.[kind][log.length] ?? read());
      return log.at(-1)!;
    };
  }

  const now = tap("times", Date.now);
  Math.random = tap("randoms", Math.random);
  Date.now = now;
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    apply: (Real) => new Real(now()).toString(),
    construct: (Real, args, Derived) => Reflect.construct(Real, args.length > 0 ? args : [now()], Derived) as Date,
  });
  return () => {
    recording = false;
    return noted;
  };
}
