// Lets the tour and the benchmarks use the set-up that is written for tests, which ends through `t.after`.

export function cleanupScope() {
  const cleanups: (() => unknown)[] = [];
  return {
    after: (cleanup) => void cleanups.push(cleanup),
    async close() {
      while (cleanups.length > 0) await cleanups.pop()!();
    },
  };
}

export async function withCleanup<T>(work: (t) => Promise<T>): Promise<T> {
  const scope = cleanupScope();
  try {
    return await work(scope);
  } finally {
    await scope.close();
  }
}
