// Guards against costs that grow faster than the configuration. Work is counted, and never timed.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { createProject } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";
import { blockChain, byCount, bySet, inModules, lifecycle, localChain, partners } from "../support/workloads.ts";

const SMALL = 200;
const FACTOR = 5;
/** Sorting is a little worse than linear, and longer keys take more bytes. */
const SLACK = 1.08;

/** `steps` counts every call, branch and turn of a loop in Tandem's code. What native code copies shows as allocation. */
async function workOf(t, workload) {
  const counter = JSON.stringify(path.join(ROOT, "test/growth/count-work.cjs"));
  const project = createProject(t, workload.files, {
    NODE_OPTIONS: `--require ${counter}`,
    WORK_FILE: "work.json",
    // A snapshot on a timer would make the bytes written depend on the machine's speed.
    TANDEM_LOCK_SNAPSHOT_INTERVAL: "1h",
  });
  const work: Record<string, number>[] = [];
  for (const { args, says } of lifecycle(workload)) {
    assert.ok((await project.tandem.ok(...args)).stdout.includes(says));
    work.push(JSON.parse(project.read("work.json")));
  }
  return work;
}

for (const [shape, generate] of Object.entries({ byCount, bySet, inModules, partners })) {
  test(`${FACTOR} times the instances take ${FACTOR} times the work: ${shape}`, async (t) => {
    const small = await workOf(t, generate(SMALL));
    const large = await workOf(t, generate(SMALL * FACTOR));
    for (const [i, { args }] of lifecycle(generate(SMALL)).entries()) {
      assert.ok(small[i].steps > SMALL * 100 && small[i].bytesWritten > 0, "the counters saw the run");
      for (const [measure, base] of Object.entries(small[i])) {
        const growth = large[i][measure] / base;
        assert.ok(growth <= FACTOR * SLACK, `${args.join(" ")}: ${measure} grew ${growth.toFixed(2)} times`);
      }
    }
  });
}

test("a chain of 5,000 locals does not overflow the stack", async (t) => {
  const { tandem } = createProject(t, localChain(5000).files);
  assert.match((await tandem.ok("apply", "-auto-approve", "-var=v=through")).stdout, /input += "through"[^]*1 added/);
});

// Applying it is left to the benchmark: the state would list 12 million dependencies.
test("a chain of 5,000 blocks does not overflow the stack", async (t) => {
  const { tandem } = createProject(t, blockChain(5000).files);
  assert.match((await tandem.ok("plan")).stdout, /Plan: 5000 to add/);
});
