import os from "node:os";
import path from "node:path";
import { DEFAULT_RETRY } from "../../engine/rules/rule.ts";
import type { EngineSettings } from "../../engine/rules/rule.ts";
import type { Coordinator } from "../../engine/scheduling/coordinator.ts";
import { PgCoordinator } from "../../engine/scheduling/pg-coordinator.ts";
import type { Connection } from "../../state/backends/pg/connection.ts";
import type { Workplace } from "../context.ts";

const CONNECT_TIMEOUT_MS = 5000;

/** `url` is a connection string as the pg backend takes it. */
export function coordinatorAt(workplace: Workplace, url: string, { retry }: EngineSettings): Coordinator {
  const { cwd, dataDir, env } = workplace;
  async function connect(): Promise<Connection> {
    const [{ Connection }, { connectionConfig }, { SettingsReader }] = await Promise.all([
      import("../../state/backends/pg/connection.ts"),
      import("../../state/backends/pg/conn-str.ts"),
      import("../../state/backends/settings-reader.ts"),
    ]);
    const config = connectionConfig(new SettingsReader({ type: "pg", config: { conn_str: url }, cwd, dataDir, env }));
    // Other runs show this name as whom they wait for.
    const name = `${path.basename(cwd)} on ${os.hostname()} (process ${process.pid})`;
    return new Connection({ ...config, application_name: name, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
  }
  return new PgCoordinator({ ...workplace, connect, patienceMs: retry?.deadlineMs ?? DEFAULT_RETRY.deadlineMs });
}
