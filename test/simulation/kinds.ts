// The two kinds of story: one run at a time on each state, and with `--concurrent` several on one.
import { CONCURRENT_BUGS } from "./concurrent/planted.ts";
import { PLANTED_BUGS } from "./planted.ts";
import { CONCURRENT_FAULT_RATES, CONCURRENT_SITUATIONS, FAULT_RATES, SITUATIONS } from "./world/faults.ts";

const ONE_AT_A_TIME = {
  entry: "scenario.ts",
  bugs: PLANTED_BUGS,
  counted: [...Object.keys(FAULT_RATES), ...SITUATIONS],
};

const CONCURRENT = {
  entry: "concurrent/scenario.ts",
  bugs: CONCURRENT_BUGS,
  counted: [...Object.keys(CONCURRENT_FAULT_RATES), ...CONCURRENT_SITUATIONS],
};

export const kindOf = (concurrent?: boolean) => (concurrent ? CONCURRENT : ONE_AT_A_TIME);
