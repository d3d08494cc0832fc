// The objects that exist, a record of every request to change one, and the provider that sends those requests.
import { error, fail } from "../../../src/base/diagnostics.ts";
import { BuiltinProvider } from "../../../src/providers/builtin.ts";
import type { Outcome, ProviderFactory } from "../../../src/providers/provider.ts";
import { blockSchema, impliedType } from "../../../src/values/block.ts";
import { valueFromJson } from "../../../src/values/json-codec.ts";
import { STRING } from "../../../src/values/type.ts";
import { stringAttribute, type Value } from "../../../src/values/value.ts";
import { optionalStrings, planChange, schemaOf, SIM_SOURCE } from "../world/plugin.ts";
import type { Process } from "../world/process.ts";
import { type Fields, NONE } from "./commit.ts";

export const SETTINGS = ["generation", "parent", "value", "input"] as const;

export interface Request {
  readonly action: "create" | "update" | "delete";
  readonly address: string;
  readonly id: string;
  /** Absent for a delete. */
  readonly fields?: Fields;
  /** What the provider was configured with. */
  readonly region?: string;
  readonly at: number;
  /** Its result has reached a journal or the state. */
  recorded?: boolean;
  /** That was once its run may have been taken for dead, so the journal may have been merged without it. */
  isUnconfirmed?: boolean;
}

export interface Sender {
  readonly process: Process;
  /** How long each of its changes takes to answer. */
  readonly stepMs: number;
  /** It is about to send a change. */
  starts(): void;
  landed(request: Request): void;
}

export class Cloud {
  readonly objects = new Map<string, Fields>();
  #lastId = 0;

  newId() {
    return `t${++this.#lastId}`;
  }
}

export const spell = (fields?: Partial<Fields>) =>
  fields ? `${fields.id ?? ""}(${SETTINGS.map((name) => fields[name]).join(" ")})` : "nothing";

/** What is unknown is left out. */
export function fieldsOf(value: Value) {
  if (value.kind === "null") return undefined;
  return Object.fromEntries(["id", ...SETTINGS].map((name) => [name, stringAttribute(value, name)])) as never as Fields;
}

const COMPUTED = { type: STRING, computed: true };
const BLOCK = blockSchema({ attributes: { ...optionalStrings(...SETTINGS), id: COMPUTED, editor: COMPUTED } });
const LOOKUP = blockSchema({
  attributes: {
    ...Object.fromEntries(SETTINGS.map((name) => [name, COMPUTED])),
    editor: COMPUTED,
    ...optionalStrings("id"),
  },
});
const TYPE = impliedType(BLOCK);
const SCHEMA = schemaOf(blockSchema({ attributes: optionalStrings("region") }), { sim_token: BLOCK });
SCHEMA.data.set("sim_token", { version: 0, block: LOOKUP });

const failure = (summary: string) => ({ kind: "failed", object: null, diagnostics: [error(summary)] }) as const;

class Tokens extends BuiltinProvider {
  readonly #cloud: Cloud;
  readonly #sender: Sender;
  #region = NONE;

  constructor(cloud: Cloud, sender: Sender) {
    super("sim", SCHEMA as never);
    this.#cloud = cloud;
    this.#sender = sender;
  }

  override async configure(config: Value) {
    this.#region = stringAttribute(config, "region") ?? NONE;
  }

  async plan(request) {
    return planChange(request, ["generation", "parent"], ["id"]);
  }

  read(_type, { value }) {
    return this.#find(stringAttribute(value, "id")!);
  }

  override async readData(_type, config) {
    this.#sender.process.world.count("data source read");
    return ((await this.#find(stringAttribute(config, "id")!)) ?? fail("No such token")).value;
  }

  override async import(_type, { id }) {
    return (await this.#find(id)) ?? fail("No such token");
  }

  async apply({ prior, planned }, { address }): Promise<Outcome> {
    const { process, stepMs } = this.#sender;
    this.#sender.starts();
    const outcome = await process.request({ writes: true, latencyMs: 5 }, () =>
      process.strikes("plugin error") ? failure("Permission denied") : this.#change(address.text, prior, planned.value),
    );
    await process.clock.sleep(process.world.between(stepMs / 2, stepMs));
    return outcome;
  }

  #change(address: string, prior: Value, planned: Value): Outcome {
    const { objects } = this.#cloud;
    const { process } = this.#sender;
    const [old, wanted] = [fieldsOf(prior), fieldsOf(planned)];
    const id = old?.id ?? this.#cloud.newId();
    const fields = wanted && { ...wanted, id, editor: stringAttribute(planned, "editor") ?? null };
    const action = !old ? "create" : fields ? "update" : "delete";
    process.note(`cloud: ${action} ${address} ${fields ? spell(fields) : id}`);
    this.#sender.landed({ action, address, id, fields, region: this.#region, at: process.world.now });
    if (action === "update" && !objects.has(id)) return failure("No such token");
    if (fields) objects.set(id, fields);
    else objects.delete(id);
    return { kind: "done", object: this.#object(id) };
  }

  #find(id: string) {
    return this.#sender.process.request({ latencyMs: 5 }, () => this.#object(id));
  }

  #object(id: string) {
    const found = this.#cloud.objects.get(id);
    return found ? { value: valueFromJson(found as never, TYPE) } : null;
  }
}

export function tokens(cloud: Cloud, sender: Sender): ProviderFactory {
  return { source: SIM_SOURCE, schema: async () => SCHEMA as never, create: () => new Tokens(cloud, sender) };
}
