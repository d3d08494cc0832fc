/** What creates, updates and deletes share: the checkpoint, sending without repeating, and waiting for the end. */
import { randomUuid } from "../../../base/clock.ts";
import { DiagnosticError, error } from "../../../base/diagnostics.ts";
import type { Diagnostic } from "../../../base/diagnostics.ts";
import type { Json, JsonObject } from "../../../base/json.ts";
import type { GoogleError } from "../../../cloud/google/error.ts";
import type { ApplyCall } from "../../provider.ts";
import type { MethodSpec } from "../catalog/specs.ts";
import type { Driver, Target } from "../driver.ts";
import type { Shape } from "../objects/shape.ts";
import { follow, lookAt, operationIn } from "../operations.ts";
import type { Ending, Operation } from "../operations.ts";
import type { Status } from "../readiness.ts";
import { describeTrouble, isPassing, isThrottled, MAX_ATTEMPTS } from "../wire.ts";
import type { Rejection, GoogleReply, GoogleRequest, Trouble, Wire } from "../wire.ts";

export const PROGRESS_VERSION = 1;

/** What the journal holds of a change. It is first written just before the request is sent. */
export interface Progress {
  readonly version: number;
  readonly timeoutMs: number;
  /** The resource's name, once it is known. */
  readonly name?: string;
  readonly set?: Shape;
  readonly target?: Target;
  /** The target's name was seen to be free just before the first request. */
  readonly free?: boolean;
  readonly requestId?: string;
  /** `Clock.now()` when the request id was first used, or when the request with a marker was last sent. */
  readonly sentAt?: number;
  /** Google has answered that it took the request. */
  readonly accepted?: boolean;
  readonly operation?: Operation;
  /** Of an update: this is its last request, and what it sends can be read back. */
  readonly last?: boolean;
  readonly visible?: boolean;
  readonly before?: Shape;
  readonly changed?: readonly string[];
}

export interface Seen {
  readonly resource: JsonObject;
  readonly status: Status;
}

export interface Sending<T> {
  readonly method: MethodSpec;
  /** Called for each try, so that it can start from a fresh read. Undefined if there is nothing left to send. */
  readonly request: () => Promise<GoogleRequest | undefined>;
  /** After a try that got no answer: what shows that it took effect, if anything does. */
  readonly landed: () => Promise<T | undefined>;
  /** False if `landed` has nothing to look for, so that only the request id can tell. */
  readonly findable?: boolean;
  /** The request rests on a read, which may have gone stale by the time that it arrives. */
  readonly guarded: boolean;
}

export type Sent<T> =
  | { readonly kind: "accepted"; readonly reply: JsonObject }
  | { readonly kind: "landed"; readonly found: T }
  | { readonly kind: "needless" }
  | Rejection;

/** Nobody can tell whether a create took effect. */
export class InDoubt extends DiagnosticError {}

/** Reads that may miss a resource which was only just made. */
const MAX_EARLY_MISSES = 8;
const NOT_IMPLEMENTED = 501;
const BUSY_REASON = /^(operationInProgress|resourceNotReady|CLUSTER_ALREADY_HAS_OPERATION)$/;
const BUSY_MESSAGE = /incompatible operation|another operation|Please wait and try again|the object has been modified/i;

/** A read can lag behind a rival's write, so one request is sent this often before its refusal is believed. */
const MAX_TRIES_ON_ONE_READ = 6;

/** 409 is both "it exists" and "try again", so the code alone does not tell. */
function saysBusy({ code, status, reasons, message }: GoogleError): boolean {
  if (code !== 400 && code !== 409) return false;
  return status === "ABORTED" || reasons.some((reason) => BUSY_REASON.test(reason)) || BUSY_MESSAGE.test(message);
}

/** An organisation policy refuses with the same codes. Only a fresh read that differs proves a race. */
function mayBeStale({ code, message }: GoogleError): boolean {
  return code === 412 || code === 409 || (code === 400 && /etag|fingerprint/i.test(message));
}

export function saysTaken({ error: said }: Rejection): boolean {
  return said.code === 409 || said.code === 412;
}

function mayHaveTakenEffect(trouble: Trouble): boolean {
  if (trouble.kind === "lost") return trouble.cause.maybeSent;
  const { code } = trouble.error;
  return code === 408 || (code >= 500 && code !== NOT_IMPLEMENTED);
}

export class Mutation {
  readonly driver: Driver;
  readonly wire: Wire;
  /** Local files are found from here. */
  readonly directory: string;
  progress: Progress;
  /** A request was sent whose fate is not known. */
  unanswered = false;
  #started = false;
  readonly #call: ApplyCall;

  constructor(driver: Driver, wire: Wire, call: ApplyCall, directory: string, progress: Progress) {
    this.driver = driver;
    this.wire = wire;
    this.#call = call;
    this.directory = directory;
    this.progress = progress;
  }

  /** False only if the cloud is certainly as it was. */
  get mayHaveEffect(): boolean {
    return this.unanswered || this.#started;
  }

  note(news: Partial<Progress>): void {
    this.progress = { ...this.progress, ...news };
  }

  async save(news: Partial<Progress> = {}): Promise<void> {
    this.note(news);
    await this.#call.checkpoint(JSON.parse(JSON.stringify(this.progress)) as Json);
  }

  problem(action: string, reason: string): Diagnostic {
    const { name, target } = this.progress;
    return error(
      `Cannot ${action} ${name ?? target?.name ?? `a ${this.driver.spec.noun} in ${target?.parent}`}`,
      reason,
    );
  }

  /** Sends until Google gives a definite answer. Only a request with an id is ever sent again unchecked. */
  async send<T>({ method, request: build, landed, guarded, findable = true }: Sending<T>): Promise<Sent<T>> {
    const { clock, random } = this.wire.connection;
    let failures = 0;
    const triesOf = new Map<string, number>();
    for (let attempt = 1; ; attempt++) {
      const found = this.unanswered && !method.requestId ? await landed() : undefined;
      if (found !== undefined) return this.#begun({ kind: "landed", found });
      const built = await build();
      if (!built) return { kind: "needless" };
      const isNewId = method.requestId && !(this.unanswered && this.progress.requestId);
      if (isNewId) this.note({ requestId: randomUuid(random), sentAt: clock.now() });
      const isMarked = this.progress.target?.marker !== undefined;
      if (isMarked) this.note({ sentAt: clock.now() });
      if (isNewId || isMarked || attempt === 1) await this.save();
      this.#call.signal.throwIfAborted();

      const request = method.requestId ? withRequestId(built, method, this.progress.requestId) : built;
      const reply = await this.#try(request);
      if (reply.kind === "ok") return this.#begun({ kind: "accepted", reply: reply.body });

      if (reply.kind === "lost" || isPassing(reply, failures + 1)) {
        if (!isPassing(reply, 1) || (!isThrottled(reply) && ++failures >= MAX_ATTEMPTS)) {
          throw new DiagnosticError([error(`No answer from ${request.host}`, describeTrouble(reply))]);
        }
      } else if (
        saysBusy(reply.error) ||
        (guarded && mayBeStale(reply.error) && tally(triesOf, JSON.stringify(built)) < MAX_TRIES_ON_ONE_READ)
      ) {
        this.#call.releaseSlot("operation");
      } else {
        // The refusal may be the work of our own earlier try.
        const ours = this.unanswered ? await landed() : undefined;
        if (ours !== undefined) return this.#begun({ kind: "landed", found: ours });
        if (this.unanswered && !findable && [401, 403].includes(reply.error.code)) {
          // Google turned the caller away before it looked at the id, so this says nothing about the earlier try.
          throw new DiagnosticError([error("Cannot ask what became of the request", describeTrouble(reply))]);
        }
        if (!this.unanswered || guarded || !saysTaken(reply)) {
          this.unanswered = false;
          return reply;
        }
      }
      await this.wire.backOff(reply, attempt);
    }
  }

  /** Sends once, and keeps `unanswered` true to what may have happened. */
  async #try(request: GoogleRequest): Promise<GoogleReply> {
    const earlier = this.unanswered;
    this.unanswered = true;
    try {
      const reply = await (request.perform?.(this.wire, request) ?? this.wire.exchange(request));
      if (reply.kind !== "ok") this.unanswered = earlier || mayHaveTakenEffect(reply);
      return reply;
    } catch (thrown) {
      // A single exchange throws only for want of a token, which is before anything is sent.
      if (thrown instanceof DiagnosticError && !request.perform) this.unanswered = earlier;
      throw thrown;
    }
  }

  #begun<S>(sent: S): S {
    this.#started = true;
    this.unanswered = false;
    return sent;
  }

  /** Journals that the request was taken, with its operation, and only then follows that to its end. */
  async accepted(method: MethodSpec, reply: JsonObject, target: string): Promise<Ending> {
    const { driver, wire } = this;
    const style = driver.followsOperations ? method.operation : undefined;
    const origin = { host: driver.host(target), prefix: method.routes[0]!.prefix, target };
    const operation = style && operationIn(reply, style, origin);
    await this.save({ accepted: true, operation });
    if (operation) return follow(wire, operation, reply);
    const seen = style && lookAt(style, reply);
    return seen && "result" in seen ? seen.result : { kind: "succeeded", response: method.operation ? {} : reply };
  }

  /** How the request that an earlier run journalled has ended. */
  async resumed(): Promise<Ending> {
    const { accepted, operation } = this.progress;
    this.#started = true;
    if (operation) return follow(this.wire, operation);
    return accepted ? { kind: "succeeded", response: {} } : { kind: "expired" };
  }

  async look(name: string, patient = this.mayHaveEffect): Promise<Seen | undefined> {
    const resource = await this.wire.read(this.driver.readRequest(name), patient);
    const status = resource && this.driver.status(resource);
    return resource && status && status.kind !== "gone" ? { resource, status } : undefined;
  }

  /** Waits until the resource is ready, broken or absent. One that is `expected` may take a moment to appear. */
  settle(name: string, expected = false): Promise<Seen | undefined> {
    let misses = 0;
    return this.wire.poll(name, async () => {
      const seen = await this.look(name, true);
      if (seen?.status.kind === "working") return { progress: seen.status.progress };
      return !seen && expected && ++misses < MAX_EARLY_MISSES ? { progress: "not visible yet" } : { result: seen };
    });
  }
}

function tally(counts: Map<string, number>, key: string): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}

function withRequestId(request: GoogleRequest, method: MethodSpec, requestId: string | undefined): GoogleRequest {
  return method.wrap
    ? { ...request, body: { ...request.body, requestId } }
    : { ...request, query: { ...request.query, requestId } };
}

/** Why an ended change is a failure, if it is one. The operation and the resource may each know a part. */
export function failureOf(ending: Ending, seen: Seen | undefined): string | undefined {
  const reasons = [ending.kind === "failed" && ending.reason, seen?.status.kind === "failed" && seen.status.reason];
  const [first, second] = reasons.filter((reason) => typeof reason === "string");
  return first === undefined || second === undefined || first.includes(second) ? first : `${first}\n${second}`;
}
