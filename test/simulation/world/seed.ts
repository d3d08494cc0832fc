// What every kind of story does with its seed.
import type { Fault } from "./faults.ts";
import { World } from "./world.ts";

/** A fault that is always on hides those behind it, so each seed has its own selection and strength. */
export function drawRates(world: World, rates: Partial<Record<Fault, number>>) {
  const [share, strength] = [world.pick([0.2, 0.5, 0.8]), world.pick([0.5, 1, 2])];
  const chosen = Object.entries(rates).filter(() => world.chance(share));
  return Object.fromEntries(chosen.map(([fault, rate]) => [fault, Math.min(0.6, rate * strength)]));
}

export async function playSeed(seed: number, story: (world: World) => Promise<void>) {
  const world = new World(seed);
  const crash = (thrown) => world.violate("no-crash", `Unhandled rejection: ${thrown?.stack}`);
  process.on("unhandledRejection", crash);
  await world.run(() => story(world));
  // Node reports unhandled rejections only between turns of its event loop.
  await new Promise((resolve) => setImmediate(resolve));
  process.off("unhandledRejection", crash);
  return world;
}
