/** Plans the end of objects that nothing declares any more: orphans, and those deposed by a replacement. */
import {
  formatModule,
  formatProvider,
  type InstanceAddress,
  type ProviderAddress,
  providerBlockOf,
} from "../../base/address.ts";
import { fail } from "../../base/diagnostics.ts";
import type { InstanceState, StoredObject } from "../../state/state.ts";
import { absentObject, planDelete } from "../objects/diff.ts";
import type { Reason } from "../plan.ts";
import type { Block, Outline, Removal } from "../program.ts";
import { poolKey } from "../run/provider-pool.ts";
import type { ResourceInstance } from "../run/resource-instance.ts";
import { withRetries } from "../run/retry.ts";
import { mayContain } from "../run/targeting.ts";
import type { Draft } from "./draft.ts";
import { cannotBeDestroyed } from "./managed.ts";
import { keepFound, noteDrift, readApart, refreshStored } from "./refresh.ts";

export interface Deletion {
  readonly deposed?: string;
  readonly read: boolean;
  /** With false, the object is only brought up to date. */
  readonly plan: boolean;
  readonly reason?: Reason;
}

/** The `removed` block that covers an address. Of several, one that keeps the object wins. */
export function removalOf(outline: Outline, address: InstanceAddress): Removal | undefined {
  const removals = outline.removals.filter(({ from }) => mayContain(from, address));
  return removals.find(({ destroy }) => !destroy) ?? removals.find(({ from }) => from.resource) ?? removals[0];
}

export function refuseIfUnread({ unread }: Outline, address: InstanceAddress): void {
  const range = unread.find(({ pattern }) => mayContain(pattern, address))?.range;
  if (!range) return;
  const detail =
    `The state holds ${address.text}, and the .tf files do not declare it. OpenTofu reads ${range.source.name} in ` +
    "place of its twin, and may have made the object from there, so Tandem will not destroy it. " +
    "Make the .tf file say the same, or set dialect in tandem.hcl or TANDEM_DIALECT.";
  fail("Unsupported feature: .tofu files", detail, range);
}

/** A stored key means nothing to another provider block than the one it was stored for. */
export function refuseOtherProvider({ address, provider }: InstanceState, block: Block): void {
  if (poolKey(providerBlockOf(provider)) === poolKey(block.provider)) return;
  const detail =
    `${address.text} has an object to delete that was made through ${formatProvider(provider)}, and its block now ` +
    `uses ${formatProvider(block.provider)}. Make the two changes one after the other.`;
  fail("Unable to use fallback provider from state", detail);
}

/** Of a provider with `for_each`, that is the instance with `key`, or else the one that the state remembers. */
export function providerToDelete(instance: InstanceState, block?: Block, key?: string): ProviderAddress {
  if (!block?.providerKeyed) return block?.provider ?? instance.provider;
  if (instance.deposed?.size) refuseOtherProvider(instance, block);
  return { ...block.provider, key: key ?? instance.provider.key };
}

/** Why OpenTofu's reading of `destroy = false` keeps an object, if it does. */
function skipReason(block: Block | undefined, stored: StoredObject, removal: Removal | undefined): Reason | undefined {
  if (block?.skipDestroy)
    return block.skipDestroy === "stored" ? "forgot_because_lifecycle_destroy_in_config" : undefined;
  return stored.skipDestroy && !removal?.insists ? "forgot_because_lifecycle_destroy_in_state" : undefined;
}

export async function planDeletion(
  draft: Draft,
  resource: ResourceInstance,
  stored: StoredObject,
  deletion: Deletion,
): Promise<void> {
  const { deposed, plan, reason } = deletion;
  const { phase, block, address } = resource;
  const removal =
    block || draft.options.mode === "destroy" ? undefined : removalOf(phase.runtime.graph.outline, address);
  const skipped = skipReason(block, stored, removal);
  const forget = removal?.destroy === false || block?.skipDestroy !== undefined || skipped !== undefined;

  const read = deletion.read && !forget;
  const fresh = read ? await readApart(draft, resource, stored, deposed) : undefined;
  const { refreshed, kept } = await withRetries(resource, {}, async (call) => {
    const refreshed = fresh ?? (await refreshStored(draft, resource, stored, call, { read, deposed }));
    const kept = plan && !forget && refreshed.found ? await planDelete(resource, refreshed.found, call) : undefined;
    return { refreshed, kept };
  });
  const { found } = refreshed;
  // A destroy has just stored what its refresh found.
  if (!found || found !== draft.loaded.get(stored)) keepFound(draft, resource, found, stored, deposed);
  if (deposed === undefined) noteDrift(draft, resource, refreshed);
  if (!plan || !found) return;

  draft.add({
    address,
    deposed,
    provider: resource.providerAddress,
    action: forget ? "forget" : "delete",
    reason: skipped ?? reason,
    before: found.value,
    after: absentObject(resource).value,
    beforeIdentity: found.identity,
    afterIdentity: kept?.identity,
    private: kept?.private ?? found.private,
  });
  if (!forget && deposed === undefined && (await resource.preventsDestroy()))
    resource.fail(cannotBeDestroyed(resource));
}

/** `modules` are the module instances in which the block is still declared. */
export function orphanReason(draft: Draft, { block, address }: ResourceInstance, modules: ReadonlySet<string>): Reason {
  if (!block) return draft.originOf(address) ? "delete_because_no_move_target" : "delete_because_no_resource_config";
  if (!modules.has(formatModule(address.module))) return "delete_because_no_module";
  if (block.repetition === "count" && typeof address.key === "number") return "delete_because_count_index";
  if (block.repetition === "for_each" && typeof address.key === "string") return "delete_because_each_key";
  if (block.repetition === "enabled" && address.key === undefined) return "delete_because_enabled_false";
  return "delete_because_wrong_repetition";
}
