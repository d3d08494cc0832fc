/**
 * Hides, in what a root shows, the secrets that other roots handed it.
 *
 * Terraform hands them over unmarked, and a mark that reached the state would show as a change in its next plan. So they
 * are marked only in the copy of a plan that is shown. `INHERITED` follows them through expressions. Their texts find them
 * where no expression leads: in an object whose block is gone, and in what a provider copies or says.
 */
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { RunEvent } from "../../base/events.ts";
import { outputAddress, withInherited } from "../../engine/inherited.ts";
import { withMarksOf } from "../../engine/objects/stored.ts";
import type { Change, OutputChange, Plan } from "../../engine/plan.ts";
import type { StoredOutput } from "../../state/state.ts";
import { identical } from "../../values/equality.ts";
import { Secrets } from "../../values/secrets.ts";
import { stringsIn } from "../../values/strings.ts";
import { mapMembers, transform } from "../../values/transform.ts";
import { deepMarks, isMapping, mark, SENSITIVE, stringValue, type Value } from "../../values/value.ts";

/** A provider may repeat an argument in an attribute of its own, as `terraform_data` does. */
function withCopiesMarked(object: Value, marked: Value): Value {
  const members = isMapping(marked) && marked !== object ? [...marked.entries.values()] : [];
  const secrets = members.filter(
    (member) => deepMarks(member) & SENSITIVE && !["null", "bool", "unknown"].includes(member.kind),
  );
  if (secrets.length === 0) return marked;
  return mapMembers(marked, (member) => withMarksOf(member, secrets.find((one) => identical(one, member)) ?? member));
}

export class Masking {
  readonly texts = new Set<string>();
  readonly #secrets = new Secrets();
  readonly #inLogs: Secrets | undefined;

  /** `inLogs` is told of each secret too. */
  constructor(inLogs?: Secrets) {
    this.#inLogs = inLogs;
  }

  note(texts: Iterable<string>): void {
    for (const text of texts) {
      if (text === "" || this.texts.has(text)) continue;
      this.texts.add(text);
      const secret = mark(stringValue(text), SENSITIVE);
      this.#secrets.note(secret);
      this.#inLogs?.note(secret);
    }
  }

  plan(plan: Plan): Plan {
    if (this.texts.size === 0 && !plan.inherited) return plan;
    const hide = ({ text }: Change["address"], value: Value): Value =>
      this.#value(withCopiesMarked(value, withInherited(plan, text, value, SENSITIVE)));
    const change = (one: Change): Change => ({
      ...one,
      before: hide(one.address, one.before),
      after: hide(one.address, one.after),
    });
    const { changes, drift, outputs, invocations, deferred } = plan;
    return {
      ...plan,
      changes: changes.map(change),
      drift: drift.map(change),
      outputs: outputs.map((output) => this.#outputChange(plan, output)),
      invocations: invocations?.map((one) => ({ ...one, config: hide(one.address, one.config) })),
      deferred: deferred && {
        ...deferred,
        changes: deferred.changes.map((one) => ({ ...one, change: change(one.change) })),
      },
    };
  }

  outputs(plan: Plan, outputs: ReadonlyMap<string, StoredOutput>): Map<string, StoredOutput> {
    return new Map(
      Array.from(outputs, ([name, { value, sensitive }]) => [
        name,
        { value, sensitive: sensitive || this.#hidesOutput(plan, name, [value]) },
      ]),
    );
  }

  diagnostic(diagnostic: Diagnostic): Diagnostic {
    if (this.texts.size === 0) return diagnostic;
    const { summary, detail, values } = diagnostic;
    return {
      ...diagnostic,
      summary: this.#secrets.redact(summary),
      detail: detail && this.#secrets.redact(detail),
      values: values?.map((one) => ({ ...one, statement: this.#secrets.redact(one.statement) })),
    };
  }

  event(event: RunEvent): RunEvent {
    if (this.texts.size === 0) return event;
    const redact = (text: string): string => this.#secrets.redact(text);
    const shownId = (id: string | undefined): string | undefined => (id && this.#isSecret(id) ? undefined : id);
    switch (event.type) {
      case "step-started":
        return { ...event, objectId: shownId(event.objectId) };
      case "step-finished":
        return { ...event, objectId: shownId(event.objectId), cause: event.cause && redact(event.cause) };
      case "step-waiting":
        if (event.reason.kind === "conflict-key")
          return { ...event, reason: { ...event.reason, key: redact(event.reason.key) } };
        return event.reason.kind === "retry" && this.#isSecret(event.reason.cause)
          ? { ...event, reason: { ...event.reason, cause: redact(event.reason.cause) } }
          : event;
      case "provisioner-output":
        return { ...event, line: redact(event.line) };
      case "action-progress":
        return { ...event, message: redact(event.message) };
      case "action-failed":
        return { ...event, cause: redact(event.cause) };
      case "diagnostic":
        return { ...event, diagnostic: this.diagnostic(event.diagnostic) };
      default:
        return event;
    }
  }

  #isSecret(text: string): boolean {
    return this.texts.has(text) || this.#secrets.redact(text) !== text;
  }

  #quotes(value: Value): boolean {
    return this.texts.size > 0 && stringsIn(value).some((text) => this.#isSecret(text));
  }

  #value(value: Value): Value {
    if (!this.#quotes(value)) return value;
    return transform(value, (one) => (one.kind === "string" && this.#isSecret(one.value) ? mark(one, SENSITIVE) : one));
  }

  #hidesOutput({ inherited }: Plan, name: string, values: readonly Value[]): boolean {
    return inherited?.[outputAddress(name)] !== undefined || values.some((value) => this.#quotes(value));
  }

  #outputChange(plan: Plan, output: OutputChange): OutputChange {
    const { name, before, after } = output;
    if (!this.#hidesOutput(plan, name, [before, after])) return output;
    return { ...output, before: mark(before, SENSITIVE), after: mark(after, SENSITIVE) };
  }
}
