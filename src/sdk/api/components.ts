/**
 * A component is a group of blocks of the root module. What they inherit is written into each as it is declared, so the
 * engine needs to know nothing of components.
 */
import type { Component } from "../recording.ts";
import { checkOptions, computed, componentName, recorder } from "./recorder.ts";
import { Encoder, isPlainObject, makeReference, meaningOf, referenceTo } from "./references.ts";
import { describeRepetition, perInstance, repetitionSettings } from "./repetition.ts";
import type { Dependency, Instances, ProviderConfig, Repetition, Resolved } from "./types.ts";

export interface ComponentOptions<Repeat> {
  /** For the resources and modules inside that name none. At most one for each provider. */
  readonly provider?: ProviderConfig | readonly ProviderConfig[];
  readonly dependsOn?: readonly Dependency[];
  readonly preventDestroy?: boolean;
  /** Repeats everything inside. The result then has one element for each instance. */
  readonly repeat?: Repeat;
}

/** The components from the innermost outwards. */
export function* enclosing(from: Component | undefined = recorder().component()): Generator<Component> {
  for (let at: Component | undefined = from; at; at = at.parent) yield at;
}

export function providerName(config: unknown): string {
  const name = meaningOf(config)?.provider;
  if (name === undefined) throw new TypeError("A provider option takes what provider(...) returned.");
  return name;
}

export function componentOf(handle: unknown): Component | undefined {
  return recorder().handles.get(handle as object);
}

/** Gives references to blocks: a component stands for all that it declares, and an object or array for its members. */
export function dependencies(given: readonly unknown[] = []): unknown[] {
  if (!Array.isArray(given)) throw new TypeError("dependsOn takes an array.");
  return given.flatMap((item: unknown) => {
    const members = componentOf(item)?.members;
    if (members) return members.map((address) => referenceTo(address));
    if (Array.isArray(item) || isPlainObject(item)) return dependencies(Object.values(item));
    const block = meaningOf(item)?.instanceOf;
    return block === undefined ? [item] : [referenceTo(block)];
  });
}

/** Each call gets a result of its own, by which `dependsOn` and `moved` find the component. */
function handleOf(result: unknown, made: Component, repeat: object | undefined): unknown {
  const value = repeat ? resultPerInstance(result, repeat) : (result ?? {});
  const meaning = meaningOf(value);
  const isShared = isPlainObject(value) && componentOf(value) !== undefined;
  const handle = meaning ? makeReference(meaning) : isShared ? { ...value } : value;
  if (Object(handle) === handle) recorder().handles.set(handle as object, made);
  return handle;
}

function resultPerInstance(result: unknown, repeat: object): unknown {
  const encoder = new Encoder();
  const body = encoder.term(result, "The result of a repeated component");
  repetitionSettings(encoder, repeat);
  return computed("component", () => perInstance(describeRepetition(repeat), body));
}

/**
 * Runs `build`, and gives its result. What it declares is named `NAME--...` and inherits the options, and a provider
 * that it configures serves only the component.
 */
export function component<T, Repeat extends Repetition | undefined = undefined>(
  name: string,
  build: () => T,
  options?: ComponentOptions<Repeat>,
): Made<T, Repeat>;
export function component(name: string, build: () => unknown, options: ComponentOptions<Repetition> = {}): unknown {
  checkOptions(options, ["provider", "dependsOn", "preventDestroy", "repeat"]);
  const parent = recorder().component();
  if (options.repeat && parent.repeat)
    throw new TypeError("A repeated component cannot hold another that is repeated.");
  const given = [options.provider ?? []].flat();
  const providers = new Map(given.map((config) => [providerName(config), config]));
  if (providers.size < given.length) throw new TypeError("A component takes one configuration of each provider.");
  const made: Component = {
    parent,
    name: componentName(name),
    outerScopes: recorder().scopes(),
    providers,
    providerUses: new Map(),
    dependsOn: [...parent.dependsOn, ...dependencies(options.dependsOn)],
    preventDestroy: options.preventDestroy ?? parent.preventDestroy,
    repeat: options.repeat ?? parent.repeat,
    members: [],
  };
  const result = recorder().inComponent(name, made, build);
  if (result instanceof Promise) return result.then((value) => handleOf(value, made, options.repeat));
  return handleOf(result, made, options.repeat);
}

type Made<T, Repeat> =
  T extends Promise<infer Value>
    ? Promise<Made<Value, Repeat>>
    : Repeat extends Repetition
      ? Instances<Resolved<T>, Repeat>
      : [T] extends [void]
        ? object
        : T;
