import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { tsc } from "../sdk/support.ts";
import { createProject, startProcess, tempDir } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";

/** Unpacks the tarball as npm would, with only its declared dependencies beside it, and without the network. */
function installPacked(t, dir, env) {
  const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync(path.join(ROOT, "package.json"), "utf8"));
  // Packing the repository itself would rebuild dist/ under the tests that are using it.
  const copy = tempDir(t);
  for (const name of manifest.files) fs.cpSync(path.join(ROOT, name), path.join(copy, name), { recursive: true });
  fs.writeFileSync(path.join(copy, "package.json"), JSON.stringify(manifest));
  const tarball = execFileSync("npm", ["pack", "--silent", "--offline"], { cwd: copy, env, encoding: "utf8" }).trim();

  const installed = path.join(dir, "node_modules", manifest.name);
  fs.mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", path.join(copy, tarball), "-C", installed, "--strip-components=1"]);
  for (const name of Object.keys(manifest.dependencies)) {
    const link = path.join(dir, "node_modules", name);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.symlinkSync(path.join(ROOT, "node_modules", name), link);
  }
  return path.join(installed, manifest.bin.tandem);
}

test("the packed package starts, checks, applies and drives a project", async (t) => {
  const { dir, env, write, read } = createProject(t);
  const tandem = installPacked(t, dir, env);
  async function node(...args) {
    const { code, output, stdout } = await startProcess(process.execPath, args, { cwd: dir, env }).done;
    assert.equal(code, 0, output);
    return stdout;
  }

  await node(tandem, "init", "-from-template=typescript");
  write({
    // A component from a package has its own import of the SDK.
    "node_modules/parts/package.json": '{ "type": "module", "exports": "./index.js" }',
    "node_modules/parts/index.js":
      'import { output, text } from "tandem-iac"; export const loud = (ref) => output("loud", text`${ref}!!`);',
    "node_modules/parts/index.d.ts": "export declare function loud(ref: unknown): void;",
    "main.tandem.ts": `import { loud } from "parts";\n${read("main.tandem.ts")}loud(greeting.output);`,
    "drive.mts":
      'import { deployment } from "tandem-iac/library";\nconsole.log((await deployment({ dir: "." }).destroy()).counts.remove);',
  });
  const checked = await tsc(dir, "--skipLibCheck", "false");
  assert.equal(checked.code, 0, checked.output);

  await node(tandem, "plan", "-out=saved", "-var=name=you");
  await node(tandem, "apply", "saved");
  assert.equal(await node(tandem, "output", "-raw", "loud"), "Hello, you!!!");
  assert.equal(await node("--input-type=module", "--eval", read("drive.mts")), "1\n");
});
