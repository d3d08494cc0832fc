/** The root modules beneath a working directory, and how they depend on each other. */
import type { RootInput } from "../../config/settings/roots.ts";
import type { Value } from "../../values/value.ts";

export interface Root {
  /** Its path from the working directory, with forward slashes. That directory itself is ".". */
  readonly name: string;
  /** Absolute. */
  readonly dir: string;
  /** The roots that it reads, is fed by or is told to follow. Some may not be `selected`. */
  readonly upstream: readonly string[];
  /** By the name of the variable that is fed. */
  readonly inputs: ReadonlyMap<string, RootInput>;
  /** The filter picked it, or a root that it depends on. */
  readonly selected: boolean;
}

/** With neither part, every root is picked. With both, those that both pick. */
export interface RootFilter {
  /** Each picks the roots at and beneath it, and may hold wildcards. */
  readonly paths?: readonly string[];
  /** A git ref. */
  readonly changedSince?: string;
}

/** What a `terraform_remote_state` asks for. */
export interface RemoteRead {
  readonly type: string;
  readonly config: Value;
  readonly workspace: string;
}

export interface Sources {
  /**
   * The selected root whose state `reader` is about to read. Undefined for an ordinary read of what is stored.
   * Throws if `reader` was not ordered after that root, which happens when the place was not known beforehand.
   */
  sourceOf(reader: string, read: RemoteRead): Promise<Pick<Root, "name"> | undefined>;
}

export interface RootGraph extends Sources {
  /** Selected or not, each after all that it depends on. */
  readonly roots: readonly Root[];
}
