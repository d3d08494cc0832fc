// The events of a troubled apply, played on any clock: a held lock, a queue, retries, a crash and long operations.
import type { Clock } from "../../src/base/clock.ts";
import type { Emit, Step, StepAction, WaitReason } from "../../src/base/events.ts";
import { parseInstanceAddress } from "../../src/hcl/addresses.ts";

export const LOCK_HOLDER = "ci@runner-7 (apply since 2026-01-01T00:00:00Z)";
export const NETWORK_KEY = "projects/shop/networks/main/peerings";

type Stage = readonly [seconds: number, reason?: WaitReason];

export function stepAt(id: number, address: string, action: StepAction = "create"): Step {
  return { id, address: parseInstanceAddress(address), action };
}

export async function playTroubledApply(emit: Emit, clock: Clock) {
  emit({ type: "lock-waiting", holder: LOCK_HOLDER });
  await clock.sleep(9000);
  emit({ type: "lock-acquired" });
  emit({ type: "phase", phase: "apply" });

  const done: Promise<void>[] = [];
  function add(address: string, needs: number[], stages: Stage[], action?: StepAction) {
    const barrier = done.push(Promise.all(needs.map((id) => done[id]!)).then(() => clock.nextTurn())) - 1;
    const step = stepAt(done.length, address, action);
    emit({ type: "barrier", id: barrier, label: address, after: needs });
    emit({ type: "step-queued", step, after: [barrier] });
    done.push(done[barrier]!.then(() => perform(step, stages)));
    return step.id;
  }
  async function perform(step: Step, stages: Stage[]) {
    let started = false;
    for (const [seconds, reason] of stages) {
      if (reason?.kind === "retry" && reason.why === "crash") {
        emit({ type: "provider-crashed", provider: "registry.terraform.io/hashicorp/google", cause: reason.cause });
      }
      if (reason) emit({ type: "step-waiting", step, reason });
      else emit({ type: started ? "step-resumed" : "step-started", step });
      started ||= !reason;
      await clock.sleep(seconds * 1000);
    }
    emit({ type: "step-finished", step, result: "done", objectId: step.address.name });
  }
  const operation = (seconds, name): Stage[] => [[2], [seconds, { kind: "operation", name }], [1]];
  const retry = (seconds, why, attempt, cause): Stage => [
    seconds,
    { kind: "retry", why, attempt, delayMs: seconds * 1000, cause },
  ];

  const network = add("google_compute_network.main", [], operation(11, "op-41c7"));
  const bucket = add("google_storage_bucket.assets", [], [[5]], "update");
  const etag = "412 the bucket's policy was changed by someone else";
  add(
    "google_storage_bucket_iam_member.reader",
    [bucket],
    [[3], retry(4, "conflict", 2, etag), [3], retry(9, "conflict", 3, etag), [3]],
  );
  add("google_pubsub_topic.orders", [], [[6], retry(3, "crash", 2, "panic: concurrent map writes"), [7]]);
  add("google_compute_address.old", [], operation(17, "op-09be"), "delete");
  const peerings = ["api", "batch", "data", "edge"].map((name, i) => {
    const turn: Stage[] = i > 0 ? [[i * 9, { kind: "conflict-key", key: NETWORK_KEY, behind: "api" }]] : [];
    return add(`google_compute_network_peering.to["${name}"]`, [network], [...turn, ...operation(6, `op-77a${i}`)]);
  });
  const database = add("module.db.google_sql_database_instance.main", [peerings[3]!], operation(34, "op-d210"));
  const user = add("module.db.google_sql_user.app", [database], [[6]]);
  add("google_cloud_run_v2_service.shop", [user, bucket], operation(10, "op-5f33"));
  await Promise.all(done);
}
