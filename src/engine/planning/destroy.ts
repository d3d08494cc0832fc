/** Plans the end of everything in scope. Providers are configured from the refreshed state. */
import { blockId } from "../../base/address.ts";
import type { InstanceAddress, ProviderAddress } from "../../base/address.ts";
import type { InstanceState } from "../../state/state.ts";
import { allSucceed } from "../graph.ts";
import { Ephemerals } from "../run/ephemerals.ts";
import type { Phase } from "../run/phase.ts";
import { prepareProviders } from "../run/prepare-providers.ts";
import type { Scope } from "../run/scope.ts";
import { Subject } from "../run/subject.ts";
import type { Draft } from "./draft.ts";
import { planEnding } from "./leftovers.ts";
import { recover } from "./recovery.ts";

/** Gives the data sources that go too. */
export async function planDestroy(draft: Draft, phase: Phase): Promise<InstanceAddress[]> {
  const { blocks } = phase.runtime.structure.outline;
  const doomed = withDependents(phase, [...draft.instances.values()], draft.scope);
  const managed = doomed.filter(({ address }) => address.mode === "managed");
  const providerOf = ({ address, provider }: InstanceState): ProviderAddress =>
    blocks.get(blockId(address))?.provider ?? provider;

  async function planInstance(instance: InstanceState): Promise<void> {
    const { address } = instance;
    const subject = await Subject.open(phase, address, providerOf(instance), blocks.get(blockId(address)));
    const read = await recover(draft, subject, "ending");
    const { current, deposed = new Map<never, never>() } = draft.instances.get(address.text) ?? {};
    if (current) await planEnding(draft, subject, current, { read, plan: true });
    for (const [key, object] of deposed) await planEnding(draft, subject, object, { read, plan: true, deposed: key });
  }

  const ephemerals = new Ephemerals(phase);
  try {
    await prepareProviders(phase, ephemerals, managed.map(providerOf));
    if (!phase.problems.failed)
      await allSucceed(managed, phase.runtime.clock, (instance) =>
        phase.problems.attempt(() => planInstance(instance)),
      );
  } finally {
    await ephemerals.close();
  }
  draft.drift.length = 0;
  return doomed.map(({ address }) => address).filter(({ mode }) => mode === "data");
}

/** A target cannot be destroyed while something that depends on it stays. */
function withDependents(phase: Phase, instances: readonly InstanceState[], scope: Scope): readonly InstanceState[] {
  if (phase.host.targets.length === 0) return instances;
  const dependenciesOf = ({ current, deposed }: InstanceState): readonly string[] =>
    [current, ...(deposed?.values() ?? [])].flatMap((object) => object?.dependencies ?? []);
  const doomed = new Set(instances.filter(({ address }) => scope.names(address)));
  // Stored dependencies are transitive, so this goes round again only if they were recorded at different times.
  for (let size = 0; size !== doomed.size;) {
    size = doomed.size;
    const ids = new Set(Array.from(doomed, ({ address }) => blockId(address)));
    for (const instance of instances) if (dependenciesOf(instance).some((id) => ids.has(id))) doomed.add(instance);
  }
  return [...doomed];
}
