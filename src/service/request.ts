/** What a caller asks to have planned. */
import type { AddressPattern, InstanceAddress } from "../base/address.ts";
import { DiagnosticError, diagnosticsOf, error, fail } from "../base/diagnostics.ts";
import type { VariableArgument } from "../config/variables/inputs.ts";
import type { RetryInDoubt } from "../engine/in-doubt.ts";
import type { PlanOptions } from "../engine/planning/draft.ts";
import { parseInstanceAddress, parsePattern } from "../hcl/addresses.ts";
import type { SelectionRequest } from "./selection.ts";
import type { StateAccess } from "./state/access.ts";

/** What every operation that plans or applies is given. */
export interface RequestOptions extends StateAccess {
  readonly variables: readonly VariableArgument[];
  /** Without a lock timeout, wait for this process's other runs on the state, however long they take. */
  readonly takesTurns?: boolean;
  /** Overrides the setting. */
  readonly parallelism?: number;
  readonly retryInDoubt?: RetryInDoubt;
  /** A destroy succeeds although `destroy = false` leaves objects behind. */
  readonly suppressForgetErrors?: boolean;
}

type Shared = SelectionRequest & Pick<PlanOptions, "generateConfig">;

export type Goal =
  | ({ readonly mode: "normal" } & Shared &
      Pick<PlanOptions, "refresh" | "replace" | "invoke" | "defer" | "earlierRounds">)
  | ({ readonly mode: "destroy"; readonly refresh?: boolean } & Shared & Pick<PlanOptions, "defer">)
  | ({ readonly mode: "refresh-only" } & Shared & Pick<PlanOptions, "keepOutputs">)
  | { readonly mode: "import"; readonly to: InstanceAddress; readonly id: string };

export type PlanRequest = Goal & RequestOptions;

/** Any but an import. */
export type ChangeRequest = Exclude<PlanRequest, { readonly mode: "import" }>;

function parseAddress<T>(what: string, text: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (thrown) {
    throw new DiagnosticError(
      diagnosticsOf(thrown).map(({ summary, detail }) => error(`Invalid ${what} "${text}"`, detail ?? summary)),
    );
  }
}

export function parseTarget(text: string): AddressPattern {
  return parseAddress("target", text, parsePattern);
}

export function parseExclusion(text: string): AddressPattern {
  return parseAddress("exclude", text, parsePattern);
}

export function parseActionAddress(text: string): AddressPattern {
  const pattern = parseTarget(text);
  if (pattern.resource?.mode === "action") return pattern;
  fail(`Invalid target "${text}"`, "-invoke takes the address of an action, such as action.TYPE.NAME.");
}

export function parseDoubtAddress(text: string): AddressPattern {
  return parseAddress("address to retry", text, parsePattern);
}

export function parseReplacement(text: string): InstanceAddress {
  const address = parseAddress("force-replace address", text, parseInstanceAddress);
  if (address.mode === "managed") return address;
  fail(`Invalid force-replace address "${address.text}"`, "Only managed resources can be replaced.");
}

export function parseImportAddress(text: string): InstanceAddress {
  const address = parseAddress("address", text, parseInstanceAddress);
  if (address.mode === "managed") return address;
  fail("A managed resource address is required", "A data source cannot be imported.");
}
