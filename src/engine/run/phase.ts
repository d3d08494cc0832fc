/** One evaluation of the program, with the values, providers and diagnostics that belong to it. */
import { blockId, formatKey, formatProvider, instanceAddress } from "../../base/address.ts";
import type { InstanceAddress, InstanceKey, ProviderAddress } from "../../base/address.ts";
import { ensure } from "../../base/collections.ts";
import { DiagnosticError, diagnosticsOf, fail } from "../../base/diagnostics.ts";
import type { Call, Provider } from "../../providers/provider.ts";
import type { StateContents } from "../../state/state.ts";
import { markSensitiveAttributes } from "../../values/block.ts";
import { isWhollyKnown, unmarkDeep, type Value } from "../../values/value.ts";
import type { GraphNode } from "../graph.ts";
import type { Block, Evaluation, Host } from "../program.ts";
import { attributeTo, type Owner, Problems, rethrowFor } from "./problems.ts";
import { poolKey } from "./provider-pool.ts";
import type { Runtime } from "./runtime.ts";
import { ResourceValues } from "./values.ts";

export interface PhaseOptions {
  readonly phase: Host["phase"];
  readonly state: StateContents["instances"];
  readonly timestamp: string;
  readonly destroying?: boolean;
  readonly conditionsWarn?: boolean;
  /** References see the instances that the state has, whichever the configuration declares. */
  readonly keysFromState?: boolean;
  readonly partial?: boolean;
  readonly signal?: AbortSignal;
  readonly problems?: Problems;
}

export interface ConfiguredProvider {
  readonly provider: Provider;
  /** Without marks. */
  readonly config: Value;
  readonly markedConfig: Value;
}

export class Phase {
  readonly runtime: Runtime;
  readonly signal: AbortSignal;
  readonly problems: Problems;
  readonly values: ResourceValues;
  readonly host: Host;
  readonly evaluation: Evaluation;
  /** The ids of the blocks whose instances all have their values. */
  readonly #settled = new Set<string>();
  /** The `check` blocks whose data source could not be read. */
  readonly #failedChecks = new Set<Block>();
  /** By block id and key: how many planned steps have yet to give such an instance its final value. */
  readonly #unwritten = new Map<string, number>();
  readonly #keysFromState: boolean;
  readonly #providers = new Map<string, Promise<ConfiguredProvider>>();
  readonly #metas = new Map<Block, Promise<Value | undefined>>();

  constructor(runtime: Runtime, options: PhaseOptions) {
    this.runtime = runtime;
    this.#keysFromState = options.keysFromState ?? false;
    this.signal = options.signal ?? runtime.signal;
    this.problems = options.problems ?? new Problems();
    this.values = new ResourceValues(runtime, options.state);
    this.host = {
      phase: options.phase,
      destroying: options.destroying ?? false,
      conditionsWarn: options.conditionsWarn,
      partial: options.partial ?? false,
      planTimestamp: options.timestamp,
      schema: (source) => runtime.providers.schema(source),
      provisionerSchema: (type) => runtime.provisioners.get(type)?.schema,
      isSettled: (id, keys) => this.#settled.has(id) || (keys !== undefined && this.#areWritten(id, keys)),
      resource: (address) => this.values.resource(address),
      instance: (address) => this.values.instance(address),
      callFunction: (source, name, args) => runtime.providers.any(source).callFunction(name, args, this.call()),
      warn: (diagnostic) => this.problems.add([diagnostic]),
    };
    this.evaluation = runtime.program.open(this.host);
  }

  settle(block: Block): void {
    this.#settled.add(block.id);
  }

  /** Notes that one more step, or one fewer, has yet to write this instance. */
  countWrite(address: InstanceAddress, by: 1 | -1): void {
    if (address.key === undefined) return;
    const instance = blockId(address) + formatKey(address.key);
    this.#unwritten.set(instance, (this.#unwritten.get(instance) ?? 0) + by);
  }

  #areWritten(id: string, keys: Iterable<InstanceKey>): boolean {
    return [...keys].every((key) => this.#unwritten.get(id + formatKey(key)) === 0);
  }

  get failedChecks(): ReadonlySet<Block> {
    return this.#failedChecks;
  }

  failCheck(block: Block): void {
    this.#failedChecks.add(block);
  }

  /** For a call that the scheduler has no part in. */
  call(owner?: Owner): Call {
    return {
      signal: this.signal,
      mayDefer: this.problems.isDeferring,
      warn: (diagnostic) => this.problems.add([owner ? attributeTo(diagnostic, owner) : diagnostic]),
      waiting: () => {},
      releaseSlot: () => {},
    };
  }

  /** Configured at first use, so a provider with nothing to do is never started. */
  provider(address: ProviderAddress): Promise<ConfiguredProvider> {
    return ensure(this.#providers, poolKey(address), () =>
      this.withProviderConfig(address, async (markedConfig, call) => {
        const config = unmarkDeep(markedConfig);
        try {
          return { provider: await this.runtime.providers.configure(address, config, call), config, markedConfig };
        } catch (thrown) {
          if (!call.mayDefer || isWhollyKnown(config) || this.signal.aborted) throw thrown;
          // Some plugins take what is unknown for missing. A real mistake shows again once all is known.
          const deferral = "provider_config_unknown";
          throw new DiagnosticError(diagnosticsOf(thrown).map((diagnostic) => ({ ...diagnostic, deferral })));
        }
      }),
    );
  }

  async withProviderConfig<T>(address: ProviderAddress, use: (config: Value, call: Call) => Promise<T>): Promise<T> {
    const { graph, providers } = this.runtime;
    if ((address.alias || address.module.length > 0) && !graph.providerBlock(address)) {
      fail(
        "Provider configuration not present",
        `The state holds objects that were made through ${formatProvider(address)}, which is no longer in the ` +
          "configuration. Put it back until they are destroyed.",
      );
    }
    const given: Value[] = [];
    const owner: Owner = {
      address: { text: formatProvider(address) },
      given,
      rangeOf: (path) => this.evaluation.rangeOf(address, path),
    };
    try {
      const config = await this.evaluation.providerConfig(address);
      given.push(markSensitiveAttributes(providers.schema(address.source).config, config));
      this.runtime.secrets?.note(given[0]!);
      return await use(given[0]!, this.call(owner));
    } catch (thrown) {
      return rethrowFor(owner, thrown, this.signal);
    }
  }

  providerMeta(block: Block): Promise<Value | undefined> {
    return ensure(this.#metas, block, () =>
      this.evaluation.providerMeta(block).then((meta) => meta && unmarkDeep(meta)),
    );
  }

  /** The block's instances, across all instances of its module. */
  async expand(block: Block): Promise<InstanceAddress[]> {
    this.signal.throwIfAborted();
    const { mode, type, name } = block;
    const addresses: InstanceAddress[] = [];
    for (const { module, keys } of await this.evaluation.expand(block)) {
      const resource = { module, mode, type, name };
      if (!this.#keysFromState || mode !== "managed") this.values.setKeys(resource, keys);
      for (const key of keys) addresses.push(instanceAddress(resource, key));
    }
    return addresses;
  }

  node(label: string, work?: GraphNode["work"]): GraphNode {
    return { id: this.runtime.nextId(), label, work, after: [] };
  }

  /** One node for each block, after those of the blocks it needs. A block whose work succeeds is settled. */
  blockNodes(blocks: Iterable<Block>, work: (block: Block) => Promise<boolean>): Map<Block, GraphNode> {
    const nodes = new Map<Block, GraphNode>();
    for (const block of blocks) {
      const settle = async (): Promise<boolean> => {
        let ok = false;
        await this.problems.attempt(async () => (ok = await work(block)));
        if (ok) this.settle(block);
        return ok;
      };
      nodes.set(block, this.node(block.id, settle));
    }
    for (const [block, node] of nodes) {
      node.after = this.runtime.graph.prerequisites(block).flatMap((before) => nodes.get(before) ?? []);
    }
    return nodes;
  }
}
