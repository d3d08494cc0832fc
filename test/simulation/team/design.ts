// What a deployment should consist of, the edits that people make to it, and its text in HCL.
import { createProgram, filesInMemory, loadConfiguration } from "../../../src/config/index.ts";
import { OPERATION_TIMEOUT, ROLE } from "../world/google.ts";
import type { World } from "../world/world.ts";

const TYPES = {
  token: "sim_token",
  setting: "sim_setting",
  grant: "google_storage_bucket_iam_member",
  api: "gcp_apigateway_v1_api",
  build: "gcp_cloudbuild_v1_build",
};

export type Kind = keyof typeof TYPES;

/** Refers to others by their `name`, and only to tokens that come before it. */
export interface Part {
  readonly name: string;
  readonly kind: Kind;
  /** How often it has been renamed. Absent for one that may gain or lose `count`, which a `moved` block would hinder. */
  readonly moves?: number;
  readonly count?: number;
  /** Its `count` instances come from `for_each`. */
  readonly each?: boolean;
  /** It starts in a module of its own, and each rename takes it out of a module or into one. */
  readonly nested?: boolean;
  /** It learns its parent's id from a data source. */
  readonly looksUp?: boolean;
  /** A change to this, `parent` or `cluster` replaces the object. One to `value` or `uses` updates it. */
  readonly generation?: number;
  readonly value?: number;
  readonly parent?: string;
  readonly uses?: string;
  readonly after?: string;
  readonly cluster?: "cluster" | "pool_of";
  readonly createFirst?: boolean;
  readonly provisioned?: boolean;
  readonly removed?: "destroy" | "forget";
}

export class Design {
  readonly deployment: string;
  /** Those that were removed too, since their `moved` blocks stay. */
  readonly history: readonly Part[];
  readonly parts: readonly Part[];
  #program;

  constructor(deployment: string, history: readonly Part[]) {
    this.deployment = deployment;
    this.history = history;
    this.parts = history.filter(({ removed }) => !removed);
  }

  part(name: string | undefined) {
    return this.parts.find((part) => part.name === name);
  }

  /** The name that the object at an address has in the cloud. */
  nameAt(address: string) {
    const [, name, index = 0] = /\.([a-z]+)\d*(?:\["?(\d+)"?\])?$/.exec(address)!;
    return `${this.deployment}-${name}-${index}`;
  }

  addresses(part: Part | undefined) {
    if (!part) return [];
    return part.count
      ? Array.from({ length: part.count }, (_, index) => `${labelOf(part)}[${part.each ? `"${index}"` : index}]`)
      : [labelOf(part)];
  }

  program(clock) {
    this.#program ??= loadConfiguration({
      files: filesInMemory(this.#files()),
      resolveModule: ({ key }) => key,
    }).then((configuration) => createProgram(configuration, { workspace: "default", cwd: "/", clock } as never));
    return this.#program;
  }

  #files() {
    const refactorings = this.history.flatMap((part) => [
      ...Array.from({ length: part.moves ?? 0 }, (_, moves) =>
        block("moved", { from: labelOf({ ...part, moves }), to: labelOf({ ...part, moves: moves + 1 }) }),
      ),
      ...(part.removed === "forget"
        ? [block("removed", { from: labelOf(part) }, ["lifecycle { destroy = false }"])]
        : []),
    ]);
    const first = this.parts.find(({ kind }) => kind === "token");
    const output = first ? [block('output "first"', { value: firstIdOf(first) })] : [];
    const files = new Map<string, string>();
    const blocks = this.parts.map((part) => {
      const [parent, uses, after] = [part.parent, part.uses, part.after].map((other) => this.part(other));
      const inputs = { parent: parent && firstIdOf(parent), uses: uses && idsOf(uses) };
      const dependsOn = after && `[${moduleOf(after) ? `module.${moduleOf(after)}` : labelOf(after)}]`;
      const module = moduleOf(part);
      if (!module) return this.#resource(part, inputs, dependsOn);
      const inside = { parent: parent && "var.parent", uses: uses && "var.uses" };
      const variables = Object.keys(inputs).map((name) => block(`variable "${name}"`, { default: "null" }));
      const outputs = part.kind === "token" ? block('output "ids"', { value: ownIdsOf(part) }) : "";
      files.set(`${module}/main.tf`, variables.join("") + this.#resource(part, inside) + outputs);
      return block(`module "${module}"`, { source: `"./${module}"`, ...inputs, depends_on: dependsOn });
    });
    return files.set("main.tf", [...blocks, ...refactorings, ...output].join(""));
  }

  #resource(part: Part, { parent, uses }, dependsOn?: string) {
    const { kind, count, generation = 0, value = 0, cluster } = part;
    const index = part.each ? "${each.key}" : "${count.index}";
    const name = `${this.deployment}-${part.name}-${count ? index : 0}`;
    const lookup = parent && part.looksUp ? block(`data "sim_token" "${part.name}"`, { id: parent }) : "";
    const keys = JSON.stringify(Array.from({ length: count ?? 0 }, (_, key) => `${key}`));
    const repetition = part.each && count ? { for_each: `toset(${keys})` } : { count };
    const plain = {
      name: `"${name}"`,
      generation: `"${generation}"`,
      value: `"${value}"`,
      parent: lookup ? `data.sim_token.${part.name}.id` : parent,
      uses,
      ...(cluster && { [cluster]: '"main"' }),
    };
    const settings = {
      token: plain,
      setting: plain,
      grant: { bucket: '"b/shared"', role: `"${ROLE}"`, member: `"user:${name}.${generation}@example.com"` },
      api: { location: '"global"', api_id: `"${name}-${generation}"`, display_name: `"${value}"` },
      build: { location: '"europe-west1"', tags: `["${name}.${generation}"]`, steps: '[{ name = "builder" }]' },
    }[kind];
    const header = `resource "${localLabelOf(part).replace(".", '" "')}"`;
    return (
      lookup +
      block(header, { ...repetition, ...settings, depends_on: dependsOn }, [
        ...(part.createFirst ? ["lifecycle { create_before_destroy = true }"] : []),
        ...(kind === "api" || kind === "build" ? [`timeouts { create = "${OPERATION_TIMEOUT}" }`] : []),
        ...(part.provisioned ? ['provisioner "local-exec" { command = self.id }'] : []),
      ])
    );
  }

  with(name: string, changes: Partial<Part>) {
    return new Design(
      this.deployment,
      this.history.map((part) => (part.name === name ? { ...part, ...changes } : part)),
    );
  }

  withNewPart(world: World, kinds: readonly Kind[]) {
    const kind = world.pick(kinds);
    const name = String.fromCharCode(97 + this.history.length);
    const earlier = (chance) => (world.chance(chance) ? this.#earlierToken(world, this.parts.length) : undefined);
    const simulated = kind === "token" || kind === "setting";
    const each = world.chance(0.3);
    const part: Part = {
      name,
      kind,
      count: world.pick([undefined, undefined, 1, 2]),
      moves: each ? 0 : world.pick([undefined, 0, 0]),
      each,
      nested: world.chance(0.3),
      after: earlier(0.2),
      ...(simulated && { parent: earlier(0.4), uses: earlier(0.4), looksUp: world.chance(0.4) }),
      ...(simulated && { cluster: world.pick([undefined, undefined, "cluster", "pool_of"] as const) }),
      ...(kind === "token" && { createFirst: world.chance(0.35), provisioned: world.chance(0.2) }),
    };
    return new Design(this.deployment, [...this.history, part]);
  }

  edited(world: World, kinds: readonly Kind[]) {
    if (this.parts.length === 0 || world.chance(0.15)) return this.withNewPart(world, kinds);
    const part = world.pick(this.parts);
    const isToken = part.kind === "token";
    const replace = { generation: 1 - (part.generation ?? 0) };
    const earlier = this.#earlierToken(world, this.parts.indexOf(part));
    const edits: Partial<Part>[] = [
      { value: ((part.value ?? 0) + 1) % 3 },
      replace,
      replace,
      { count: part.count && world.between(1, 3) },
      part.moves === undefined ? { count: part.count ? undefined : 2 } : { moves: part.moves + 1 },
      { removed: isToken && world.chance(0.2) ? "forget" : "destroy" },
      isToken ? { createFirst: !part.createFirst } : replace,
      { [world.pick(["parent", "uses"])]: world.chance(0.7) ? earlier : undefined },
    ];
    return this.with(part.name, world.pick(edits));
  }

  #earlierToken(world: World, before: number) {
    return world.pick(this.parts.slice(0, before).filter(({ kind }) => kind === "token"))?.name;
  }

  toString() {
    const describe = ({ name, kind, ...rest }: Part) => {
      const settings = Object.entries(rest).filter(([, setting]) => setting);
      return [kind, name, ...settings.map(([key, setting]) => (setting === true ? key : `${key}=${setting}`))].join(
        " ",
      );
    };
    return this.history.map(describe).join("\n");
  }
}

const localLabelOf = ({ kind, name, moves }: Part) => `${TYPES[kind]}.${name}${moves || ""}`;
const moduleOf = ({ nested, name, moves = 0 }: Part) => (nested && moves % 2 === 0 ? `m_${name}` : undefined);
const labelOf = (part: Part) => (moduleOf(part) ? `module.${moduleOf(part)}.` : "") + localLabelOf(part);
const ownIdsOf = (part: Part) =>
  part.each && part.count ? `values(${localLabelOf(part)})[*].id` : `${localLabelOf(part)}[*].id`;
const idsOf = (part: Part) => (moduleOf(part) ? `module.${moduleOf(part)}.ids` : ownIdsOf(part));

function firstIdOf(part: Part) {
  if (moduleOf(part)) return `${idsOf(part)}[0]`;
  return `${labelOf(part)}${part.count ? `[${part.each ? '"0"' : 0}]` : ""}.id`;
}

export function block(header: string, settings, blocks: string[] = []) {
  const given = Object.entries<string | number | undefined>(settings).filter(([, value]) => value !== undefined);
  const lines = [...given.map(([name, value]) => `${name} = ${value}`), ...blocks];
  return `${header} {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
}
