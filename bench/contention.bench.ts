// Changes that collide, Tandem beside terraform: the real Google plugin against the emulator, with a round trip of
// 100 ms and GKE operations of 3 s. It takes about ten minutes, nearly all of them terraform's and the plugin's pauses.
// ROW=text runs only the rows whose name holds that text.
import * as scenario from "../test/support/contention.ts";

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
const failures = ({ failed, ms }) => `${failed.length} fail, ${seconds(ms)}`;

const ROWS = [
  {
    name: "2 colliding grants, plugin 3.51.0",
    run: scenario.collidingGrants,
    options: { count: 2, version: scenario.OLD_PLUGIN, giveUpMs: 15_000 },
    show: (result) => (result.hung ? `${result.hung} hangs, ignores Ctrl-C` : failures(result)),
  },
  {
    name: "8 deployments whose first writes collide",
    run: scenario.collidingGrants,
    options: { count: 8 },
    show: failures,
  },
  {
    name: "20 deployments, one write a second, plugin 3.51.0",
    run: scenario.collidingGrants,
    options: { count: 20, writeLimit: true, version: scenario.OLD_PLUGIN },
    show: failures,
    tandemOnly: true,
  },
  ...[20, 200].map((count) => ({
    name: `${count} members: apply, no-op, destroy`,
    run: scenario.manyMembers,
    options: { count },
    show: ({ ms, writes }) => `${seconds(ms)}, ${writes} writes`,
    tandemOnly: count > 20,
  })),
  {
    name: "The last grant removed while another is added",
    run: scenario.lastGrantRemoved,
    show: ({ members, code, ms }) => `${members.length > 0 ? "kept" : "erased"}, exit ${code}, ${seconds(ms)}`,
  },
  {
    name: "A cluster update meets another operation",
    run: scenario.busyCluster,
    show: ({ code, ms }) => `${code === 0 ? "succeeds" : "fails"}, ${seconds(ms)}`,
  },
  { name: "3 deployments change a pool each, plugin 3.51.0", run: scenario.rivalPoolChanges, show: failures },
  ...["cluster", "pool"].map((gkeRule) => ({
    name: `3 pools on 2 clusters, one operation per ${gkeRule}`,
    run: scenario.poolsOnTwoClusters,
    options: { gkeRule },
    show: failures,
  })),
];

async function measure({ run, options, show }, engine) {
  const cleanups = [];
  try {
    return show(await run({ after: (cleanup) => cleanups.push(cleanup) }, { ...options, engine }));
  } finally {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  }
}

const line = (name, theirs, ours) => console.log(`${name.padEnd(52)}${theirs.padEnd(28)}${ours}`);
line("Scenario", "terraform", "Tandem");
for (const row of ROWS.filter(({ name }) => name.includes(process.env.ROW ?? ""))) {
  line(row.name, row.tandemOnly ? "not run" : await measure(row, "terraform"), await measure(row, "tandem"));
}
