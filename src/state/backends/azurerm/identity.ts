/** Microsoft Entra tokens, through Azure's own library. Loaded only when there is no access key or SAS token. */
import {
  AzureCliCredential,
  ClientAssertionCredential,
  ClientCertificateCredential,
  ClientSecretCredential,
  ManagedIdentityCredential,
} from "@azure/identity";
import type { TokenCredential, TokenCredentialOptions } from "@azure/identity";
import { DiagnosticError, fail, messageOf } from "../../../base/diagnostics.ts";
import { readBytes } from "../../../base/files.ts";
import { isSuccess } from "../../../cloud/http.ts";
import type { Http } from "../../../cloud/http.ts";
import { isTransientStatus } from "../../../cloud/retry.ts";
import { StoreError } from "../../backend.ts";
import { exchange, refusedBy, remembered } from "../remote.ts";
import type { SettingsReader } from "../settings-reader.ts";

const RENEW_EARLY_MS = 120_000;
const PASSING_FAILURE = /network_error|temporarily_unavailable|ECONNRESET|ETIMEDOUT|EAI_AGAIN/;

/** Sends the library's requests through our client, so that they take the same proxy and trust the same authorities. */
function libraryClient(http: Http): TokenCredentialOptions["httpClient"] {
  return {
    async sendRequest(request) {
      const { method, url, headers } = request;
      const body = typeof request.body === "string" ? request.body : undefined;
      const reply = await exchange(http, {
        method,
        url,
        body,
        headers: { ...headers.toJSON(), "accept-encoding": "identity" },
      });
      if (isTransientStatus(reply.status)) throw refusedBy(reply);
      // The library does not export its class for headers, so the request's are emptied and filled again.
      for (const [name] of Array.from(headers)) headers.delete(name);
      for (const [name, value = ""] of Object.entries(reply.headers)) headers.set(name, value);
      return { request, status: reply.status, headers, bodyAsText: reply.body.toString() };
    },
  };
}

/** Asks GitHub Actions or Azure Pipelines to vouch for this job. */
async function requestAssertion(settings: SettingsReader, http: Http): Promise<string> {
  const address = settings.url(
    "oidc_request_url",
    "ARM_OIDC_REQUEST_URL",
    "ACTIONS_ID_TOKEN_REQUEST_URL",
    "SYSTEM_OIDCREQUESTURI",
  );
  const bearer = settings.text(
    "oidc_request_token",
    "ARM_OIDC_REQUEST_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "SYSTEM_ACCESSTOKEN",
  );
  if (!address || !bearer)
    settings.invalid(
      '"use_oidc" needs "oidc_token", "oidc_token_file_path", or "oidc_request_url" with "oidc_request_token".',
    );
  const connection = settings.text(
    "ado_pipeline_service_connection_id",
    "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
    "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
  );
  const url = new URL(address);
  const query = connection
    ? { "api-version": "7.1", serviceConnectionId: connection }
    : { audience: "api://AzureADTokenExchange" };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  const headers = { authorization: `Bearer ${bearer}`, accept: "application/json", "content-type": "application/json" };
  const reply = await exchange(http, { url: url.href, headers, ...(connection && { method: "POST", body: "" }) });
  const token = /"(?:value|oidcToken)"\s*:\s*"([\w.-]+)"/.exec(reply.body.toString())?.[1];
  if (!isSuccess(reply) || !token) throw refusedBy(reply, "no OIDC token was given");
  return token;
}

function certificate(settings: SettingsReader): string | undefined {
  const encoded = settings.text("client_certificate", "ARM_CLIENT_CERTIFICATE");
  const file = settings.text("client_certificate_path", "ARM_CLIENT_CERTIFICATE_PATH");
  const text = encoded
    ? Buffer.from(encoded, "base64").toString()
    : file && readBytes(settings.resolve(file), file).toString();
  if (!text || text.includes("-----BEGIN")) return text;
  return fail(
    "Unsupported backend setting",
    'Tandem\'s azurerm backend does not support a PKCS#12 (.pfx) "client_certificate". Convert it to PEM with: ' +
      "openssl pkcs12 -in client.pfx -out client.pem -nodes",
  );
}

function chooseCredential(settings: SettingsReader, http: Http, authorityHost: string): TokenCredential {
  const workload = settings.flag("use_aks_workload_identity", "ARM_USE_AKS_WORKLOAD_IDENTITY");
  const ofWorkload = (variable: string): string[] => (workload ? [variable] : []);
  const tenantId = settings.text("tenant_id", "ARM_TENANT_ID", ...ofWorkload("AZURE_TENANT_ID"));
  const clientId =
    settings.fileText("client_id_file_path", "ARM_CLIENT_ID_FILE_PATH") ??
    settings.text("client_id", "ARM_CLIENT_ID", ...ofWorkload("AZURE_CLIENT_ID"));
  const application = (): [string, string] => [
    tenantId ?? settings.required("tenant_id", "ARM_TENANT_ID"),
    clientId ?? settings.required("client_id", "ARM_CLIENT_ID"),
  ];
  const options = { authorityHost, httpClient: libraryClient(http), retryOptions: { maxRetries: 0 } };

  const pem = certificate(settings);
  if (pem) {
    const certificatePassword = settings.text("client_certificate_password", "ARM_CLIENT_CERTIFICATE_PASSWORD");
    return new ClientCertificateCredential(...application(), { certificate: pem, certificatePassword }, options);
  }
  const secret =
    settings.fileText("client_secret_file_path", "ARM_CLIENT_SECRET_FILE_PATH") ??
    settings.text("client_secret", "ARM_CLIENT_SECRET");
  if (secret) return new ClientSecretCredential(...application(), secret, options);
  if (workload || settings.flag("use_oidc", "ARM_USE_OIDC")) {
    const assertion = async (): Promise<string> =>
      settings.text("oidc_token", "ARM_OIDC_TOKEN") ??
      settings.fileText(
        "oidc_token_file_path",
        "ARM_OIDC_TOKEN_FILE_PATH",
        ...ofWorkload("AZURE_FEDERATED_TOKEN_FILE"),
      ) ??
      requestAssertion(settings, http);
    return new ClientAssertionCredential(...application(), assertion, options);
  }
  if (settings.flag("use_msi", "ARM_USE_MSI")) return new ManagedIdentityCredential({ clientId });
  if (settings.flag("use_cli", "ARM_USE_CLI") ?? true) return new AzureCliCredential({ tenantId });
  return settings.invalid('No way to sign in is set up, and "use_cli" is false.');
}

export function tokenSource(
  settings: SettingsReader,
  http: Http,
  authorityHost: string,
  scope: string,
): () => Promise<string> {
  const token = remembered(
    async () => {
      try {
        return (await chooseCredential(settings, http, authorityHost).getToken(scope))!;
      } catch (thrown) {
        if (thrown instanceof DiagnosticError || thrown instanceof StoreError) throw thrown;
        if (PASSING_FAILURE.test(messageOf(thrown)))
          throw new StoreError("transient", `Signing in to Azure: ${messageOf(thrown)}`);
        fail("Cannot sign in to Azure", messageOf(thrown));
      }
    },
    ({ expiresOnTimestamp }) => expiresOnTimestamp - Date.now() > RENEW_EARLY_MS,
  );
  return async () => (await token()).token;
}
