// One Tandem process. It meets the world only through its clock and its requests, so that is where faults reach it.
import { setMaxListeners } from "node:events";
import type { Clock } from "../../../src/base/clock.ts";
import { DiagnosticError, error } from "../../../src/base/diagnostics.ts";
import type { Fault } from "./faults.ts";
import type { Machine } from "./machine.ts";
import { EPOCH_MS, type World } from "./world.ts";

/** Faults are this much likelier next to a write, where they can do harm, than next to a read. */
const WRITE_WEIGHT = 5;

export class Process {
  readonly world: World;
  readonly name: string;
  readonly machine: Machine;
  readonly clock: Clock;
  alive = true;
  killed = false;
  /** When each of its pauses began. */
  readonly pauses: number[] = [];
  /** Hear of each journal segment that it stores, and of each journal that it removes. */
  onSegment: (records, id: string) => void = () => {};
  onRemove: (id: string) => void = () => {};
  readonly ended: Promise<void>;
  readonly #leaseMs: number;
  readonly #interrupt = new AbortController();
  readonly #onEnd: (() => void)[] = [];
  #pausedUntil = 0;
  /** Time that the monotonic clock missed, as it does while a laptop sleeps. */
  #suspendedMs = 0;
  #lastElapsed = 0;

  constructor(world: World, name: string, machine: Machine, leaseMs: number) {
    this.world = world;
    this.name = name;
    this.machine = machine;
    this.#leaseMs = leaseMs;
    this.ended = new Promise((resolve) => this.#onEnd.push(resolve));
    setMaxListeners(0, this.signal);
    this.clock = {
      now: () => EPOCH_MS + world.now + machine.skewMs,
      elapsed: () => (this.#lastElapsed = Math.max(this.#lastElapsed, world.now - this.#suspendedMs)),
      sleep: (ms, signal) => this.wait((resolve) => this.wake(ms, resolve), signal),
      nextTurn: () => new Promise((resolve) => this.wake(0, resolve)),
    };
    machine.processes.add(this);
  }

  get signal() {
    return this.#interrupt.signal;
  }

  note(what: string) {
    this.world.note(this.name, what);
  }

  strikes(fault: Fault, weight = 1) {
    return this.alive && this.world.strikes(fault, this.name, weight);
  }

  onEnd(listener: () => void) {
    this.#onEnd.push(listener);
  }

  /** From here on nothing that it awaits resolves, and nothing that it sends leaves. */
  end({ killed = false } = {}) {
    if (!this.alive) return;
    [this.alive, this.killed] = [false, killed];
    this.machine.processes.delete(this);
    for (const listener of this.#onEnd) listener();
  }

  kill() {
    this.world.force("kill");
    if (this.world.strikes("kill", this.name)) this.end({ killed: true });
  }

  /** Runs `resume` inside the process, after `ms` and after any pause. */
  wake(ms: number, resume: () => void) {
    this.world.after(ms, () => {
      if (this.world.now < this.#pausedUntil) this.wake(this.#pausedUntil - this.world.now, resume);
      else if (this.alive) resume();
    });
  }

  /** A promise that also rejects when `signal` aborts. */
  wait<T>(start: (resolve: (value?: T) => void, reject: (thrown) => void) => void, signal?: AbortSignal): Promise<T> {
    if (!signal) return new Promise(start as never);
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = () => reject(signal.reason);
      signal.addEventListener("abort", abort);
      const settling = (settle) => (result) => {
        signal.removeEventListener("abort", abort);
        settle(result);
      };
      start(settling(resolve), settling(reject));
    });
  }

  /** Runs `serve` outside the process. A request that has left arrives whatever becomes of its sender. */
  request<T>({ writes = false, latencyMs = 20, signal = undefined as AbortSignal | undefined }, serve: () => T) {
    return this.wait<Awaited<T>>((resolve, reject) => {
      const oneWay = () => this.world.between(1, latencyMs);
      const replying = (settle) => (result) =>
        this.wake(oneWay(), () => {
          if (this.#survives(writes)) settle(result);
          else this.wake(0, () => settle(result));
        });
      const arrive = async () => serve();
      const leave = () => this.world.after(oneWay(), () => void arrive().then(replying(resolve), replying(reject)));
      if (this.#survives(writes)) leave();
      else this.wake(0, leave);
    }, signal);
  }

  /** Gives faults their chance. False if the process is now dead or paused. */
  #survives(writes: boolean) {
    const { world, machine } = this;
    if (world.now < this.#pausedUntil) return false;
    const weight = writes ? WRITE_WEIGHT : 0.5;
    if (this.strikes("kill", weight)) this.end({ killed: true });
    if (this.strikes("power cut", weight)) machine.cutPower();
    if (!this.signal.aborted && this.strikes("Ctrl-C", weight)) {
      this.wake(0, () => this.#interrupt.abort(new DiagnosticError([error("Interrupted")])));
    }
    if (this.strikes("clock jump", weight)) machine.skewMs += world.between(-60_000, 60_000);
    if (this.strikes("suspend", weight)) this.pause({ suspended: true });
    else if (this.strikes("pause", weight)) this.pause();
    return this.alive && world.now >= this.#pausedUntil;
  }

  /** Always past the lease. */
  pause({ suspended = false } = {}) {
    const pauseMs = this.world.pick(this.world.pausesInLeases) * this.#leaseMs;
    this.pauses.push(this.world.now);
    this.#pausedUntil = this.world.now + pauseMs;
    this.clock.elapsed();
    if (suspended) this.#suspendedMs += pauseMs;
    this.wake(pauseMs, () => this.note("continues"));
  }
}
