// How Tandem's own cost grows with the configuration. docs/performance.md describes the options.
import { blockChain, byCount, inModules, localChain, partners } from "../test/support/workloads.ts";
import { type Cost, medianCost, timedLifecycle, total } from "./support/measure.ts";
import { readOptions } from "./support/options.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const SHAPES = {
  flat: { generate: byCount, sizes: [10_000, 100_000] },
  modules: { generate: inModules, sizes: [10_000, 100_000] },
  partners: { generate: partners, sizes: [2000, 20_000] },
  "local-chain": { generate: localChain, sizes: [500, 5000] },
  "block-chain": { generate: blockChain, sizes: [500, 5000] },
};

const { only, runs } = readOptions(Object.keys(SHAPES));
heading("Shape", "Size", "Wall", "Growth", "CPU", "Peak memory", "No-op plan", "Its memory", "Load");
for (const name of only) {
  const { generate, sizes } = SHAPES[name];
  let smallest: number | undefined;
  for (const size of sizes) {
    const lifecycles: Cost[][] = [];
    for (let run = 0; run < runs; run++) lifecycles.push(await timedLifecycle("tandem", generate(size)));
    const all = medianCost(lifecycles.map(total));
    const plan = medianCost(lifecycles.map(([, noOp]) => noOp));
    const growth = smallest ? `${(all.wallS / smallest).toFixed(1)}×` : "";
    smallest ??= all.wallS;
    const [peak, planPeak] = [all, plan].map(({ peakMiB }) => `${Math.round(peakMiB)} MiB`);
    row(name, size, seconds(all.wallS), growth, seconds(all.cpuS), peak, seconds(plan.wallS), planPeak, load());
  }
}
