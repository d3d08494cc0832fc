/**
 * In one configuration, an object is deleted before those that it uses. Across roots the earlier one would go first, and
 * try to delete a subnet that still has its servers. So a later root's plan is cut in two, and its deletes of such users
 * are applied before any other root. Nothing records which object uses which, so it is told by the texts that they share.
 */
import { blockId } from "../../base/address.ts";
import { append } from "../../base/collections.ts";
import { withObject } from "../../engine/objects/stored.ts";
import type { Change, Plan } from "../../engine/plan.ts";
import type { StateContents } from "../../state/state.ts";
import { stringsIn } from "../../values/strings.ts";
import { nullValue } from "../../values/value.ts";
import { ownTexts } from "./offer.ts";

const deletesFirst = ({ action }: Change): boolean => action === "delete" || action === "delete-create";

/** The texts in a root's stored outputs that are also attributes of objects which it deletes, and so likely name them. */
export function leavingTexts(plan: Plan): string[] {
  if (plan.mode !== "normal") return [];
  const doomed = new Set(plan.changes.filter(deletesFirst).flatMap(({ before }) => ownTexts(before)));
  return plan.outputs.flatMap(({ before }) => stringsIn(before)).filter((text) => doomed.has(text));
}

/** The deletes of the objects that hold one of these texts, and of all that depend on them. */
export function earlyDeletes(plan: Plan, leaving: readonly string[]): Set<Change> {
  // Actions and interrupted changes have their own places in a plan's order.
  if (plan.mode !== "normal" || plan.invocations || plan.doubts.length > 0) return new Set();
  const storedAt = ({ address }: Change) => plan.prior.instances.get(address.text)?.current;
  const goingUsers = new Map<string, Change[]>();
  for (const change of plan.changes) {
    if (!/delete|forget/.test(change.action)) continue;
    for (const id of storedAt(change)?.dependencies ?? []) append(goingUsers, id, change);
  }
  const mayGoFirst = (change: Change): boolean =>
    deletesFirst(change) && change.deposed === undefined && !change.importing && !storedAt(change)?.createBeforeDestroy;
  const heldBack = new Set([...goingUsers].flatMap(([id, users]) => (users.every(mayGoFirst) ? [] : id)));
  const isUser = ({ before }: Change): boolean =>
    stringsIn(before).some((text) => leaving.some((name) => text.includes(name)));

  const early = new Set(
    plan.changes.filter((one) => mayGoFirst(one) && !heldBack.has(blockId(one.address)) && isUser(one)),
  );
  for (const { address, previousAddress = address } of early) {
    for (const id of [blockId(address), blockId(previousAddress)]) {
      for (const user of goingUsers.get(id) ?? []) if (mayGoFirst(user)) early.add(user);
      goingUsers.delete(id);
    }
  }
  return early;
}

/** As a destroy, in which a data source that waits for the apply has its last answer, for any provider that needs it. */
export function firstPart(plan: Plan, early: ReadonlySet<Change>, stored: StateContents): Plan {
  const lastRead = [...stored.instances].filter(([, { address }]) => address.mode === "data");
  return {
    ...plan,
    mode: "destroy",
    changes: Array.from(early, (change) => ({ ...change, action: "delete", after: nullValue(change.after.type) })),
    outputs: [],
    deferred: undefined,
    prior: { ...plan.prior, outputs: stored.outputs, instances: new Map([...lastRead, ...plan.prior.instances]) },
  };
}

/** What is left to do once the `deleted` addresses have no current object. */
export function secondPart(plan: Plan, deleted: ReadonlySet<string>): Plan {
  const instances = new Map(plan.prior.instances);
  for (const text of deleted) {
    const left = withObject(instances.get(text)!, undefined);
    if (left.deposed?.size) instances.set(text, left);
    else instances.delete(text);
  }
  const changes = plan.changes.flatMap((change): Change[] => {
    if (change.deposed !== undefined || !deleted.has(change.address.text)) return [change];
    return change.action === "delete" ? [] : [{ ...change, action: "create", before: nullValue(change.before.type) }];
  });
  return { ...plan, changes, prior: { ...plan.prior, instances } };
}
