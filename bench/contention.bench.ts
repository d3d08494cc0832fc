// Changes that collide, Tandem beside terraform: the real Google plugin against the emulator, with a round trip of
// 100 ms and GKE operations of 3 s. It takes about ten minutes, nearly all of them terraform's and the plugin's pauses.
// ROW=text runs only the rows whose name holds that text.
import { withCleanup } from "../test/support/cleanup.ts";
import * as scenario from "../test/support/contention.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const failures = ({ failed, ms }) => `${failed.length} fail, ${seconds(ms / 1000)}`;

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
    show: ({ ms, writes }) => `${seconds(ms / 1000)}, ${writes} writes`,
    tandemOnly: count > 20,
  })),
  {
    name: "The last grant removed while another is added",
    run: scenario.lastGrantRemoved,
    show: ({ members, code, ms }) => `${members.length > 0 ? "kept" : "erased"}, exit ${code}, ${seconds(ms / 1000)}`,
  },
  {
    name: "A cluster update meets another operation",
    run: scenario.busyCluster,
    show: ({ code, ms }) => `${code === 0 ? "succeeds" : "fails"}, ${seconds(ms / 1000)}`,
  },
  { name: "3 deployments change a pool each, plugin 3.51.0", run: scenario.rivalPoolChanges, show: failures },
  ...["cluster", "pool"].map((gkeRule) => ({
    name: `3 pools on 2 clusters, one operation per ${gkeRule}`,
    run: scenario.poolsOnTwoClusters,
    options: { gkeRule },
    show: failures,
  })),
];

const measure = ({ run, options, show }, engine) =>
  withCleanup(async (t) => show(await run(t, { ...options, engine })));

heading("Scenario", "terraform", "Tandem", "Load");
for (const entry of ROWS.filter(({ name }) => name.includes(process.env.ROW ?? ""))) {
  const theirs = entry.tandemOnly ? "not run" : await measure(entry, "terraform");
  row(entry.name, theirs, await measure(entry, "tandem"), load());
}
