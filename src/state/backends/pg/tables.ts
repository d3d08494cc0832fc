import pg from "pg";
import { failedAs, StoreError } from "../../backend.ts";
import type { JournalStore } from "../../backend.ts";
import type { SettingsReader } from "../../../cloud/settings-reader.ts";
import { isMissingTable } from "./connection.ts";
import type { PgConnection, Query } from "./connection.ts";

/** Gives `fallback` for a table that is not there. */
export async function unlessMissing<T>(work: Promise<T>, fallback: T): Promise<T> {
  try {
    return await work;
  } catch (thrown) {
    if (isMissingTable(thrown)) return fallback;
    throw thrown;
  }
}

/** The peers' table, and Tandem's own beside it. The names are quoted for SQL. */
export class Tables {
  readonly schemaName: string;
  readonly tableName: string;
  readonly states: string;
  readonly journals: string;
  readonly locks: string;
  readonly records: string;
  readonly #settings: SettingsReader;
  #created = false;

  constructor(settings: SettingsReader) {
    this.#settings = settings;
    this.schemaName = settings.text("schema_name", "PG_SCHEMA_NAME") ?? "terraform_remote_state";
    this.tableName = settings.text("table_name", "PG_TABLE_NAME") ?? "states";
    this.states = this.#qualified(this.tableName);
    this.journals = this.#qualified(`${this.tableName}_tandem_journals`);
    this.locks = this.#qualified(`${this.tableName}_tandem_locks`);
    this.records = this.#qualified(`${this.tableName}_tandem_claims`);
  }

  #qualified(name: string): string {
    return `${pg.escapeIdentifier(this.schemaName)}.${pg.escapeIdentifier(name)}`;
  }

  #skips(kind: "schema" | "table" | "index"): boolean {
    return this.#settings.flag(`skip_${kind}_creation`, `PG_SKIP_${kind.toUpperCase()}_CREATION`) ?? false;
  }

  /** Creates only what is missing, since even IF NOT EXISTS needs the right to create. */
  async create(query: Query): Promise<void> {
    if (this.#created) return;
    const indexName = this.#settings.text("index_name", "PG_INDEX_NAME") ?? "states_by_name";
    const [found] = await query<Record<"schema" | "states" | "journals" | "locks", boolean>>(
      `SELECT to_regnamespace($1) IS NOT NULL AS schema, to_regclass($2) IS NOT NULL AS states,
        to_regclass($3) IS NOT NULL AS journals, to_regclass($4) IS NOT NULL AS locks`,
      [pg.escapeIdentifier(this.schemaName), this.states, this.journals, this.locks],
    );
    if (!found!.schema && !this.#skips("schema"))
      await query(`CREATE SCHEMA IF NOT EXISTS ${pg.escapeIdentifier(this.schemaName)}`);
    if (!found!.states && !this.#skips("table")) {
      const index = `CREATE UNIQUE INDEX IF NOT EXISTS ${pg.escapeIdentifier(indexName)} ON ${this.states} (name)`;
      await query(
        `CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint;
        CREATE TABLE IF NOT EXISTS ${this.states}
          (id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text);
        ${this.#skips("index") ? "" : index}`,
      );
    }
    if (!(found!.journals && found!.locks) && !this.#skips("table")) {
      await query(
        `CREATE TABLE IF NOT EXISTS ${this.journals}
          (name text, journal text, segment integer, data bytea NOT NULL, PRIMARY KEY (name, journal, segment));
        CREATE TABLE IF NOT EXISTS ${this.locks} (name text PRIMARY KEY, id text NOT NULL, info text NOT NULL)`,
      ).catch((thrown: unknown) => {
        if (!failedAs(thrown, "denied")) throw thrown;
      });
    }
    this.#created = true;
  }

  /** Only for runs that share a state. */
  async createRecords(query: Query): Promise<void> {
    if (this.#skips("table")) throw new StoreError("denied", `There is no table ${this.records}.`);
    await query(
      `CREATE TABLE IF NOT EXISTS ${this.records} (name text, record text, version text NOT NULL, data bytea NOT NULL,
        written timestamptz NOT NULL, PRIMARY KEY (name, record))`,
    );
  }
}

export function tableJournals(connection: PgConnection, tables: Tables, workspace: string): JournalStore {
  const { query } = connection;
  return {
    async list() {
      const rows = query<{ journal: string }>(`SELECT DISTINCT journal FROM ${tables.journals} WHERE name = $1`, [
        workspace,
      ]);
      return (await unlessMissing(rows, [])).map(({ journal }) => journal);
    },
    async read(id) {
      const sql = `SELECT segment, data FROM ${tables.journals} WHERE name = $1 AND journal = $2 ORDER BY segment`;
      const rows = await query<{ segment: number; data: Buffer }>(sql, [workspace, id]);
      return Buffer.concat(rows.filter(({ segment }, i) => segment === i).map(({ data }) => data));
    },
    async append(id, segment, bytes) {
      await connection.use((on) => tables.create(on));
      const sql = `INSERT INTO ${tables.journals} VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`;
      if (!(await unlessMissing(query(sql, [workspace, id, segment, bytes]), undefined))) {
        throw new StoreError("denied", `There is no table ${tables.journals}.`);
      }
    },
    async remove(id) {
      await query(`DELETE FROM ${tables.journals} WHERE name = $1 AND journal = $2`, [workspace, id]);
    },
  };
}
