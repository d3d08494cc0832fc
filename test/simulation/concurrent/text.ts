// A commit's text in HCL, and the program that Tandem loads from it.
import { createProgram, filesInMemory, loadConfiguration } from "../../../src/config/index.ts";
import { block } from "../team/design.ts";
import {
  addressOf,
  type Commit,
  isCheck,
  keyOf,
  labelOf,
  localLabelOf,
  NONE,
  type Part,
  type Reference,
} from "./commit.ts";

const RELAY = block('variable "in"', {}) + block('output "out"', { value: "var.in" });

function ownList(part: Part) {
  const label = localLabelOf(part);
  if (!part.repeat) return `[${label}]`;
  return part.repeat === "count" ? label : `values(${label})`;
}

function listOf(part: Part) {
  const module = `module.m_${part.name}`;
  if (part.spread) return `(${part.repeat === "count" ? module : `values(${module})`}[*].first)`;
  return part.nested ? `${module}.all` : ownList(part);
}

function firstOf(part: Part) {
  if (!part.nested) return addressOf(part, 0);
  return `module.m_${part.name}${part.spread ? keyOf(part, 0) : ""}.first`;
}

const indexIn = ({ repeat }: Part) =>
  ({ count: "count.index", for_each: "tonumber(each.key)", none: "0" })[repeat ?? "none"];

class Text {
  readonly files = new Map<string, string>();
  readonly #commit: Commit;
  readonly #blocks: string[] = [];

  constructor(commit: Commit) {
    this.#commit = commit;
    if (commit.allParts.some(({ far }) => far)) {
      this.#blocks.push(block('provider "sim"', { alias: '"far"', region: `${firstOf(commit.part("a"))}.value` }));
    }
    for (const part of commit.allParts.filter(({ renamed }) => renamed)) {
      this.#blocks.push(block("moved", { from: labelOf({ ...part, renamed: false }), to: labelOf(part) }));
    }
    for (const part of commit.parts) this.#part(part);
    for (const result of commit.results) this.#result(result);
    this.files.set("main.tf", this.#blocks.join(""));
  }

  /** For the form `same` it gives a list, which the reader indexes. */
  #expression({ to, form, and = to, attribute = "value", through }: Reference, name: string) {
    const [part, other] = [this.#commit.part(to), this.#commit.part(and)];
    if (through === "data") {
      this.#blocks.push(block(`data "sim_token" "${name}"`, { id: `${firstOf(part)}.id` }));
      return `data.sim_token.${name}.${attribute}`;
    }
    const direct = {
      first: `${firstOf(part)}.${attribute}`,
      all: `join("+", ${listOf(part)}[*].${attribute})`,
      same: `${listOf(part)}[*].${attribute}`,
      both: `tostring(${firstOf(part)}.${attribute} != "0" && ${firstOf(other)}.${attribute} != "0")`,
    }[form];
    if (!through) return direct;
    if (through === "local") {
      this.#blocks.push(block("locals", { [name]: direct }));
      return `local.${name}`;
    }
    this.files.set(`relay_${name}/main.tf`, RELAY);
    this.#blocks.push(block(`module "relay_${name}"`, { source: `"./relay_${name}"`, in: direct }));
    return `module.relay_${name}.out`;
  }

  #size({ size = 1, sizeFrom }: Part) {
    if (!sizeFrom) return `${size}`;
    const source = this.#commit.part(sizeFrom.to);
    return sizeFrom.by === "value" ? `1 + ${firstOf(source)}.value` : `length(${listOf(source)})`;
  }

  #part(part: Part) {
    const { name, input, parent, after } = part;

    const inputs = {
      size: this.#size(part),
      input: input ? this.#expression(input, name) : `"${NONE}"`,
      parent: parent ? `${firstOf(this.#commit.part(parent))}.id` : `"${NONE}"`,
    };
    const awaited = after && this.#commit.part(after);
    const dependsOn = awaited && `[${awaited.nested ? `module.m_${awaited.name}` : labelOf(awaited)}]`;
    if (!part.nested) return void this.#blocks.push(resource(part, { ...inputs, index: indexIn(part) }, dependsOn));

    const inner = { ...part, nested: false, spread: false, repeat: part.spread ? undefined : part.repeat };
    const index = part.spread ? "var.index" : indexIn(part);
    const inside = [
      ...[...Object.keys(inputs), "index"].map((variable) => block(`variable "${variable}"`, {})),
      resource(inner, { size: "var.size", input: "var.input", parent: "var.parent", index }),
      block('output "all"', { value: ownList(inner) }),
      block('output "first"', { value: addressOf(inner, 0) }),
    ];
    this.files.set(`m_${name}/main.tf`, inside.join(""));
    const spread = part.spread ? { ...repetition(part, inputs.size), index: indexIn(part) } : { index: 0 };
    const settings = { source: `"./m_${name}"`, ...spread, ...inputs, depends_on: dependsOn };
    this.#blocks.push(block(`module "m_${name}"`, settings));
  }

  #result({ name, reads, salt = "" }: Commit["results"][number]) {
    const label = name.split(".")[1]!;
    const values = reads.map((reference, place) => this.#expression(reference, `${label}${place}`));
    const assertion = block("assert", { condition: `${values[0]} == ${values[1] ?? '"0"'}`, error_message: '"No."' });
    this.#blocks.push(
      isCheck(name)
        ? block(`check "${label}"`, {}, [assertion])
        : block(`output "${label}"`, { value: `"${salt}\${join("/", [${values.join(", ")}])}"` }),
    );
  }
}

const repetition = ({ repeat }: Part, size: string) => ({
  count: repeat === "count" ? size : undefined,
  for_each: repeat === "for_each" ? `toset(slice(["0", "1", "2"], 0, ${size}))` : undefined,
});

const POSTCONDITION = block("postcondition", { condition: 'self.id != ""', error_message: '"No id."' });

function resource(part: Part, { size, input, parent, index }, dependsOn?: string) {
  const { generation = 0, values = "000", createFirst, guarded } = part;
  const settings = {
    ...repetition(part, size),
    provider: part.far ? "sim.far" : undefined,
    generation: `"${generation}"`,
    parent,
    value: `${JSON.stringify(values.split(""))}[${index}]`,
    input: part.input?.form === "same" ? `element(${input}, ${index})` : input,
    depends_on: dependsOn,
  };
  const lifecycle = block(
    "lifecycle",
    { create_before_destroy: createFirst || undefined },
    guarded ? [POSTCONDITION] : [],
  );
  return block(`resource "${localLabelOf(part).replace(".", '" "')}"`, settings, [lifecycle]);
}

const programs = new WeakMap<Commit, Promise<ReturnType<typeof createProgram>>>();

export function programOf(commit: Commit, clock) {
  const load = async () => {
    const files = filesInMemory(new Text(commit).files);
    const configuration = await loadConfiguration({ files, resolveModule: ({ key }) => key });
    return createProgram(configuration, { workspace: "default", cwd: "/", clock } as never);
  };
  if (!programs.has(commit)) programs.set(commit, load());
  return programs.get(commit)!;
}
