// Kills `apply -defer` of a random configuration in the middle of a random change, and checks what the next run makes of it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { contentsOf, randomConfiguration } from "./deferring.ts";
import { inProcessProject } from "./in-process.ts";
import { seededRandom } from "./virtual-clock.ts";

/** Counts the changes, and holds each from the one that the file `fuse` names. */
const GATE = `echo >> passed
while [ -s fuse ] && [ "$(wc -l < passed)" -ge "$(cat fuse)" ]; do echo held; sleep 0.05; done`;

const PROVISIONERS = `provisioner "local-exec" { command = "sh gate" }
provisioner "local-exec" {
  when    = destroy
  command = "sh gate"
}\n`;

function gated(seed: number, version: number) {
  const files = Object.entries(randomConfiguration(seed, version).files);
  const texts = files.map(([name, text]) => [name, text.replace(/^resource .*\n/gm, (line) => line + PROVISIONERS)]);
  return { ...Object.fromEntries(texts), gate: GATE, passed: "" };
}

/** Gives the round of each kill: one in a first apply, and one in an apply that replaces and deletes. */
export async function checkKills(t, seed: number): Promise<number[]> {
  const random = seededRandom(seed * 7919);
  const [calm, struck] = [inProcessProject(t), inProcessProject(t)];
  const rounds: number[] = [];
  for (const version of [1, 2]) {
    for (const project of [calm, struck]) project.write(gated(seed, version));
    await calm.apply("-defer");
    const changes = calm.read("passed").length;
    let printed = "";
    if (changes > 0) {
      struck.write({ fuse: String(1 + Math.floor(random() * changes)) });
      const killed = struck.tandem.start("apply", "-auto-approve", "-defer");
      await killed.printed(/\(local-exec\): held/);
      killed.child.kill("SIGKILL");
      fs.rmSync(path.join(struck.dir, "fuse"));
      printed = (await killed.done).output;
      rounds.push(1 + (printed.match(/^Round \d/gm)?.length ?? 0));
    }

    await struck.apply("-defer");
    const state = struck.read("terraform.tfstate");
    const where = `seed ${seed}, version ${version}`;
    assert.deepEqual(contentsOf(state), contentsOf(calm.read("terraform.tfstate")), where);
    for (const [line, id] of printed.matchAll(/^.*Creation complete.*\[id=(.*)\]/gm))
      assert.ok(state.includes(id), `${where}: this was lost or made again: ${line}`);
    await struck.ok("plan", "-detailed-exitcode");
  }
  return rounds;
}
