/** Signed requests to AWS. The SDK's clients would add 400 ms to every command for the six calls used here. */
import { AwsV4Signer } from "aws4fetch";
import { fail } from "../../../base/diagnostics.ts";
import type { HttpRequest } from "../../../cloud/http.ts";
import { nodeHttp } from "../../../cloud/node-http.ts";
import { exchange, hashOf, remembered, requireXmlSuccess, xmlTexts } from "../remote.ts";
import type { Reply } from "../remote.ts";
import type { SettingsReader } from "../settings-reader.ts";
import { awsCredentials } from "./credentials.ts";

export type Service = "s3" | "dynamodb" | "sts";

export interface Aws {
  /** Without a final slash. */
  endpoint(service: Service): string;
  send(service: Service, request: HttpRequest): Promise<Reply>;
}

function endpointOf(settings: SettingsReader, service: Service, region: string): string {
  const name = service.toUpperCase();
  const custom =
    settings.nested("endpoints")?.text(service) ??
    settings.text(
      service === "s3" ? "endpoint" : `${service}_endpoint`,
      `AWS_ENDPOINT_URL_${name}`,
      `AWS_${name}_ENDPOINT`,
      "AWS_ENDPOINT_URL",
    );
  if (custom) {
    const url = (/^https?:\/\//i.test(custom) ? custom : `https://${custom}`).replace(/\/+$/, "");
    return URL.canParse(url) ? url : settings.invalid(`The ${service} endpoint is not a valid URL.`);
  }
  if (!/^[a-z\d-]+$/.test(region)) settings.invalid(`"${region}" is not the name of a region.`);
  const china = region.startsWith("cn-");
  const host = settings.flag("use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT") ? `${service}-fips` : service;
  const domain = region.startsWith("eusc-") ? "amazonaws.eu" : china ? "amazonaws.com.cn" : "amazonaws.com";
  if (!settings.flag("use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT"))
    return `https://${host}.${region}.${domain}`;
  if (service === "s3") return `https://${host}.dualstack.${region}.${domain}`;
  return `https://${host}.${region}.${china ? "api.amazonwebservices.com.cn" : "api.aws"}`;
}

export function connectToAws(settings: SettingsReader): Aws {
  const region = settings.required("region", "AWS_REGION", "AWS_DEFAULT_REGION");
  const regionOf = (service: Service): string => (service === "sts" && settings.text("sts_region")) || region;
  const endpoint = (service: Service): string => endpointOf(settings, service, regionOf(service));
  const proxies = ["http_proxy", "https_proxy", "no_proxy"].flatMap((name) => {
    const given = settings.exactText(name);
    return given === undefined ? [] : [name, name.toUpperCase()].map((variable) => [variable, given] as const);
  });
  const http = nodeHttp({
    environment: { ...settings.spec.env, ...Object.fromEntries(proxies) },
    caCertificate: settings.fileText("custom_ca_bundle", "AWS_CA_BUNDLE"),
    skipVerify: settings.flag("insecure"),
  });
  const credentials = awsCredentials(settings, http, { region: regionOf("sts"), endpoint: endpoint("sts") });
  const cache = new Map<string, ArrayBuffer>();

  async function signed(service: Service, request: HttpRequest): Promise<Reply> {
    const { method = "GET", url, body } = request;
    const headers = { ...request.headers, "x-amz-content-sha256": hashOf("sha256", body ?? "", "hex") };
    const { accessKeyId, secretAccessKey, sessionToken } = await credentials();
    const keys = { accessKeyId, secretAccessKey, sessionToken: sessionToken || undefined };
    const signature = await new AwsV4Signer({
      method,
      url,
      headers,
      ...keys,
      service,
      region: regionOf(service),
      cache,
    }).sign();
    return exchange(http, { ...request, headers: Object.fromEntries(signature.headers) });
  }

  const checkAccount = remembered(async () => {
    const [allowed, forbidden] = [settings.list("allowed_account_ids"), settings.list("forbidden_account_ids")];
    if (allowed.length + forbidden.length === 0) return;
    const reply = await signed("sts", {
      method: "POST",
      url: `${endpoint("sts")}/`,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: "Action=GetCallerIdentity&Version=2011-06-15",
    });
    const [account = ""] = xmlTexts(requireXmlSuccess(reply), "Account");
    if (forbidden.includes(account) || (allowed.length > 0 && !allowed.includes(account))) {
      fail(
        "Invalid account ID",
        `The credentials are for AWS account ${account}, which the backend's settings rule out.`,
      );
    }
  });

  return {
    endpoint,
    async send(service, request) {
      await checkAccount();
      return signed(service, request);
    },
  };
}
