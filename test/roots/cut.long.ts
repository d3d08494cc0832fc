import { test } from "node:test";
import { checkCutIntoRoots, checkKillsAcrossRoots } from "../support/cut-roots.ts";

const FIRST_SEED = Number(process.env.FIRST_SEED ?? 5);
const SEEDS = Number(process.env.SEEDS ?? 100);

for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++)
  test(`seed ${seed} ends the same whole and cut into roots`, async (t) => {
    await checkCutIntoRoots(t, seed);
  });

for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS / 5; seed++)
  test(`seed ${seed} is recovered after a kill across its roots`, (t) => checkKillsAcrossRoots(t, seed));
