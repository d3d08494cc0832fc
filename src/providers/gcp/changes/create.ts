/**
 * Makes a resource exactly once.
 *
 * A request that gets no answer is resolved by its request id, by the resource's name or by a marker. A resource found
 * by name is ours only if the name was free just before our request, and it holds what we asked for.
 */
import { randomHex } from "../../../base/clock.ts";
import { error } from "../../../base/diagnostics.ts";
import type { JsonObject } from "../../../base/json.ts";
import { updateAt } from "../../../values/path.ts";
import { unknownAsNull } from "../../../values/transform.ts";
import { isWhollyKnown, stringValue } from "../../../values/value.ts";
import type { Value } from "../../../values/value.ts";
import type { Outcome, RecoverRequest } from "../../provider.ts";
import { segmentAfter } from "../catalog/names.ts";
import type { Target } from "../driver.ts";
import { fulfil, observe } from "../objects/observation.ts";
import { meetsConfig } from "../objects/planning.ts";
import { configuredPart, remember } from "../objects/shape.ts";
import type { Ending } from "../operations.ts";
import { describeTrouble, ReadRefused } from "../wire.ts";
import { failureOf, InDoubt, saysTaken } from "./change.ts";
import type { Mutation } from "./change.ts";

/** Google's APIs promise to remember a request id for an hour. The rest is room for clocks that differ. */
const REQUEST_ID_LIFE_MS = 50 * 60_000;
/** A request may land late, and a listing may lag behind it, so until then a miss proves little. */
const MAY_SHOW_LATE_MS = 60_000;
/** The request's age may come from another machine's clock. */
const MIN_SEARCH_MS = 6000;
const MARKER_DIGITS = 24;
const UNSEEN: Ending = { kind: "expired" };

export class Create {
  readonly #change: Mutation;
  readonly #planned: Value;
  readonly #config: Value;
  /** Names for which an earlier run's request got no answer and has not shown up. It may yet. */
  readonly #outstanding: Set<string>;

  constructor(change: Mutation, planned: Value, outstanding: Set<string>) {
    this.#change = change;
    this.#planned = planned;
    this.#outstanding = outstanding;
    this.#config = configuredPart(unknownAsNull(planned), change.progress.set);
  }

  get #target(): Target {
    return this.#change.progress.target!;
  }

  /** A search that outlasted the create's time limit could never end in a miss. */
  get #searchMs(): number {
    const { wire, progress } = this.#change;
    const ageMs = Math.max(0, wire.connection.clock.now() - (progress.sentAt ?? 0));
    return Math.max(Math.min(MAY_SHOW_LATE_MS - ageMs, progress.timeoutMs / 3), MIN_SEARCH_MS);
  }

  async start(target: Target): Promise<Outcome> {
    const change = this.#change;
    const { name } = target;
    const marker = change.driver.takesMarker ? randomHex(change.wire.connection.random, MARKER_DIGITS) : undefined;
    change.note({ target: { ...target, marker } });
    if (name === undefined) return this.#send();
    if (this.#outstanding.delete(`${change.driver.type} ${name}`)) {
      change.unanswered = true;
      await change.save({ free: true });
      return this.#send();
    }
    try {
      const seen = await change.look(name);
      const leaving = seen?.status.kind === "working" && seen.status.progress === "DELETING";
      if (leaving ? await change.settle(name) : seen) return this.#taken("It already exists.");
      change.note({ free: true });
    } catch (thrown) {
      // The right to create does not imply the right to read. Then the name just cannot identify the resource.
      if (!(thrown instanceof ReadRefused)) throw thrown;
    }
    return this.#send();
  }

  async resume(resend: RecoverRequest["resend"]): Promise<Outcome> {
    const change = this.#change;
    const { accepted, requestId, sentAt = 0 } = change.progress;
    if (accepted) return this.#finish(await change.resumed());
    change.unanswered = true;
    const ageMs = Math.abs(change.wire.connection.clock.now() - sentAt);
    const remembered = requestId !== undefined && ageMs < REQUEST_ID_LIFE_MS;
    if (remembered && resend === "now") return this.#send();
    if (remembered && resend === "at-apply") return { kind: "unknown", retry: true, diagnostics: [] };
    const name = await this.#locate();
    if (name !== undefined) return this.#adopt(name);
    // Such an API may show a resource only once its operation has ended.
    if (remembered && ageMs < change.progress.timeoutMs) {
      doubt(`${this.#target.name} is not there, but Google may still be making it. A later plan looks again.`);
    }
    if (change.progress.free) this.#outstanding.add(`${change.driver.type} ${this.#target.name}`);
    return { kind: "refused", diagnostics: [] };
  }

  async #send(): Promise<Outcome> {
    const change = this.#change;
    const { driver, directory } = change;
    const findable = this.#isIdentifiable() || !driver.spec.create.requestId;
    const sent = await change.send({
      method: driver.spec.create,
      request: async () => driver.createRequest(this.#target, this.#config, directory),
      landed: async () => (findable ? this.#locate() : undefined),
      findable,
      guarded: false,
    });
    if (sent.kind === "landed") return this.#adopt(sent.found);
    if (sent.kind === "accepted") {
      change.note({ name: driver.nameInReply(sent.reply, this.#target) });
      const ending = await change.accepted(driver.spec.create, sent.reply, this.#target.parent);
      return this.#finish(ending, true);
    }
    const reason = sent.kind === "error" ? describeTrouble(sent) : "";
    if (sent.kind === "error" && saysTaken(sent) && /exist|taken|not available|precondition/i.test(reason))
      return this.#taken(reason);
    return { kind: "refused", diagnostics: [change.problem("create", reason)] };
  }

  #isIdentifiable(): boolean {
    return this.#target.name !== undefined || this.#target.marker !== undefined;
  }

  /** The name of what an unanswered request made, or undefined if it made nothing. */
  async #locate(): Promise<string | undefined> {
    const change = this.#change;
    const { driver, wire, progress } = change;
    const { name, marker } = this.#target;
    if (marker !== undefined) return driver.search(wire, this.#target, this.#searchMs);
    if (name === undefined) return doubt("The server chooses its name, and there is no marker to look for.");
    if (!progress.free) return doubt(`Tandem could not see whether ${name} was free beforehand.`);
    const seen = await change.look(name, true);
    if (!seen) return undefined;
    const set = progress.set ?? {};
    const object = observe(driver, name, seen.resource, this.#config, set);
    if (meetsConfig(driver, this.#config, object, set) && (await driver.mayBeOurs(wire, this.#target))) return name;
    return doubt(`${name} exists now, but differs from what was asked for, so someone else may have made it.`);
  }

  async #adopt(name: string): Promise<Outcome> {
    await this.#change.save({ name, accepted: true });
    return this.#finish(UNSEEN);
  }

  /** `young` says that the operation was begun a moment ago, so that it can hardly have expired. */
  async #finish(ending: Ending, young = false): Promise<Outcome> {
    const change = this.#change;
    if (ending.kind === "failed" && ending.taken) return this.#taken(ending.reason);
    const succeeded = ending.kind === "succeeded";
    const response = succeeded ? ending.response : {};
    const answered = Object.keys(response).length > 0 ? change.driver.nameIn(response, this.#target) : undefined;
    const name = answered ?? change.progress.name ?? (await this.#unnamed(ending));
    if (name !== undefined && name !== change.progress.name) await change.save({ name });

    // What a failed operation leaves may stay transitional for good.
    const seen =
      name === undefined
        ? undefined
        : await (ending.kind === "failed" ? change.look(name, true) : change.settle(name, succeeded || young));
    const failure = failureOf(ending, seen);
    if (young && ending.kind === "expired" && !seen) {
      const reason =
        "Google took the request, but shows neither its operation nor the resource. The next run looks again.";
      return { kind: "unknown", retry: false, diagnostics: [change.problem("create", reason)] };
    }
    if (name === undefined || (!seen && !succeeded)) {
      const reason = failure ?? "The resource does not exist, and Google no longer says what became of the request.";
      return { kind: "refused", diagnostics: [change.problem("create", reason)] };
    }
    const object = {
      value: this.#value(name, seen?.resource ?? response),
      private: remember({ set: change.progress.set }),
    };
    const reason = failure ?? (seen ? undefined : "Google reported success, but reading the resource gives 404.");
    return reason === undefined
      ? { kind: "done", object }
      : { kind: "failed", object, diagnostics: [change.problem("create", reason)] };
  }

  async #unnamed(ending: Ending): Promise<string | undefined> {
    if (this.#target.name !== undefined || ending.kind === "failed") return this.#target.name;
    return (await this.#locate()) ?? doubt("Google took the request, but did not name what it made.");
  }

  #value(name: string, resource: JsonObject): Value {
    const { driver, progress } = this.#change;
    const { parent } = this.#target;
    let known = unknownAsNull(this.#planned);
    // A bucket's name does not say where it is.
    for (const [attribute, text] of Object.entries({ parent, project: segmentAfter("projects", parent) })) {
      if (!text || !driver.nameAttributes.includes(attribute)) continue;
      known = updateAt(known, [attribute], (had) => (had.kind === "null" ? stringValue(text) : had));
    }
    const observed = observe(driver, name, resource, known, progress.set);
    return isWhollyKnown(this.#planned) ? observed : fulfil(this.#planned, observed);
  }

  #taken(reason: string): Outcome {
    const { name } = this.#target;
    const advice =
      "Tandem does not take over what this create did not make, and create_before_destroy needs a new id. " +
      "Choose another id, or import it";
    return {
      kind: "refused",
      diagnostics: [this.#change.problem("create", `${reason}\n\n${advice}${name ? ` with the id ${name}` : ""}.`)],
    };
  }
}

function doubt(reason: string): never {
  throw new InDoubt([error("Cannot tell what became of the create", reason)]);
}
