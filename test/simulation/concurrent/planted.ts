import type { PlantedBug } from "../planted.ts";

export const CONCURRENT_BUGS: Record<string, PlantedBug> = {};
