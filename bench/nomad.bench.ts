// examples/nomad-teams against a real Nomad server on this machine, as whole processes at -parallelism=60.
import { withCleanup } from "../test/support/cleanup.ts";
import { startNomad } from "../test/support/nomad.ts";
import { teamsProject } from "../test/support/nomad-teams.ts";
import { median } from "./support/measure.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const SIZES = [
  { teams: 20, rounds: 20 },
  { teams: 1000, rounds: 3 },
];

heading("Teams", "Rounds", "Apply", "Empty plan", "Destroy", "Load");
await withCleanup(async (t) => {
  const nomad = await startNomad();
  t.after(nomad.stop);
  for (const { teams, rounds } of SIZES) {
    const { round } = await teamsProject(t, nomad, teams);
    const times = [];
    while (times.length < rounds) times.push(await round());
    const medians = ["apply", "plan", "destroy"].map((step) => median(times.map((ms) => ms[step] / 1000)));
    row(teams, rounds, ...medians.map(seconds), load());
  }
});
