// The same edits go through terraform with the plugin's own writer and through Tandem's, each on a cloud of its own.
import assert from "node:assert/strict";
import { suite, test } from "node:test";
import { APPLY, DESTROY, googleWorld, NEW_PLUGIN, OLD_PLUGIN, VIEWER } from "../support/contention.ts";
import { policyWrites } from "../support/google.ts";
import { needsTools } from "../support/tools.ts";

const ADMIN = "roles/storage.objectAdmin";
const OTHERS = [
  { role: ADMIN, members: ["user:displaced@example.com"] },
  { role: VIEWER, members: ["deleted:user:old@example.com?uid=7", "user:stranger@example.com"] },
  { role: VIEWER, members: ["user:jane@example.com"], condition: { title: "theirs", expression: "true" } },
];

// The plugin spends over 3 s on each change to a bucket, so each resource has its own.
const RESOURCES = [
  ["member", `member = "user:Jane@Example.com"`],
  [
    "member",
    `member = "serviceAccount:Robot@p.iam.gserviceaccount.com"\ncondition {\ntitle = "t"\nexpression = "true"\n}`,
  ],
  ["member", `member = "allUsers"\ncondition {\ntitle = "t"\ndescription = "d \${var.round}"\nexpression = "true"\n}`],
  ["binding", `members = ["user:Jane@Example.com", "group:g\${var.round}@example.com"]`, ADMIN],
  ["binding", `members = ["user:al@example.com"]\ncondition {\ntitle = "t"\nexpression = "true"\n}`],
  ["member", `member = "user:stranger@example.com"`],
];
const IMPORT = `import {
  to = google_storage_bucket_iam_member.r5
  id = "bucket-5 ${VIEWER} user:stranger@example.com"
}`;
const CONFIGURATION = RESOURCES.map(
  ([kind, body, role = VIEWER], index) =>
    `resource "google_storage_bucket_iam_${kind}" "r${index}" {
      bucket = "${index % 2 ? "b/" : ""}bucket-${index}"
      role   = "${role}"
      ${body}
    }\n`,
).join("");

async function history(t, engine, version) {
  const { cloud, deployment } = await googleWorld(t, { engine, version, latencyMs: 0 });
  const buckets = RESOURCES.map((_, index) =>
    cloud.storage.addBucket(`bucket-${index}`, { iamConfiguration: { uniformBucketLevelAccess: { enabled: true } } }),
  );
  for (const bucket of buckets) bucket.setBindings(OTHERS);
  const { ok, terraform, state } = deployment(`variable "round" {}\n${CONFIGURATION}${IMPORT}`);
  const snapshots = [];
  for (const [command, round] of [
    [APPLY, 1],
    [APPLY, 2],
    [[...APPLY, "-refresh-only"], 2],
    [DESTROY, 2],
  ] as const) {
    await ok(...command, `-var=round=${round}`);
    snapshots.push({ policies: buckets.map(({ bindings }) => bindings), resources: state().resources });
    if (engine === "tandem" && command === APPLY)
      await terraform.ok("plan", "-detailed-exitcode", `-var=round=${round}`);
  }
  return { snapshots, agents: new Set(policyWrites(cloud).map(({ headers }) => headers["user-agent"].split("/")[0])) };
}

suite("Tandem's IAM writer beside the plugin's", { ...needsTools, concurrency: true }, () => {
  for (const version of [NEW_PLUGIN, OLD_PLUGIN]) {
    test(`leaves the same policies and state as ${version}, and terraform then plans no changes`, async (t) => {
      const [ours, theirs] = await Promise.all(["tandem", "terraform"].map((engine) => history(t, engine, version)));
      assert.deepEqual([...ours.agents], ["tandem"]);
      assert.deepEqual(ours.snapshots, theirs.snapshots);
    });
  }
});
