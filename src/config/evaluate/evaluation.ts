/** Answers the engine's questions for one phase. */
import {
  blockId,
  displaySource,
  formatModule,
  formatProvider,
  instanceAddress,
  providerBlockOf,
} from "../../base/address.ts";
import type { InstanceAddress, ProviderAddress } from "../../base/address.ts";
import { DiagnosticError, error, fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { ensure } from "../../base/collections.ts";
import type { ActionEvent } from "../../base/events.ts";
import type { SourceRange } from "../../base/source.ts";
import { didYouMean } from "../../base/text.ts";
import type {
  Block,
  Conclusion,
  Evaluation,
  Expansion,
  ImportBlock,
  ImportRequest,
  ProvisionerBlock,
  Provisioning,
  Trigger,
  TriggeredAction,
} from "../../engine/program.ts";
import type { Tracer } from "../../engine/sharing/trace.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { Body } from "../../hcl/body.ts";
import { decodeBody, rangeAt } from "../../hcl/decode/index.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import { emptyBody } from "../../hcl/parse.ts";
import { nullWriteOnly } from "../../values/block.ts";
import { formatPath, markedPaths } from "../../values/path.ts";
import type { Path } from "../../values/path.ts";
import type { BlockSchema } from "../../values/schema.ts";
import { deepMarks, EPHEMERAL, objectValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { referencesIn } from "../graph/link.ts";
import type { ResourceNode } from "../graph/nodes.ts";
import { isEmpty, sourceOf } from "../load/providers.ts";
import { ConfigProblems } from "../problems.ts";
import { triggeredActions } from "./actions.ts";
import { evaluateImports, evaluateTrigger } from "./addresses.ts";
import { conclude } from "./conclude.ts";
import type { Evaluator } from "./evaluator.ts";
import { bindingFor, ModuleInstance } from "./instance.ts";
import type { RepetitionBinding } from "./instance.ts";
import { enforce } from "./named-values.ts";
import { preventsDestroy } from "./prevent-destroy.ts";
import { providerBinding, selectProviderKey } from "./provider-instances.ts";
import { schemaOfBlock } from "./schema-checks.ts";

const NO_PROVIDER_BLOCK = emptyBody({ source: { name: "<empty>", text: "" }, start: 0, end: 0 });

interface BoundInstance {
  readonly instance: ModuleInstance;
  readonly binding: RepetitionBinding;
}

function refuseEphemeral(config: Value, schema: BlockSchema, body: Body): void {
  if ((deepMarks(config) & EPHEMERAL) === 0) return;
  const found = markedPaths(nullWriteOnly(schema, config), EPHEMERAL).map((path) => {
    const detail = `"${formatPath(path).slice(1)}" is stored in the state, so it cannot take an ephemeral value. Only write-only arguments can.`;
    return error("Invalid use of ephemeral value", detail, rangeAt(body, schema, path));
  });
  if (found.length > 0) throw new DiagnosticError(found);
}

export class HclEvaluation implements Evaluation {
  readonly #evaluator: Evaluator;
  readonly #reported = new Set<Diagnostic>();
  readonly #modulePaths = new Map<readonly ModuleInstance[], ReadonlySet<string>>();

  constructor(evaluator: Evaluator) {
    this.#evaluator = evaluator;
  }

  expand(block: Block): Promise<readonly Expansion[]> {
    const evaluator = this.#evaluator;
    const node = this.#nodeOf(block.id);
    return this.#reporting(node, async () => {
      const instances = await evaluator.instancesOf(node.owner);
      await Promise.all(instances.map((instance) => evaluator.settle(instance, node)));
      const expansions = instances.map(({ path, expansions: known }) => ({
        module: path,
        keys: known.get(node)!.keys,
      }));
      if (block.hasConditions) {
        const { mode, type, name } = block;
        evaluator.checks.expect(
          node,
          expansions.flatMap(({ module, keys }) =>
            keys.map((key) => instanceAddress({ module, mode, type, name }, key).text),
          ),
        );
      }
      return expansions;
    });
  }

  desired(address: InstanceAddress, caller?: Value): Promise<Value> {
    return this.#at(address, (node, { instance, binding }) => {
      const { body, mode } = node.declared;
      const schema = this.#schemaOf(node);
      return this.#evaluator.within(instance, caller ? { ...binding, self: caller } : binding, (scope) => {
        const config = decodeBody(body, schema, scope);
        if (mode !== "ephemeral") refuseEphemeral(config, schema, body);
        return config;
      });
    });
  }

  providerConfig(address: ProviderAddress): Promise<Value> {
    const evaluator = this.#evaluator;
    const node = evaluator.graph.providers.get(formatProvider(providerBlockOf(address)));
    return this.#reporting(undefined, async () => {
      const schema = evaluator.host.schema(address.source).config;
      if (!node) return this.#emptyProviderConfig(address, schema);
      // Only an empty block may be in a repeated module, and it needs no instance.
      if (isEmpty(node.declared) && address.key === undefined) return decodeBody(node.declared.body, schema, undefined);
      const instance = await evaluator.instanceAt(address.module);
      await evaluator.settle(instance, node);
      const binding = providerBinding(address, instance.expansions.get(node)!);
      return evaluator.within(instance, binding, (scope) => decodeBody(node.declared.body, schema, scope));
    });
  }

  providerKey(address: InstanceAddress, orphaned: boolean): Promise<string | undefined> {
    const node = this.#nodeOf(blockId(address));
    return this.#reporting(node, () => selectProviderKey(this.#evaluator, node, address, orphaned));
  }

  preventsDestroy(address: InstanceAddress): Promise<boolean> {
    const node = this.#nodeOf(blockId(address));
    return this.#reporting(node, () => preventsDestroy(this.#evaluator, node, address));
  }

  async providerMeta(block: Block): Promise<Value | undefined> {
    const { module } = this.#nodeOf(block.id).owner.tree;
    const { source } = block.provider;
    const [, body] = [...module.providerMeta].find(([name]) => sourceOf(module, name) === source) ?? [];
    if (!body) return undefined;
    const schema =
      this.#evaluator.host.schema(source).meta ??
      fail(
        `Provider ${source} doesn't support provider_meta`,
        `${block.id} is in a module with a provider_meta block for it.`,
        body.range,
      );
    return decodeBody(body, schema, undefined);
  }

  checkConditions(address: InstanceAddress, when: "precondition" | "postcondition"): Promise<void> {
    const evaluator = this.#evaluator;
    return this.#at(address, async (node, { instance, binding }) => {
      const hasSelf = when === "postcondition" && !evaluator.validating;
      const { host } = evaluator;
      const self = hasSelf ? (host.instance(address) ?? (node.declared.enabled && host.resource(address))) : undefined;
      await enforce(evaluator, {
        instance,
        node,
        address: address.text,
        rules: node.declared[`${when}s`],
        binding: {
          ...binding,
          self,
          unmade: hasSelf && !self && !evaluator.graph.outline.opentofu ? address : undefined,
        },
        failure: ({ rule, message }) => error(`Resource ${when} failed`, message, rule.condition.range),
      });
    });
  }

  triggers(address: InstanceAddress): Promise<readonly Trigger[]> {
    if (this.#evaluator.validating) return Promise.resolve([]);
    return this.#at(address, ({ declared, owner }, { instance, binding }) =>
      this.#evaluator.within(instance, binding, (scope) =>
        declared.triggers.map((entry) => evaluateTrigger(entry, owner, address.module, scope)),
      ),
    );
  }

  async triggeredActions(
    address: InstanceAddress,
    event: ActionEvent,
  ): Promise<readonly TriggeredAction[] | undefined> {
    const modules = await this.#evaluator.instancesOf(this.#nodeOf(blockId(address)).owner);
    const paths = ensure(this.#modulePaths, modules, () => new Set(modules.map(({ path }) => formatModule(path))));
    if (!paths.has(formatModule(address.module))) return undefined;
    return this.#at(address, (node, { instance, binding }) =>
      this.#evaluator.within(instance, binding, (scope) => triggeredActions(node, address, event, scope)),
    );
  }

  async provisionerConfig(address: InstanceAddress, provisioner: ProvisionerBlock, self: Value): Promise<Provisioning> {
    const evaluator = this.#evaluator;
    const { declared, owner } = evaluator.graph.provisioners.get(provisioner)!;
    const schema =
      evaluator.host.provisionerSchema(declared.type) ??
      fail(
        "Missing required provisioner plugin",
        `There is no provisioner "${declared.type}".${didYouMean(declared.type, ["file", "local-exec", "remote-exec"])}`,
        declared.range,
      );
    const decode = ({ instance, binding }: BoundInstance, selfNode?: ResourceNode): Promise<Provisioning> =>
      evaluator.within(instance, { ...binding, self, selfNode }, (scope) => {
        const settings = declared.connections
          .flatMap((body) => [...body.justAttributes().attributes.values()])
          .map(({ name, expression }) => [name, evaluate(expression, scope)] as const);
        return { config: decodeBody(declared.body, schema, scope), connection: objectValue(new Map(settings)) };
      });
    if (declared.when === "create") return this.#at(address, (node, place) => decode(place, node));
    // It refers to nothing in its module, whose instance may be gone.
    return decode({ instance: new ModuleInstance(owner, address.module), binding: { key: address.key } });
  }

  imports(block: ImportBlock): Promise<readonly ImportRequest[]> {
    return this.#reporting(undefined, () =>
      evaluateImports(this.#evaluator, this.#evaluator.graph.imports.get(block)!),
    );
  }

  rangeOf(owner: Block | ProviderAddress, path: Path): SourceRange | undefined {
    const { graph, host } = this.#evaluator;
    const isBlock = "id" in owner;
    const declared = (
      isBlock ? graph.resources.get(owner.id) : graph.providers.get(formatProvider(providerBlockOf(owner)))
    )?.declared;
    if (!declared || path.length === 0) return declared?.range;
    const schema = isBlock ? schemaOfBlock(host, owner) : host.schema(owner.source).config;
    return schema ? rangeAt(declared.body, schema, path) : declared.range;
  }

  conclude(): Promise<Conclusion> {
    return conclude(this.#evaluator, this.#reported);
  }

  async trace(): Promise<Tracer> {
    return new (await import("./trace.ts")).HclTracer(this.#evaluator);
  }

  /** Evaluates an expression as if it stood in the root module. */
  async evaluate(expression: Expression): Promise<Value> {
    const evaluator = this.#evaluator;
    const problems = new ConfigProblems();
    const references = referencesIn(problems, evaluator.graph.root, [expression]);
    problems.throwIfFailed();
    await evaluator.settleReferences(evaluator.root, references);
    return evaluator.within(evaluator.root, {}, (scope) => evaluate(expression, scope));
  }

  #nodeOf(id: string): ResourceNode {
    return this.#evaluator.graph.resources.get(id)!;
  }

  #schemaOf(node: ResourceNode): BlockSchema {
    const { host, graph } = this.#evaluator;
    const block = graph.outline.blocks.get(node.id)!;
    const schema = schemaOfBlock(host, block);
    if (schema) return schema;
    const { mode, type, provider, range } = block;
    const noun = {
      managed: "resource type",
      data: "data source",
      ephemeral: "ephemeral resource",
      action: "action type",
    }[mode];
    const suggestion = didYouMean(type, host.schema(provider.source)[mode].keys());
    return fail(
      `Invalid ${noun}`,
      `The provider ${displaySource(provider.source)} does not support ${noun} "${type}".${suggestion}`,
      range,
    );
  }

  #emptyProviderConfig({ source }: ProviderAddress, schema: BlockSchema): Value {
    const problems = new ConfigProblems();
    const config = problems.attempt(() => decodeBody(NO_PROVIDER_BLOCK, schema, undefined));
    const causes = problems.diagnostics.map(({ detail }) => detail).join(" ");
    return (
      config ??
      fail(
        "Invalid provider configuration",
        `Provider "${source}" requires explicit configuration: add a provider block to the root module. ${causes}`,
      )
    );
  }

  async #at<T>(address: InstanceAddress, work: (node: ResourceNode, place: BoundInstance) => Promise<T>): Promise<T> {
    const evaluator = this.#evaluator;
    const node = this.#nodeOf(blockId(address));
    try {
      const instance = evaluator.expandedAt(address.module) ?? (await evaluator.instanceAt(address.module));
      if (!instance.expansions.has(node)) await evaluator.settle(instance, node);
      return await work(node, { instance, binding: bindingFor(instance.expansions.get(node)!, address.key) });
    } catch (thrown) {
      return this.#report(node, thrown);
    }
  }

  async #reporting<T>(node: ResourceNode | undefined, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      return this.#report(node, thrown);
    }
  }

  /** Notes what is thrown, so that `conclude` does not repeat it. The engine makes warnings of a check's errors. */
  #report(node: ResourceNode | undefined, thrown: unknown): never {
    if (thrown instanceof DiagnosticError && node?.declared.check === undefined) {
      for (const diagnostic of thrown.diagnostics) this.#reported.add(diagnostic);
    }
    throw thrown;
  }
}
