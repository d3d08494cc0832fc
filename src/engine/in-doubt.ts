import type { InstanceAddress } from "../base/address.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import { shellQuote } from "../base/text.ts";

export function createInDoubt(severity: Diagnostic["severity"], address: InstanceAddress, cause: string): Diagnostic {
  return {
    severity,
    code: "create-in-doubt",
    summary: `${address.text} is in doubt: it may already exist`,
    detail:
      `${cause} Sending the create again could make a duplicate, so Tandem does not.\n\n` +
      `If the object exists, bring it into the state:\n  tandem import ${shellQuote(address.text)} <id>\n` +
      "If it does not, go on with:\n  tandem apply -retry-in-doubt",
  };
}

export const INTERRUPTED_EARLIER = "An earlier run sent its create and never learned the result.";
