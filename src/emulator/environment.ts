/**
 * The variables that point Tandem, terraform, tofu and Google's plugin at an emulator, and keep them from reaching
 * Google: the plugin has calls that ignore its endpoints, and looks for default credentials even when given a token.
 */
export function emulatorEnvironment(url: string): Record<string, string> {
  return {
    GOOGLE_PROJECT: "demo-project",
    GOOGLE_OAUTH_ACCESS_TOKEN: "emulator",
    GOOGLE_STORAGE_CUSTOM_ENDPOINT: `${url}/storage/v1/`,
    GOOGLE_CONTAINER_CUSTOM_ENDPOINT: `${url}/container/v1/`,
    GOOGLE_CONTAINER_BETA_CUSTOM_ENDPOINT: `${url}/container/v1beta1/`,
    GOOGLE_COMPUTE_CUSTOM_ENDPOINT: `${url}/compute/v1/`,
    GOOGLE_COMPUTE_BETA_CUSTOM_ENDPOINT: `${url}/compute/beta/`,
    GOOGLE_IAM_CUSTOM_ENDPOINT: `${url}/iam/v1/`,
    GOOGLE_IAM_BETA_CUSTOM_ENDPOINT: `${url}/iam/v1/`,
    GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT: `${url}/iamcredentials/v1/`,
    TANDEM_GCP_ENDPOINT: `${url}/{host}`,
    GOOGLE_APPLICATION_CREDENTIALS: "/nonexistent/credentials.json",
    GCE_METADATA_HOST: new URL(url).host,
    HTTPS_PROXY: url,
    HTTP_PROXY: url,
  };
}
