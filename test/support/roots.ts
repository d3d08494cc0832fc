// Small roots on the built-in provider, and a project that holds several.
import assert from "node:assert/strict";
import { inProcessProject } from "./in-process.ts";

export const SECRET = "correct-horse-battery";
export const reads = (root) => `data "terraform_remote_state" "${root}" {
  backend = "local"
  config  = { path = "../${root}/terraform.tfstate" }
}\n`;
export const from = (root, output) => `data.terraform_remote_state.${root}.outputs.${output}`;
export const thing = (name, input, more = "") =>
  `resource "terraform_data" "${name}" {\ninput = ${input}\n${more}\n}\n`;
export const output = (name, value, more = "") => `output "${name}" {\nvalue = ${value}\n${more}\n}\n`;
export const runs = (command, when = "create") =>
  `provisioner "local-exec" {\nwhen = ${when}\ncommand = "${command}"\n}`;
export const feeds = (root, variable, source, name) =>
  `root "${root}" {\ninput "${variable}" {\nroot = "${source}"\noutput = "${name}"\n}\n}\n`;

export const net = (cidr = "10.0.0.0/16", more = "") =>
  thing("vpc", `"${cidr}"`, more) + output("id", "terraform_data.vpc.id") + output("cidr", "terraform_data.vpc.input");
export const CHAIN = {
  "net/main.tf": net(),
  "db/main.tf":
    reads("net") +
    thing("db", `{ vpc = ${from("net", "id")}, cidr = ${from("net", "cidr")} }`) +
    output("place", "terraform_data.db.output"),
  "app/main.tf": reads("db") + thing("app", from("db", "place")),
  "solo/main.tf": thing("solo", 1),
};

export function estate(t, files, env = {}) {
  const project = inProcessProject(t, files, env);
  const state = (root) => JSON.parse(project.read(`${root}/terraform.tfstate`));
  const managed = (root) =>
    project.exists(`${root}/terraform.tfstate`) && project.read(`${root}/terraform.tfstate`)
      ? state(root).resources.filter(({ mode }) => mode === "managed")
      : [];
  const inputs = (root) =>
    managed(root).flatMap(({ instances }) => instances.map(({ attributes }) => attributes.input?.value));
  async function fails(...args) {
    const { code, stdout, stderr } = await project.run(...args);
    assert.equal(code, 1, stdout + stderr);
    return (stdout + stderr).replace(/\s+/g, " ");
  }
  const exitCode = async (...args) => (await project.run("plan", "-all", "-detailed-exitcode", ...args)).code;
  return { ...project, state, inputs, fails, exitCode };
}
