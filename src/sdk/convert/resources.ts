/** Resources, data sources, actions, modules and providers. */
import type { ActionTrigger } from "../../config/load/actions.ts";
import { providerKey } from "../../config/load/model.ts";
import type { DeclaredProvider, DeclaredProvisioner, ModuleBlock, Resource } from "../../config/load/model.ts";
import type { Expression } from "../../hcl/ast.ts";
import type { Body, BodyBlock } from "../../hcl/body.ts";
import { formatTraversal } from "../../hcl/static.ts";
import { BOOL, listType, mapType, STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { memberOfType } from "../bindings/generate.ts";
import { typePrefix } from "../bindings/layout.ts";
import { lookUp } from "./access.ts";
import { attributeEntries, bodyObject } from "./bodies.ts";
import { argument, expression, unwrapped } from "./expressions.ts";
import { isPlainName, property, quoted } from "./literals.ts";
import { arrayOf, conditions, instancesType, Options, providerConfig, referenceList, repeated } from "./options.ts";
import { checkTrigger } from "./triggers.ts";
import { attributesType, type Code } from "./typing.ts";
import { type Entry, keep, type Statement, type Writer } from "./writer.ts";

/** Names that say nothing, so that the type makes the better constant. */
const STOCK_NAMES = ["this", "main", "default", "current"];

/** Any other is a string. */
const PROVISIONER_TYPES = new Map<string, Type>([
  ["interpreter", listType(STRING)],
  ["inline", listType(STRING)],
  ["scripts", listType(STRING)],
  ["environment", mapType(STRING)],
  ["quiet", BOOL],
]);

function connectionObject(writer: Writer, body: Body): string {
  const write = (node: Expression): string => argument(writer, node, { type: STRING, nullable: true });
  return writer.list("{}", attributeEntries(body.justAttributes().attributes.values(), write));
}

function provisioner(writer: Writer, declared: DeclaredProvisioner, shared: Body | undefined): Entry {
  const { type, when, onFailure, body, connections, range } = declared;
  const own = connections.find((connection) => connection !== shared);
  const write = (node: Expression, name: string): string =>
    argument(writer, node, { type: PROVISIONER_TYPES.get(name) ?? STRING });
  const entries = [
    { text: property("type", quoted(type)) },
    ...(when === "destroy" ? [{ text: 'when: "destroy"' }] : []),
    ...(onFailure === "continue" ? [{ text: 'onFailure: "continue"' }] : []),
    ...attributeEntries(body.justAttributes().attributes.values(), write),
    ...(own ? [{ text: property("connection", connectionObject(writer, own)) }] : []),
  ];
  return { text: writer.list("{}", entries), span: range };
}

function actionTrigger(writer: Writer, { events, actions, condition, onFailure }: ActionTrigger): Entry {
  const targets = actions.map(({ id, key }) => {
    const action = writer.draft.constants.get(id) ?? { text: writer.call("reference", quoted(id)) };
    return (key ? lookUp(writer, action, key) : action).text;
  });
  const members = [
    `events: [${events.map(quoted).join(", ")}]`,
    `actions: [${targets.join(", ")}]`,
    ...(condition ? [property("condition", argument(writer, condition, { type: BOOL }))] : []),
    ...(onFailure ? [property("onFailure", quoted(onFailure))] : []),
  ];
  return { text: `{ ${members.join(", ")} }` };
}

function addLifecycle(writer: Writer, resource: Resource, options: Options): void {
  const { preventDestroy, ignoreChanges, triggers } = resource;
  for (const trigger of triggers) checkTrigger(writer.draft, trigger);
  options.add("createBeforeDestroy", resource.createBeforeDestroy && "true");
  const isGuarded = typeof preventDestroy === "boolean";
  options.add(
    "preventDestroy",
    isGuarded ? preventDestroy && "true" : argument(writer, preventDestroy, { type: BOOL }),
  );
  options.add("destroy", resource.skipDestroy && "false");
  options.add(
    "ignoreChanges",
    ignoreChanges === "all"
      ? '"all"'
      : arrayOf(writer, ignoreChanges, (path) => ({ text: quoted(formatTraversal(path)), span: path.range })),
  );
  options.add(
    "replaceTriggeredBy",
    referenceList(
      writer,
      triggers.map((trigger) => trigger.expression),
    ),
  );
  const actionTriggers = arrayOf(writer, resource.actionTriggers, (trigger) => actionTrigger(writer, trigger));
  options.add("actionTriggers", actionTriggers, "action_trigger");
  options.add("preconditions", conditions(writer, resource.preconditions), "precondition");
}

function addSelfAware(writer: Writer, resource: Resource, self: Code, options: Options): void {
  const { postconditions, provisioners, connection } = resource;
  const add = (name: string, origin: string, write: () => string | undefined): void =>
    options.add(name, writer.withSelf(self, () => write() ?? "") || undefined, origin);
  add("postconditions", "postcondition", () => conditions(writer, postconditions));
  add("connection", "connection", () => connection && connectionObject(writer, connection));
  add("provisioners", "provisioner", () =>
    arrayOf(writer, provisioners, (each) => provisioner(writer, each, connection)),
  );
}

function namesFor({ mode, type, name }: Resource): string[] {
  const noun = type.replace(/^[^_]*_/, "");
  const stem = STOCK_NAMES.includes(name) || name === noun ? noun : `${name}_${noun}`;
  const short = name.endsWith(noun) ? name : stem;
  return [short, mode === "managed" ? `${type}_${name}` : `${short}_${mode}`];
}

export function resourceStatement(writer: Writer, resource: Resource, block: BodyBlock): Required<Statement> {
  const { mode, type, name, provider } = resource;
  const schema = writer.draft.schemaOf(provider.name)[mode].get(type) ?? keep(`its provider has no type "${type}"`);
  const member = memberOfType(typePrefix(provider.name), type);
  const owner = writer.binding(provider.name) + (mode === "managed" ? "" : `.${mode}`);
  const declare = isPlainName(member) ? `${owner}.${member}` : `${owner}[${quoted(member)}]`;
  const instance = attributesType(schema.block);
  const names = namesFor(resource);
  const options = new Options(writer, block);
  const args = repeated(writer, resource, [...(STOCK_NAMES.includes(name) ? [] : [name]), ...names], options, () => {
    const body = bodyObject(writer, resource.body, schema.block, writer.layout.spanOf(block));
    options.add("provider", provider.alias !== undefined && providerConfig(writer, provider));
    options.add("dependsOn", referenceList(writer, resource.dependsOn));
    addLifecycle(writer, resource, options);
    addSelfAware(writer, resource, { text: "self", type: instance }, options);
    return body;
  });
  const text = `${declare}(${[quoted(name), args, options.text ?? []].flat().join(", ")})`;
  return { code: { text, type: instancesType(resource, instance) }, names };
}

function constantText(node: Expression, what: string): string {
  const inner = unwrapped(node);
  return inner.kind === "literal" && inner.value.kind === "string"
    ? quoted(inner.value.value)
    : keep(`its ${what} is not a plain string`);
}

export function moduleStatement(writer: Writer, call: ModuleBlock, block: BodyBlock): Statement {
  if (call.ignoresDeprecations) keep("it sets ignore_nested_deprecations");
  const options = new Options(writer, block);
  options.add("source", constantText(call.source, "source"));
  options.add("version", call.version && constantText(call.version, "version"));
  repeated(writer, call, [call.name], options, () => {
    const passed = call.providers.map(({ inChild, inParent }) => ({
      text: property(providerKey(inChild), providerConfig(writer, inParent)),
    }));
    options.add("providers", passed.length > 0 && writer.list("{}", passed));
    const inputs = attributeEntries(call.arguments.values(), (node) => expression(writer, node).text);
    options.add("inputs", inputs.length > 0 && writer.list("{}", inputs, writer.layout.spanOf(block)), "");
    options.add("dependsOn", referenceList(writer, call.dependsOn));
  });
  return {
    code: { text: writer.call("hclModule", quoted(call.name), options.text) },
    names: [call.name, `${call.name}_module`],
  };
}

export function providerStatement(writer: Writer, provider: DeclaredProvider, block: BodyBlock): Statement {
  const { name, alias, body } = provider;
  if (provider.constraints.length > 0) keep("it has a version, which belongs in required_providers");
  const stem = `${name}_${alias ?? "default"}`;
  const options = new Options(writer, block);
  options.add("alias", alias && quoted(alias));
  const args = repeated(writer, provider, [stem], options, () =>
    bodyObject(writer, body, writer.draft.schemaOf(name).config, writer.layout.spanOf(block)),
  );
  const text = `${writer.binding(name)}.provider(${[args, options.text ?? []].flat().join(", ")})`;
  return { code: { text }, names: [stem] };
}
