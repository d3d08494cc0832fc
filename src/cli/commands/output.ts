import { fail, warning } from "../../base/diagnostics.ts";
import { stringifyJson } from "../../base/json.ts";
import { didYouMean } from "../../base/text.ts";
import type { RootFilter } from "../../service/roots/root.ts";
import { readCurrentState } from "../../service/state/access.ts";
import { shownOutputs } from "../../ui/json/state.ts";
import { knownJson } from "../../ui/json/values.ts";
import { oneLine } from "../../ui/style.ts";
import { formatOutputs, formatValue } from "../../ui/values.ts";
import type { Value } from "../../values/value.ts";
import { type Command, STATE_FLAG, statePaths } from "../command.ts";
import type { Context } from "../context.ts";
import { ROOT_FLAGS, rootFilter } from "../root-flags.ts";

function rawText(name: string, value: Value): string {
  if (value.kind === "string") return value.value;
  if (value.kind === "number" || value.kind === "bool") return formatValue(value);
  fail(
    "Unsupported value for raw output",
    `The -raw option only supports strings, numbers, and boolean values, but output value "${name}" is ${value.kind}. Use -json.`,
  );
}

const NO_OUTPUTS = warning("No outputs found", "The state has no outputs. They are recorded by an apply.");

function noSuchOutput(name: string, known: Iterable<string>): never {
  const detail = `The state has no such output. A new one is recorded by the next apply.${didYouMean(name, known)}`;
  fail(`Output "${name}" not found`, detail);
}

/** With a `name`, that output of each root that has it. */
async function printAll(context: Context, filter: RootFilter, name: string | undefined, json: boolean): Promise<void> {
  const byRoot = [...(await (await import("../../service/roots/each.ts")).outputsOfAll(context, filter))];
  const shown = byRoot.flatMap(([root, outputs]) => {
    if (name === undefined) return { root, json: shownOutputs(outputs), text: formatOutputs(outputs) };
    const value = outputs.get(name)?.value;
    return value ? { root, json: knownJson(value) ?? null, text: `${formatValue(value)}\n` } : [];
  });
  if (name !== undefined && shown.length === 0)
    noSuchOutput(
      name,
      byRoot.flatMap(([, outputs]) => [...outputs.keys()]),
    );
  if (json) {
    const document = Object.fromEntries(shown.map((one) => [one.root, one.json]));
    return context.print(stringifyJson(document, { indent: 2, escapeHtml: true }));
  }
  const sections = shown.filter(({ text }) => text).map(({ root, text }) => `# ${oneLine(root)}\n${text}`);
  if (sections.length === 0) context.report([NO_OUTPUTS]);
  context.stdout.write(sections.join("\n"));
}

export const command: Command = {
  operands: "[NAME]",
  arity: [0, 1],
  description: "Prints the root module's outputs from the state. A sensitive one is shown when named, or with -json.",
  flags: {
    json: { help: "Print as JSON." },
    raw: { help: "Print one string, number or bool with no quotes and no newline." },
    ...STATE_FLAG,
    ...ROOT_FLAGS,
  },
  async run(context, args) {
    const [name] = args.operands;
    const [json, raw] = [args.boolean("json"), args.boolean("raw")];
    const filter = rootFilter(args, ["raw", "state"]);
    if (filter) {
      await printAll(context, filter, name, json);
      return 0;
    }
    if (json && raw) fail("Invalid output format", "The -raw and -json options are mutually-exclusive.");
    if (raw && !name) fail("Output name required", "The -raw option needs the name of one output value.");
    const { outputs } = await readCurrentState(context, statePaths(args));

    if (outputs.size === 0 && !json) {
      // Whatever -raw prints is taken for the value.
      if (!raw) context.report([NO_OUTPUTS]);
    } else if (!name) {
      const text = json
        ? `${stringifyJson(shownOutputs(outputs), { indent: 2, escapeHtml: true })}\n`
        : formatOutputs(outputs);
      context.stdout.write(text);
    } else {
      const { value } = outputs.get(name) ?? noSuchOutput(name, outputs.keys());
      if (raw) context.stdout.write(rawText(name, value));
      else context.print(json ? stringifyJson(knownJson(value) ?? null, { escapeHtml: true }) : formatValue(value));
    }
    return 0;
  },
};
