/** `tandem.hcl` and the environment variables that override it. `docs/settings.md` is the manual. */
import { existsSync } from "node:fs";
import path from "node:path";
import { error, fail, throwIfErrors } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { readTextFile } from "../../base/files.ts";
import type { Environment } from "../../base/package.ts";
import { DEFAULT_RETRY } from "../../engine/rules/rule.ts";
import type { EngineSettings, RetrySettings } from "../../engine/rules/rule.ts";
import type { BodyBlock, Body } from "../../hcl/body.ts";
import { parseFile } from "../../hcl/parse.ts";
import type { FunctionHost } from "../../hcl/scope.ts";
import { checkLockSettings, DEFAULT_LOCK_SETTINGS } from "../../state/settings.ts";
import type { LockSettings } from "../../state/settings.ts";
import type { Dialect } from "../load/dialect.ts";
import { COUNT, DURATION, oneOf, Section, SWITCH, TEXT } from "./reader.ts";
import { type RootSettings, rootSettings } from "./roots.ts";
import { providerRule, resourceRule } from "./rules.ts";

const SETTINGS_FILE = "tandem.hcl";

export interface Settings {
  readonly engine: EngineSettings;
  readonly lock: LockSettings;
  /** Whether Tandem writes bucket IAM itself. */
  readonly bucketIam: boolean;
  /** A PostgreSQL connection string, which may hold a password. */
  readonly coordinator?: string;
  readonly dialect?: Dialect;
  /** What a plan does that is not told whether to defer. */
  readonly defer?: boolean;
  readonly roots: RootSettings;
}

const SCHEMA = {
  attributes: [
    "parallelism",
    "shipped_rules",
    "bucket_iam",
    "coordinator",
    "dialect",
    "defer",
    "roots",
    "exclude_roots",
  ],
  blocks: { lock: [], retry: [], provider: ["name"], resource: ["type"], root: ["path"] },
};

export function readSettings(cwd: string, env: Environment): Settings {
  const diagnostics: Diagnostic[] = [];
  const top = new Section(readBody(cwd), SCHEMA, diagnostics, { env, prefix: "TANDEM" });
  const settings = {
    engine: {
      parallelism: top.get("parallelism", COUNT),
      shippedRules: top.get("shipped_rules", SWITCH),
      retry: retrySettings(top.blocks("retry")[0], env, diagnostics),
      providers: top.blocks("provider").map((block) => providerRule(block, diagnostics)),
      resources: top.blocks("resource").map((block) => resourceRule(block, diagnostics, keyFunctions(cwd))),
    },
    lock: lockSettings(top.blocks("lock")[0], env, diagnostics),
    bucketIam: top.get("bucket_iam", SWITCH) ?? true,
    coordinator: top.get("coordinator", TEXT),
    defer: top.get("defer", SWITCH),
    roots: rootSettings(top),
    dialect: top.get("dialect", oneOf("terraform", "opentofu")),
  };
  throwIfErrors(diagnostics);
  return settings;
}

/** Whether a folder's file says anything about the roots beneath it. */
export function namesRoots(dir: string): boolean {
  const schema = { attributes: ["roots", "exclude_roots"], blocks: { root: ["path"] } };
  const found = readBody(dir, path.join(dir, SETTINGS_FILE))?.partialContent(schema);
  return found !== undefined && found.attributes.size + found.blocks.length > 0;
}

function readBody(cwd: string, shownAs = SETTINGS_FILE): Body | undefined {
  const file = path.join(cwd, SETTINGS_FILE);
  if (!existsSync(file)) return undefined;
  const { body, diagnostics } = parseFile(readTextFile(file, shownAs));
  throwIfErrors(diagnostics);
  return body;
}

/** A key must come out the same on every machine, so it can use neither files nor the time. */
function keyFunctions(baseDir: string): FunctionHost {
  const refuse = (): never => fail("Invalid conflict key", "A conflict key cannot read files.");
  const files = new Proxy({} as FunctionHost["files"], { get: () => refuse });
  return { baseDir, home: undefined, impureUnknown: true, planTimestamp: undefined, clock: { now: () => 0 }, files };
}

function retrySettings(block: BodyBlock | undefined, env: Environment, diagnostics: Diagnostic[]): RetrySettings {
  const schema = { attributes: ["wait_min", "wait_max", "deadline"] };
  const section = new Section(block?.body, schema, diagnostics, { env, prefix: "TANDEM_RETRY" });
  const maxMs = section.get("wait_max", DURATION);
  const minMs = section.get("wait_min", DURATION);
  const firstMs = minMs ?? Math.min(DEFAULT_RETRY.firstMs, maxMs ?? Infinity);
  if (firstMs <= 0 || firstMs > (maxMs ?? Infinity)) {
    diagnostics.push(
      error("Invalid retry settings", "wait_min must be above zero, and not above wait_max.", block?.range),
    );
  }
  return {
    firstMs,
    minMs,
    maxMs: maxMs ?? Math.max(DEFAULT_RETRY.maxMs, firstMs),
    deadlineMs: section.get("deadline", DURATION) ?? DEFAULT_RETRY.deadlineMs,
  };
}

function lockSettings(block: BodyBlock | undefined, env: Environment, diagnostics: Diagnostic[]): LockSettings {
  const attributes = [
    "scope",
    "lease",
    "retry_for",
    "retry_attempts",
    "retry_wait_min",
    "retry_wait_max",
    "poll",
    "snapshot_interval",
  ];
  const section = new Section(block?.body, { attributes }, diagnostics, { env, prefix: "TANDEM_LOCK" });
  const defaults = DEFAULT_LOCK_SETTINGS;
  const waitMaxMs = section.get("retry_wait_max", DURATION);
  const retryWaitMinMs =
    section.get("retry_wait_min", DURATION) ?? Math.min(defaults.retryWaitMinMs, waitMaxMs ?? Infinity);
  const settings = {
    ...defaults,
    scope: section.get("scope", oneOf("state", "resources")) ?? defaults.scope,
    leaseMs: section.get("lease", DURATION) ?? defaults.leaseMs,
    retryForMs: section.get("retry_for", DURATION) ?? defaults.retryForMs,
    retryAttempts: section.get("retry_attempts", COUNT) ?? defaults.retryAttempts,
    retryWaitMinMs,
    retryWaitMaxMs: waitMaxMs ?? Math.max(defaults.retryWaitMaxMs, retryWaitMinMs),
    pollMs: section.get("poll", DURATION) ?? defaults.pollMs,
    snapshotMs: section.get("snapshot_interval", DURATION) ?? defaults.snapshotMs,
  };
  diagnostics.push(...checkLockSettings(settings).map((diagnostic) => ({ ...diagnostic, subject: block?.range })));
  return settings;
}
