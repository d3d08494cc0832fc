import { randomUUID } from "node:crypto";
import { NOTHING_STORED } from "../../backend.ts";
import type { RecordStore } from "../../backend.ts";
import { versionConflict } from "../remote.ts";
import type { PgConnection } from "./connection.ts";
import { unlessMissing } from "./tables.ts";
import type { Tables } from "./tables.ts";

/** One row a record, and none for an empty one. The table is made when the first is written. */
export function tableRecords(connection: PgConnection, tables: Tables, workspace: string): RecordStore {
  const { query } = connection;
  const row = "name = $1 AND record = $2";

  function write(name: string, bytes: Uint8Array, replaces: string | undefined, version: string): Promise<unknown[]> {
    if (replaces === undefined) {
      const sql = `INSERT INTO ${tables.records} VALUES ($1, $2, $3, $4, now()) ON CONFLICT DO NOTHING RETURNING 1`;
      return query(sql, [workspace, name, version, bytes]);
    }
    const unchanged = `${row} AND version = $3 RETURNING 1`;
    if (bytes.length === 0)
      return query(`DELETE FROM ${tables.records} WHERE ${unchanged}`, [workspace, name, replaces]);
    const sql = `UPDATE ${tables.records} SET version = $4, data = $5, written = now() WHERE ${unchanged}`;
    return query(sql, [workspace, name, replaces, version, bytes]);
  }

  return {
    async read(name) {
      const sql = `SELECT data AS bytes, version, (extract(epoch FROM now() - written) * 1000)::float8 AS "idleMs"
        FROM ${tables.records} WHERE ${row}`;
      const rows = query<{ bytes: Buffer; version: string; idleMs: number }>(sql, [workspace, name]);
      return (await unlessMissing(rows, []))[0] ?? NOTHING_STORED;
    },
    async swap(name, bytes, replaces) {
      const version = randomUUID();
      let written = await unlessMissing(write(name, bytes, replaces, version), undefined);
      if (!written) {
        await connection.use((on) => tables.createRecords(on));
        written = await write(name, bytes, replaces, version);
      }
      if (written.length === 0) throw versionConflict();
      return bytes.length > 0 ? version : undefined;
    },
    async remove(name) {
      await unlessMissing(query(`DELETE FROM ${tables.records} WHERE ${row}`, [workspace, name]), []);
    },
  };
}
