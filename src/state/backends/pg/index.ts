import { NOTHING_STORED } from "../../backend.ts";
import type { Backend, BackendSpec, SharedStore } from "../../backend.ts";
import { hashOf, localParts, versionConflict } from "../remote.ts";
import { SettingsReader } from "../../../cloud/settings-reader.ts";
import { connectionConfig } from "./conn-str.ts";
import { PgConnection } from "./connection.ts";
import type { Query } from "./connection.ts";
import { AdvisoryLock } from "./lock.ts";
import { tableRecords } from "./records.ts";
import { tableJournals, Tables, unlessMissing } from "./tables.ts";

const VERSION = "encode(sha256(convert_to(coalesce(data, ''), 'UTF8')), 'hex')";

export function createBackend(spec: BackendSpec): Backend {
  const settings = new SettingsReader(spec);
  const config = connectionConfig(settings);
  const tables = new Tables(settings);

  function open(workspace: string): SharedStore {
    const connection = new PgConnection(config);
    const location = `postgres://${config.host}:${config.port}/${config.database} (${tables.schemaName}.${tables.tableName}, ${workspace})`;
    const select = async <R>(query: Query, columns: string): Promise<R | undefined> =>
      (await unlessMissing(query<R>(`SELECT ${columns} FROM ${tables.states} WHERE name = $1`, [workspace]), []))[0];
    /** The version last read or written, and any whose write went unanswered. Empty until the first read. */
    let ours: (string | undefined)[] = [];
    const lock = new AdvisoryLock(connection, tables, workspace, async (query) => {
      return (
        ours.length === 0 || ours.includes((await select<{ version: string }>(query, `${VERSION} AS version`))?.version)
      );
    });

    return {
      location,
      lock,
      records: tableRecords(connection, tables, workspace),
      journals: tableJournals(connection, tables, workspace),
      ...localParts(spec, location),
      async read() {
        const row = await select<{ data: string | null }>(connection.query, "data");
        const bytes = Buffer.from(row?.data ?? "");
        const stored = row ? { bytes, version: hashOf("sha256", bytes, "hex") } : NOTHING_STORED;
        ours = [stored.version];
        return stored;
      },
      write: (bytes, replaces) =>
        connection.use(async (query) => {
          lock.requireNotLost();
          await tables.create(query);
          const version = hashOf("sha256", bytes, "hex");
          ours.push(version);
          const data = "convert_from($2, 'UTF8')";
          const written = await (replaces === undefined
            ? query(
                `INSERT INTO ${tables.states} (name, data) VALUES ($1, ${data}) ON CONFLICT DO NOTHING RETURNING id`,
                [workspace, bytes],
              )
            : query(`UPDATE ${tables.states} SET data = ${data} WHERE name = $1 AND ${VERSION} = $3 RETURNING id`, [
                workspace,
                bytes,
                replaces,
              ]));
          if (written.length === 0) throw versionConflict();
          ours = [version];
          await lock.afterWrite(query);
          return version;
        }),
      close: () => connection.close(),
    };
  }

  async function once<R>(sql: string, values: readonly string[] = []): Promise<R[]> {
    const connection = new PgConnection(config);
    return unlessMissing(connection.query<R>(sql, values), []).finally(() => connection.close());
  }

  return {
    type: spec.type,
    open,
    openShared: open,
    workspaces: {
      list: async () => (await once<{ name: string }>(`SELECT name FROM ${tables.states}`)).map(({ name }) => name),
      async remove(name) {
        await once(`DELETE FROM ${tables.states} WHERE name = $1`, [name]);
      },
    },
  };
}
