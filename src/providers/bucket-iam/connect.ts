import { googleHttp } from "../../cloud/google/credentials.ts";
import { nodeHttp } from "../../cloud/node-http.ts";
import { PolicyApi } from "./api.ts";
import type { Arrivals } from "./arrivals.ts";
import { Policies } from "./policies.ts";
import type { StorageSettings } from "./settings.ts";
import type { BucketIamOptions } from "./wrapper.ts";

export function connect(settings: StorageSettings, options: BucketIamOptions, arrivals: Arrivals): Policies {
  const { clock, random, environment, directory, http = nodeHttp({ environment }) } = options;
  const authorized = googleHttp(settings.identity, { http, clock, environment, directory });
  return new Policies({ api: new PolicyApi(authorized, settings, clock), arrivals, clock, random });
}
