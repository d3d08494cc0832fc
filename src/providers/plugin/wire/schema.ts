/** Reads a plugin's answers about its schema. A type is decoded when it is first asked for. */
import { fail } from "../../../base/diagnostics.ts";
import { parseJson } from "../../../base/json.ts";
import { impliedType } from "../../../values/block.ts";
import { typeFromJson } from "../../../values/json-codec.ts";
import type {
  AttributeSchema,
  BlockSchema,
  Catalog,
  FunctionParameter,
  FunctionSchema,
  NestedBlockSchema,
  Nesting,
  ProviderSchema,
  ResourceSchema,
} from "../../../values/schema.ts";
import { listType, mapType, setType, sortedMap, STRING } from "../../../values/type.ts";
import type { Type } from "../../../values/type.ts";
import type { Protocol } from "../process/handshake.ts";
import type { RawSchema } from "../schema-cache.ts";
import { isMalformed } from "./messages.ts";
import { MalformedMessage, Message } from "./protobuf.ts";

export interface PluginSchema extends ProviderSchema {
  readonly plansDestroy: boolean;
  /** Without it, every process must be asked for its schema before anything else. */
  readonly schemaCallOptional: boolean;
  readonly movesAcrossTypes: boolean;
}

const NESTINGS: readonly (Nesting | undefined)[] = [undefined, "single", "list", "set", "map", "group"];
const MAX_DEPTH = 100;

export function decodeSchema(provider: string, { protocol, schemas, identities }: RawSchema): PluginSchema {
  function guarded<T>(decode: () => T): T {
    try {
      return decode();
    } catch (thrown) {
      if (!isMalformed(thrown)) throw thrown;
      return fail("Provider returned an invalid schema", `The schema of ${provider} is unusable: ${thrown.message}.`);
    }
  }

  function catalog<T>(entries: () => Message[], decode: (entry: Message, name: string) => T): Catalog<T> {
    let index: Map<string, Message> | undefined;
    const indexed = (): Map<string, Message> => (index ??= new Map(guarded(entries).map((one) => [one.text(1), one])));
    const decoded = new Map<string, T>();
    return {
      keys: () => indexed().keys(),
      get(name: string): T | undefined {
        if (!decoded.has(name)) {
          const entry = indexed().get(name);
          if (!entry) return undefined;
          decoded.set(
            name,
            guarded(() => decode(entry.message(2), name)),
          );
        }
        return decoded.get(name);
      },
    };
  }

  return guarded(() => {
    const reply = new Message(schemas);
    const capabilities = reply.message(6);
    const identityOf = catalog(() => new Message(identities).messages(1), identity);
    const resource = (schema: Message): ResourceSchema => ({
      version: schema.integer(1),
      block: block(schema.message(2), protocol, 0),
    });
    return {
      config: resource(reply.message(1)).block,
      meta: reply.has(5) ? resource(reply.message(5)).block : undefined,
      managed: catalog(
        () => reply.messages(2),
        (one, name) => ({ ...resource(one), identity: identityOf.get(name) }),
      ),
      data: catalog(() => reply.messages(3), resource),
      ephemeral: catalog(() => reply.messages(8), resource),
      functions: catalog(() => reply.messages(7), signature),
      plansDestroy: capabilities.flag(1),
      schemaCallOptional: capabilities.flag(2),
      movesAcrossTypes: capabilities.flag(3),
    };
  });
}

function block(message: Message, protocol: Protocol, depth: number): BlockSchema {
  const nested = (one: Message): NestedBlockSchema => ({
    nesting: nesting(one),
    block: block(one.message(2), protocol, depth + 1),
    minItems: one.integer(4) || undefined,
    maxItems: one.integer(5) || undefined,
  });
  return {
    attributes: attributes(message.messages(2), protocol, depth),
    blocks: byName(message.messages(3), nested),
    description: message.text(4) || undefined,
    markdown: message.flag(5),
    deprecated: message.flag(6),
    deprecationMessage: message.text(7) || undefined,
  };
}

function attributes(messages: Message[], protocol: Protocol, depth: number): ReadonlyMap<string, AttributeSchema> {
  if (depth > MAX_DEPTH) throw new MalformedMessage(`its blocks are nested more than ${MAX_DEPTH} deep`);
  return byName(messages, (message) => ({
    ...(protocol === 6 && message.has(10) ? nestedType(message.message(10), depth) : { type: type(message.text(2)) }),
    description: message.text(3) || undefined,
    required: message.flag(4),
    optional: message.flag(5),
    computed: message.flag(6),
    sensitive: message.flag(7),
    markdown: message.flag(8),
    deprecated: message.flag(9),
    deprecationMessage: message.text(protocol === 5 ? 11 : 12) || undefined,
    writeOnly: message.flag(protocol === 5 ? 10 : 11),
  }));
}

function nestedType(message: Message, depth: number): Pick<AttributeSchema, "type" | "nested"> {
  const mode = nesting(message);
  if (mode === "group") throw new MalformedMessage("an attribute is nested as a group");
  const inner: BlockSchema = { attributes: attributes(message.messages(1), 6, depth + 1), blocks: new Map() };
  const wrap = { single: (object: Type): Type => object, list: listType, set: setType, map: mapType }[mode];
  return { type: wrap(impliedType(inner)), nested: { nesting: mode, block: inner } };
}

function nesting(message: Message): Nesting {
  const mode = NESTINGS[message.integer(3)];
  if (!mode) throw new MalformedMessage("a block has no valid nesting mode");
  return mode;
}

function identity(message: Message): ResourceSchema["identity"] {
  const fields = byName(message.messages(2), (one) => ({
    type: type(one.text(2)),
    required: one.flag(3),
    optional: one.flag(4),
    description: one.text(5) || undefined,
  }));
  return { version: message.integer(1), block: { attributes: fields, blocks: new Map() } };
}

function signature(message: Message): FunctionSchema {
  const parameter = (one: Message): FunctionParameter => ({
    name: one.text(1),
    type: type(one.text(2)),
    allowNull: one.flag(3),
    allowUnknown: one.flag(4),
    description: one.text(5) || undefined,
  });
  return {
    parameters: message.messages(1).map(parameter),
    variadic: message.has(2) ? parameter(message.message(2)) : undefined,
    returns: type(message.message(3).text(1)),
    summary: message.text(4) || undefined,
    description: message.text(5) || undefined,
  };
}

function type(json: string): Type {
  return json === '"string"' ? STRING : typeFromJson(parseJson(json));
}

function byName<T>(messages: Message[], decode: (message: Message) => T): ReadonlyMap<string, T> {
  return sortedMap(new Map(messages.map((message) => [message.text(1), decode(message)])));
}
