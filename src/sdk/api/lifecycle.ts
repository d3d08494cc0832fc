/** The blocks inside a resource that the language itself reads. */
import type { RecordedDeclaration } from "../recording.ts";
import { checkOptions } from "./recorder.ts";
import { referenceTo } from "./references.ts";
import type { Encoder } from "./references.ts";
import type { ActionTrigger, Condition, Repetition, ResourceOptions, WithSelf } from "./types.ts";
import { reference } from "./values.ts";

export type Options = ResourceOptions<string, Record<string, unknown>, Repetition>;

const keyword = (word: string | undefined): unknown => word && reference(word);

const self = (): never => referenceTo("self", { inline: true, block: true, whole: true });

function withSelf<T>(given: WithSelf<never, T> = []): readonly T[] {
  return typeof given === "function" ? given(self()) : given;
}

export function conditionBlocks(
  encoder: Encoder,
  type: string,
  conditions: readonly Condition[] = [],
): RecordedDeclaration[] {
  return conditions.map(({ condition, message }) => ({
    type,
    settings: encoder.members({ condition, error_message: message }, `The ${type}`),
  }));
}

function triggerBlock(encoder: Encoder, trigger: ActionTrigger): RecordedDeclaration {
  checkOptions(trigger, ["events", "actions", "condition", "onFailure"]);
  const { events, actions, condition, onFailure } = trigger;
  const settings = { events: events.map(keyword), actions, condition, on_failure: keyword(onFailure) };
  return { type: "action_trigger", settings: encoder.members(settings, "The action trigger") };
}

export function lifecycleBlock(encoder: Encoder, options: Options): RecordedDeclaration {
  const { ignoreChanges: ignored, actionTriggers = [] } = options;
  const settings = {
    enabled: options.enabled,
    create_before_destroy: options.createBeforeDestroy,
    prevent_destroy: options.preventDestroy,
    destroy: options.destroy,
    ignore_changes: typeof ignored === "string" ? reference(ignored) : ignored?.map((path) => reference(path)),
    replace_triggered_by: options.replaceTriggeredBy,
  };
  return {
    type: "lifecycle",
    settings: encoder.members(settings, "options"),
    blocks: [
      ...conditionBlocks(encoder, "precondition", options.preconditions),
      ...conditionBlocks(encoder, "postcondition", withSelf(options.postconditions)),
      ...actionTriggers.map((trigger) => triggerBlock(encoder, trigger)),
    ],
  };
}

function connectionBlock(encoder: Encoder, given: Options["connection"]): RecordedDeclaration[] {
  const connection = typeof given === "function" ? given(self()) : given;
  return connection ? [{ type: "connection", settings: encoder.members(connection, "The connection") }] : [];
}

export function provisionerBlocks(encoder: Encoder, options: Options): RecordedDeclaration[] {
  const provisioners = withSelf(options.provisioners).map(({ type, when, onFailure, connection, ...args }) => ({
    type: "provisioner",
    labels: [String(type)],
    settings: encoder.members({ when: keyword(when), on_failure: keyword(onFailure) }, "The provisioner"),
    blocks: connectionBlock(encoder, connection),
    args: encoder.members(args, "The provisioner"),
  }));
  return [...connectionBlock(encoder, options.connection), ...provisioners];
}
