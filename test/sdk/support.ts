// Runs programs through the library, in this process.
import assert from "node:assert/strict";
import path from "node:path";
import { deployment, DeploymentError } from "../../src/library/library.entry.ts";
import { createProject, startProcess } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";

/** One line, so that a program's own lines count from 2. */
const PRELUDE =
  "import { at, backend, call, check, component, count, derive, each, forget, hclModule, imported, json, moved, output, reference, " +
  'requireProvider, scope, secret, text, valueOf, variable } from "tandem-iac"; import terraform from "./.tandem/terraform.js";\n';

export const program = (source) => ({ "main.tandem.ts": PRELUDE + source });

export function createStack(t, source, files = {}, options = {}) {
  const project = createProject(t, { ...program(source), ...files });
  return { ...project, stack: deployment({ dir: project.dir, env: project.env, ...options }) };
}

export const values = ({ outputs }) =>
  Object.fromEntries(Object.keys(outputs).map((name) => [name, outputs[name].value]));

export async function failure(running) {
  const thrown = await running.then(
    () => assert.fail("It succeeded."),
    (reason) => reason,
  );
  if (!(thrown instanceof DeploymentError)) throw thrown;
  return {
    ...thrown.problems.find(({ severity }) => severity === "error")!,
    message: thrown.message,
    cause: thrown.cause,
  };
}

export function tsc(cwd, ...args) {
  return startProcess(process.execPath, [path.join(ROOT, "node_modules/typescript/bin/tsc"), ...args], { cwd }).done;
}

/** What the plan of an in-process project comes to, with its numbers as text so that none is rounded. */
export async function planned({ ok }) {
  await ok("plan", "-out=saved.plan");
  const json = (await ok("show", "-json", "saved.plan")).replace(
    /"(?:[^"\\]|\\.)*"|(-?\d[\d.e+-]*)/g,
    (token, number) => (number ? `"#${number}"` : token),
  );
  const plan = JSON.parse(json);
  return { changes: plan.resource_changes, outputChanges: plan.output_changes, outputs: plan.planned_values.outputs };
}
