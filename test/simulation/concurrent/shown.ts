// What a plan told its user, as plain data. Nothing here comes from its footprint.
import type { Plan } from "../../../src/engine/plan.ts";
import { fieldsOf } from "./cloud.ts";
import type { Commit, Fields, View } from "./commit.ts";
import type { Command } from "./run.ts";

export interface ShownChange {
  readonly address: string;
  readonly action: string;
  readonly before?: Fields;
  readonly after?: Partial<Fields>;
}

/** A change to the state alone. An import has no `from`, and a removal no `to`. */
export interface Rebinding {
  readonly id: string;
  readonly from?: string;
  readonly to?: string;
}

export interface Shown {
  readonly commit: Commit;
  readonly mode: string;
  readonly isTargeted: boolean;
  /** No earlier than when it read the state. */
  readonly plannedAt: number;
  /** The objects as it found them, after any moves. */
  readonly prior: View;
  readonly changes: readonly ShownChange[];
  /** The addresses that it found in need of no change. */
  readonly unchanged: readonly string[];
  /** Those that it found changed in the cloud. */
  readonly drifted: readonly string[];
  readonly rebindings: readonly Rebinding[];
  /** The action for each output that changes. */
  readonly outputs: ReadonlyMap<string, string>;
  readonly text: string;
}

const isManaged = ({ address }) => address.mode === "managed";

export function currentIn({ instances }: Plan["prior"]): View {
  const present = [...instances.values()].filter((instance) => isManaged(instance) && instance.current);
  return new Map(present.map(({ address, current }) => [address.text, current!.attributes as never]));
}

/** `stored` is what it was planned from. */
export function shownBy(plan: Plan, { commit, import: asked }: Command, stored: View, plannedAt: number): Shown {
  const prior = currentIn(plan.prior);
  const all = plan.changes.filter(isManaged).map(({ address, action, before, after }) => ({
    address: address.text,
    action,
    before: fieldsOf(before),
    after: fieldsOf(after),
  }));
  const places = new Map(Array.from(stored, ([address, { id }]) => [id, address]));
  const bindings = Array.from(prior, ([to, { id }]) => ({ id, from: places.get(id), to }));
  const rebindings = bindings.filter(({ from, to }) => from !== to);
  const changes = all.filter(({ action }) => action !== "no-op");
  const changedOutputs = plan.outputs.filter(({ action }) => action !== "no-op");
  const outputs = new Map(changedOutputs.map(({ name, action }) => [`output.${name}`, action]));
  const drifted = plan.drift.filter(({ action }) => action !== "no-op").map(({ address }) => address.text);
  const words = [
    ...drifted.map((address) => `drift in ${address}`),
    ...rebindings.map(({ id, to }) => `${id} to ${to}`),
    ...changes.map(({ action, address }) => `${action} ${address}`),
    ...Array.from(outputs, ([name, action]) => `${action} ${name}`),
  ];
  return {
    commit,
    mode: asked ? "import" : plan.mode,
    isTargeted: plan.targets.length > 0,
    plannedAt,
    prior,
    changes,
    unchanged: all.filter(({ action }) => action === "no-op").map(({ address }) => address),
    drifted,
    rebindings,
    outputs,
    text: words.join(", ") || "no changes",
  };
}

/** For a command that makes no plan. */
export function shownOtherwise(commit: Commit, plannedAt: number, known: Partial<Shown>): Shown {
  const nothing = { prior: new Map(), changes: [], unchanged: [], drifted: [], rebindings: [], outputs: new Map() };
  return { commit, mode: "state", isTargeted: true, plannedAt, text: "", ...nothing, ...known };
}

export const shownByRemoval = ({ commit, address }: Command, { id }: Fields, plannedAt: number) =>
  shownOtherwise(commit, plannedAt, { rebindings: [{ id, from: address }] });
