import type { InstanceAddress } from "../base/address.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import { shellQuote } from "../base/text.ts";
import type { InstanceState } from "../state/state.ts";

export const INTERRUPTED_EARLIER = "An earlier run sent its create and never learned the result.";

/** `stored` is what the state has at the address. An import needs it to have no current object. */
export function createInDoubt(
  severity: Diagnostic["severity"],
  address: InstanceAddress,
  cause: string,
  stored: InstanceState | undefined,
): Diagnostic {
  const advice = stored?.current
    ? "The state has another object at this address, so the new one cannot be imported there. " +
      "If the new one exists, delete it. Then"
    : `If the object exists, bring it into the state:\n  tandem import ${shellQuote(address.text)} <id>\nIf it does not,`;
  return {
    severity,
    code: "create-in-doubt",
    summary: `${address.text} is in doubt: it may already exist`,
    detail:
      `${cause} Sending the create again could make a duplicate, so Tandem does not.\n\n` +
      `${advice} go on with:\n  tandem apply -retry-in-doubt`,
  };
}
