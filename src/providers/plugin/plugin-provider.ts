/**
 * The `Provider` interface, spoken to one plugin process. Each method is one request and its reply.
 *
 * When the process dies, `ConnectionLost` is thrown, even from `apply`: the supervisor decides what that means.
 */
import type { ResourceMode } from "../../base/address.ts";
import { DiagnosticError, error, fail } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { TERRAFORM_VERSION } from "../../base/package.ts";
import { impliedType } from "../../values/block.ts";
import { ConversionError } from "../../values/convert.ts";
import type { ResourceSchema } from "../../values/schema.ts";
import type { Type } from "../../values/type.ts";
import { nullValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type {
  ApplyRequest,
  Call,
  EphemeralLease,
  ImportKey,
  InvokeRequest,
  MoveRequest,
  OpenedEphemeral,
  Outcome,
  PlanReply,
  PlanChangeRequest,
  Provider,
  RemoteObject,
  StoredForm,
} from "../provider.ts";
import { upgradable } from "../stored.ts";
import type { PluginLink } from "./process/plugin-process.ts";
import { ValidationMemo } from "./validation-memo.ts";
import { CallRejected, GRPC_STATUS } from "./wire/channel.ts";
import * as wire from "./wire/messages.ts";
import { METHODS } from "./wire/methods.ts";
import type { RpcMethod } from "./wire/methods.ts";
import { type ProtoField, type ProtoFields, MalformedMessage, type Message } from "./wire/protobuf.ts";
import type { PluginSchema } from "./wire/schema.ts";

type Request<Name extends string> = Partial<Record<NoInfer<Name>, ProtoField | readonly ProtoField[]>>;

export class PluginProvider implements Provider {
  readonly #name: string;
  readonly #process: PluginLink;
  readonly #schema: PluginSchema;
  #validated = new ValidationMemo();

  constructor(name: string, process: PluginLink, schema: PluginSchema) {
    this.#name = name;
    this.#process = process;
    this.#schema = schema;
  }

  validateConfig(config: Value, call: Call): Promise<void> {
    return this.#ask(METHODS.validateConfig, wire.values({ config }, impliedType(this.#schema.config)), call, ignore);
  }

  configure(config: Value, call: Call): Promise<void> {
    const request = { version: TERRAFORM_VERSION, ...wire.values({ config }, impliedType(this.#schema.config)) };
    // A configured provider may check more.
    this.#validated = new ValidationMemo();
    return this.#ask(METHODS.configure, request, call, ignore);
  }

  validate(mode: ResourceMode, type: string, config: Value, call: Call): Promise<void> {
    const encoded = wire.encode(config, this.#typeOf(mode, type));
    return this.#validated.check(`${mode}.${type}`, encoded, call, (warn) =>
      this.#ask(METHODS.validate[mode], { type, config: wire.encodedValue(encoded) }, { warn }, ignore),
    );
  }

  upgrade(type: string, stored: StoredForm, call: Call): Promise<Value> {
    const shape = this.#typeOf("managed", type);
    const attributes = upgradable(type, stored, this.#schemaOf("managed", type).version, shape);
    const request = { type, version: stored.version, stored: wire.rawState(attributes, stored.flat) };
    return this.#ask(METHODS.upgrade, request, call, (reply, at) => wire.readValue(reply.message(at.state), shape));
  }

  upgradeIdentity(type: string, stored: StoredForm, call: Call): Promise<Value> {
    const { version, block } = this.#identityOf(type);
    const shape = impliedType(block);
    const attributes = upgradable(`the identity of ${type}`, stored, version, shape);
    const request = { type, version: stored.version, stored: wire.rawState(attributes, undefined) };
    return this.#ask(METHODS.upgradeIdentity, request, call, (reply, at) => wire.readIdentity(reply, at, shape));
  }

  read(type: string, object: RemoteObject, call: Call): Promise<RemoteObject | null> {
    const request = this.#about(type, object, { state: object.value });
    return this.#ask(METHODS.read, request, call, (reply, at) => existing(this.#readObject(type, reply, at)));
  }

  async plan({ type, prior, proposed, config }: PlanChangeRequest, call: Call): Promise<PlanReply> {
    if (proposed.kind === "null" && !this.#schema.plansDestroy) {
      return { planned: { value: proposed, private: prior.private }, requiresReplace: [] };
    }
    const request = this.#about(type, prior, { prior: prior.value, proposed, config });
    return this.#ask(METHODS.plan, request, call, (reply, at) => ({
      planned: this.#readObject(type, reply, at),
      requiresReplace: reply.messages(at.requiresReplace).map(wire.readPath),
      legacy: reply.flag(at.legacy),
    }));
  }

  async apply({ type, prior, planned, config }: ApplyRequest, call: Call): Promise<Outcome> {
    const request = this.#about(type, planned, { prior, planned: planned.value, config });
    let errors: Diagnostic[] = [];
    try {
      const reply = await this.#send(METHODS.apply, request, call);
      errors = errorsIn(reply, METHODS.apply.reply.diagnostics, call);
      const object = existing(this.#readObject(type, reply, METHODS.apply.reply));
      if (errors.length > 0) return { kind: "failed", object, diagnostics: errors };
      return { kind: "done", object, legacy: reply.flag(METHODS.apply.reply.legacy) };
    } catch (thrown) {
      return cutShort(thrown, [...errors, this.#explain(thrown, METHODS.apply)]);
    }
  }

  import(type: string, by: ImportKey, call: Call): Promise<RemoteObject> {
    const key = "id" in by ? by : { identity: wire.identity(by.identity, impliedType(this.#identityOf(type).block)) };
    return this.#ask(METHODS.import, { type, ...key }, call, (reply, at) => {
      const found = reply.messages(at.objects);
      const wanted = found.find((one) => one.text(wire.IMPORTED.type) === type);
      if (!wanted) fail("Import returned no resources", `${this.#name} found no ${type} to import.`);
      if (found.length > 1) {
        const types = found.map((one) => one.text(wire.IMPORTED.type)).join(", ");
        fail(
          "Multiple import states not supported",
          `${this.#name} returned several objects for one import: ${types}.`,
        );
      }
      return this.#readObject(type, wanted, wire.IMPORTED);
    });
  }

  move({ stored, identity, ...move }: MoveRequest, call: Call): Promise<RemoteObject> {
    const { fromType, toType } = move;
    if (!this.#schema.movesAcrossTypes) {
      fail("Unsupported `moved` across resource types", `${this.#name} cannot take over a ${fromType} as a ${toType}.`);
    }
    const request = {
      ...move,
      version: stored.version,
      stored: wire.rawState(stored.attributes, stored.flat),
      identity: identity && wire.rawState(identity.attributes, undefined),
      identityVersion: identity?.version,
    };
    return this.#ask(METHODS.move, request, call, (reply, at) => this.#readObject(toType, reply, at));
  }

  readData(type: string, config: Value, call: Call): Promise<Value> {
    const shape = this.#typeOf("data", type);
    const request = { type, ...wire.values({ config }, shape) };
    return this.#ask(METHODS.readData, request, call, (reply, at) => wire.readValue(reply.message(at.state), shape));
  }

  callFunction(name: string, args: readonly Value[], call: Call): Promise<Value> {
    const signature = this.#schema.functions.get(name) ?? this.#lacks(`function ${name}`);
    const encoded = args.map((arg, i) => {
      const parameter = signature.parameters[i] ?? signature.variadic ?? this.#lacks(`${name} of ${i + 1} arguments`);
      return wire.dynamicValue(arg, parameter.type);
    });
    return this.#ask(METHODS.callFunction, { name, args: encoded }, call, (reply, at) => {
      if (!reply.has(at.error)) return wire.readValue(reply.message(at.result), signature.returns);
      const failure = reply.message(at.error);
      const [text, argument] = [failure.text(wire.FAILURE.text), failure.optionalInteger(wire.FAILURE.argument)];
      if (argument === undefined) fail("Error in function call", text);
      throw new DiagnosticError([{ ...error("Invalid function argument", text), attribute: [argument] }]);
    });
  }

  openEphemeral(type: string, config: Value, call: Call): Promise<OpenedEphemeral> {
    const shape = this.#typeOf("ephemeral", type);
    return this.#ask(METHODS.openEphemeral, { type, ...wire.values({ config }, shape) }, call, (reply, at) => ({
      value: wire.readValue(reply.message(at.result), shape),
      ...wire.readLease(reply, at),
    }));
  }

  renewEphemeral(type: string, lease: EphemeralLease, call: Call): Promise<EphemeralLease> {
    return this.#ask(METHODS.renewEphemeral, { type, private: lease.private }, call, wire.readLease);
  }

  closeEphemeral(type: string, lease: EphemeralLease, call: Call): Promise<void> {
    return this.#ask(METHODS.closeEphemeral, { type, private: lease.private }, call, ignore);
  }

  planAction(type: string, config: Value, call: Call): Promise<void> {
    return this.#ask(
      METHODS.planAction,
      { type, ...wire.values({ config }, this.#typeOf("action", type)) },
      call,
      ignore,
    );
  }

  async invokeAction({ type, config, progress }: InvokeRequest, call: Call): Promise<Outcome> {
    const { paths, request: at, reply } = METHODS.invokeAction;
    const encoded = wire.dynamicValue(config, this.#typeOf("action", type));
    const request = { [at.type]: type, [at.config]: encoded, [at.capabilities]: wire.CLIENT_CAPABILITIES };
    let completed: Message | undefined;
    try {
      await this.#process.channel.stream(paths[this.#process.protocol], request, (event) => {
        if (event.has(reply.completed)) completed = event.message(reply.completed);
        else progress(event.message(reply.progress).text(wire.SOLE_FIELD));
      });
      if (!completed) throw new MalformedMessage("it never said that the action had ended");
      const diagnostics = errorsIn(completed, wire.SOLE_FIELD, call);
      return diagnostics.length > 0 ? { kind: "failed", object: null, diagnostics } : { kind: "done", object: null };
    } catch (thrown) {
      return cutShort(thrown, [this.#explain(thrown, METHODS.invokeAction)]);
    }
  }

  /** A plugin that cannot stop early simply finishes its calls, so a failure here changes nothing. */
  stop(): Promise<void> {
    return this.#send(METHODS.stop, {}).then(ignore, ignore);
  }

  close(): Promise<void> {
    return this.#process.close();
  }

  /** The capabilities and `provider_meta` go with every method that has a field for them. */
  #send<Name extends string>(
    method: RpcMethod<Name>,
    request: Request<Name>,
    { meta, mayDefer }: Pick<Call, "meta" | "mayDefer"> = {},
  ): Promise<Message> {
    const at = method.request;
    const fields = new Map<number, ProtoFields[number]>();
    for (const name in at) fields.set(at[name as Name], request[name as Name]);
    if (at.capabilities) fields.set(at.capabilities, mayDefer ? wire.DEFERRING_CAPABILITIES : wire.CLIENT_CAPABILITIES);
    if (at.meta) fields.set(at.meta, this.#meta(meta));
    return this.#process.channel.call(method.paths[this.#process.protocol], fields);
  }

  async #ask<Sent extends string, Received extends string, T>(
    method: RpcMethod<Sent, Received>,
    request: Request<Sent>,
    call: Pick<Call, "warn" | "meta" | "mayDefer">,
    read: (reply: Message, at: Readonly<Record<NoInfer<Received>, number>>) => T,
  ): Promise<T> {
    try {
      const reply = await this.#send(method, request, call);
      const errors = errorsIn(reply, method.reply.diagnostics, call);
      if (errors.length > 0) throw new DiagnosticError(errors);
      const { deferred = 0 } = method.reply;
      if (reply.has(deferred)) {
        const deferral =
          wire.DEFERRAL_REASONS[reply.message(deferred).optionalInteger(wire.SOLE_FIELD) ?? 0] ?? "unknown";
        const detail = `${this.#name} asked to put this off to a later round. Only a plan with -defer allows that, and never for an action.`;
        throw new DiagnosticError([{ ...error("Provider deferred changes", detail), deferral }]);
      }
      return read(reply, method.reply);
    } catch (thrown) {
      throw new DiagnosticError([this.#explain(thrown, method)]);
    }
  }

  /** Throws on anything that is not a fault in the plugin's answer. */
  #explain(thrown: unknown, { name }: RpcMethod): Diagnostic {
    if (thrown instanceof CallRejected) {
      return thrown.status === GRPC_STATUS.unimplemented
        ? error("Unsupported plugin method", `${this.#name} does not implement ${name}.`)
        : error("Plugin error", `${this.#name} failed the call ${name}: ${thrown.message}`);
    }
    if (!wire.isMalformed(thrown)) throw thrown;
    const fault = thrown instanceof ConversionError ? thrown.describe() : thrown.message;
    return error("Provider returned an invalid reply", `${this.#name} answered ${name} wrongly: ${fault}.`);
  }

  #readObject(type: string, reply: Message, at: Record<"state" | "private" | "identity", number>): RemoteObject {
    const schema = this.#schemaOf("managed", type);
    const identity = schema.identity && wire.readIdentity(reply, at, impliedType(schema.identity.block));
    return {
      value: wire.readValue(reply.message(at.state), impliedType(schema.block)),
      private: wire.readPrivate(reply, at.private),
      identity: identity?.kind === "null" ? undefined : identity,
    };
  }

  /** A request about one object, with some values of its type. */
  #about(type: string, object: RemoteObject, values: Record<string, Value>): Request<string> {
    const schema = this.#schemaOf("managed", type);
    const known = object.identity?.kind === "null" ? undefined : object.identity;
    const identity = known && schema.identity && wire.identity(known, impliedType(schema.identity.block));
    return { type, private: object.private, identity, ...wire.values(values, impliedType(schema.block)) };
  }

  #meta(meta: Value | undefined): ProtoField | undefined {
    const shape = this.#schema.meta && impliedType(this.#schema.meta);
    return shape && wire.dynamicValue(meta ?? nullValue(shape), shape);
  }

  #schemaOf(mode: ResourceMode, type: string): ResourceSchema {
    return this.#schema[mode].get(type) ?? this.#lacks(`${mode} resource type ${type}`);
  }

  #typeOf(mode: ResourceMode, type: string): Type {
    return impliedType(this.#schemaOf(mode, type).block);
  }

  #identityOf(type: string): NonNullable<ResourceSchema["identity"]> {
    return this.#schemaOf("managed", type).identity ?? this.#lacks(`identity for ${type}`);
  }

  #lacks(what: string): never {
    fail("Not supported by this provider", `${this.#name} has no ${what}.`);
  }
}

function ignore(): void {}

function existing(object: RemoteObject): RemoteObject | null {
  return object.value.kind === "null" ? null : object;
}

/** Passes the warnings to the call. */
function errorsIn(reply: Message, field: number | undefined, call: Pick<Call, "warn">): Diagnostic[] {
  const diagnostics = wire.readDiagnostics(reply, field);
  for (const diagnostic of diagnostics) if (diagnostic.severity === "warning") call.warn(diagnostic);
  return diagnostics.filter((diagnostic) => diagnostic.severity === "error");
}

function cutShort(thrown: unknown, diagnostics: Diagnostic[]): Outcome {
  return neverRan(thrown)
    ? { kind: "refused", diagnostics }
    : { kind: "unknown", retry: false, doubtful: true, diagnostics };
}

/** The plugin's gRPC server turned the request away before any provider code saw it. */
function neverRan(thrown: unknown): boolean {
  if (!(thrown instanceof CallRejected)) return false;
  const requestTooLarge = thrown.status === GRPC_STATUS.tooLarge && thrown.message.includes("received message larger");
  return requestTooLarge || thrown.status === GRPC_STATUS.unimplemented;
}
