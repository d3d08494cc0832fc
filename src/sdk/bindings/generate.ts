/** The declaration files for one provider: one for each service, and one that gathers them. */
import type { ResourceMode } from "../../base/address.ts";
import type { FunctionSchema, ProviderSchema } from "../../values/schema.ts";
import { typeOfMember } from "../api/resources.ts";
import { typePrefix } from "./layout.ts";
import { docComment, memberName, pascalCase, Shapes, typeText } from "./shapes.ts";

const HEADER =
  '// Written by "tandem init". Changes are lost at the next one.\nimport type * as $ from "tandem-iac";\n';
const MODES = ["managed", "data", "ephemeral", "action"] as const;
const RESERVED_MEMBERS = ["provider", "functions", "then"];

/** One resource type, and where its interfaces are. */
interface Entry {
  readonly mode: ResourceMode;
  readonly type: string;
  readonly doc: string;
  readonly service: string;
  readonly args: string;
  readonly attributes: string;
}

/** The inverse of `typeOfMember`. A type that has no shorter name goes by its own, after an underscore. */
export function memberOfType(prefix: string, type: string): string {
  const short = type === prefix ? prefix.split("_").at(-1)! : type.slice(prefix.length + 1);
  return short && typeOfMember(prefix, short) === type && !RESERVED_MEMBERS.includes(short) ? short : `_${type}`;
}

function serviceOf(provider: string, type: string): string {
  const prefix = `${typePrefix(provider)}_`;
  // It becomes a file's name, and a plugin may call its types anything.
  return (type.startsWith(prefix) && /^[a-z\d]+/.exec(type.slice(prefix.length))?.[0]) || "other";
}

/** The default export of a file. `qualify` gives what to put before the name of an entry's interface. */
function defaultExport(
  provider: string,
  prefix: string,
  entries: readonly Entry[],
  qualify: (entry: Entry) => string,
  more: string,
): string {
  const members = (mode: ResourceMode): string =>
    entries
      .filter((entry) => entry.mode === mode)
      .map((entry) => {
        const shapes = `${qualify(entry)}${entry.args}, ${qualify(entry)}${entry.attributes}`;
        const kind = { managed: "ResourceType", data: "DataType", ephemeral: "DataType", action: "ActionType" }[mode];
        return `${entry.doc}  readonly ${memberName(memberOfType(prefix, entry.type))}: $.${kind}<"${provider}", ${shapes}>;\n`;
      })
      .join("");
  return (
    `interface Resources {\n${members("managed")}}\ninterface Data {\n${members("data")}}\n` +
    `interface Ephemeral {\n${members("ephemeral")}}\ninterface Actions {\n${members("action")}}\n` +
    `interface Provider {\n  readonly data: Data;\n  readonly ephemeral: Ephemeral;\n  readonly action: Actions;\n${more}}\n` +
    "declare const bindings: Resources & Provider;\nexport default bindings;\n"
  );
}

function functionMember(name: string, { parameters, variadic, returns, description, summary }: FunctionSchema): string {
  const typed = [...parameters, ...(variadic ? [variadic] : [])].map((parameter, i) => {
    const type = `$.Input<${typeText(parameter.type, "args")}${parameter.allowNull ? " | null" : ""}>`;
    const label = `${parameter.name.replace(/^\d|\W/g, "_")}_${i}`;
    return parameter === variadic ? `...${label}: ${type}[]` : `${label}: ${type}`;
  });
  const signature = `(${typed.join(", ")}) => $.Ref<${typeText(returns, "attributes")}>`;
  return `${docComment({ description: description || summary })}  readonly ${memberName(name)}: ${signature};\n`;
}

/** By path, relative to the folder of bindings. `provider` is its local name. */
export function generateBindings(provider: string, schema: ProviderSchema): Map<string, string> {
  const services = new Map<string, { readonly shapes: Shapes; readonly entries: Entry[] }>();
  for (const mode of MODES) {
    for (const type of [...schema[mode].keys()].sort()) {
      const service = serviceOf(provider, type);
      if (!services.has(service)) services.set(service, { shapes: new Shapes(), entries: [] });
      const { shapes, entries } = services.get(service)!;
      const { block } = schema[mode].get(type)!;
      const name = pascalCase(`${mode === "managed" ? "" : mode}_${memberOfType(typePrefix(provider, service), type)}`);
      const [args, attributes] = [shapes.named(block, "args", name), shapes.named(block, "attributes", name)];
      const doc = docComment({ ...block, description: `\`${type}\`\n\n${block.description ?? ""}` });
      entries.push({ mode, type, doc, service, args, attributes });
    }
  }

  const own = new Shapes();
  own.named(schema.config, "args", "Config");
  const configure = `  readonly provider: $.ProviderType<"${provider}", $Config>;\n`;
  const functions = Array.from(schema.functions.keys(), (name) => functionMember(name, schema.functions.get(name)!));
  const files = new Map<string, string>();
  for (const [service, { shapes, entries }] of services) {
    const exported = defaultExport(provider, typePrefix(provider, service), entries, () => "", configure);
    files.set(
      `${provider}/${service}.d.ts`,
      `${HEADER}import type { ConfigArgs as $Config } from "./_config.js";\n${shapes.text}${exported}`,
    );
  }
  files.set(`${provider}/_config.d.ts`, HEADER + own.text);
  const imports = Array.from(
    services.keys(),
    (service) => `import type * as _${service} from "./${provider}/${service}.js";\n`,
  );
  const all = [...services.values()].flatMap(({ entries }) => entries);
  const more = `${configure}  readonly functions: {\n${functions.join("")}  };\n`;
  return files.set(
    `${provider}.d.ts`,
    `${HEADER}import type { ConfigArgs as $Config } from "./${provider}/_config.js";\n${imports.join("")}` +
      defaultExport(provider, typePrefix(provider), all, ({ service }) => `_${service}.`, more),
  );
}
