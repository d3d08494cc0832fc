/** Every fault that a seed can turn on, with its chance at each opportunity. */
export const FAULT_RATES = {
  kill: 0.004,
  "power cut": 0.002,
  "Ctrl-C": 0.002,
  pause: 0.002,
  "pause before a state write": 0.1,
  "pause before a Google write": 0.05,
  suspend: 0.001,
  "clock skew": 0.6,
  "clock jump": 0.002,
  "disk full": 0.02,
  "store request lost": 0.02,
  "store reply lost": 0.03,
  "store request late": 0.02,
  "store outage": 0.002,
  "plugin killed": 0.025,
  "plugin panic": 0.02,
  "plugin throttled": 0.08,
  "plugin throttled after effect": 0.05,
  "plugin error": 0.04,
  "plugin half-made object": 0.06,
  "provisioner error": 0.15,
  "Google request lost": 0.05,
  "Google reply lost": 0.08,
  "Google throttled": 0.05,
  "Google error after effect": 0.05,
  "operation fails": 0.1,
  "operation forgotten": 0.1,
  "operation outlasts its timeout": 0.08,
  "rival grant": 0.3,
  drift: 0.15,
};

export type Fault = keyof typeof FAULT_RATES;

/** What faults and races should lead to. One that never happens marks a path that the simulation has stopped testing. */
export const SITUATIONS = [
  "torn journal tail",
  "lock taken over",
  "holder outlived its lease",
  "stale write refused",
  "cluster busy",
  "etag conflict",
  "doubt resolved by import",
  "doubt resolved by retry",
  "saved plan applied",
  "saved plan stale",
  "update",
  "replacement, destroy first",
  "replacement, create first",
  "move",
  "removal",
  "forget",
] as const;

export type Situation = (typeof SITUATIONS)[number];
