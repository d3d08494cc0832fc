/** The processes of one plugin that many roots use: one for each configuration that is in use, and a few idle ones. */
import type { Diagnostic } from "../../../base/diagnostics.ts";
import { identical } from "../../../values/equality.ts";
import type { Value } from "../../../values/value.ts";
import type { Call, Provider, ProviderFactory } from "../../provider.ts";

/** The next root is likely to be configured as one of the last was. */
const MAX_IDLE = 2;

interface Configuration {
  readonly config: Value;
  /** A plugin decides whether to defer while it is configured. */
  readonly mayDefer: boolean;
  /** Gives the warnings, which each root is told. */
  readonly done: Promise<readonly Diagnostic[]>;
  failed?: boolean;
}

interface Process {
  readonly provider: Provider;
  configuration?: Configuration;
  users: number;
}

export interface Loan {
  readonly provider: Provider;
  readonly giveBack: () => Promise<void>;
}

export class SharedProcesses {
  readonly #factory: ProviderFactory;
  /** The one that was given back last is at the end. */
  #processes: Process[] = [];

  constructor(factory: ProviderFactory) {
    this.#factory = factory;
  }

  /** For calls that need no configuration. */
  any(): Loan {
    return this.#lend(this.#processes.at(-1) ?? this.#start());
  }

  /** `config` is wholly known. */
  async configured(config: Value, call: Call): Promise<Loan> {
    const mayDefer = call.mayDefer ?? false;
    const suits = ({ configuration: its }: Process): boolean =>
      its !== undefined && !its.failed && its.mayDefer === mayDefer && identical(its.config, config);
    const process = this.#processes.find(suits) ?? this.#processes.find((one) => !one.configuration) ?? this.#start();
    const loan = this.#lend(process);
    const configuration = (process.configuration ??= {
      config,
      mayDefer,
      done: configure(process.provider, config, call),
    });
    try {
      for (const warning of await configuration.done) call.warn(warning);
      return loan;
    } catch (thrown) {
      configuration.failed = true;
      await loan.giveBack();
      throw thrown;
    }
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.#processes.map(({ provider }) => provider.stop()));
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#processes.splice(0).map(({ provider }) => provider.close()));
    await this.#factory.close?.();
  }

  #start(): Process {
    const process = { provider: this.#factory.create(), users: 0 };
    this.#processes.push(process);
    return process;
  }

  #lend(process: Process): Loan {
    process.users++;
    return { provider: process.provider, giveBack: () => this.#takeBack(process) };
  }

  async #takeBack(process: Process): Promise<void> {
    if (--process.users > 0) return;
    const inOrder = [...this.#processes.filter((one) => one !== process), process];
    const surplus = inOrder.filter(({ users }) => users === 0).slice(0, -MAX_IDLE);
    this.#processes = inOrder.filter((one) => !surplus.includes(one));
    await Promise.allSettled(surplus.map(({ provider }) => provider.close()));
  }
}

async function configure(provider: Provider, config: Value, call: Call): Promise<Diagnostic[]> {
  const warnings: Diagnostic[] = [];
  await provider.configure(config, { ...call, warn: (warning) => void warnings.push(warning) });
  return warnings;
}
