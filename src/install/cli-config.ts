/** Terraform's CLI configuration (`.terraformrc`), and the environment variables that override it. */
import fs from "node:fs";
import path from "node:path";
import { canonicalSource, OPENTOFU_REGISTRY, type ProviderSource, TERRAFORM_REGISTRY } from "../base/address.ts";
import { fail, withoutExcerpts } from "../base/diagnostics.ts";
import { readTextFile } from "../base/files.ts";
import { normalizeHost } from "../base/host.ts";
import type { Environment } from "../base/package.ts";
import { parseProviderSource } from "../base/provider-source.ts";
import type { InstallContext } from "./context.ts";
import { namesInFolder } from "./files.ts";
import { checkTemplate, type OciSettings, readOciCredentials, readOciDefaults } from "./oci/settings.ts";
import { PlainFile, type PlainItem } from "./plain-hcl.ts";

export interface InstallMethod {
  readonly kind: "direct" | "filesystem_mirror" | "network_mirror" | "oci_mirror";
  /** A mirror's absolute path, URL or repository template. */
  readonly location: string;
  /** Three-part sources in which a part may be `*`. None means all. */
  readonly include?: readonly string[];
  readonly exclude?: readonly string[];
}

export interface CliConfig {
  /** Undefined without a `provider_installation` block. */
  methods?: readonly InstallMethod[];
  /** Folders, by canonical source. */
  readonly devOverrides: Map<ProviderSource, string>;
  cacheDir?: string;
  cacheMayBreakLock: boolean;
  /** By host. */
  readonly tokens: Map<string, string>;
  credentialsHelper?: { readonly name: string; readonly args: readonly string[] };
  /** By host and then service: what `host` blocks give in place of discovery. */
  readonly services: Map<string, ReadonlyMap<string, string>>;
  readonly oci: OciSettings;
  /** Serves the sources that name no host. */
  readonly defaultRegistry: string;
}

export function readCliConfig(context: InstallContext): CliConfig {
  const { env, cwd } = context;
  const config: CliConfig = {
    devOverrides: new Map(),
    cacheMayBreakLock: !/^(0|false|)$/.test(env.TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE ?? ""),
    tokens: new Map(),
    services: new Map(),
    oci: { credentials: [] },
    defaultRegistry:
      normalizeHost(env.TANDEM_DEFAULT_REGISTRY || OPENTOFU_REGISTRY) ??
      fail("Invalid TANDEM_DEFAULT_REGISTRY", `It must be a host name, such as ${TERRAFORM_REGISTRY}.`),
  };
  try {
    for (const name of configFiles(context)) {
      const file = new PlainFile(readTextFile(name), "Invalid CLI configuration");
      for (const item of file.items) readSetting(file, item, config, context);
    }
  } catch (thrown) {
    throw withoutExcerpts(thrown);
  }
  if (env.TF_PLUGIN_CACHE_DIR) config.cacheDir = path.resolve(cwd, env.TF_PLUGIN_CACHE_DIR);
  for (const [name, token] of Object.entries(env)) {
    const host =
      name.startsWith("TF_TOKEN_") && normalizeHost(name.slice(9).replaceAll("__", "-").replaceAll("_", "."));
    if (host && token) config.tokens.set(host, token);
  }
  return config;
}

/** `~/.terraform.d` */
export function userFolder(env: Environment): string | undefined {
  if (env.APPDATA) return path.join(env.APPDATA, "terraform.d");
  return env.HOME ? path.join(env.HOME, ".terraform.d") : undefined;
}

function configFiles({ env, cwd, emit }: InstallContext): string[] {
  const named = env.TF_CLI_CONFIG_FILE || env.TERRAFORM_CONFIG;
  const folder = userFolder(env);
  if (named) {
    if (fs.existsSync(path.resolve(cwd, named))) return [path.resolve(cwd, named)];
    // As with Terraform, this is no part of the command's own output.
    emit({
      type: "program-output",
      text: `Warning: Unable to open CLI configuration file: ${named} does not exist.\n`,
      once: true,
    });
    return [];
  }
  if (!folder) return [];
  const main = [".terraformrc", "terraform.rc", ".tofurc"].map((name) => path.join(folder, "..", name));
  const others = namesInFolder(folder).filter((name) => /\.tfrc(\.json)?$/.test(name));
  return [...main.filter((file) => fs.existsSync(file)).slice(0, 1), ...others.map((name) => path.join(folder, name))];
}

function readSetting(file: PlainFile, item: PlainItem, config: CliConfig, { cwd, env }: InstallContext): void {
  const member = (block: PlainItem, name: string): PlainItem | undefined =>
    file.block(block).find((inner) => inner.name === name);
  const hostOf = (block: PlainItem): string =>
    normalizeHost(block.name) ?? file.refuse(block, `"${block.name}" is not a host name.`);
  switch (item.name) {
    case "plugin_cache_dir": {
      const expanded = file.string(item).replace(/\$\{?(\w+)\}?/g, (_, name: string) => env[name] ?? "");
      if (expanded) config.cacheDir = path.resolve(cwd, expanded);
      return;
    }
    case "plugin_cache_may_break_dependency_lock_file":
      config.cacheMayBreakLock ||= item.value === true;
      return;
    case "credentials":
      for (const block of file.block(item)) {
        const token = member(block, "token");
        if (token) config.tokens.set(hostOf(block), file.string(token));
      }
      return;
    case "credentials_helper":
      for (const block of file.block(item)) {
        const args = member(block, "args");
        config.credentialsHelper = { name: block.name, args: args ? file.strings(args) : [] };
      }
      return;
    case "host":
      for (const block of file.block(item)) {
        const services = file.block(member(block, "services") ?? file.refuse(block, 'A host needs "services".'));
        const urls = services.filter(({ value }) => typeof value === "string");
        config.services.set(hostOf(block), new Map(urls.map((url) => [url.name, file.string(url)])));
      }
      return;
    case "oci_credentials":
      config.oci.credentials.push(...file.block(item).map((block) => readOciCredentials(file, block)));
      return;
    case "oci_default_credentials":
      return readOciDefaults(file, item, config.oci);
    case "provider_installation":
      if (config.methods) file.refuse(item, "No more than one provider_installation block may be given.");
      config.methods = file.block(item).flatMap((block) => {
        if (block.name !== "dev_overrides") return [readMethod(file, block, cwd)];
        for (const override of file.block(block)) {
          const { source } = parseProviderSource(override.name, override.range);
          config.devOverrides.set(canonicalSource(source), path.resolve(cwd, file.string(override)));
        }
        return [];
      });
  }
}

function readMethod(file: PlainFile, block: PlainItem, cwd: string): InstallMethod {
  const kind = block.name;
  if (kind !== "direct" && kind !== "filesystem_mirror" && kind !== "network_mirror" && kind !== "oci_mirror") {
    file.refuse(block, `Tandem has no provider installation method named "${kind}".`);
  }
  const settings = new Map(file.block(block).map((item) => [item.name, item]));
  const required = (name: string): string =>
    file.string(settings.get(name) ?? file.refuse(block, `A ${kind} block needs the "${name}" argument.`));
  const [include, exclude] = [settings.get("include"), settings.get("exclude")].map(
    (item) => item && file.strings(item).map((pattern) => readPattern(file, item, pattern)),
  );
  if (kind === "direct") return { kind, location: "", include, exclude };
  if (kind === "filesystem_mirror") return { kind, location: path.resolve(cwd, required("path")), include, exclude };
  if (kind === "oci_mirror")
    return { kind, location: checkTemplate(file, block, required("repository_template")), include, exclude };
  const location = required("url");
  if (!location.startsWith("https://") || !URL.canParse(location)) {
    file.refuse(block, "A network mirror must be at an https: URL.");
  }
  return { kind, location, include, exclude };
}

function readPattern(file: PlainFile, item: PlainItem, pattern: string): string {
  const parts = pattern.toLowerCase().split("/");
  if (parts.length === 2) parts.unshift(TERRAFORM_REGISTRY);
  if (parts.length !== 3) file.refuse(item, `"${pattern}" must have the form [hostname/]namespace/type.`);
  return parts.join("/");
}
