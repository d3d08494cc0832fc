/** What a program tells the engine of where its values come from, instance by instance. */
import type { InstanceAddress, ProviderAddress } from "../../base/address.ts";

/** Only that the source goes first, or all of its value, or these attributes of an instance and that it exists. */
export type Use = "order" | "value" | readonly string[];

export interface Input {
  readonly source: Traced;
  readonly use: Use;
}

/** An instance, or anything on the way to one, such as a local. Each is given as the same object every time. */
export interface Traced {
  readonly instance?: InstanceAddress;
  /** The address of a resource or module call, of which this is every instance. */
  readonly collection?: string;
  /** The id of a block that was not evaluated, so that any of its instances may be meant. */
  readonly block?: string;
  inputs(): Promise<readonly Input[]>;
}

/** Looks at what an evaluation has done, and adds nothing to it. */
export interface Tracer {
  /** The inputs of one that is not declared are what decided that. */
  instance(address: InstanceAddress): Traced;
  provider(address: ProviderAddress): Traced | undefined;
  /** Of the root module. */
  output(name: string): Traced | undefined;
  /** The import blocks that aim at the instance's block. */
  imports(address: InstanceAddress): readonly Traced[];
  /** What could have changed or refused the plan, other than an instance: repetitions, and the rules of named values. */
  guards(): readonly Traced[];
}
