/** Storage's errors carry a `reason` and no `status`. */
import { ApiError, type ApiRequest } from "../core/messages.ts";

export function invalid(message: string): ApiError {
  return new ApiError(400, message, { reason: "invalid" });
}

export function missing(message: string): ApiError {
  return new ApiError(404, message, { reason: "notFound" });
}

export function conditionNotMet(message = "Precondition Failed"): ApiError {
  return new ApiError(412, message, { reason: "conditionNotMet", location: "If-Match" });
}

export function rateLimited(message: string): ApiError {
  return new ApiError(429, message, { reason: "rateLimitExceeded" });
}

export interface Versioned {
  readonly generation?: number;
  readonly metageneration: number;
}

/** What does not exist has generation 0, and fails every other condition. */
export function checkPreconditions({ query }: Pick<ApiRequest, "query">, current: Versioned | undefined): void {
  const actuals = { Generation: current?.generation ?? 0, Metageneration: current?.metageneration };
  for (const [name, actual] of Object.entries(actuals)) {
    const [match, notMatch] = [query.get(`if${name}Match`), query.get(`if${name}NotMatch`)];
    if (match !== null && match !== String(actual)) throw conditionNotMet();
    if (notMatch !== null && (!current || notMatch === String(actual))) throw conditionNotMet();
  }
}
