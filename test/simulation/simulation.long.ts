import { testPlantedBugs } from "./support.ts";

testPlantedBugs({ rare: true });
testPlantedBugs({ rare: true, concurrent: true });
