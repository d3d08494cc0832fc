/** One root's provider. Its calls go to a shared process, except those that may depend on the root's own folder. */
import type { ProviderSource, ResourceMode } from "../../../base/address.ts";
import { diagnosticsOf } from "../../../base/diagnostics.ts";
import type { Environment } from "../../../base/package.ts";
import { stringsIn } from "../../../values/strings.ts";
import { isWhollyKnown, type Value } from "../../../values/value.ts";
import { invokeOn, RoutingProvider } from "../../forwarding.ts";
import type { ApplyCall, ApplyRequest, Call, InvokeRequest, Outcome, PlanChangeRequest } from "../../provider.ts";
import type { PlanReply, Provider, ProviderFactory, RecoverRequest, RemoteObject } from "../../provider.ts";
import { configurationNeedsFolder, namesFileIn } from "./folder.ts";
import type { Loan, SharedProcesses } from "./processes.ts";

export interface Sharing {
  readonly source: ProviderSource;
  readonly processes: SharedProcesses;
  /** Starts processes in the root's folder. */
  readonly own: ProviderFactory;
  /** The root's folder, and the one that the shared processes run in. */
  readonly folders: readonly string[];
  readonly env: Environment;
}

type Send<T> = (provider: Provider) => Promise<T>;

export class SharingProvider extends RoutingProvider {
  readonly #sharing: Sharing;
  /** Its process starts only if it is called. */
  readonly #own: Provider;
  /** Configures the root's own provider, at most once. */
  #prepareOwn: (() => Promise<void>) | undefined;
  #loan: Loan | undefined;
  #usesOnlyOwn = false;

  constructor(sharing: Sharing) {
    super();
    this.#sharing = sharing;
    this.#own = sharing.own.create();
  }

  override validateConfig(config: Value, call: Call): Promise<void> {
    return this.#send([config], (provider) => provider.validateConfig(config, call));
  }

  override async configure(config: Value, call: Call): Promise<void> {
    const { source, processes, env, folders } = this.#sharing;
    this.#usesOnlyOwn = !isWhollyKnown(config) || configurationNeedsFolder(source, config, env, folders);
    if (this.#usesOnlyOwn) return this.#own.configure(config, call);
    this.#loan = await processes.configured(config, call);
    let prepared: Promise<void> | undefined;
    this.#prepareOwn = () => (prepared ??= this.#own.configure(config, { ...call, warn: () => {} }));
  }

  override validate(mode: ResourceMode, type: string, config: Value, call: Call): Promise<void> {
    return this.#send([config], (provider) => provider.validate(mode, type, config, call));
  }

  override read(type: string, object: RemoteObject, call: Call): Promise<RemoteObject | null> {
    return this.#send([object.value], (provider) => provider.read(type, object, call));
  }

  override plan(request: PlanChangeRequest, call: Call): Promise<PlanReply> {
    return this.#send([request.prior.value, request.proposed, request.config], (provider) =>
      provider.plan(request, call),
    );
  }

  override readData(type: string, config: Value, call: Call): Promise<Value> {
    return this.#send([config], (provider) => provider.readData(type, config, call));
  }

  override callFunction(name: string, args: readonly Value[], call: Call): Promise<Value> {
    return this.#send(args, (provider) => provider.callFunction(name, args, call));
  }

  override openEphemeral(
    ...[type, config, call]: Parameters<Provider["openEphemeral"]>
  ): ReturnType<Provider["openEphemeral"]> {
    // Its renewals and its close must reach the same process.
    this.#usesOnlyOwn ||= this.#needsFolder([config]);
    return super.openEphemeral(type, config, call);
  }

  override planAction(type: string, config: Value, call: Call): Promise<void> {
    return this.#send([config], async (provider) => provider.planAction?.(type, config, call));
  }

  apply(request: ApplyRequest, call: ApplyCall): Promise<Outcome> {
    return this.#change([request.prior, request.planned.value, request.config], (provider) =>
      provider.apply(request, call),
    );
  }

  invokeAction(request: InvokeRequest, call: Call): Promise<Outcome> {
    return this.#change([request.config], (provider) => invokeOn(provider, request, call));
  }

  /** A plugin's supervisor answers this without its process. */
  async recover(request: RecoverRequest, call: ApplyCall): Promise<Outcome | undefined> {
    return this.#own.recover?.(request, call);
  }

  async stop(): Promise<void> {
    await Promise.all([this.#own.stop(), this.#sharing.processes.stop()]);
  }

  async close(): Promise<void> {
    const loan = this.#loan;
    this.#loan = undefined;
    await Promise.all([this.#own.close(), loan?.giveBack()]);
  }

  /** For the calls that only rearrange what is stored, or take an id. */
  protected route<T>(_call: Call, send: Send<T>): Promise<T> {
    return this.#send([], send);
  }

  #needsFolder(values: readonly Value[]): boolean {
    return this.#usesOnlyOwn || namesFileIn(this.#sharing.folders, values.flatMap(stringsIn));
  }

  async #borrow(values: readonly Value[]): Promise<Loan> {
    const keep = async (): Promise<void> => {};
    if (!this.#needsFolder(values))
      return this.#loan ? { ...this.#loan, giveBack: keep } : this.#sharing.processes.any();
    await this.#prepareOwn?.();
    return { provider: this.#own, giveBack: keep };
  }

  async #send<T>(values: readonly Value[], send: Send<T>): Promise<T> {
    const { provider, giveBack } = await this.#borrow(values);
    return send(provider).finally(giveBack);
  }

  async #change(values: readonly Value[], send: Send<Outcome>): Promise<Outcome> {
    let loan: Loan;
    try {
      loan = await this.#borrow(values);
    } catch (thrown) {
      return { kind: "refused", diagnostics: diagnosticsOf(thrown) };
    }
    return send(loan.provider).finally(loan.giveBack);
  }
}
