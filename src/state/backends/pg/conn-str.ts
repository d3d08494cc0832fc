/** A connection string in either of libpq's forms, with its variables and its meanings for `sslmode`. */
import type { ClientConfig } from "pg";
import { readTextFile } from "../../../base/files.ts";
import type { SettingsReader } from "../settings-reader.ts";

const VARIABLES: Readonly<Record<string, string>> = {
  host: "PGHOST",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  password: "PGPASSWORD",
  options: "PGOPTIONS",
  application_name: "PGAPPNAME",
  connect_timeout: "PGCONNECT_TIMEOUT",
  sslmode: "PGSSLMODE",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslrootcert: "PGSSLROOTCERT",
};
const SSL_MODES = ["disable", "require", "verify-ca", "verify-full"];
const DEFAULT_CONNECT_SECONDS = 15;
const PAIR = /\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)*))\s*/gsy;

function fromUrl(text: string): [string, string][] | undefined {
  try {
    const url = new URL(text);
    const parts = {
      host: url.hostname.replace(/^\[|\]$/g, ""),
      port: url.port,
      user: url.username,
      password: url.password,
      dbname: url.pathname.slice(1),
    };
    return [
      ...Object.entries(parts).map(([name, part]): [string, string] => [name, decodeURIComponent(part)]),
      ...url.searchParams,
    ];
  } catch {
    return undefined;
  }
}

function fromPairs(text: string): [string, string][] | undefined {
  const matches = [...text.matchAll(PAIR)];
  if (matches.map(([whole]) => whole).join("") !== text) return undefined;
  return matches.map(([, name, quoted, bare]) => [name!, (quoted ?? bare!).replace(/\\(.)/gs, "$1")]);
}

export function connectionConfig(settings: SettingsReader): ClientConfig {
  const text = (settings.text("conn_str", "PG_CONN_STR") ?? "").trim();
  const pairs = /^postgres(ql)?:\/\//.test(text) ? fromUrl(text) : fromPairs(text);
  const given = new Map(
    pairs ?? settings.invalid('"conn_str" must be a postgres:// URL or a list of name=value pairs.'),
  );
  const get = (name: string): string | undefined => given.get(name) || settings.variable(VARIABLES[name]!);
  const file = (name: string): string | undefined => get(name) && readTextFile(settings.resolve(get(name)!)).text;
  // Any other name is a parameter of the server's, which refuses one that it does not know.
  const parameters = [...given].filter(([name]) => !Object.hasOwn(VARIABLES, name));
  const options = parameters.map(([name, value]) => `-c ${`${name}=${value}`.replace(/[\s\\]/g, "\\$&")}`);

  const host = get("host") ?? "localhost";
  const mode = host.startsWith("/") ? "disable" : (get("sslmode") ?? "require");
  if (!SSL_MODES.includes(mode)) settings.invalid(`sslmode must be one of ${SSL_MODES.join(", ")}.`);
  const ca = mode === "disable" || get("sslrootcert") === "system" ? undefined : file("sslrootcert");
  const user = get("user") ?? settings.variable("USER", "USERNAME");
  return {
    host,
    port: Number(get("port") ?? 5432),
    user,
    password: get("password"),
    database: get("dbname") ?? user,
    application_name: get("application_name") ?? "tandem",
    options: [get("options") ?? [], options].flat().join(" ") || undefined,
    connectionTimeoutMillis: 1000 * (Number(get("connect_timeout")) || DEFAULT_CONNECT_SECONDS),
    keepAlive: true,
    ssl: mode !== "disable" && {
      ca,
      cert: file("sslcert"),
      key: file("sslkey"),
      rejectUnauthorized: mode !== "require" || ca !== undefined,
      ...(mode !== "verify-full" && { checkServerIdentity: () => undefined }),
    },
  };
}
