import assert from "node:assert/strict";
import { test } from "node:test";
import { Lab, thing } from "../support/lab.ts";

/** The watchers that are replaced when `input` changes, each of which watches its own path. */
async function fired(before: string, after: string, paths: string[]) {
  const watcher = (path, i) => thing(`w${i}`, `lifecycle { replace_triggered_by = [terraform_data.a.input${path}] }`);
  const files = (input) => `resource "terraform_data" "a" { input = ${input} }\n${paths.map(watcher).join("")}`;
  const lab = new Lab();
  await lab.apply(files(before));
  const { actions } = await lab.plan(files(after));
  return paths.filter((_path, i) => actions[`lab_thing.w${i}`] === "delete-create");
}

test("a trigger reaches into an object by name, and into a map or list by index", async () => {
  const input = (n) => `{ object = { x = ${n} }, map = tomap({ x = ${n} }), list = [${n}, 0] }`;
  const paths = [".object.x", '.object["x"]', ".map.x", '.map["x"]', ".list[0]", ".list[1]"];
  assert.deepEqual(await fired(input(1), input(2), paths), [".object.x", '.map["x"]', ".list[0]"]);
});

test("a trigger fires when its value becomes sensitive", async () => {
  assert.deepEqual(await fired("{ a = 1, b = 1 }", "{ a = sensitive(1), b = 1 }", [".a", ".b"]), [".a"]);
});
