// examples/nomad-teams against a real Nomad server on this machine, as whole processes at -parallelism=60.
import { startNomad } from "../test/support/nomad.ts";
import { teamsProject } from "../test/support/nomad-teams.ts";

const SIZES = [
  { teams: 20, rounds: 20 },
  { teams: 1000, rounds: 3 },
];

const cleanups = [];
const nomad = await startNomad();
try {
  console.log("| Teams | Rounds | Apply | Empty plan | Destroy |\n| --- | --- | --- | --- | --- |");
  for (const { teams, rounds } of SIZES) {
    const { round } = await teamsProject({ after: (cleanup) => cleanups.push(cleanup) }, nomad, teams);
    const times = [];
    while (times.length < rounds) times.push(await round());
    const median = (step) => times.map((time) => time[step]).sort((a, b) => a - b)[rounds >> 1];
    const cells = ["apply", "plan", "destroy"].map((step) => `${(median(step) / 1000).toFixed(2)} s`);
    console.log(`| ${teams} | ${rounds} | ${cells.join(" | ")} |`);
  }
} finally {
  await nomad.stop();
  for (const cleanup of cleanups.toReversed()) await cleanup();
}
