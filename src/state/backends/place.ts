/** Where a backend's settings put a state, worked out with no credentials and no request. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { type ClientSpec, SettingsReader } from "../../cloud/settings-reader.ts";
import { DEFAULT_WORKSPACE } from "../backend.ts";

/** No part holds a secret. */
export interface StatePlace {
  /** The `remote` backend and the `cloud` block are one kind. */
  readonly kind: string;
  /** Such as a bucket. Empty where there is none. */
  readonly container: string;
  readonly name: string;
  /** The settings that choose a server. One that is undefined is left to a profile or a default. */
  readonly server: Readonly<Record<string, string | undefined>>;
}

type Locate = (settings: SettingsReader, workspace: string) => PlaceParts | Promise<PlaceParts>;
type PlaceParts = Pick<StatePlace, "name"> & Partial<StatePlace>;

/** The file need not exist yet. */
function realFile(file: string): string {
  const folder = path.dirname(file);
  if (fs.existsSync(file)) return fs.realpathSync(file);
  return folder === file ? file : path.join(realFile(folder), path.basename(file));
}

/** Without the scheme and any password, and with one spelling for this machine. */
function hostOf(address: string | undefined): string | undefined {
  return address
    ?.replace(/^\w+:\/\/([^/]*@)?/, "")
    .replace(/^(localhost|\[::1\])(?=[:/]|$)/i, "127.0.0.1")
    .replace(/^[^/]*/, (host) => host.toLowerCase())
    .replace(/\/+$/, "");
}

const cloud: Locate = (settings, workspace) => {
  const variables = (name: string): string[] => (settings.spec.type === "cloud" ? [name] : []);
  const block = settings.nested("workspaces");
  const prefix = block?.text("prefix") ?? "";
  const host = settings.text("hostname", ...variables("TF_CLOUD_HOSTNAME")) ?? "app.terraform.io";
  const organization = settings.required("organization", ...variables("TF_CLOUD_ORGANIZATION"));
  const name = block?.text("name") ?? (workspace.startsWith(prefix) ? workspace : prefix + workspace);
  return { kind: "cloud", container: `${hostOf(host)}/${organization}`, name };
};

const named = (key: string, mark: string, workspace: string): string =>
  workspace === DEFAULT_WORKSPACE ? key : key + mark + workspace;

const LOCATORS: Readonly<Record<string, Locate>> = {
  local(settings, workspace) {
    const file =
      workspace === DEFAULT_WORKSPACE
        ? (settings.text("path") ?? "terraform.tfstate")
        : path.join(settings.text("workspace_dir") ?? "terraform.tfstate.d", workspace, "terraform.tfstate");
    return { name: realFile(path.resolve(settings.spec.cwd, file)) };
  },
  azurerm: (settings, workspace) => ({
    container: `${settings.required("storage_account_name")}/${settings.required("container_name")}`,
    name: named(settings.required("key"), "env:", workspace),
  }),
  cloud,
  remote: cloud,
  consul: (settings, workspace) => ({
    name: named(settings.required("path"), "-env:", workspace),
    server: {
      address: hostOf(settings.text("address", "CONSUL_HTTP_ADDR") ?? "127.0.0.1:8500"),
      datacenter: settings.text("datacenter"),
    },
  }),
  gcs: (settings, workspace) => ({
    container: settings.required("bucket"),
    name: path.posix.join((settings.text("prefix") ?? "").replace(/^\/+/, ""), `${workspace}.tfstate`),
    server: {
      storage_custom_endpoint: hostOf(
        settings.text(
          "storage_custom_endpoint",
          "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT",
          "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
        ),
      ),
    },
  }),
  http(settings) {
    const url = new URL(settings.url("address", "TF_HTTP_ADDRESS") ?? settings.required("address"));
    url.searchParams.sort();
    // The query may name the state, and may as well hold a token.
    const query = url.search ? { query: createHash("sha256").update(url.search).digest("hex") } : {};
    return { name: hostOf(url.origin + url.pathname) ?? "", server: query };
  },
  kubernetes(settings, workspace) {
    const file = settings.text("config_path", "KUBE_CONFIG_PATH");
    return {
      container: settings.text("namespace", "KUBE_NAMESPACE") ?? "default",
      name: `tfstate-${workspace}-${settings.required("secret_suffix")}`,
      server: {
        host: hostOf(settings.text("host", "KUBE_HOST")),
        config_path: file && realFile(settings.resolve(file)),
        config_context: settings.text("config_context", "KUBE_CTX"),
        config_context_cluster: settings.text("config_context_cluster", "KUBE_CTX_CLUSTER"),
      },
    };
  },
  async pg(settings, workspace) {
    const { host, port, database = "" } = (await import("./pg/conn-str.ts")).connectionConfig(settings);
    const schema = settings.text("schema_name", "PG_SCHEMA_NAME") ?? "terraform_remote_state";
    const table = settings.text("table_name", "PG_TABLE_NAME") ?? "states";
    return {
      container: database,
      name: `${schema}.${table}/${workspace}`,
      server: { host: hostOf(`${host}:${port}`) },
    };
  },
  s3(settings, workspace) {
    const key = settings.required("key");
    const prefix = settings.exactText("workspace_key_prefix") ?? "env:";
    const endpoint =
      settings.nested("endpoints")?.text("s3") ??
      settings.text("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL");
    // A bucket has one name at all of AWS's own endpoints.
    const isAws = /\.amazonaws\.com$/.test(hostOf(endpoint) ?? "");
    return {
      container: settings.required("bucket"),
      name: workspace === DEFAULT_WORKSPACE ? key : path.posix.join(prefix, workspace, key),
      server: { endpoint: isAws ? undefined : hostOf(endpoint) },
    };
  },
};

/** Undefined for a backend that Tandem lacks. Throws if a setting that it needs is missing. */
export async function placeOf(spec: ClientSpec, workspace: string): Promise<StatePlace | undefined> {
  const locate = Object.hasOwn(LOCATORS, spec.type) ? LOCATORS[spec.type] : undefined;
  return (
    locate && { kind: spec.type, container: "", server: {}, ...(await locate(new SettingsReader(spec), workspace)) }
  );
}

export function describePlace({ kind, container, name }: StatePlace): string {
  return `${container && `${container}/`}${name} (${kind} backend)`;
}
