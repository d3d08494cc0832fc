/** Records how each step of a run spent its time. It keeps names, causes and errors, and no other id, value or output. */
import type { Clock } from "../../base/clock.ts";
import type { RunEvent, Step, WaitReason } from "../../base/events.ts";
import { RETRY_WORDS } from "../wording.ts";

export const ACTIVITIES = ["working", "operation", "conflict", "limit", "retry", "lock"] as const;

export type Activity = (typeof ACTIVITIES)[number];

/** Times are milliseconds from the start of the run. */
export interface Span {
  readonly activity: Activity;
  /** The key, limit, operation, error or lock holder. */
  readonly cause: string;
  readonly from: number;
  to: number;
}

export interface Track {
  readonly step: Step;
  readonly spans: Span[];
  result: "done" | "failed" | "in-doubt" | "skipped" | "unfinished";
  error?: string;
}

export interface Crash {
  readonly provider: string;
  readonly cause: string;
  readonly at: number;
}

/** One phase. Its steps and barriers are by their ids. */
export interface TimelinePhase {
  readonly name: "plan" | "apply";
  readonly from: number;
  readonly tracks: Map<number, Track>;
  readonly after: Map<number, readonly number[]>;
}

export interface RunRecording {
  /** Milliseconds since 1970. */
  readonly startedAt: number;
  readonly durationMs: number;
  readonly phases: readonly TimelinePhase[];
  readonly lockWaits: readonly Span[];
  readonly crashes: readonly Crash[];
}

export class Timeline {
  readonly #clock: Clock;
  readonly #startedAt: number;
  readonly #phases: TimelinePhase[] = [];
  readonly #lockWaits: Span[] = [];
  readonly #crashes: Crash[] = [];
  #origin: number;
  #pausedAt: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startedAt = clock.now();
    this.#origin = clock.elapsed();
  }

  /** Stops the run's time until the next phase, so that a plan left waiting for approval does not dwarf the rest. */
  pause(): void {
    this.#pausedAt = this.#now();
  }

  follow(event: RunEvent): void {
    switch (event.type) {
      case "phase":
        this.#origin = this.#clock.elapsed() - this.#now();
        this.#pausedAt = undefined;
        this.#end(this.#lockWaits);
        this.#phases.push({ name: event.phase, from: this.#now(), tracks: new Map(), after: new Map() });
        break;
      case "barrier":
        this.#phases.at(-1)?.after.set(event.id, event.after);
        break;
      case "step-queued":
        this.#track(event.step);
        this.#phases.at(-1)?.after.set(event.step.id, event.after);
        break;
      case "step-started":
      case "step-resumed":
        return this.#begin(this.#track(event.step).spans, "working", "");
      case "step-waiting": {
        const { spans } = this.#track(event.step);
        return event.reason.kind === "dependency" ? this.#end(spans) : this.#begin(spans, ...classify(event.reason));
      }
      case "step-finished": {
        const track = this.#track(event.step);
        track.result = event.result;
        track.error ??= event.cause;
        return this.#end(track.spans);
      }
      case "postcondition-failed":
        Object.assign(this.#track(event.step), { result: "failed", error: event.cause });
        break;
      case "action-failed":
        this.#track(event.step).error = event.cause;
        break;
      case "lock-waiting":
        return this.#begin(this.#lockWaits, "lock", event.holder);
      case "lock-acquired":
        return this.#end(this.#lockWaits);
      case "provider-crashed":
        this.#crashes.push({ provider: event.provider, cause: event.cause, at: this.#now() });
        break;
      default:
    }
  }

  finish(): RunRecording {
    this.#end(this.#lockWaits);
    for (const { tracks } of this.#phases) for (const { spans } of tracks.values()) this.#end(spans);
    const [phases, lockWaits, crashes] = [this.#phases, this.#lockWaits, this.#crashes];
    return { startedAt: this.#startedAt, durationMs: this.#now(), phases, lockWaits, crashes };
  }

  #now(): number {
    return this.#pausedAt ?? this.#clock.elapsed() - this.#origin;
  }

  #track(step: Step): Track {
    const tracks = this.#phases.at(-1)?.tracks;
    const track = tracks?.get(step.id) ?? { step, spans: [], result: "unfinished" };
    tracks?.set(step.id, track);
    return track;
  }

  #begin(spans: Span[], activity: Activity, cause: string): void {
    const last = spans.at(-1);
    if (last?.to === Infinity && last.activity === activity && last.cause === cause) return;
    this.#end(spans);
    spans.push({ activity, cause, from: this.#now(), to: Infinity });
  }

  #end(spans: readonly Span[]): void {
    const last = spans.at(-1);
    if (last?.to === Infinity) last.to = this.#now();
  }
}

function classify(reason: Exclude<WaitReason, { kind: "dependency" }>): [Activity, string] {
  switch (reason.kind) {
    case "slot":
      return ["limit", reason.limit];
    case "conflict-key":
      return ["conflict", reason.key];
    case "operation":
      return ["operation", reason.name];
    case "retry":
      return ["retry", `After ${RETRY_WORDS[reason.why]}: ${reason.cause}`];
  }
}
