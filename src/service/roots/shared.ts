/** What the roots of one run have in common, so that limits and conflict keys hold across them. */
import { fail } from "../../base/diagnostics.ts";
import type { Scheduler } from "../../engine/scheduling/scheduler.ts";
import type { PackageHashing } from "../../install/context.ts";
import type { Policies } from "../../providers/bucket-iam/policies.ts";
import { SharedPlugins } from "../../providers/plugin/sharing/shared-plugins.ts";
import { Secrets } from "../../values/secrets.ts";
import type { RunContext } from "../context.ts";
import { withScheduler } from "../project.ts";

const DEFAULT_ROOTS_AT_ONCE = 10;

export interface SharedParts {
  readonly scheduler: Scheduler;
  readonly nextId: () => number;
  readonly secrets: Secrets;
  readonly plugins: SharedPlugins;
  readonly bucketPolicies: Map<string, Policies>;
  readonly packageHashing: PackageHashing;
  readonly rootsAtOnce: number;
}

/** The parts then start afresh, since a plugin may remember what a server lacked. */
export async function endRound({ plugins, bucketPolicies }: SharedParts): Promise<void> {
  bucketPolicies.clear();
  await plugins.close();
}

/** Unless `parallelism` is given, the least that any of the settings ask for holds for all. */
export async function withSharedParts<T>(
  context: RunContext,
  roots: readonly RunContext[],
  given: number | undefined,
  work: (shared: SharedParts) => Promise<T>,
): Promise<T> {
  const settings = await Promise.all([context, ...roots].map((one) => one.settings()));
  const limits = settings.flatMap(({ engine }) => engine.parallelism ?? []);
  const parallelism = given ?? (limits.length > 0 ? Math.min(...limits) : undefined);
  const [coordinator, another] = new Set(settings.flatMap((one) => one.coordinator ?? []));
  if (another !== undefined)
    fail(
      "The roots name different coordinators",
      "They share one scheduler, so every tandem.hcl that sets coordinator must agree.",
    );

  return withScheduler(context, { parallelism, coordinator }, (scheduler) => {
    let lastId = 0;
    const shared: SharedParts = {
      scheduler,
      nextId: () => ++lastId,
      secrets: new Secrets(),
      plugins: new SharedPlugins(context.emit),
      bucketPolicies: new Map(),
      packageHashing: new Map(),
      rootsAtOnce: parallelism ?? DEFAULT_ROOTS_AT_ONCE,
    };
    return work(shared).finally(() => endRound(shared));
  });
}
