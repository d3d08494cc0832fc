/**
 * Accounts for the changes that an earlier run began and did not see end.
 *
 * An update or delete needs only a refresh, after which the plan shows what is left of it. A create is the hard
 * case: nothing in the state names its object, so it is recovered by its provider, known to be safe to repeat, or
 * left in doubt for the user.
 */
import { hasErrors, warning } from "../../base/diagnostics.ts";
import type { Outcome } from "../../providers/provider.ts";
import { Whereabouts } from "../../state/journal/whereabouts.ts";
import type { OpenIntent } from "../../state/recorder.ts";
import { putInstance } from "../../state/state.ts";
import type { StoredObject } from "../../state/state.ts";
import { nullWriteOnly } from "../../values/block.ts";
import { identical } from "../../values/equality.ts";
import { unknownAsNull } from "../../values/transform.ts";
import { unmarkDeep } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { createInDoubt, INTERRUPTED_EARLIER } from "../in-doubt.ts";
import { absentObject, diffObject } from "../objects/diff.ts";
import { decodeStored, store, withObject } from "../objects/stored.ts";
import { newDeposedKey, storable, withCreated } from "../run/outcome.ts";
import { asWarnings } from "../run/problems.ts";
import type { Subject } from "../run/subject.ts";
import type { Draft } from "./draft.ts";
import { refreshStored } from "./refresh.ts";

const OVERRULED = "-retry-in-doubt says that it left nothing behind.";

/** What the run has in mind for an address. */
export type Prospect = "declared" | "imported" | "ending";

/** Resolves to whether there was anything to account for, in which case the object must be refreshed. */
export async function recover(draft: Draft, subject: Subject, prospect: Prospect): Promise<boolean> {
  const intents = draft.intents.get(subject.address);
  if (!intents) return false;
  draft.intents.delete(subject.address);
  for (const intent of intents) {
    const found = await investigate(draft, subject, intent, prospect);
    const repeated = found === undefined && prospect === "declared" && (await isRepeated(draft, subject, intent));
    // Nobody is asked about an upsert that is repeated, so the flag cannot vouch for it.
    const finding = found ?? (draft.options.retryInDoubt && !repeated ? OVERRULED : undefined);
    if (finding === undefined) draft.doubts.push({ intent: intent.id, address: subject.instance, repeated });
    else draft.settledIntents.push(intent.id);

    const detail = repeated ? "It may have taken effect. Repeating it overwrites the same object." : finding;
    const summary = `The ${intent.action} of ${subject.address} was interrupted in an earlier run`;
    subject.warn(
      detail === undefined
        ? createInDoubt("warning", subject.instance, INTERRUPTED_EARLIER)
        : { ...warning(summary, detail), code: "interrupted-change" },
    );
  }
  return true;
}

/** Whether this plan sends the very same upsert again. One with other values may name another object. */
async function isRepeated(draft: Draft, subject: Subject, { planned }: OpenIntent): Promise<boolean> {
  const sent = subject.rules.repeatableCreate === "upsert" && planned && decodeStored(planned, subject.schema);
  if (!sent || (draft.options.mode ?? "normal") !== "normal") return false;
  const diff = await subject.perform({}, async (call) => diffObject(subject, undefined, await subject.desired(), call));
  const toSend = nullWriteOnly(subject.schema.block, unknownAsNull(diff.planned.value));
  return identical(unmarkDeep(sent), unmarkDeep(toSend));
}

/** Says what became of the change, or gives undefined if nobody can tell. */
async function investigate(
  draft: Draft,
  subject: Subject,
  intent: OpenIntent,
  prospect: Prospect,
): Promise<string | undefined> {
  const importing = prospect === "imported";
  if (intent.echoes !== undefined) return investigateEcho(draft, subject, intent, prospect);
  const instance = draft.instances.get(subject.address);
  const replacing = intent.deposed !== undefined && !instance?.deposed?.has(intent.deposed);
  if (
    intent.action === "create" &&
    instance?.current &&
    !replacing &&
    (await exists(draft, subject, instance.current))
  ) {
    return instance.current.tainted
      ? "The object was made, but its provisioners may not have finished, so it is tainted."
      : "The state has an object at this address by now.";
  }

  const planned = plannedBy(intent, subject);
  const outcome = await askProvider(draft, subject, intent, subject.guard(planned), prospect);
  if (outcome?.kind === "unknown") {
    // The provider could tell later, as when an operation is still running. Only the user can overrule that.
    if (!draft.options.retryInDoubt && !importing && hasErrors(outcome.diagnostics))
      subject.fail(...outcome.diagnostics);
  } else if (outcome?.kind === "failed") {
    for (const diagnostic of asWarnings(outcome.diagnostics)) subject.warn(diagnostic);
  }
  const updated =
    intent.action === "update" && (outcome?.kind === "done" || outcome?.kind === "failed") && outcome.object;
  if (updated && instance?.current) {
    // A refresh alone would not learn what the provider keeps in private, or what the cloud never shows.
    putInstance(
      draft.instances,
      withObject(instance, store(storable(subject, updated, planned), subject.schema, instance.current)),
    );
  }
  if (intent.action !== "create") return "The object was read again, and the plan shows whatever is left to do.";

  if (outcome && outcome.kind !== "unknown") {
    if (outcome.kind === "refused" || !outcome.object) return "It left nothing behind.";
    const tainted = outcome.kind === "failed" || subject.block?.provisioners.some(({ when }) => when === "create");
    const bookkeeping = { dependencies: [], ...intent.planned, tainted };
    const created = store(storable(subject, outcome.object, planned), subject.schema, bookkeeping);
    // A journal write that lands very late can reopen an intent whose object has since moved. It must not be deleted here.
    const kept = prospect === "ending" && keptElsewhere(draft, subject, created);
    if (kept) return kept;
    const holder = instance ?? { address: subject.instance, provider: subject.providerAddress };
    putInstance(draft.instances, withCreated(holder, created, newDeposedKey(instance, subject.phase.runtime.random)));
    return tainted ? "The object was found unfinished, and is kept as tainted." : "The object was found, and is kept.";
  }
  if (importing) return "The object is being imported.";
  if (subject.rules.repeatableCreate === "state-only") return "It left nothing behind, and is safe to repeat.";
  return undefined;
}

/** Later runs have gone on without this create, so its address may be out of date: what it made is reported, never kept. */
async function investigateEcho(
  draft: Draft,
  subject: Subject,
  intent: OpenIntent,
  prospect: Prospect,
): Promise<string | undefined> {
  if (prospect === "imported") return "The object is being imported.";
  if (draft.options.retryInDoubt) return OVERRULED;
  const planned = plannedBy(intent, subject);
  const outcome = await askProvider(draft, subject, intent, subject.guard(planned), prospect);
  if (!outcome || outcome.kind === "unknown") return undefined;
  if (outcome.kind === "refused" || !outcome.object) return "It left nothing behind.";
  const current = store(storable(subject, outcome.object, planned), subject.schema, { dependencies: [] });
  return keptElsewhere(draft, subject, current);
}

function keptElsewhere(draft: Draft, subject: Subject, current: StoredObject): string | undefined {
  const made = { address: subject.instance, provider: subject.providerAddress, current };
  const [address] = (draft.whereabouts ??= new Whereabouts(draft.source.state.instances)).addressesOf(made);
  return address && `The state has its object by now, as ${address}.`;
}

/** An object that is gone may be older than the create, and so says nothing about it. */
async function exists(draft: Draft, subject: Subject, stored: StoredObject): Promise<boolean> {
  const { found } = await subject.perform({}, (call) => refreshStored(draft, subject, stored, call, { read: true }));
  return found !== undefined;
}

function plannedBy({ planned }: OpenIntent, subject: Subject): Value {
  return (planned && decodeStored(planned, subject.schema)) ?? absentObject(subject).value;
}

async function askProvider(
  draft: Draft,
  subject: Subject,
  intent: OpenIntent,
  planned: Value,
  prospect: Prospect,
): Promise<Outcome | undefined> {
  const { provider, instance } = subject;
  if (!provider.recover || intent.address.type !== instance.type) return undefined;
  const request = {
    type: instance.type,
    action: intent.action,
    progress: intent.progress,
    planned: unmarkDeep(planned),
    // Whatever is wrong with the configuration is reported when the instance is planned.
    config: prospect === "ending" ? undefined : await subject.desired().then(unmarkDeep, () => undefined),
  };
  const step = subject.step("refresh");
  return subject.perform({ step }, (call) =>
    subject.announced(step, undefined, () =>
      provider.recover!(request, {
        ...call,
        checkpoint: async (progress) => draft.source.checkpoint?.(intent.id, progress),
      }),
    ),
  );
}
