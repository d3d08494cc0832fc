// Kills `apply -defer` of a random configuration in the middle of a random change, and checks what the next run makes of it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { contentsOf, randomConfiguration } from "./deferring.ts";
import { inProcessProject } from "./in-process.ts";
import { seededRandom } from "./virtual-clock.ts";

/** Counts the changes, and holds each from the one that the file `fuse` names. */
const GATE = `cd "$(dirname "$0")"
echo >> passed
while [ -s fuse ] && [ "$(wc -l < passed)" -ge "$(cat fuse)" ]; do echo held; sleep 0.05; done`;

/** Has each create and delete pass the gate. `top` leads from a root to the project's folder. */
export function gated(files: Record<string, string>, top = ".") {
  const provisioners = `provisioner "local-exec" { command = "sh ${top}/gate" }
    provisioner "local-exec" {
      when    = destroy
      command = "sh ${top}/gate"
    }\n`;
  const texts = Object.entries(files).map(([name, text]) => [
    name,
    text.replace(/^resource .*\n/gm, (line) => line + provisioners),
  ]);
  return { ...Object.fromEntries(texts), gate: GATE, passed: "" };
}

/** Kills an apply during one of as many changes as `calm` has just made. Gives what it had printed. */
export async function killOneChange(calm, struck, random: () => number, ...flags: string[]): Promise<string> {
  const changes = calm.read("passed").length;
  if (changes === 0) return "";
  struck.write({ fuse: String(1 + Math.floor(random() * changes)) });
  const killed = struck.tandem.start("apply", "-auto-approve", "-defer", ...flags);
  await killed.printed(/\(local-exec\): held/);
  killed.child.kill("SIGKILL");
  fs.rmSync(path.join(struck.dir, "fuse"));
  return (await killed.done).output;
}

export function assertNoneMadeAgain(printed: string, states: string, where: string) {
  for (const [line, id] of printed.matchAll(/^.*Creation complete.*\[id=(.*)\]/gm))
    assert.ok(states.includes(id), `${where}: this was lost or made again: ${line}`);
}

/** Gives the round of each kill: one in a first apply, and one in an apply that replaces and deletes. */
export async function checkKills(t, seed: number): Promise<number[]> {
  const random = seededRandom(seed * 7919);
  const [calm, struck] = [inProcessProject(t), inProcessProject(t)];
  const rounds: number[] = [];
  for (const version of [1, 2]) {
    for (const project of [calm, struck]) project.write(gated(randomConfiguration(seed, version).files));
    await calm.apply("-defer");
    const printed = await killOneChange(calm, struck, random);
    if (printed) rounds.push(1 + (printed.match(/^Round \d/gm)?.length ?? 0));

    await struck.apply("-defer");
    const state = struck.read("terraform.tfstate");
    const where = `seed ${seed}, version ${version}`;
    assert.deepEqual(contentsOf(state), contentsOf(calm.read("terraform.tfstate")), where);
    assertNoneMadeAgain(printed, state, where);
    await struck.ok("plan", "-detailed-exitcode");
  }
  return rounds;
}
