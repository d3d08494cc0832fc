// Has Tandem and terraform plan from one state, and compares what they show.
import assert from "node:assert/strict";
import { createTwoFilesPatch } from "diff";

/** The diff, its headlines and the summary. The paragraphs between them are each tool's own. */
export function diffLines(output: string): string {
  const plan = output.split(/^(?:Warning:|Warnings:|Saved the plan)/m)[0]!;
  const isShared =
    /^( |[-+]\/[-+] |Plan: |No changes\.|Changes to Outputs:|Note: Objects|Terraform (will perform|planned))/;
  const lines = plan.split("\n");
  const insideBlock = (i) => lines[i] === "" && lines[i + 1]?.startsWith("    ");
  return lines.filter((line, i) => isShared.test(line) || insideBlock(i)).join("\n");
}

export function assertSame(actual: string, expected: string) {
  if (actual !== expected) assert.fail(createTwoFilesPatch("terraform", "tandem", expected, actual));
}

const sortKey = (item) => JSON.stringify(item.address?.to_display ?? item.address ?? item);
const UNORDERED = ["relevant_attributes", "child_modules", "replace_paths", "instances"];

/** Sorts what terraform leaves in no fixed order. The configuration is the front end's, and is compared there. */
function comparableJson(text: string): string {
  const document = JSON.parse(text, (key, value) => {
    if (value?.constructor === Object)
      return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
    return UNORDERED.includes(key) && Array.isArray(value)
      ? value.sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))
      : value;
  });
  const actionsOf = (resource) =>
    document.resource_changes?.find(({ address }) => address === resource.address)?.change.actions;
  // In a replacement's planned values terraform forgets what the schema calls sensitive. Tandem does not.
  for (const planned of document.planned_values?.root_module.resources ?? []) {
    if (actionsOf(planned).length === 2) delete planned.sensitive_values;
  }
  // Until a change is applied, Tandem keeps an object's old dependencies beside its new ones.
  for (const prior of document.prior_state?.values.root_module.resources ?? []) {
    if (actionsOf(prior)?.[0] !== "no-op") delete prior.depends_on;
  }
  // Tandem does not look into a module instance that has no resources, where nothing could drift.
  const relevant = document.relevant_attributes?.filter(
    ({ resource }) =>
      !resource.startsWith("module.") || document.resource_changes?.some(({ address }) => address.startsWith(resource)),
  );
  document.relevant_attributes = relevant?.length ? relevant : undefined;
  return JSON.stringify({ ...document, timestamp: undefined, configuration: undefined }, null, 2);
}

export async function assertSameJson(project, theirs: string[], ours = theirs) {
  const [expected, actual] = await Promise.all([project.terraform.ok(...theirs), project.tandem.ok(...ours)]);
  assertSame(comparableJson(actual.stdout), comparableJson(expected.stdout));
}

/** Leaves terraform's plan in `theirs.plan`, and gives its result. */
export async function assertSamePlan(project, args: string[] = []) {
  const common = ["plan", "-no-color", "-input=false", "-lock=false", ...args];
  const [expected, actual] = await Promise.all([
    project.terraform.run(...common, "-out=theirs.plan"),
    project.tandem.run(...common, "-out=ours.plan"),
  ]);
  assert.equal(actual.code, expected.code, actual.output + expected.output);
  // How much of a failed plan gets made depends on which work happened to finish first.
  if (expected.code !== 0) return expected;
  assertSame(diffLines(actual.stdout), diffLines(expected.stdout));
  await assertSameJson(project, ["show", "-json", "theirs.plan"], ["show", "-json", "ours.plan"]);
  return expected;
}

export async function assertSameText(project, ...args: string[]) {
  const [expected, actual] = await Promise.all([project.terraform.ok(...args), project.tandem.ok(...args)]);
  assertSame(actual.stdout, expected.stdout);
}

/** The messages of `-json`, in any order. Each tool has its own version line and words its own diagnostics. */
export async function assertSameStream(project, ...args: string[]) {
  const messages = async (engine) =>
    (await engine.ok(...args, "-json", "-lock=false")).stdout
      .trimEnd()
      .split("\n")
      .map((line) => ({ ...JSON.parse(line), "@timestamp": undefined }))
      .filter(({ type }) => type !== "version" && type !== "diagnostic")
      .map((message) => comparableJson(JSON.stringify(message)))
      .sort()
      .join("\n");
  const [expected, actual] = await Promise.all([messages(project.terraform), messages(project.tandem)]);
  assertSame(actual, expected);
}
