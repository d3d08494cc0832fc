/**
 * Takes the reads and writes of bucket grants away from Google's plugin, which makes them one at a time and, in old
 * versions, hangs on a lost race without reporting it. Schema, validation, planning and import stay with the plugin,
 * and so does everything else whenever its configuration or schema holds something unfamiliar.
 */
import { existsSync } from "node:fs";
import path from "node:path";
import type { ProviderSource, ResourceMode } from "../../base/address.ts";
import { ensure } from "../../base/collections.ts";
import { type Diagnostic, diagnosticsOf, error, warning } from "../../base/diagnostics.ts";
import type { Environment } from "../../base/package.ts";
import { googleHttp } from "../../cloud/google/credentials.ts";
import type { Http } from "../../cloud/http.ts";
import { stringAttribute, type Value } from "../../values/value.ts";
import { ForwardingProvider } from "../forwarding.ts";
import type { ApplyCall, ApplyRequest, Call, Outcome, PlanReply, PlanChangeRequest } from "../provider.ts";
import type { ProviderFactory, RecoverRequest, RemoteObject } from "../provider.ts";
import { PolicyApi } from "./api.ts";
import { Arrivals } from "./arrivals.ts";
import type { Timing } from "./pauses.ts";
import { Policies } from "./policies.ts";
import {
  appliedValue,
  createTimeoutMs,
  grantOf,
  isFamiliarSchema,
  MEMBER_FIELDS,
  refreshedValue,
  withoutNotes,
} from "./resource.ts";
import { type StorageSettings, understand } from "./settings.ts";

export interface BucketIamOptions extends Timing {
  readonly environment: Environment;
  /** Where the plugin runs, and so where its relative paths start. */
  readonly directory: string;
  /** The real network unless given. */
  readonly http?: Http;
  /** How long a change may go on being retried, unless it has a timeout of its own. */
  readonly deadlineMs?: number;
  /** For providers that are to merge their grants wherever they would send them to one place as one caller. */
  readonly shared?: Map<string, Policies>;
}

/** The plugin's own default timeout. */
const DEFAULT_DEADLINE_MS = 20 * 60_000;

export function isGooglePlugin(source: ProviderSource): boolean {
  return /^registry\.(terraform\.io|opentofu\.org)\/(hashicorp|opentofu)\/google(-beta)?$/.test(source);
}

export function withBucketIam(plugin: ProviderFactory, options: BucketIamOptions): ProviderFactory {
  return {
    source: plugin.source,
    version: plugin.version,
    schema: () => plugin.schema(),
    create: () => new BucketIamProvider(plugin, options),
    close: async () => plugin.close?.(),
  };
}

class BucketIamProvider extends ForwardingProvider {
  readonly #plugin: ProviderFactory;
  readonly #options: BucketIamOptions;
  /** Before version 4. */
  readonly #old: boolean;
  /** Undefined for as long as the work is the plugin's. */
  #policies: Policies | undefined;
  /** Given once, and only if a grant is actually left to the plugin. */
  #notice: Diagnostic | undefined;

  constructor(plugin: ProviderFactory, options: BucketIamOptions) {
    super(plugin.create());
    this.#plugin = plugin;
    this.#options = options;
    this.#old = /^[0-3]\./.test(plugin.version ?? "");
  }

  override async configure(config: Value, call: Call): Promise<void> {
    await super.configure(config, call);
    const { managed } = await this.#plugin.schema();
    const strange = [...MEMBER_FIELDS.keys()].find((type) => !isFamiliarSchema(type, managed.get(type)));
    const understanding = strange
      ? ({ kind: "unfamiliar", why: `This plugin's ${strange} differs from those that Tandem knows.` } as const)
      : understand(config, this.#options.environment, this.#old);
    if (understanding.kind === "understood") this.#policies = this.#connect(understanding.settings);
    if (understanding.kind === "unfamiliar") this.#notice = leftToPlugin(understanding.why);
  }

  override batches(type: string): boolean {
    return this.#writes(type) || super.batches(type);
  }

  override validate(mode: ResourceMode, type: string, config: Value, call: Call): Promise<void> {
    return this.#announcing(type, config, call, super.validate(mode, type, config, call));
  }

  override plan(request: PlanChangeRequest, call: Call): Promise<PlanReply> {
    return this.#announcing(request.type, request.config, call, super.plan(request, call));
  }

  override async read(type: string, object: RemoteObject, call: Call): Promise<RemoteObject | null> {
    const grant = this.#writes(type) && grantOf(object.value);
    if (!grant) {
      this.#explain(type, call);
      return super.read(type, object, call);
    }
    const policy = await this.#policies!.read(grant.bucket, call);
    const value = policy && refreshedValue(object.value, grant, policy);
    return value && { value, private: withoutNotes(object.private) };
  }

  override async apply(request: ApplyRequest, call: ApplyCall): Promise<Outcome> {
    const { type, prior, planned } = request;
    const remove = planned.value.kind === "null";
    const grant = this.#writes(type) && grantOf(remove ? prior : planned.value);
    if (!grant) return this.#applyByPlugin(request, call);

    const ownTimeoutMs = prior.kind === "null" ? createTimeoutMs(planned.value) : undefined;
    this.#policies!.arrivals.arrived(grant);
    const result = await this.#policies!.edit(
      { grant, remove },
      call,
      ownTimeoutMs ?? this.#options.deadlineMs ?? DEFAULT_DEADLINE_MS,
    );
    if (result.kind === "done") {
      const value = !remove && result.policy && appliedValue(planned.value, grant, result.policy, this.#old);
      return { kind: "done", object: value ? { value, private: withoutNotes(planned.private) } : null, legacy: true };
    }
    const diagnostics = [error(`Error applying IAM policy for storage bucket "b/${grant.bucket}"`, result.cause)];
    if (result.kind === "refused") return { kind: "refused", diagnostics };
    // Recovery needs no progress, but having some tells the engine that the next run can settle this change.
    await call.checkpoint({ version: 1 }).catch(diagnosticsOf);
    return { kind: "unknown", retry: false, diagnostics };
  }

  /** The policy itself says whether an interrupted grant took effect. An interrupted delete needs only the usual refresh. */
  override async recover(request: RecoverRequest, call: ApplyCall): Promise<Outcome | undefined> {
    const grant = this.#writes(request.type) && request.action === "create" && grantOf(request.planned);
    if (!grant) return super.recover(request, call);
    try {
      const policy = await this.#policies!.read(grant.bucket, call);
      if (!policy || policy.edited([{ grant, remove: false }])) return { kind: "refused", diagnostics: [] };
      return { kind: "done", object: { value: appliedValue(request.planned, grant, policy, this.#old) }, legacy: true };
    } catch (thrown) {
      return { kind: "unknown", retry: false, diagnostics: diagnosticsOf(thrown) };
    }
  }

  async #applyByPlugin(request: ApplyRequest, call: ApplyCall): Promise<Outcome> {
    this.#explain(request.type, call);
    const outcome = await super.apply(request, call);
    if (request.type.startsWith("google_storage_bucket")) this.#policies?.forgetReads();
    const created = request.type === "google_service_account" && outcome.kind === "done" && outcome.object;
    const email = created && stringAttribute(created.value, "email");
    if (email) this.#policies?.accountCreated(email);
    return outcome;
  }

  #writes(type: string): boolean {
    return this.#policies !== undefined && MEMBER_FIELDS.has(type);
  }

  #announcing<T>(type: string, config: Value, call: Call, step: Promise<T>): Promise<T> {
    const grant = call.changing && this.#writes(type) && grantOf(config);
    return grant ? this.#policies!.arrivals.during(grant, step) : step;
  }

  #explain(type: string, call: Call): void {
    if (!this.#notice || !MEMBER_FIELDS.has(type)) return;
    call.warn(this.#notice);
    this.#notice = undefined;
  }

  #connect(settings: StorageSettings): Policies {
    const { clock, random, environment, directory, shared, http = lazyHttp(environment) } = this.#options;
    function connect(): Policies {
      const api = new PolicyApi(
        googleHttp(settings.identity, { http, clock, environment, directory }),
        settings,
        clock,
      );
      return new Policies({ api, arrivals: new Arrivals(clock), clock, random });
    }
    if (!shared) return connect();
    // The same relative path may name another caller's key in another folder.
    const { accessToken, credentials } = settings.identity;
    const files = [accessToken, credentials, environment.GOOGLE_APPLICATION_CREDENTIALS]
      .flatMap((setting) => (setting ? [path.resolve(directory, setting)] : []))
      .filter((file) => existsSync(file));
    return ensure(shared, JSON.stringify([settings, files]), connect);
  }
}

/** Most configurations grant nothing on a bucket, and need not load the network code. */
function lazyHttp(environment: Environment): Http {
  let loading: Promise<Http> | undefined;
  return async (request) => {
    loading ??= import("../../cloud/node-http.ts").then(({ nodeHttp }) => nodeHttp({ environment }));
    return (await loading)(request);
  };
}

function leftToPlugin(why: string): Diagnostic {
  const detail = `${why} Tandem cannot be sure of doing what the plugin would, so the plugin makes these changes itself, one at a time.`;
  return { ...warning("Bucket IAM is left to the plugin", detail), code: "bucket-iam-left-to-plugin" };
}
